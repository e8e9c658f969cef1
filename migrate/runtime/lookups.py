"""A lookup table. One process builds it, and the workers map it from its file."""

from dataclasses import dataclass

import pyarrow as pa

from migrate.runtime.faults import Faults
from migrate.runtime.indexes import KeyIndex


@dataclass(frozen=True)
class Lookup:
    index: KeyIndex
    columns: dict[str, pa.Array]
    damage: dict[str, Faults]
