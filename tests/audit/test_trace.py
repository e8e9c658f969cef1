import os
import shutil

import pytest

import migrate
from migrate.audit import kept_sources
from migrate.core.errors import UsageError
from tests.support.audited import (
    CUSTOMER_ROWS,
    ORDER_ROWS,
    ORDERS,
    put,
    rewrite,
    run_orders,
)
from tests.support.jobs import read_csv
from tests.support.pages import ROOT
from tests.support.servers import JARS


def only(result):
    assert result, result.problems
    [trace] = result.traces
    return trace


def fates(trace):
    return {f"{step.source} {step.key}": step.fate for step in trace.rows}


def outcomes(step, role):
    return {each.name: each.value for each in step.outcomes if each.role == role}


def test_a_key_leads_through_values_lets_lookups_and_checks_to_the_lines(reference_job):
    out = reference_job / "out"
    lines = (out / "persons.txt").read_bytes().splitlines()
    key = next(line[12:21] for line in lines[30_000:] if line.startswith(b"POL"))

    trace = only(migrate.trace(out, key.decode()))

    own = [(number, line) for number, line in enumerate(lines[:-1], 1) if line[12:21] == key]
    assert [(record.line, record.content) for record in trace.records] == own
    assert outcomes(trace.top, "column")["PERID"] == str(int(key))
    assert outcomes(trace.top, "check") == {"Portuguese postal code has seven digits": "true"}
    assert list(outcomes(trace.top.steps[1], "lookup")) == ["COUNTRIES.ISO"]
    assert list(outcomes(trace.rows[1], "let")) == ["EUROS", "SHARE", "STARTS"]


def test_each_kind_of_reject_is_traced_to_the_cause_that_the_run_gave(reference_job):
    lines = read_csv(reference_job / "out" / "rejects.csv")
    kinds = {(line["source"], line["field"], line["reason"]): line for line in lines}
    assert len(kinds) > 6
    for line in kinds.values():
        trace = only(migrate.trace(reference_job / "out", line["key"], source=line["source"]))
        assert fates(trace)[f"{line['source']} {line['key']}"] == "rejected"
        assert not trace.records
        assert trace.causes
        if line["kind"] == "cause":
            assert line["reason"] in [cause.reason for cause in trace.causes]
        if line["kind"] == "cause" and "orphan" not in line["reason"]:
            steps = list(trace.top.walk())
            told = [
                *(each for step in steps for each in step.outcomes),
                *(f for s in steps if s.record for f in s.record.fields),
            ]
            assert any(line["reason"] in each.failure for each in told)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("key", "expected"),
    [
        (1, {"CUSTOMER 1": "written", "ORDERS 11": "written", "ORDERS 12": "written", "ORDERS 13": "filtered"}),
        (3, {"CUSTOMER 3": "filtered", "ORDERS 31": "filtered"}),
        (4, {"CUSTOMER 4": "rejected", "ORDERS 41": "rejected"}),
        ("012", {"CUSTOMER 1": "written", "ORDERS 12": "written"}),
        (13, {"CUSTOMER 1": "written", "ORDERS 13": "filtered"}),
        (31, {"CUSTOMER 3": "filtered", "ORDERS 31": "filtered"}),
        (91, {"ORDERS 91": "rejected"}),
    ],
)
def test_each_fate_of_a_parent_or_a_child(job, key, expected):
    assert fates(only(migrate.trace(run_orders(job), key))) == expected


@pytest.mark.slow
def test_a_filtered_row_says_why(job):
    assert only(migrate.trace(run_orders(job), 3)).top.why == "`NAME <> 'gone'` is false"
    assert only(migrate.trace(run_orders(job, options={"limit": 1}), 21)).top.why == "it lies beyond --limit 1"


@pytest.mark.slow
def test_every_row_with_a_repeated_key_is_traced(job):
    result = migrate.trace(run_orders(job, CUSTOMER=CUSTOMER_ROWS + "5,Ida\n"), 5)

    assert result
    assert [(trace.top.row, trace.top.fate) for trace in result.traces] == [(5, "rejected"), (6, "rejected")]
    assert "is a duplicate" in result.traces[1].causes[0].reason


@pytest.mark.slow
def test_rows_that_are_rejected_alone_take_no_lines(job):
    out = run_orders(job, ORDERS.replace("match:", "reject: row\n        match:"), ORDERS=ORDER_ROWS + "11,1,4.00\n")

    trace = only(migrate.trace(out, 1))

    assert [record.text.rstrip() for record in trace.records] == job.lines()[1:5]
    assert [step.fate for step in trace.rows] == ["written", "rejected", "rejected", "written", "filtered"]


