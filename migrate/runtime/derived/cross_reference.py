"""A source with `keys_for`: a file that gives each key of another source a new number, once and for good.

The file outlives runs and releases. It is CSV, with the other source's key columns and NEW_KEY, and only ever grows.
"""

import codecs
import shutil
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

import duckdb
import pyarrow as pa

from migrate.codec import Rows, pack, unpack
from migrate.core import (
    MigrateError,
    Mistakes,
    Place,
    Text,
    expand,
    from_data,
    masking_quotes,
    nearest,
    replacing,
    validate,
)
from migrate.functions import Family, of_column
from migrate.layout import Column, Schema
from migrate.mapping import SourceSpec
from migrate.runtime.derived.key_tally import KeyTally, tally_path
from migrate.runtime.derived.source import BATCH_ROWS, DerivedSource
from migrate.runtime.derived.survivors import Survivors
from migrate.sources import (
    Extraction,
    InputAccount,
    Snapshot,
    Source,
    SourceOptions,
    delete_snapshot,
    open_snapshot,
    open_source,
)

NEW_KEY = "NEW_KEY"
_DIGITS = 18
_OPTIONS = {"file", "keys_for", "first_key", "expect", "encoding"}
_RESTORE = "Restore the file from your version control, or correct that line"

# plain() is a key without the zeros and blanks that say nothing about a number, and that a spreadsheet drops.
_MACROS = r"""
CREATE MACRO plain(k) AS regexp_replace(regexp_replace(trim(k), '^(-?)0+(\d)', '\1\2'), '\.0*$|(\.\d*?)0+$', '\1')
"""


def open_cross_references(
    specs: Mapping[Text, SourceSpec],
    opened: Mapping[str, Source],
    declared: list[str],
    folder: Path,
    mistakes: Mistakes,
) -> dict[str, Source]:
    """Those that are not open yet, and whose source is."""
    schemas, found = {name.upper(): source.schema for name, source in opened.items()}, dict[str, Source]()
    for name, spec in specs.items():
        with mistakes.collect(name.place, f"source {name}"):
            if (wanted := spec.survivors_for or spec.keys_for) is None:
                raise MigrateError("`first_key` needs `keys_for`, which names the source whose rows get new keys.")
            if wanted.upper() not in map(str.upper, declared):
                raise MigrateError(f"unknown source {wanted}. {nearest(wanted, declared)}")
            if name not in opened and (of := schemas.get(wanted.upper())):
                kind = Survivors if spec.survivors_for else CrossReference
                with masking_quotes(bool(of.sensitive)):
                    found[str(name)] = kind(str(name), spec, folder, of)
    return found


