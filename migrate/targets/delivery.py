"""What the engine gives to a target, and what it gets back."""

from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

from migrate.layout import Layout, Protocol
from migrate.targets.options import TargetOptions

if TYPE_CHECKING:
    from migrate.codec import Indexes
    from migrate.targets.delta_base import DeltaBase


@dataclass(frozen=True)
class Delivery:
    """One target of a mapping."""

    options: TargetOptions
    protocol: Protocol
    records: list[str]  # those that the mapping writes, and that have columns
    folder: Path  # the mapping's
    numbered: frozenset[tuple[str, str]] = frozenset()  # the records and fields whose numbers start again in a delta
    group_records: frozenset[str] = frozenset()  # the headers and trailers of groups

    @property
    def layouts(self) -> list[Layout]:
        return [layout for layout in self.protocol.records if layout.name in self.records]


@dataclass(frozen=True)
class FinishedLoad:
    """The engine writes a fixed-width file for every target. Tables are made from it."""

    path: Path
    types_path: Path  # lists the record type of each line
    entities_of: Callable[[str], "Indexes"]  # each row of a record. Those of headers and trailers are negative
    is_hopeless: Callable[[int], bool]  # whether so many refused entities end the search for more
    base: "DeltaBase | None" = None  # of a delta


@dataclass(frozen=True)
class Loaded:
    """What a target has committed outside the run's folder."""

    tables: dict[str, str]  # by record
    rows: dict[str, int]  # by record
