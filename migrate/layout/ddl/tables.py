"""The tables that a script creates, with the keys and labels that its other statements give them."""

import re
from bisect import bisect_right
from collections import defaultdict
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path

from migrate.core import MISTAKES_SHOWN, MigrateError, Mistake, Mistakes, Place, nearest
from migrate.layout.code_pages import DBCS
from migrate.layout.ddl.columns import (
    DEFAULT_VALUES,
    REFERENCE_CLAUSES,
    read_ccsid,
    read_column,
    unknown_clause,
    with_ccsid,
)
from migrate.layout.ddl.statements import Token, Tokens, read_script
from migrate.layout.fields import Field, Kind
from migrate.layout.kind_sets import TEXT_KINDS
from migrate.layout.offsets import end_to_end, shared_ccsid
from migrate.layout.records import Layout, unknown_form

_CONSTRAINTS = (("CONSTRAINT",), ("PRIMARY", "KEY"), ("UNIQUE", "("), ("FOREIGN", "KEY"), ("CHECK", "("))
_NOT_COLUMNS = (("PERIOD", "SYSTEM_TIME"), ("PERIOD", "BUSINESS_TIME"), ("PERIOD", "FOR"))
# Where and how a table is kept. None changes a value, and longer forms come first.
_TABLE_OPTIONS = """
    RCDFMT name, IN DATABASE name, IN name, INDEX IN name, LONG IN name, UNIT name, KEEP IN MEMORY name, NOT VOLATILE,
    VOLATILE, CARDINALITY, NOT LOGGED INITIALLY, NOT LOGGED, LOGGED, ON REPLACE name name ROWS, ON REPLACE name ROWS,
    WITH RESTRICT ON DROP, ORGANIZE BY ROW, ORGANIZE BY COLUMN, ORGANIZE BY DIMENSIONS (), ORGANIZE BY (),
    DISTRIBUTE BY HASH (), DISTRIBUTE BY RANDOM, DISTRIBUTE BY (), PARTITIONING KEY (), USING HASHING,
    PARTITION BY HASH () INTO number PARTITIONS, PARTITION BY RANGE () (), PARTITION BY () (),
    PARTITION BY SIZE EVERY name G, PARTITION BY SIZE, COMPRESS YES ADAPTIVE, COMPRESS YES STATIC, COMPRESS name,
    VALUE COMPRESSION, DATA CAPTURE name, AUDIT name, APPEND name, OBID number, PCTFREE number, LOCKSIZE name
""".split(",")  # noqa: SIM905
_ALTERATIONS = (
    *_TABLE_OPTIONS,
    *REFERENCE_CLAUSES,
    "ADD VERSIONING USE HISTORY TABLE name",
    "ON DELETE ADD EXTRA ROW",
    "ADD RESTRICT ON DROP",
    "ADD PERIOD FOR name ()",
    "ADD PERIOD name ()",
    "ACTIVATE name ACCESS CONTROL",
    "DEACTIVATE name ACCESS CONTROL",
    ",",
)
# A script may end its statements with another mark than the semicolon, or with none.
_NEXT_STATEMENT = ("@", "#", "$", "GO", "GRANT", "REVOKE", "INSERT", "COMMIT", "DROP", "RENAME", "CALL", "SET")
# Generate SQL's warning that it left out a keyword of the DDS. Its words are in the host's language.
_DROPPED_FORMAT = re.compile(r"--\s*SQL150D\b.*\b(DAT|TIM)FMT\b")
_CHANGE_BY_HAND = "Generate the table's SQL again, so that CREATE TABLE lists its columns as they are now."