@pytest.mark.slow
def test_every_line_leads_back_to_its_rows(job):
    out = run_orders(job)
    for number, line in enumerate(job.lines(), 1):
        trace = only(migrate.trace(out, line=number))
        assert (trace.records[-1].line, trace.records[-1].text.rstrip()) == (number, line)
        assert [int(step.key) for step in trace.rows[-1:]] == ([int(line[1:4])] if line[0] in "COP" else [])
    assert "none is in line 99" in migrate.trace(out, line=99).problems[0]


@pytest.mark.slow
def test_lines_of_groups_and_padding(tmp_path):
    assert migrate.run(ROOT / "mappings" / "nacha" / "mapping.yaml", tmp_path)
    lines = (tmp_path / "payments.ach").read_bytes().splitlines()
    for number in [*range(1, 9), len(lines) - 10]:
        assert only(migrate.trace(tmp_path, line=number)).records[-1].content == lines[number - 1]
    assert only(migrate.trace(tmp_path, line=len(lines))).top.why == "it pads the last block"


@pytest.mark.slow
def test_lines_of_split_files_and_of_tables(job):
    out = run_orders(job, ORDERS.replace("load.txt}", "load.txt, split: {records: 9}}"))
    assert [(record.file, record.line) for record in only(migrate.trace(out, 5)).records] == [("load-002.txt", 6)]
    assert only(migrate.trace(out, line=2, file="load-002.txt")).top.key == "2"
    with pytest.raises(migrate.MigrateError, match="needs --file"):
        migrate.trace(out, line=2)
    out = run_orders(job, ORDERS.replace("load.txt", "load.csv"))
    assert only(migrate.trace(out, line=4, file="load-ORD.csv")).rows[-1].key == "21"


SIMPLE = """
    sources: {A: {file: A.csv, key: [K, N]}}
    target: {protocol: protocol.yaml, file: load.txt}
    from: A
    records: [{record: R, fields: {V: V}}]
"""
ONE_FIELD = "records: {R: {V: char(20)}}"


@pytest.mark.slow
def test_a_key_of_several_columns_and_a_source_with_none(job):
    assert job.run(SIMPLE, ONE_FIELD, A={"K": ["a", "a"], "N": [1, 2], "V": ["x", "y"]})
    for key in [("a", 2), ("a|2",), (("a", "02"),), ("row 2",)]:
        assert only(migrate.trace(job.out, *key)).records[0].text.rstrip() == "y"
    assert migrate.trace(job.out, "a", 3).problems == ["No row has the key a 3 in A (K, N)."]
    with pytest.raises(UsageError, match=r"has 2 columns\. Give a value for each, in this order: K N"):
        migrate.trace(job.out, "a")
    assert job.run(SIMPLE.replace(", key: [K, N]", ""), A={"V": ["y", "x"]})
    assert only(migrate.trace(job.out, row=1)).records[0].line == 2
    assert not migrate.trace(job.out, row=3)
    with pytest.raises(UsageError, match=r"A has no key\. Name its row by number: --row N"):
        migrate.trace(job.out, "y")


@pytest.mark.slow
def test_part_of_a_key_is_pointed_out_where_a_child_could_have_had_it(job):
    out = run_orders(job, ORDERS.replace("key: ID", "key: [ID, NAME]"))

    assert migrate.trace(out, 1).problems == [
        "No row has the key 1 in ORDERS (NO).",
        "The key of CUSTOMER has 2 columns. Give a value for each, in this order: ID NAME.",
    ]


def test_a_query_is_traced_from_its_snapshot(job):
    mapping = SIMPLE.replace(
        "A: {file: A.csv, key: [K, N]}",
        "B: {file: B.csv}, A: {query: 'select K, max(V) as V from B group by K', key: K}",
    )
    assert job.run(mapping, ONE_FIELD, B="K,V\na,1\na,2\n")

    assert outcomes(only(migrate.trace(job.out, "a")).top, "column") == {"K": "'a'", "V": "'2'"}


@pytest.mark.slow
def test_the_mapping_and_sources_are_those_of_the_run(job):
    out = run_orders(job)
    for name in "mapping.yaml", "protocol.yaml", "orders.yaml", "CUSTOMER.csv":
        job.write(name, "changed")

    result = migrate.trace(out, 1)

    assert outcomes(only(result).rows[1], "let") == {"SHARE": "5.00"}
    assert "CUSTOMER.csv, of source CUSTOMER, has changed since the run" in result.notices[0]


