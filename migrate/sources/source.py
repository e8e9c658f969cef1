"""The one interface through which every command reads rows, and the snapshot that can stand in for any source."""

import json
import os
import shutil
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import asdict, dataclass, field, replace
from pathlib import Path
from typing import Any, Literal, Protocol, Self

import numpy as np
import pyarrow as pa

from migrate.codec import Indexes, Rows, to_arrow, unpack
from migrate.core import MigrateError, Place, replacing, sha256
from migrate.layout import Field, Schema
from migrate.sources.batches import EXTRACT_AGAIN, StoredBatch, batches_of, changed_snapshot
from migrate.sources.snapshot import FORMAT, MANIFEST, Part, column_entry, column_of_entry, read_part, write_part

SnapshotOrigin = dict[str, dict[str, str]]


def rows_among(batches: Iterable[pa.RecordBatch], rows: Indexes) -> Iterator[pa.RecordBatch]:
    """`rows` are sorted, and count through all the batches. None is read after the last of them."""
    first = 0
    for batch in batches if len(rows) else ():
        if len(here := rows[slice(*np.searchsorted(rows, [first, first + len(batch)]))]):
            yield batch.take(to_arrow(here - first))
        if (first := first + len(batch)) > rows[-1]:
            return


class Decoder(Protocol):
    """Turns stored rows into values. It is sent to workers, so it is small and can be pickled."""

    def __call__(self, stored: pa.RecordBatch, names: list[str], /) -> Rows: ...


@dataclass(frozen=True)
class Extraction:
    """Where and how a run copies one source."""

    folder: Path  # this source's own; it holds earlier work only when a run is resumed
    workers: int = 1
    progress: Callable[[int], None] = field(default=lambda rows: None)  # called with each batch's row count


@dataclass(frozen=True)
class PassedOver:
    """A part of an input that is neither a row nor the header."""

    what: str  # in the user's words, such as "titles above the header"
    count: int
    unit: Literal["line", "byte", "sheet", "column"]
    where: str = ""  # such as "lines 1-3", or the names of sheets. Never a value of the data


@dataclass(frozen=True)
class InputAccount:
    """All that an input holds is a row, the header, or passed over."""

    size: int | None = None  # of the whole input, in `unit`. None where it is only rows, as a table is
    unit: Literal["line", "byte"] = "line"
    rows: int = 0  # how much of `size` the rows take: a row can have several lines
    header: int = 0
    passed_over: tuple[PassedOver, ...] = ()
    notes: tuple[str, ...] = ()  # sentences on how it was read, which a user should see

    @classmethod
    def from_json(cls, stored: dict[str, Any]) -> Self:
        parts = tuple(PassedOver(**each) for each in stored.get("passed_over", ()))
        return cls(**{**stored, "passed_over": parts, "notes": tuple(stored.get("notes", ()))})

    @property
    def adds_up(self) -> bool:
        passed = sum(each.count for each in self.passed_over if each.unit == self.unit)
        return self.size is None or self.size == self.rows + self.header + passed


