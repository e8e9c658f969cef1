"""A source with `survivors_for`: each key of another source, with the key that it becomes by a review's decisions."""

from collections import defaultdict
from collections.abc import Iterator, Mapping
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from migrate.codec import Rows, is_true, pack, texts, unpack
from migrate.compiler import Find, Program, SourceColumn, dependencies
from migrate.core import MigrateError, Mistakes, Place, expand, from_data, masked
from migrate.functions import Family, of_column
from migrate.layout import Column, Schema
from migrate.mapping import SourceSpec
from migrate.runtime.derived.merge_decisions import MergeLine, merges_of, read_merge_lines
from migrate.runtime.derived.source import BATCH_ROWS, DerivedSource
from migrate.sources import InputAccount, Source

SURVIVOR, SURVIVES = "SURVIVOR", "SURVIVES"
_KEYS_SHOWN = 5


class Survivors(DerivedSource):
    def __init__(self, name: str, spec: SourceSpec, folder: Path, of: Schema) -> None:
        spec.allow_only({"file", "survivors_for"}, "a source with `survivors_for`")
        if spec.file is None:
            raise MigrateError("`survivors_for` needs a `file`: the review in which the duplicates are decided.")
        self.path, self.of = folder / str(expand(spec.options()).file), of.name
        self.keys = of.key_columns
        if not self.keys:
            raise MigrateError(f"{of.name} has no key by which its rows could be merged. Give that source a `key`.")
        for column in self.keys:
            if column.name.upper() in (SURVIVOR, SURVIVES) or of_column(column).family in (Family.BYTES, Family.FLOAT):
                raise MigrateError(f"a review cannot hold {of.name}.{column.name}. Select it as text in a query.")
        names = [f"{SURVIVOR}_{column.name}" for column in self.keys] if len(self.keys) > 1 else [SURVIVOR]
        survivors = (replace(column, name=name, alias="") for column, name in zip(self.keys, names, strict=True))
        self.schema = Schema(name, (*self.keys, *survivors, Column(SURVIVES, pa.bool_())), of.key, True)
        self.decoder, self.files = unpack, (self.path,)
        self.merges = merges_of([self._in_the_sources_terms(line) for line in read_merge_lines(self.path)])
        # Known once the rows have been read.
        self.rows_of: dict[str, list[int]] = {}  # the rows of each key that a merge names
        self._merged = 0
        self._notes: tuple[str, ...] = ()

    def facts(self) -> dict[str, Any]:
        return {"file": str(self.path), "survivors_for": self.of, "merged": self._merged}

    def account(self) -> InputAccount:
        return InputAccount(notes=self._notes)

    def stored(self) -> Iterator[pa.RecordBatch]:
        columns = [f"k{place}" for place in range(len(self.keys))]
        batches = [rows.values.rename_columns(columns) for rows in self._inputs[self.of].rows(list(self.schema.key))]
        keys = pa.Table.from_batches(batches, pa.schema(zip(columns, (key.type for key in self.keys), strict=True)))
        merged = self._merged_rows(keys)
        own, theirs = (keys.take(pa.array(rows, pa.int64())) for rows in (list(merged), list(merged.values())))
        moves = pa.table([*own.columns, *theirs.columns], [*columns, *(f"to_{name}" for name in columns)])
        listed, filled = ", ".join(columns), " AND ".join(f"{name} IS NOT NULL" for name in columns)
        survivor = ", ".join(f"coalesce(to_{name}, {name})" for name in columns)
        query = f"""SELECT {listed}, {survivor}, to_k0 IS NULL
                    FROM (SELECT DISTINCT * FROM keys WHERE {filled}) LEFT JOIN moves USING ({listed}) ORDER BY ALL"""
        with self._database() as database:
            database.register("keys", keys)
            database.register("moves", moves)
            for batch in database.sql(query).to_arrow_reader(BATCH_ROWS):
                yield pack(Rows(batch.rename_columns(self.schema.names)))

    def _in_the_sources_terms(self, line: MergeLine) -> MergeLine:
        """The key as `_merged_rows` spells it, so that 007 finds the number 7."""
        own = "|".join(column.name for column in self.keys)
        if line.key_columns and line.key_columns.upper() != own.upper():
            raise MigrateError(
                f"this decision goes by the key {line.key_columns}, but the key of {self.of} is {own}."
                " Give the source and the profile the same key.",
                line.place,
            )
        parts = [part.strip() for part in line.key.split("|")] if len(self.keys) > 1 else [line.key]
        for place, column in enumerate(self.keys[: len(parts)]):
            with suppress(pa.ArrowInvalid):  # then no row has this key
                parts[place] = texts([parts[place]]).cast(column.type).cast(pa.string())[0].as_py()
        return replace(line, key="|".join(parts))

    def _merged_rows(self, keys: pa.Table) -> dict[int, int]:
        """For a row of each key that is merged, a row of its survivor."""
        parts = [pc.utf8_trim_whitespace(column.cast(pa.string())) for column in keys.columns]
        spelt = pc.binary_join_element_wise(*parts, "|").combine_chunks()
        named = {*self.merges, *(survivor.key for survivor in self.merges.values())}
        rows = np.flatnonzero(is_true(pc.is_in(spelt, texts(sorted(named)))))
        self.rows_of, meant = {}, dict[str, object]()
        for row, key, values in zip(
            rows.tolist(), spelt.take(rows).to_pylist(), keys.take(rows).to_pylist(), strict=True
        ):
            if meant.setdefault(key, values) != values:
                problem = f"the key {from_data(key)} could be row {self.rows_of[key][0] + 1:,} or row {row + 1:,}"
                raise MigrateError(
                    f"{problem} of {self.of}, whose keys look alike. Repair one of them.", Place(self.path)
                )
            self.rows_of.setdefault(key, []).append(row)
        present = {key: survivor for key, survivor in self.merges.items() if key in self.rows_of}
        self._refuse_gone_survivors(present)
        if gone := sorted(named - self.rows_of.keys()):
            shown = ", ".join(gone[:_KEYS_SHOWN]) + f" and {len(gone) - _KEYS_SHOWN:,} more" * (len(gone) > _KEYS_SHOWN)
            shown = masked(shown, self.schema.has_sensitive_key)
            self._notes = (f"{self.path.name} has decisions for keys that {self.of} does not have: {shown}.",)
        merged = {
            self.rows_of[key][0]: self.rows_of[to.key][0] for key, to in present.items() if to.key in self.rows_of
        }
        self._merged = len(merged)
        return merged

    def _refuse_gone_survivors(self, present: Mapping[str, MergeLine]) -> None:
        """One row that is left simply stays. Between several, only a person can choose."""
        left, mistakes = defaultdict(list), Mistakes()
        for key, survivor in present.items():
            if survivor.key not in self.rows_of:
                left[survivor].append(key)
        for survivor, keys in left.items():
            if len(keys) > 1:
                problem = f"the survivor {from_data(survivor.key)} is no longer in {self.of}."
                mistakes.add(
                    f"{problem} Choose merge for it, and survivor for one of {from_data(', '.join(keys))}.",
                    survivor.place,
                )
        mistakes.raise_any()


