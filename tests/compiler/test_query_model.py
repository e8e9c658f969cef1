"""Seeded random queries, against the manual's sentences on their rows' fates written as plain Python."""

import json
import random
from collections import defaultdict

import pytest

from tests.compiler.test_query_fates import fates

# A row of a query is its K, its V, and the source rows that it was made from.
KEEPS = {"true": lambda v: True, "{} <> 1": lambda v: v not in (None, 1), "{} < 4": lambda v: v is not None and v < 4}


class Model:
    def __init__(self, chance):
        self.chance, self.tables, self.unmatched, self.queries = chance, {}, set(), {}

    def source(self):
        name = f"S{len(self.tables)}"
        rows = [(self.chance.choice([*range(6), None]), self.chance.randrange(6)) for _ in range(8)]
        self.tables[name] = {"ID": range(8), "K": [k for k, _ in rows], "V": [v for _, v in rows]}
        return f"select K, V from {name}", [(*row, {(name, number)}) for number, row in enumerate(rows)]

    def query(self, depth):
        shapes = [self.where, self.join, self.join, self.join, self.group, self.distinct, self.qualify, self.union]
        return self.chance.choice(shapes)(depth - 1) if depth else self.source()

    def table(self, depth):
        text, rows = self.query(depth)
        if (form := self.chance.choice(["subquery", "with", "source"])) == "source":
            self.queries[name := f"Q{len(self.queries)}"] = {"query": text}
            return name, rows
        return f"({text})" if form == "subquery" else f"(with T as ({text}) select * from T)", rows

    def where(self, depth):
        (table, rows), test = self.table(depth), self.chance.choice(list(KEEPS))
        return f"select K, V from {table} where {test.format('V')}", [row for row in rows if KEEPS[test](row[1])]

    def join(self, depth):
        (left, ones), (right, others) = self.table(depth), self.table(self.chance.randint(0, depth))
        kind = self.chance.choice(["inner", "comma", "left", "right", "full"])
        tests = [self.chance.choice(list(KEEPS)) for _ in "ab"]
        pairs = [(a, b) for a in ones for b in others if a[0] is not None and a[0] == b[0]]
        nothing = None, None, set()
        for side, rows, is_kept in (0, ones, kind in ("left", "full")), (1, others, kind in ("right", "full")):
            for row in [row for row in rows if not any(pair[side] is row for pair in pairs)]:
                if is_kept:
                    pairs.append((nothing, row) if side else (row, nothing))
                elif KEEPS[tests[side]](row[1]):
                    self.unmatched |= row[2]
        joined = f", {right} b where a.K = b.K and" if kind == "comma" else f" {kind} join {right} b on a.K = b.K where"
        text = "select coalesce(a.K, b.K) as K, (coalesce(a.V, 0) + coalesce(b.V, 0)) % 6 as V"
        return f"{text} from {left} a{joined} {tests[0].format('a.V')} and {tests[1].format('b.V')}", [
            (b[0] if a[0] is None else a[0], ((a[1] or 0) + (b[1] or 0)) % 6, a[2] | b[2])
            for a, b in pairs
            if KEEPS[tests[0]](a[1]) and KEEPS[tests[1]](b[1])
        ]

    def group(self, depth):
        (table, rows), test = self.table(depth), self.chance.choice(list(KEEPS))
        groups = [(key, max(row[1] for row in own), made_from(own)) for key, own in grouped(rows, 0).items()]
        text = f"select K, max(V) as V from {table} t group by K having {test.format('max(t.V)')}"
        return text, [row for row in groups if KEEPS[test](row[1])]

    def distinct(self, depth):
        table, rows = self.table(depth)
        return f"select distinct K, V from {table}", merged(rows)

    def qualify(self, depth):
        table, rows = self.table(depth)
        lowest = [row for row in rows if row[1] == min(other[1] for other in grouped(rows, 0)[row[0]])]
        return f"select K, V from {table} qualify rank() over (partition by K order by V) = 1", lowest

    def union(self, depth):
        (left, ones), (right, others), keeps_all = self.table(depth), self.table(0), self.chance.random() < 0.5
        rows = ones + others
        return f"from {left} union {'all' * keeps_all} from {right}", rows if keeps_all else merged(rows)


def grouped(rows, columns):
    groups = defaultdict(list)
    for row in rows:
        groups[row[columns]].append(row)
    return groups


def made_from(rows):
    return set().union(*(row[2] for row in rows))


def merged(rows):
    return [(*values, made_from(own)) for values, own in grouped(rows, slice(2)).items()]


@pytest.mark.slow
@pytest.mark.parametrize("seed", range(16))
def test_a_random_query(job, seed):
    model = Model(random.Random(seed))
    text, rows = model.query(3)
    sources = {name: {"key": "ID"} for name in model.tables} | model.queries | {"Q": {"query": text}}
    mapping = f"""
        sources: {json.dumps(sources)}
        target: {{protocol: protocol.yaml, file: load.txt}}
        max_rejects: 100%
        from: Q
        where: V <> 2
        checks: {{is good: V <> 3}}
        records: [{{record: R, fields: {{V: V}}}}]
    """
    assert job.run(mapping, "records: {R: {V: digits(1)}}", **model.tables)
    assert sorted(job.lines()) == sorted(str(value) for _, value, _ in rows if value not in (2, 3))

    rejected, filtered = (made_from(row for row in rows if row[1] == value) for value in (3, 2))
    written = made_from(row for row in rows if row[1] not in (2, 3))
    for name in model.tables:
        for number, found in enumerate(fates(job, name).replace("N", "R")):
            row = name, number
            reached = "R" if row in rejected else "W" if row in written else "F" if row in filtered else ""
            allowed = reached or ("R" if row in model.unmatched else "F")
            # A query that is a source has rejects of its own, which count whatever else a row goes into.
            assert found in allowed + "R" * (row in model.unmatched and bool(model.queries)), (row, text, model.queries)
