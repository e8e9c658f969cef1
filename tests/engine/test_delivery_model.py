"""Random jobs with groups, splits, blocks, rejects and two targets, against a model that writes line after line."""

import random
from dataclasses import dataclass
from itertools import groupby

import pyarrow as pa
import pytest

from migrate.engine.budget import Budget
from migrate.engine.output import write_records as placing

NUMBERS = {
    "LINE": "line_number()",
    "FILE": "file_number()",
    "GROUP": "group_number()",
    "GLINE": "line_number(group)",
    "ENTITY": "entity_number()",
    "FENTITY": "entity_number(file)",
    "GENTITY": "entity_number(group)",
}
TOTALS = {
    "ALL": "count(*)",
    "PEOPLE": "count(P)",
    "SUM": "sum(C.AMOUNT)",
    "ODD": "sum(C.AMOUNT) filter (where C.AMOUNT % 2 = 1)",
    "LINES": "sum(P.LINE)",
}
OF_FILE = {"BATCHES": "count(G)", "AGAIN": "sum(E.SUM)", "BLOCKS": "block_count()"}
GROUPED = {"GROUP", "GLINE", "GENTITY", "BATCHES", "AGAIN"}
FIELDS = {
    "H": ["LINE", "FILE", "ALL", "SUM", "BLOCKS"],
    "G": ["LINE", "GROUP", "GLINE", "KEY", "PEOPLE"],
    "P": [*NUMBERS, "ID", "KIDS"],
    "C": ["LINE", "GLINE", "ENTITY", "AMOUNT"],
    "N": ["LINE", "N"],
    "E": ["LINE", "FILE", "GROUP", "GLINE", *TOTALS],
    "T": ["LINE", "FILE", *TOTALS, *OF_FILE],
}
WIDTH = 6


@dataclass
class Case:
    grouped: bool
    descending: bool
    by_value: bool
    most_records: int | None
    most_bytes: int | None
    block: int | None
    newline: str
    length: int | None
    alone: bool  # whether a bad child is rejected without its parent
    frames: set[str]  # the headers and trailers that are written
    people: list[dict]
    children: list[dict]

    def fields(self, record):
        left_out = set() if self.grouped else set(GROUPED)
        left_out |= {name for name, needs in [("BATCHES", "G"), ("AGAIN", "E")] if needs not in self.frames}
        left_out |= set() if self.block else {"BLOCKS"}
        return [name for name in FIELDS[record] if name not in left_out]


def random_case(seed):
    dice = random.Random(seed)
    grouped, block = dice.random() < 0.75, dice.choice([None, 3, 10])
    keys = dice.choice([[7], [1, 2, 3, None], range(40)])
    people = [
        {"ID": n, "K": dice.choice(keys), "S": dice.choice("AABC"), "OK": dice.choice([1] * 8 + [0, -1])}
        for n in dice.sample(range(999), dice.choice([0, 1, 8, 60, 60, 60]))
    ]
    owners = [person["ID"] for person in people for _ in range(dice.choice([0, 0, 1, 3]))]
    children = [
        {"NO": n, "OWNER": owner, "A": -1 if dice.random() < 0.1 else dice.randrange(900)}
        for n, owner in enumerate([*owners, 1000])
    ]
    dice.shuffle(children)
    return Case(
        grouped=grouped,
        descending=dice.random() < 0.3,
        by_value=dice.random() < 0.4,
        most_records=dice.choice([None, None, 20, 33]),
        most_bytes=dice.choice([None, None, 2300]),
        block=block,
        newline=dice.choice(["lf", "crlf", "none"]),
        length=70 if block else dice.choice([None, None, 70]),
        alone=dice.random() < 0.5,
        frames={record for record in ("HGET" if grouped else "HT") if dice.random() < 0.85},
        people=people,
        children=children,
    )


def protocol(case):
    lines = [f"newline: {case.newline}", f"length: {case.length}" if case.length else ""]
    lines += [f"block: {{records: {case.block}, fill: '9'}}" if case.block else "", "records:"]
    for record in FIELDS:
        fields = "".join(f", {name}: {{type: digits({WIDTH}), empty: blanks}}" for name in case.fields(record))
        lines.append(f"  {record}: {{TYPE: {{type: char(1), value: {record}}}{fields}}}")
    return "\n".join(lines)