@dataclass
class DeclaredTable:
    """A mistake in one table leaves the script's others usable, so each keeps its own."""

    schema: str
    name: str
    place: Place
    text: str = ""
    fields: dict[str, Field] = field(default_factory=dict)  # by name in upper case
    keys: list[tuple[list[str], bool, Place]] = field(default_factory=list)  # columns, and whether it is primary
    mistakes: Mistakes = field(default_factory=Mistakes)

    def layout(self) -> Layout:
        self.mistakes.raise_any()
        key = self._key()
        columns = (replace(own, nullable=own.nullable and own.name not in key) for own in self.fields.values())
        fields, encoding = shared_ccsid(end_to_end(columns))
        notes = tuple(Mistake(unknown_form(own), own.place) for own in fields if own.format == "unknown")
        return Layout(
            self.name, fields, key, encoding=encoding, text=self.text, notes=notes, from_db2=True, place=self.place
        )

    def find(self, name: str) -> Field:
        found = self.fields.get(name.upper()) or next((own for own in self.fields.values() if own.alias == name), None)
        if found is None:
            raise MigrateError(f"{self.name} has no column {name}. {nearest(name, self.fields)}")
        return found

    def _key(self) -> tuple[str, ...]:
        """The primary key, else a unique one that no row can leave NULL."""
        usable = []
        for names, is_primary, place in sorted(self.keys, key=lambda key: not key[1]):
            with self.mistakes.collect(place):
                columns = [self.find(name) for name in names]
                if is_primary or not any(column.nullable for column in columns):
                    usable.append(tuple(column.name for column in columns))
        self.mistakes.raise_any()
        return usable[0] if usable else ()


def read_tables(path: Path, encoding: str | None = None) -> list[DeclaredTable]:
    script = _Script()
    statements, remarks = read_script(path, encoding)
    for statement in statements:
        script.read(statement)
    for remark in remarks:
        if dropped := _DROPPED_FORMAT.match(remark.value):
            _mark_unknown(script.tables, remark, Kind.DATE if dropped[1] == "DAT" else Kind.TIME)
    return script.tables


def _mark_unknown(tables: list[DeclaredTable], remark: Token, kind: Kind) -> None:
    """The warning stands in the table that it is about, and names the column."""
    words = re.findall(r"[\w$#@§£]+", remark.value)
    above = bisect_right(tables, remark.place.line or 0, key=lambda table: table.place.line or 0)
    for table in tables[:above][-1:]:
        for name, column in table.fields.items():
            if column.kind is kind and (name in words or column.alias in words):
                table.fields[name] = replace(column, format="unknown")


class _Script:
    def __init__(self) -> None:
        self.tables: list[DeclaredTable] = []
        self.by_name: dict[str, list[DeclaredTable]] = defaultdict(list)

    def read(self, statement: Tokens) -> None:
        if statement.skip("CREATE", "TABLE") or statement.skip("CREATE", "OR", "REPLACE", "TABLE"):
            statement.skip("IF", "NOT", "EXISTS")
            place = statement.place
            *schema, name = statement.qualified_name()
            self.tables.append(DeclaredTable("".join(schema[-1:]), name, place))
            self.by_name[name].append(self.tables[-1])
            if statement.skip("FOR", "SYSTEM", "NAME"):
                self.by_name[statement.name()].append(self.tables[-1])
            self._apply((*schema, name), _create, statement)
        elif statement.skip("ALTER", "TABLE"):
            self._apply(statement.qualified_name(), _alter, statement)
        elif statement.skip("CREATE", "UNIQUE", "INDEX"):
            while statement and not statement.skip("ON"):
                statement.take("ON")
            self._apply(statement.qualified_name(), _unique_index, statement)
        elif statement.skip("LABEL", "ON") or statement.skip("COMMENT", "ON"):
            self._describe(statement)

    def _describe(self, statement: Tokens) -> None:
        if statement.skip("TABLE"):
            self._apply(statement.qualified_name(), _describe_table, statement)
            return
        is_column = statement.skip("COLUMN")
        name = statement.qualified_name()
        if statement.at("("):
            self._apply(name, _describe_columns, statement)
        elif is_column and len(name) > 1:
            self._apply(name[:-1], lambda table, rest: _describe_column(table, name[-1], rest), statement)

    def _apply(self, name: tuple[str, ...], change: Callable[[DeclaredTable, Tokens], None], rest: Tokens) -> None:
        schema = "".join(name[-2:-1])
        for table in reversed(self.by_name[name[-1]]):
            if schema == table.schema or not (schema and table.schema):
                if len(table.mistakes.found) < MISTAKES_SHOWN:
                    with table.mistakes.collect(rest.place):
                        change(table, rest)
                return