class CrossReference(DerivedSource):
    def __init__(self, name: str, spec: SourceSpec, folder: Path, of: Schema) -> None:
        spec.allow_only(_OPTIONS, "a source with `keys_for`")
        if not str(file := expand(spec.options()).file).lower().endswith(".csv"):
            raise MigrateError("`keys_for` needs a `file` that ends in .csv, where the keys are kept.")
        self.path, self.of = (folder / str(file)).resolve(), of.name
        self.encoding = spec.encoding
        self.first = 1 if spec.first_key is None else spec.first_key
        self.keys = of.key_columns
        if not self.keys:
            raise MigrateError(f"{of.name} has no key to give new keys for. Give that source a `key`.")
        for column in self.keys:
            if column.name.upper() == NEW_KEY or of_column(column).family in (Family.BYTES, Family.FLOAT):
                raise MigrateError(f"the file cannot keep {of.name}.{column.name}. Select it as text in a query.")
        if not self.path.parent.is_dir():
            raise MigrateError(f"there is no folder {self.path.parent} to keep {self.path.name} in. Make it first.")
        old = tuple(Column(column.name, pa.string(), untyped=True) for column in self.keys)
        self.schema, self.decoder = Schema(name, (*old, Column(NEW_KEY, pa.int64(), _DIGITS)), of.key, True), unpack
        self._added = 0
        self._notes: tuple[str, ...] = ()
        if (tally := KeyTally.beside(self.path)) and not self.path.exists():
            raise tally.loss(self.path, "is gone")
        self._open_file()

    def rehearse_in(self, copy: Path) -> None:
        """From now on keys go into a copy of the file, so none is given out for good."""
        if self.path.exists():
            shutil.copyfile(self.path, copy)
        self.path = copy

    def facts(self) -> dict[str, Any]:
        return {"file": str(self.path), "keys_for": self.of, "keys_added": self._added}

    def account(self) -> InputAccount:
        return InputAccount(notes=self._notes)

    def stored(self) -> Iterator[pa.RecordBatch]:
        with self._database() as database:
            self._read_file(database)
            query = f"SELECT {self._each('c{n}')}, cast(c{len(self.keys)} AS BIGINT) AS new FROM known ORDER BY new"
            for batch in database.sql(query).to_arrow_reader(BATCH_ROWS):
                yield pack(Rows(batch.rename_columns(self.schema.names)))

    def snapshot(self, extraction: Extraction) -> Source:
        """New keys are on disk before any record can carry them, so they hold whatever becomes of the run."""
        from filelock import FileLock

        with FileLock(self.path.with_name(f".{self.path.name}.lock")):
            with self._database() as database:
                names = self._read_file(database)
                if tally := KeyTally.beside(self.path):
                    self._refuse_lost_lines(database, tally)
                self._find_new_keys(database)
                if last := open_snapshot(extraction.folder):
                    self._refuse_other_numbers(database, last)
                if self._added:
                    self._refuse_respelt_keys(database)
                    self._write_file(database, names)
                self._keep_tally(database, tally)  # after the file, so that a crash never leaves it ahead
            delete_snapshot(extraction.folder)
            return super().snapshot(extraction)

    def _open_file(self) -> Source | None:
        if not self.path.exists():
            return None
        file, *key = (Text.at(text, Place(self.path)) for text in [self.path.name, *self.schema.names])
        known = {"empty_cells": "blank", "footer": "0", "multiline": "true"}
        options = validate(SourceOptions, {"file": file, "key": key, "encoding": self.encoding, **known})
        return open_source(self.path.name, options, self.path.parent)

    def _read_file(self, database: duckdb.DuckDBPyConnection) -> list[str]:
        """Makes the table `known`, and names its columns: the old key, the new one, and any that people added."""
        file = self._open_file()
        names = [*file.schema.key, *(n for n in file.names if n not in file.schema.key)] if file else self.schema.names
        database.execute(_MACROS)
        database.execute(f"CREATE TABLE known ({', '.join(f'c{n} VARCHAR' for n in range(len(names)))})")
        for rows in file.rows(names) if file else ():
            for damage in rows.damage.slice(0, 1).to_pylist():
                raise MigrateError(f"{from_data(damage['value'])} {damage['reason']}. {_RESTORE}.", Place(self.path))
            database.from_arrow(pa.Table.from_batches([rows.values])).insert_into("known")
        new, shown = f"c{len(self.keys)}", f"concat_ws(', ', {self._each('c{n}')})"
        faults = {
            f"SELECT {shown}, {new} FROM known WHERE NOT regexp_full_match(trim({new}), '[0-9]{{1,{_DIGITS}}}')": (
                "gives key {} the new key '{}', which is not a whole number"
            ),
            f"SELECT cast({new} AS BIGINT), min({shown}), max({shown}) FROM known GROUP BY 1 HAVING count(*) > 1": (
                "gives the new key {} to both {} and {}"
            ),
            f"SELECT min({shown}) FROM known GROUP BY {self._each('{same}')} HAVING count(*) > 1": (
                "has more than one line for key {}"
            ),
        }
        self._refuse(database, faults)
        return names

    def _refuse_lost_lines(self, database: duckdb.DuckDBPyConnection, tally: KeyTally) -> None:
        """Lines that people have added above the highest number do not make up for lost ones."""
        query = f"SELECT count(*), max(new) FROM ({self._numbers()}) WHERE new <= {tally.highest}"
        [(count, highest)] = database.sql(query).fetchall()
        if (lost := tally.keys - count) > 0:
            raise tally.loss(self.path, f"has lost {lost:,} line{'s' * (lost > 1)}")
        if highest != tally.highest:
            raise tally.loss(self.path, f"has no line with the new key {tally.highest}")

    def _refuse_other_numbers(self, database: duckdb.DuckDBPyConnection, last: Snapshot) -> None:
        """Only the last run's copy shows that the file and its tally both went back to an earlier version."""
        if Path(last.facts().get("file", "")).name != self.path.name or len(last.names) != len(self.schema.names):
            return
        database.execute(f"CREATE TABLE last ({self._each('c{n} VARCHAR')}, new BIGINT)")
        for rows in last.rows():
            database.from_arrow(pa.Table.from_batches([rows.values])).insert_into("last")
        old, key = self._each("c{n}"), f"[{self._each('{same}')}] AS key"
        known = f"SELECT {old}, cast(c{len(self.keys)} AS BIGINT) AS new FROM known"
        # A line whose old key was corrected by hand still has its number.
        query = f"""SELECT concat_ws(', ', {old}), last.new FROM (SELECT *, {key} FROM last) last
                    LEFT JOIN (SELECT {key}, new FROM ({known} UNION ALL FROM added)) now USING (key)
                    WHERE now.new <> last.new OR last.new NOT IN ({self._numbers()}) ORDER BY 2 LIMIT 1"""
        for shown, number in database.sql(query).fetchall():
            raise MigrateError(
                f"{'is older than' if self.path.exists() else 'is gone since'} the last run in this folder, which gave"
                f" key {from_data(shown)} the new key {number}. Restore the latest version of the file and its tally."
                " If the keys may be numbered anew, choose another --out.",
                Place(self.path),
            )

    def _keep_tally(self, database: duckdb.DuckDBPyConnection, earlier: KeyTally | None) -> None:
        query = f"SELECT count(*), max(new) FROM ({self._numbers()} UNION ALL SELECT new FROM added)"
        [(count, highest)] = database.sql(query).fetchall()
        if count and (tally := KeyTally(keys=count, highest=highest)) != earlier:
            tally.save_beside(self.path)

    def _numbers(self) -> str:
        return f"SELECT cast(c{len(self.keys)} AS BIGINT) AS new FROM known"

    def _find_new_keys(self, database: duckdb.DuckDBPyConnection) -> None:
        """Makes the tables `present` and `added`. A key that is NULL or damaged gets no number."""
        empty = pa.schema([(f"k{n}", column.type) for n, column in enumerate(self.keys)]).empty_table()
        database.from_arrow(empty).create("source")
        for rows in self._inputs[self.of].rows(list(self.schema.key)):
            database.from_arrow(pa.Table.from_batches([rows.values])).insert_into("source")
        database.execute(
            f"""CREATE TABLE present AS SELECT DISTINCT *, {self._each("cast(k{n} AS VARCHAR) AS c{n}")}
                FROM source WHERE {self._each("k{n} IS NOT NULL", " AND ")}"""
        )
        database.execute(
            f"""CREATE TABLE added AS SELECT {self._each("c{n}")}, row_number() OVER (ORDER BY {self._each("k{n}")})
                    + (SELECT greatest(max(new), $1 - 1) FROM ({self._numbers()})) AS new
                FROM present WHERE [{self._each("{same}")}] NOT IN (SELECT [{self._each("{same}")}] FROM known)""",
            [self.first],
        )
        [(self._added, highest)] = database.sql("SELECT count(*), max(new) FROM added").fetchall()
        if self._added and highest >= 10**_DIGITS:
            raise MigrateError(f"has run out of new keys, which have at most {_DIGITS} digits.", Place(self.path))

    def _refuse_respelt_keys(self, database: duckdb.DuckDBPyConnection) -> None:
        """A key that a spreadsheet has rewritten would look gone, and its row would get a second number."""
        same, plain = self._each("{same}"), self._each("plain(nfc_normalize(c{n}))")
        shown = f"concat_ws(', ', {self._each('c{n}')})"
        database.execute(f"CREATE TABLE gone AS FROM known WHERE [{same}] NOT IN (SELECT [{same}] FROM present)")
        changed = self._each(
            r"regexp_full_match(c{n}, '\d([.,]\d+)?E\+\d+') OR try_cast(c{n} AS {type}) IS NULL", " OR "
        )
        spelt = f"SELECT [{plain}] AS plain, {shown} AS shown FROM"
        cause = "as if a spreadsheet had saved the file"
        faults = {
            f"SELECT g.shown, a.shown FROM ({spelt} gone) g JOIN ({spelt} added) a USING (plain)": (
                f"has the key '{{}}' where the source has '{{}}', {cause}. If they differ, add a line for the latter"
            ),
            f"SELECT {shown} FROM gone WHERE {changed}": f"has the key '{{}}', {cause}",
        }
        self._refuse(database, faults)

    def _write_file(self, database: duckdb.DuckDBPyConnection, names: list[str]) -> None:
        from migrate.targets import table_writer

        if not self.path.exists():
            told = f"{self.path.name} did not exist, so new keys start at {self.first}."
            self._notes = (f"{told} Keep that file, and {tally_path(self.path).name} with it.",)
        new = f"c{len(self.keys)}"
        columns = [Column(name, pa.int64() if n == len(self.keys) else pa.string()) for n, name in enumerate(names)]
        query = f"""SELECT * REPLACE (cast({new} AS BIGINT) AS {new}) FROM known
                    UNION ALL BY NAME SELECT * RENAME (new AS {new}) FROM added ORDER BY {new}"""
        with replacing(self.path) as partial:
            with table_writer(partial, "csv", columns) as writer:
                for batch in database.sql(query).to_arrow_reader(BATCH_ROWS):
                    writer.write(writer.prepare(batch))
            if self.encoding:  # the file is UTF-8 from now on, and this mark outranks the option
                partial.write_bytes(codecs.BOM_UTF8 + partial.read_bytes())
            if self.path.exists():
                shutil.copymode(self.path, partial)

    def _each(self, template: str, between: str = ", ") -> str:
        """SQL for each column of the old key. Keys are the same if their text is, or for numbers their value."""
        parts = []
        for n, of in enumerate(map(of_column, self.keys)):
            parts.append(template.format(n=n, same=f"plain(c{n})" if of.exact or of.wide else f"c{n}", type=of.sql))
        return between.join(parts)

    def _refuse(self, database: duckdb.DuckDBPyConnection, faults: Mapping[str, str]) -> None:
        for query, problem in faults.items():
            for found in database.sql(f"{query} ORDER BY ALL LIMIT 1").fetchall():
                raise MigrateError(f"{problem.format(*map(from_data, found))}. {_RESTORE}.", Place(self.path))