def mapping(case):
    rules = NUMBERS | TOTALS | OF_FILE | {"KEY": "K", "ID": "ID * OK", "KIDS": "count(C)", "AMOUNT": "A", "N": "N"}

    def entry(record):
        return f"record: {record}, fields: {{{', '.join(f'{name}: {rules[name]}' for name in case.fields(record))}}}"

    def frame(record):
        return f"[{{{entry(record)}}}]" if record in case.frames else "[]"

    split = {"by": case.by_value and "S", "records": case.most_records, "size": case.most_bytes}
    split = ", ".join(f"{key}: {value}" for key, value in split.items() if value)
    return f"""
        sources: {{PERSON: {{file: p.csv, key: ID}}, CHILD: {{file: c.csv, key: NO}}}}
        targets:
          main: {{protocol: protocol.yaml, file: load.txt{f", split: {{{split}}}" if split else ""}}}
          side: {{protocol: side.yaml, file: side.csv}}
        max_rejects: 100%
        header: {frame("H")}
        {f"group: {{by: K, header: {frame('G')}, trailer: {frame('E')}}}" if case.grouped else ""}
        from: PERSON
        where: OK <> 0
        checks: {{fine: OK > 0}}
        order: [{"K desc" if case.descending else "K"}]
        records:
          - {{{entry("P")}, where: ID % 5 <> 0}}
          - {{{entry("C")}, from: CHILD, match: {{OWNER: ID}}, reject: {"row" if case.alone else "entity"},
             records: [{{{entry("N")}, each: "N in generate_series(1, abs(A) % 3)"}},
                       {{record: X, fields: {{LINE: line_number(), NO: NO}}}}]}}
        trailer: {frame("T")}
    """


def entities(case):
    """Each written person, with their records as (type, values)."""
    sign = -1 if case.descending else 1
    for person in sorted(case.people, key=lambda p: (p["K"] is None, sign * (p["K"] or 0), p["ID"])):
        own = sorted((child for child in case.children if child["OWNER"] == person["ID"]), key=lambda c: c["NO"])
        good = [child for child in own if child["A"] >= 0]
        if person["OK"] == 1 and (case.alone or good == own):
            records = [("P", {"ID": person["ID"], "KIDS": len(good)})] if person["ID"] % 5 else []
            for child in good:
                records.append(("C", {"AMOUNT": child["A"], "NO": child["NO"]}))
                records += [("N", {"N": n + 1}) for n in range(child["A"] % 3)]
            yield person, records


def totals(lines):
    amounts = [values["AMOUNT"] for record, values in lines if record == "C"]
    people = [values["LINE"] for record, values in lines if record == "P"]
    sums = {"SUM": sum(amounts), "ODD": sum(amount for amount in amounts if amount % 2), "LINES": sum(people)}
    return {"ALL": len(lines), "PEOPLE": len(people), **sums}


