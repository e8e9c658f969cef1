"""Seeded random mappings over dirty rows, against the manual's sentences written as plain Python."""

import json
import random
from collections import Counter
from dataclasses import dataclass, field

import pytest

from tests.support.rules import run_rules

DAMAGED = "bad"
SOURCES = "ABD"  # each is a child of the one before. Its columns are the key ?K, the parent's key ?P, and ?V
TABLE = {0: 5, 1: 0, 2: 7}


class Rejected(Exception):
    pass


def read(name):
    def value(names):
        if names[name] == DAMAGED:
            raise Rejected
        return names[name]

    return value


def forgiving(work, names):
    try:
        return work(names)
    except Rejected:
        return None


def unless_null(work, *parts):
    def value(names):
        values = [part(names) for part in parts]
        return None if None in values else work(*values)

    return value


def refuse():
    raise Rejected


def rule(chance, visible, depth=2):
    """Its text, and its value from the names in scope."""
    if depth == 0 or chance.random() < 0.3:
        name = chance.choice(visible)
        return name, read(name)
    (a, left), (b, right) = rule(chance, visible, depth - 1), rule(chance, visible, depth - 1)
    return chance.choice(
        [
            (f"({a} + {b})", unless_null(lambda x, y: x + y, left, right)),
            (f"({a} % 3)", unless_null(lambda x: x % 3, left)),
            (f"({a} // ({b} + 1))", unless_null(lambda x, y: x // (y + 1), left, right)),
            (f"(9 // {a})", unless_null(lambda x: 9 // x if x else refuse(), left)),
            (f"coalesce(try({a}), 1)", lambda names: x if (x := forgiving(left, names)) is not None else 1),
            (f"coalesce({a}, {b})", lambda names: x if (x := left(names)) is not None else right(names)),
            (f"if({a} > 2, {b}, 2)", lambda names: right(names) if (left(names) or 0) > 2 else 2),
            (f"try(lookup(L.V, {a}))", lambda names: TABLE.get(forgiving(left, names))),
            (
                f"lookup(L.V, {a}, otherwise := {b})",
                lambda names: TABLE[x] if (x := left(names)) in TABLE else right(names),
            ),
        ]
    )


@dataclass
class Entry:
    spec: dict
    source: str = ""
    item: str = ""
    rules: dict = field(default_factory=dict)
    children: list = field(default_factory=list)

    def walk(self):
        return [self, *(entry for child in self.children for entry in child.walk())]


def make_entry(chance, records, visible, source, unused, in_list):
    """`unused` holds the sources that no entry has stepped into yet."""
    entry, number, kind = Entry({}), len(records), chance.choice(["from", "from", "each", "plain"])
    records.append(f"R{number}")
    below = SOURCES[SOURCES.index(source) + 1 :][:1] if source else "A"
    if not source or (kind == "from" and below in unused and not in_list):
        unused.remove(below)
        entry.source, entry.spec["from"], visible = below, below, [*visible, f"{below}V", f"{below}K"]
        entry.spec |= {"match": {f"{below}P": f"({source}K)"}} if source else {}
    elif kind == "each":
        (text, entry.rules["each"]), entry.item = rule(chance, visible, 1), f"X{number}"
        entry.spec["each"], visible = f"{entry.item} in generate_series(1, {text} % 4)", [*visible, entry.item]
    if chance.random() < 0.5:
        text, entry.rules["where"] = rule(chance, visible, 1)
        entry.spec["where"] = f"{text} <> 1"
    if source and (entry.source or entry.item) and chance.random() < 0.15:
        entry.spec["expect"] = "0-2"
    if chance.random() < 0.4:
        text, entry.rules["let"] = rule(chance, visible)
        entry.spec["let"], visible = {f"L{number}": f"({text})"}, [*visible, f"L{number}"]
    for _ in range(chance.randint(0 if source else 1, 3) if number < 5 else 0):
        inner = (entry.source or source, unused, bool(entry.item) or (in_list and not entry.source))
        entry.children.append(make_entry(chance, records, visible, *inner))
    entry.spec["records"] = [child.spec for child in entry.children]
    if source:
        text, entry.rules["field"] = rule(chance, visible)
        inner = [each.spec["record"] for each in entry.walk()[1:]]
        entry.rules["total"] = chance.choice(inner) if inner and entry.source else None
        total = f"sum({entry.rules['total']}.V)" if entry.rules["total"] else "(0)"
        place = "item_number()" if entry.source or entry.item else "(0)"
        entry.spec |= {"record": f"R{number}", "fields": {"V": f"({text})", "PLACE": place, "TOTAL": total}}
    return entry


def candidates(entry, names, tables):
    if entry.source:
        key = entry.spec.get("match", {}).get(f"{entry.source}P", "").strip("()")
        return [names | row for row in tables[entry.source] if not key or row[f"{entry.source}P"] == names[key]]
    if entry.item:
        return [names | {entry.item: item} for item in range(1, (entry.rules["each"](names) or 0) % 4 + 1)]
    return [names]


def is_kept(entry, names):
    value = entry.rules["where"](names) if "where" in entry.rules else 0
    return refuse() if value is None and entry.source else value not in (None, 1)


def records_of(entry, names, place, tables, written):
    names = names | {name: entry.rules["let"](names) for name in entry.spec.get("let", {})}
    written.update([entry.source])
    inner = []
    for child in entry.children:
        kept = [row for row in candidates(child, names, tables) if is_kept(child, row)]
        if "expect" in child.spec and len(kept) > 2:
            raise Rejected
        for number, row in enumerate(kept, 1):
            inner += records_of(child, row, number if child.source else row.get(child.item, 0), tables, written)
    if "field" not in entry.rules:
        return inner
    total = sum(value for record, value, *_ in inner if record == entry.rules["total"])
    return [(entry.spec["record"], entry.rules["field"](names) or 0, place, total), *inner]


def make_tables(chance):
    tables, parents = {}, 1
    for source, count in zip(SOURCES, (40, 70, 90), strict=True):
        values = [*range(6)] * 4 + [None, DAMAGED]
        rows = [(key, chance.randint(1, parents + 2), chance.choice(values)) for key in range(1, count + 1)]
        tables[source], parents = [dict(zip((f"{source}{c}" for c in "KPV"), row, strict=True)) for row in rows], count
    return tables


def shuffled(chance, source, rows):
    lines = [" ".join("-" if value is None else str(value) for value in row.values()) for row in rows]
    header = f"{source}K:digits(3)* {source}P:digits(3) {source}V:digits(3)"
    return " | ".join([header, *chance.sample(lines, len(lines))])


@pytest.mark.slow
@pytest.mark.parametrize("seed", range(20))
def test_a_random_mapping(job, seed):
    chance, records = random.Random(seed), []
    root, tables = make_entry(chance, records, [], "", {*SOURCES}, False), make_tables(chance)
    wanted, written = [], Counter()
    for row in tables["A"]:
        own = Counter()
        if found := forgiving(lambda row: [records_of(root, row, 0, tables, own)] if is_kept(root, row) else [], row):  # noqa: B023
            wanted += found[0]
            written += own

    number = {"type": "digits(6)", "empty": "zeros"}
    fields = {"V": number, "PLACE": number, "TOTAL": number}
    protocol = {"records": {name: {"TYPE": {"type": "char(3)", "value": name}, **fields} for name in records}}
    mapping = "\n".join(f"{key}: {json.dumps(value)}" for key, value in root.spec.items())
    given = {source: shuffled(chance, source, rows) for source, rows in tables.items()}
    table = " | ".join(["K:digits(1)* V:digits(1)", *(f"{key} {value}" for key, value in TABLE.items())])
    lines = run_rules(job, mapping, protocol=json.dumps(protocol), L=table, **given)

    assert wanted
    assert lines == [f"{record:3}{value:06}{place:06}{total:06}" for record, value, place, total in wanted]
    for entry in root.walk():
        if entry.source:
            count, *fates = job.ledger()[entry.source]
            assert (count, fates[0]) == (sum(fates), written[entry.source])