def _create(table: DeclaredTable, statement: Tokens) -> None:
    parts = statement.bracketed() if statement.at("(") else []
    if not parts or statement.at("AS") or any(part.at("LIKE") for part in parts):
        raise MigrateError(f"{table.name} takes its columns from another table or a query. {_CHANGE_BY_HAND}")
    for part in parts:
        with table.mistakes.collect(part.place):
            _add(table, part)
    if not table.fields and not table.mistakes.found:
        raise MigrateError(f"{table.name} has no columns. Add them.")
    while statement:
        if statement.skip("CCSID"):
            ccsid = read_ccsid(statement)
            for name, column in table.fields.items():
                if column.kind in TEXT_KINDS and column.encoding in (None, DBCS):
                    table.fields[name] = with_ccsid(column, ccsid)
        else:
            _skip_known(statement, _TABLE_OPTIONS)


def _skip_known(statement: Tokens, forms: Sequence[str]) -> None:
    if statement.skip_clause(forms):
        return
    place, kind = statement.place, statement.kind
    word = statement.take("a clause")[:40]
    if kind != "mark" and word not in _NEXT_STATEMENT:
        raise MigrateError(unknown_clause(word), place)
    while statement:
        statement.take("the next statement")


def _add(table: DeclaredTable, part: Tokens) -> None:
    if any(part.at(*words) for words in _CONSTRAINTS):
        if part.skip("CONSTRAINT"):
            part.qualified_name()
        is_primary = part.skip("PRIMARY", "KEY")
        if is_primary or part.skip("UNIQUE"):
            table.keys.append(([column.name() for column in part.bracketed()], is_primary, part.place))
    elif not any(part.at(*words) for words in _NOT_COLUMNS):
        place = part.place
        column, key = read_column(part)
        if table.fields.setdefault(column.name.upper(), column) is not column:
            raise MigrateError(f"{column.name} is repeated: names ignore letter case. Rename one.")
        if key:
            table.keys.append(([column.name], key == "PRIMARY", place))


def _alter(table: DeclaredTable, statement: Tokens) -> None:
    """Keys count. A change to the columns is refused, since the data may be from before it or after."""
    while statement:
        if any(statement.at("ADD", *words) for words in _CONSTRAINTS):
            statement.skip("ADD")
            _add(table, statement)
            statement.skip_clause(("FOREIGN KEY name ()", "FOREIGN KEY ()", "CHECK ()"))
        elif statement.skip_clause(_ALTERATIONS) or _skip_new_default(statement):
            continue
        elif statement.at("ADD", "PARTITION"):
            return
        elif statement.at("ADD"):
            raise MigrateError(f"this adds a column to {table.name}. {_CHANGE_BY_HAND}")
        elif any(map(statement.at, ("ALTER", "DROP", "RENAME"))):
            raise MigrateError(f"this changes a column or a key of {table.name}. {_CHANGE_BY_HAND}")
        else:
            _skip_known(statement, ())


def _skip_new_default(statement: Tokens) -> bool:
    """A default, or the next number of an identity, concerns only rows that are yet to come."""
    changes = ("RESTART WITH number", "DROP DEFAULT", *(f"SET DEFAULT {value}" for value in DEFAULT_VALUES))
    return statement.skip_clause(f"ALTER {word} name {change}" for word in ("COLUMN", "") for change in changes)


def _unique_index(table: DeclaredTable, statement: Tokens) -> None:
    place, parts = statement.place, statement.bracketed()
    names = [part.name() for part in parts if not part.at("(")]
    is_plain = len(names) == len(parts) and all(not part or part.at("ASC") or part.at("DESC") for part in parts)
    while statement and not statement.at("WHERE"):
        statement.take("a clause")
    if is_plain and not statement:
        table.keys.append((names, False, place))


def _describe_table(table: DeclaredTable, statement: Tokens) -> None:
    if statement.skip("IS"):
        table.text = table.text or statement.take("a text in quotes", "text").strip()


def _describe_columns(table: DeclaredTable, statement: Tokens) -> None:
    for part in statement.bracketed():
        _describe_column(table, part.name(), part)


def _describe_column(table: DeclaredTable, name: str, statement: Tokens) -> None:
    """A column's text outranks its heading and its comment."""
    column, is_text = table.find(name), statement.skip("TEXT")
    if statement.skip("IS") and (is_text or not column.text):
        text = " ".join(statement.take("a text in quotes", "text").split())
        table.fields[column.name.upper()] = replace(column, text=text)