class Source(ABC):
    """Opening a source reads its description, and no rows."""

    schema: Schema
    decoder: Decoder
    # The data and layout files that a run's checksums cover.
    files: tuple[Path, ...] = ()
    # How the columns were declared, where that is known: `check` learns from it which can be NULL or negative.
    declared_fields: tuple[Field, ...] = ()
    # A run copies no rows of it, but reads its file again. Such a source has the three methods that say so.
    is_own_snapshot = False
    # A run copies all such sources of one class with `snapshot_together`, as of one moment.
    is_live = False

    # `open_source` sets the next three from the options.
    # Columns left behind on purpose. They stay in `schema`, are not among `names`, and reach no copy.
    ignored: tuple[str, ...] = ()
    # The key and its uniqueness as the source itself declares them, which a snapshot keeps.
    own_key: tuple[tuple[str, ...], bool] | None = None
    # The table or query, by which a snapshot is known to be this source's.
    origin: SnapshotOrigin | None = None

    @property
    def names(self) -> list[str]:
        return [name for name in self.schema.names if name not in self.ignored]

    @property
    def is_derived(self) -> bool:
        """Whether a server works its rows out from tables that are not known here, as for a view or a query."""
        return False

    @abstractmethod
    def stored(self) -> Iterator[pa.RecordBatch]:
        """Every row in its cheapest form, in batches of one schema and about BATCH_BYTES.

        A fixed file gives raw records, so that workers decode only the columns that rules read.
        """

    def batches(self) -> list[StoredBatch] | None:
        """Those of `stored`, if other processes can read each by itself."""
        return None

    def rows(self, names: list[str] | None = None) -> Iterator[Rows]:
        for stored in self.stored():
            yield self.decoder(stored, self.names if names is None else names)

    def snapshot(self, extraction: Extraction) -> "Source":
        """A source that gives the same rows in the same order each time, quickly.

        A fixed file is its own snapshot; the default copies the rows.
        """
        return copy_to_snapshot(self, extraction)

    @classmethod
    def snapshot_together(cls, extractions: Mapping[Self, Extraction]) -> Mapping["Source", "Source"]:
        return {source: source.snapshot(extraction) for source, extraction in extractions.items()}

    def how_to_reopen(self) -> tuple[bytes, dict[str, str | list[str]]]:
        """If it is its own snapshot: its layout as YAML, and its options, which a run keeps."""
        raise NotImplementedError

    def stored_at(self, rows: Indexes) -> Iterator[pa.RecordBatch]:
        """These rows, which are sorted, as `stored` gives them."""
        return rows_among(self.stored(), rows)

    def records_at(self, rows: Indexes) -> Iterator[bytes]:
        """If it is its own snapshot: these rows byte for byte, each with its line end or its length word."""
        raise NotImplementedError

    def size(self) -> int:
        """Roughly how many bytes the rows take, by which a run sizes its partitions."""
        return sum(path.stat().st_size for path in self.files)

    def facts(self) -> dict[str, Any]:
        """What run.json records of how the source was read, such as its encoding. Never a password."""
        return {}

    def account(self) -> InputAccount:
        """Complete once every row has been read. Its notes are there from the start."""
        return InputAccount()

    def close(self) -> None:  # noqa: B027 - most sources hold nothing open
        """Let go of connections."""


def finish_snapshot(source: Source, folder: Path, parts: Sequence[Part]) -> "Snapshot":
    """Write the manifest, which makes the snapshot complete. Rows are read in the order of `parts`."""
    schema = source.schema
    manifest = {
        "format": FORMAT,
        "name": schema.name,
        "origin": source.origin,
        "columns": [column_entry(column) for column in schema.columns],
        "key": list(source.own_key[0] if source.own_key else schema.key),
        "unique": source.own_key[1] if source.own_key else schema.unique,
        "ignored": list(source.ignored),
        "facts": source.facts(),
        "account": asdict(source.account()),
        "rows": sum(part.rows for part in parts),
        "parts": [asdict(part) for part in parts],
    }
    folder.mkdir(parents=True, exist_ok=True)
    with replacing(folder / MANIFEST) as partial:
        partial.write_text(json.dumps(manifest, indent=2) + "\n", encoding="utf-8")
    return Snapshot(folder, manifest).standing_for(source)


def copy_to_snapshot(source: Source, extraction: Extraction) -> Source:
    if complete := complete_snapshot(source, extraction):
        return complete
    part = write_part(extraction.folder, 0, source.schema, source.rows(), extraction.progress)
    return finish_snapshot(source, extraction.folder, [part])


def complete_snapshot(source: Source, extraction: Extraction) -> "Snapshot | None":
    """The copy of `source` that a resumed run had already finished."""
    snapshot = open_snapshot(extraction.folder)
    if snapshot is None:
        return None
    if snapshot.schema.columns != source.schema.columns or snapshot.origin != source.origin:
        problem = f"was copied from another table, query or layout than source {source.schema.name} now has."
        raise MigrateError(f"{problem} {EXTRACT_AGAIN}", Place(extraction.folder))
    snapshot.verify()
    extraction.progress(snapshot.row_count)
    return snapshot.standing_for(source)