def check_children_follow(program: Program, sources: Mapping[str, Source], mistakes: Mistakes) -> None:
    """A child that is matched to a merged row's own key would be filtered with that row, and nobody would be told."""
    root = program.root
    where = [rule for rule in root.rules if rule.role == "where"]
    deciding = dependencies((node for rule in where for node in rule.nodes), lambda node: node.prerequisites)
    for name in dict.fromkeys(node.table.source for node in deciding if isinstance(node, Find)):
        if not (isinstance(merges := sources[name], Survivors) and merges.of == root.source):
            continue
        for entry in program.source_entries:
            if not (entry.parent and entry.parent.holder is root and entry.parent_key):
                continue
            matched = {node.column for node in dependencies([entry.parent_key]) if isinstance(node, SourceColumn)}
            # A query may have joined the survivors already.
            if matched >= set(merges.schema.key) and not isinstance(sources[entry.rows.source], DerivedSource):
                pairs = zip(merges.schema.names[len(merges.keys) :], merges.schema.key, strict=False)
                match = ", ".join(f"{survivor}: {merges.of}.{key}" for survivor, key in pairs)
                mistakes.add(
                    f"the {entry.rows.source} rows of a merged {merges.of} row would not follow its survivor. Put their"
                    f" entry under one with `from: {name}` and `match: {{{match}}}`, and match them to {name}.",
                    where[0].place,
                )
