"""What evaluation needs beside the rows. It never changes: a later stage of a run makes a fuller copy."""

import sys
from collections.abc import Mapping
from dataclasses import dataclass, field

from migrate.codec import Indexes
from migrate.compiler import FunctionCall, LookupTable, Program
from migrate.core import Saved
from migrate.runtime.lookups import Lookup
from migrate.runtime.sql_runner import SqlRunner
from migrate.sources import Decoder

Conflicts = Mapping[int, tuple[Indexes, list[str]]]  # by entry: the source rows that clash with others, and why


@dataclass(frozen=True)
class RuntimeContext:
    program: Program
    decoders: Mapping[str, Decoder]
    sql: SqlRunner = field(default_factory=SqlRunner)
    memory: int = sys.maxsize  # for the rows of one evaluation
    entity_memory: int = sys.maxsize  # for one entity alone, which cannot be halved
    lookups: Mapping[LookupTable, Saved[Lookup]] = field(default_factory=dict)
    prepared: Mapping[FunctionCall, object] = field(default_factory=dict)  # what functions made of their sources
    conflicts: Conflicts = field(default_factory=dict)
    # The driving source's conflicts that are refusals by a target, by row: each one's record, field, value and reason.
    refusals: Mapping[int, list[tuple[str, str, str, str]]] = field(default_factory=dict)