@pytest.fixture
def own_job(reference_job, tmp_path, monkeypatch):
    monkeypatch.setattr(kept_sources, "ALWAYS_HASHED", 0)
    folder = shutil.copytree(reference_job, tmp_path / "job", ignore=shutil.ignore_patterns("out"))
    assert migrate.run(folder / "mapping.yaml", folder / "out", limit=20)
    return folder


@pytest.mark.slow
def test_a_changed_dump_is_noticed_though_its_size_and_time_are_as_they_were(own_job):
    before, dump = only(migrate.trace(own_job / "out", line=2)), own_job / "PERSON.dat"
    status = dump.stat()
    dump.write_bytes(dump.read_bytes()[:-1] + b"\xc1")
    os.utime(dump, ns=(status.st_atime_ns, status.st_mtime_ns))

    result = migrate.trace(own_job / "out", before.top.key)

    assert not result
    assert "PERSON.dat, of source PERSON, has changed since the run" in result.problems[0]
    assert result.traces[0].records[0].content == before.records[0].content


@pytest.mark.slow
def test_a_job_that_is_moved_with_its_run_is_still_traced(own_job):
    (own_job / "PERSON.pf").write_text("changed")
    moved = own_job.rename(own_job.with_name("moved"))

    assert outcomes(only(migrate.trace(moved / "out", line=2)).top, "column")["STATUS"] == "'A'"


def test_python_functions_are_asked_for_and_a_changed_one_is_noticed(job):
    mapping = SIMPLE.replace("V: V", "V: shout(V)")
    assert job.run(mapping, ONE_FIELD, {"functions": {"shout": lambda text: text.upper()}}, A="K,N,V\na,1,x\n")

    without = migrate.trace(job.out, "a", 1)

    assert "Python functions that its folder cannot keep: shout" in without.problems[0]
    assert without.traces[0].records[0].text.rstrip() == "X"
    assert migrate.trace(job.out, "a", 1, functions={"shout": lambda text: text.upper()})
    assert "no longer give" in migrate.trace(job.out, "a", 1, functions={"shout": lambda text: text}).problems[0]


@pytest.mark.slow
def test_a_changed_load_file_is_noticed(job):
    rewrite(run_orders(job), "load.txt", put(2, 5, b"I"))

    assert "line 2 of load.txt holds other values" in migrate.trace(job.out, 1).problems[0]


@pytest.mark.slow
def test_a_failed_run_is_traced_as_far_as_its_values(job):
    result = migrate.trace(run_orders(job, ORDERS.replace("100%", "0")), 2)

    assert [field.value for field in only(result).top.steps[0].record.fields][1:] == ["2", "'Bo'"]
    assert "The run failed" in result.notices[0]


def test_a_long_list_is_cut_short_unless_all_is_asked_for(job):
    mapping = SIMPLE.replace("fields: {V: V}", "each: 'I in range(70)', fields: {V: I}")
    assert job.run(mapping, ONE_FIELD, A="K,N\na,1\n")

    assert only(migrate.trace(job.out, row=1)).top.omitted == 20
    assert len(only(migrate.trace(job.out, row=1, all=True)).records) == 70
    assert only(migrate.trace(job.out, line=66)).records[0].text.rstrip() == "65"


def test_data_stays_text_in_the_terminal(job, cli):
    assert job.run(SIMPLE, ONE_FIELD, A={"K": ["[red]"], "N": ["\x1b[2J"], "V": ["=1+1<script>"]})

    done = cli("trace", job.out, "--line", 1)

    assert done.returncode == 0
    assert "K='[red]'  N='\\x1b[2J'  V='=1+1<script>'" in done.stdout
    assert cli("trace", job.out, "no", "such").returncode == 1
    assert cli("trace", job.out).returncode == 2


@pytest.mark.slow
def test_a_database_row_is_traced_with_no_host_and_no_password(job):
    table = "create table A as select 7 as K, 1 as N, 'x' as V"
    connection = f"jdbc:h2:mem:;USER=sa;PASSWORD=hush;INIT={table}"
    mapping = SIMPLE.replace("file: A.csv", f'connection: "{connection}", jar: "${{JARS}}", query: select * from A')
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("JARS", str(JARS / "h2.jar"))
        assert job.run(mapping, ONE_FIELD)

    assert outcomes(only(migrate.trace(job.out, 7, 1)).top, "column")["V"] == "'x'"
    assert not any(b"hush" in path.read_bytes() for path in job.out.rglob("*") if path.is_file())