def open_snapshot(folder: Path) -> "Snapshot | None":
    """Read the manifest and no rows. None if the folder holds no complete snapshot."""
    path = folder / MANIFEST
    if not path.is_file():
        return None
    try:
        manifest = json.loads(path.read_bytes())
        if manifest["format"] > FORMAT:
            raise MigrateError("was written by a later release of migrate. Upgrade to read it.", Place(path))
        return Snapshot(folder, manifest)
    except (OSError, ValueError, LookupError, TypeError):
        raise MigrateError(f"cannot be read as a snapshot's manifest. {EXTRACT_AGAIN}", Place(path)) from None


class Snapshot(Source):
    def __init__(self, folder: Path, manifest: dict[str, Any]) -> None:
        self.folder = folder
        columns = tuple(column_of_entry(entry) for entry in manifest["columns"])
        self.schema = Schema(manifest["name"], columns, tuple(manifest["key"]), manifest["unique"])
        self.decoder = unpack
        self.origin = manifest["origin"]
        self.row_count: int = manifest["rows"]
        self.parts = [Part(Path(entry["file"]).name, entry["rows"], entry["sha256"]) for entry in manifest["parts"]]
        self.ignored = self.lacking = tuple(manifest.get("ignored", ()))
        self._facts: dict[str, Any] = manifest["facts"]
        self._account = InputAccount.from_json(manifest.get("account", {}))

    @property
    def is_of_table(self) -> bool:
        return "plugin" not in (self.origin or {})

    def standing_for(self, source: Source) -> "Snapshot":
        self.schema = replace(source.schema, columns=self.schema.columns)
        self.files, self.ignored, self.own_key = source.files, source.ignored, source.own_key
        return self

    def stored(self) -> Iterator[pa.RecordBatch]:
        count = 0
        for part in self.parts:
            try:
                for batch in read_part(self.folder / part.file):
                    count += batch.num_rows
                    yield batch
            except (OSError, pa.ArrowException):
                raise changed_snapshot(self.folder / part.file) from None
        if count != self.row_count:
            raise changed_snapshot(self.folder / MANIFEST)

    def batches(self) -> list[StoredBatch]:
        batches = [batch for part in self.parts for batch in batches_of(self.folder / part.file)]
        if sum(batch.rows for batch in batches) != self.row_count:
            raise changed_snapshot(self.folder / MANIFEST)
        return batches

    def verify(self) -> None:
        for part in self.parts:
            path = self.folder / part.file
            if not path.is_file() or sha256(path) != part.sha256:
                raise changed_snapshot(self.folder / part.file)

    def snapshot(self, extraction: Extraction) -> Source:
        """Each run's folder stands alone, so the parts are linked into it, or else copied."""
        self.verify()
        if missing := [name for name in self.lacking if name not in self.ignored]:
            raise MigrateError(
                f"lacks {', '.join(missing)}, which was in `ignore`. {EXTRACT_AGAIN}", Place(self.folder)
            )
        extraction.progress(self.row_count)
        if len(self.ignored) > len(self.lacking):
            unused = 1 + max((int(part.file[5:-6]) for part in self.parts), default=0)  # it may be the same folder
            part = write_part(extraction.folder, unused, self.schema, self.rows())
            narrowed = finish_snapshot(self, extraction.folder, [part])
            for wider in self.parts:
                (extraction.folder / wider.file).unlink(missing_ok=True)
            return narrowed
        if extraction.folder.resolve() == self.folder.resolve():
            return self
        extraction.folder.mkdir(parents=True, exist_ok=True)
        (extraction.folder / MANIFEST).unlink(missing_ok=True)
        for part in self.parts:
            with replacing(extraction.folder / part.file) as partial:
                partial.unlink(missing_ok=True)
                try:
                    os.link(self.folder / part.file, partial)
                except OSError:
                    shutil.copyfile(self.folder / part.file, partial)
        return finish_snapshot(self, extraction.folder, self.parts)

    def size(self) -> int:
        first = next(self.stored(), None)  # the files are compressed
        return first.nbytes * self.row_count // len(first) if first else 0

    def facts(self) -> dict[str, Any]:
        return self._facts

    def account(self) -> InputAccount:
        return self._account