def render(case, members, file_number):
    lines, first, in_file = [], 1 + ("H" in case.frames), 0
    for group, (key, batch) in enumerate(groupby(members, lambda member: case.grouped and member[1]["K"]), 1):
        body = []
        for in_group, (entity, _, records) in enumerate(batch, 1):
            in_file += 1
            body += [(r, {**v, "ENTITY": entity, "FENTITY": in_file, "GENTITY": in_group}) for r, v in records]
        framed = [("G", {"KEY": key})] * ("G" in case.frames) + body + [("E", {})] * ("E" in case.frames)
        for place, (_, values) in enumerate(framed):
            values.update(LINE=first + len(lines) + place, GROUP=group, GLINE=place + 1)
        for record, values in framed:
            values.update(totals(body) if record in "GE" else {})
        lines += framed
    whole = totals(lines) | {"BATCHES": sum(record == "G" for record, _ in lines)}
    whole["AGAIN"] = sum(values["SUM"] for record, values in lines if record == "E")
    lines = [("H", {"LINE": 1})] * ("H" in case.frames) + lines
    lines += [("T", {"LINE": len(lines) + 1})] * ("T" in case.frames)
    padding = -len(lines) % (case.block or 1)
    whole |= {"FILE": file_number, "BLOCKS": (len(lines) + padding) // (case.block or 1)}
    texts = []
    for record, values in lines:
        numbers = [(whole | values)[name] for name in case.fields(record)]
        texts.append(record + "".join(" " * WIDTH if n is None else f"{n:0{WIDTH}}" for n in numbers))
    end = {"lf": "\n", "crlf": "\r\n", "none": ""}[case.newline]
    return [text.ljust(case.length or 0) + end for text in [*texts, *["9" * (case.length or 0)] * padding]]


def expected_files(case):
    def fits(members):
        lines = render(case, members, 0)
        return len(lines) <= (case.most_records or 10**9) and len("".join(lines)) <= (case.most_bytes or 10**9)

    in_parts = bool(case.most_records or case.most_bytes)
    is_split = case.by_value or in_parts
    files, parts = {} if is_split else {"load.txt": []}, {}

    def name(value):
        return f"load{value}-{parts[value]:03}.txt" if in_parts else f"load{value}.txt"

    for number, (person, records) in enumerate(entities(case), 1):
        if records or not is_split:
            value, member = f"-{person['S']}" if case.by_value else "", (number, person, records)
            parts.setdefault(value, 1)
            parts[value] += not fits([*files.get(name(value), []), member])
            files.setdefault(name(value), []).append(member)
    return {name: "".join(render(case, members, number)) for number, (name, members) in enumerate(files.items(), 1)}


def run_and_compare(job, monkeypatch, case, partition, **options):
    monkeypatch.setattr(Budget, "entities_per_partition", lambda *_: partition)
    monkeypatch.setattr(placing, "_CHUNK_BYTES", 300)
    job.write("side.yaml", "records: {X: {LINE: digits(4), NO: digits(4)}}")
    whole = pa.int32()
    people = pa.Table.from_pylist(case.people, pa.schema({"ID": whole, "K": whole, "S": pa.string(), "OK": whole}))
    children = pa.Table.from_pylist(case.children, pa.schema({"NO": whole, "OWNER": whole, "A": whole}))
    result = job.run(mapping(case), protocol(case), options, PERSON=people, CHILD=children)
    assert result, result.problems
    assert {path.name: path.read_bytes().decode() for path in job.out.glob("load*")} == expected_files(case)
    written = list(entities(case))
    numbers = [values["NO"] for _, records in written for record, values in records if record == "C"]
    assert job.lines("side.csv") == ["LINE,NO", *(f"{line},{number}" for line, number in enumerate(numbers, 1))]
    assert [job.ledger()[source][:2] for source in ("PERSON", "CHILD")] == [
        (len(case.people), len(written)),
        (len(case.children), len(numbers)),
    ]
    return result


@pytest.mark.slow
@pytest.mark.parametrize("seed", range(40))
def test_the_files_are_those_of_the_model(job, monkeypatch, seed):
    run_and_compare(job, monkeypatch, random_case(seed), [7, 1000, 3, 16][seed % 4], workers=1)


@pytest.mark.slow
@pytest.mark.parametrize("seed", [4, 21])
def test_a_resumed_run_writes_the_same_files(job, monkeypatch, seed):
    def interrupt(stage, done, total):
        if stage == "rules and writing" and done > 30:
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        run_and_compare(job, monkeypatch, random_case(seed), 7, workers=1, progress=interrupt)
    assert run_and_compare(job, monkeypatch, random_case(seed), 7, workers=1, resume=True).resumed


@pytest.mark.slow
@pytest.mark.parametrize("one_group", [True, False])
def test_three_workers_write_the_same_bytes_as_one(job, monkeypatch, one_group):
    case = next(
        case
        for case in map(random_case, range(1000))
        if len(case.frames) == 4 and case.block and len(case.people) == 60
        if one_group == (len({person["K"] for person in case.people}) == 1)
        if {case.by_value, bool(case.most_records), bool(case.most_bytes)} == {not one_group}
    )
    for workers, partition in (1, 1000), (3, 4):
        run_and_compare(job, monkeypatch, case, partition, workers=workers)
