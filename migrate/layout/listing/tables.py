"""The tables of a column listing."""

from collections import defaultdict
from dataclasses import dataclass, replace
from pathlib import Path

from migrate.core import MigrateError, Mistake
from migrate.layout.fields import Field, Kind
from migrate.layout.listing.columns import catalog_field, outfile_field
from migrate.layout.listing.rows import ListedColumn, read_listed_columns
from migrate.layout.offsets import end_to_end, shared_ccsid
from migrate.layout.options import check_record
from migrate.layout.records import Layout
from migrate.layout.source_text import SourceMistakes, member_name

_LIST_ALL = "List all the table's columns, once each."


@dataclass(frozen=True)
class ListedTable:
    schema: str
    name: str
    rows: list[ListedColumn]

    @property
    def is_physical(self) -> bool:
        """DSPFFD of a whole library lists logical and device files too."""
        return self.rows[0]["WHFTYP"].upper() in ("", "P")

    def layout(self) -> Layout:
        first, mistakes = self.rows[0], SourceMistakes()
        is_outfile = "WHFLDT" in first.cells
        if len({row["WHNAME"] for row in self.rows}) > 1:
            raise MigrateError(f"{self.name} has several record formats. List its physical files.", first.place)
        read, position = (outfile_field, "WHIBO") if is_outfile else (catalog_field, "ORDINAL_POSITION")
        position = "WHFOBO" if "WHFOBO" in first.cells else position
        listed: list[tuple[int, Field]] = []
        for row in self.rows:
            with mistakes.collect(row.place, row["WHFLDE"] or row["WHFLDI"] or row["COLUMN_NAME"]):
                listed.append((row.needed(position) if position in row.cells else 0, read(row)))
        mistakes.raise_any()
        listed.sort(key=lambda pair: pair[0])
        fields, encoding = shared_ccsid(end_to_end(field for _, field in listed))
        layout = Layout(self.name, fields, encoding=encoding, text=first["WHTEXT"], from_db2=True, place=first.place)
        for number, ((stated, _), field) in enumerate(zip(listed, fields, strict=True), 1):
            if stated and stated != (found := field.offset + 1 if is_outfile else number):
                problem = f"{field.name} has the {position} {stated}, but the rows before it put it at {found}."
                raise MigrateError(f"{problem} {_LIST_ALL}", field.place)
        with mistakes.collect(first.place):
            if first.number("WHRLEN") not in (None, layout.length):
                raise MigrateError(
                    f"a record has {first['WHRLEN']} bytes, and the columns {layout.length}. {_LIST_ALL}"
                )
        check_record(layout, mistakes)
        mistakes.raise_any()
        return replace(layout, notes=tuple(Mistake(note, first.place) for note in self._left_open(layout, position)))

    def _left_open(self, layout: Layout, position: str) -> list[str]:
        kinds, is_outfile = {field.kind for field in layout.fields}, "WHFLDT" in self.rows[0].cells
        assumed = {position: "the columns are taken in the listing's order"}
        assumed["WHNULL" if is_outfile else "IS_NULLABLE"] = "no column is taken to allow NULL"
        if kinds & {Kind.DATE, Kind.TIME}:
            assumed["WHFMT" if is_outfile else "DATE_FORMAT"] = "dates and times are taken as *ISO"
        if is_outfile and Kind.CHAR in kinds:
            assumed["WHVARL"] = "no text is taken to vary in length"
        return [f"has no {name}, so {what}." for name, what in assumed.items() if name not in self.rows[0].cells]


def read_listing(path: Path, encoding: str | None = None) -> list[ListedTable]:
    by_table: dict[tuple[str, str], list[ListedColumn]] = defaultdict(list)
    for row in read_listed_columns(path, encoding):
        by_table[row.name("WHLIB", "TABLE_SCHEMA"), row.name("WHFILE", "TABLE_NAME") or member_name(path)].append(row)
    return [ListedTable(schema, name, rows) for (schema, name), rows in by_table.items()]
