"""Groups, numbers and totals: what the model's random jobs do not reach."""

from decimal import Decimal

import numpy as np
import pytest

import migrate
from tests.support.audited import put, rewrite

PROTOCOL = """
records:
  H: {T: {type: char(1), value: H}, V: char(6)}
  G: {T: {type: char(1), value: G}, V: char(6)}
  D: {T: {type: char(1), value: D}, V: {type: digits(3), empty: blanks}}
  E: {T: {type: char(1), value: E}, V: digits(3)}
  Z: {T: {type: char(1), value: Z}, V: digits(3)}
"""
ROWS = {"ID": [1, 2, 3, 4], "ZIP": ["20a", "10a", "10b", "20b"], "N": [5, 6, 7, 8]}


def mapping(by="left(ZIP, 2)", more="", **rules):
    rule = {"H": "count(D)", "G": "group_number()", "D": "N", "E": "sum(D.V)", "Z": "sum(E.V)"} | rules
    entry = {record: f'{{record: {record}, fields: {{V: "({text})"}}}}' for record, text in rule.items()}
    return f"""
        sources: {{A: {{file: a.csv, key: ID}}}}
        target: {{protocol: protocol.yaml, file: load.txt}}
        header: [{entry["H"]}]
        group: {{by: "{by}", header: [{entry["G"]}], trailer: [{entry["E"]}]}}
        from: A
        records: [{entry["D"]}]
        trailer: [{entry["Z"]}]
        {more}
    """


@pytest.mark.parametrize(
    ("by", "rule", "more"),
    [
        ("left(ZIP, 2)", "LEFT( zip,2 ) || '-' || count(D)", ""),
        ("AREA", "AREA || '-' || count(*)", "let: {AREA: 'left(ZIP, 2)'}"),
    ],
)
def test_a_header_reads_what_the_group_is_made_by(job, by, rule, more):
    assert job.run(mapping(by, more, G=rule), PROTOCOL, A=ROWS)
    assert job.lines() == ["H4", "G10-2", "D006", "D007", "E013", "G20-2", "D005", "D008", "E013", "Z026"]


@pytest.mark.parametrize(
    "start", ["", "case when length(ZIP) > 1000 then 'long' else '' end || left(ZIP, 0) || left(ZIP, 0) || "]
)
@pytest.mark.parametrize("end", ["X", "y"])
def test_a_rule_that_is_only_like_the_groups_gives_its_own_value(job, start, end):
    rows = ROWS | {"ZIP": ["20", "10", "10", "20"]}
    assert job.run(mapping(f"{start}ZIP || 'x'", G=f"{start}ZIP || '{end}'"), PROTOCOL, A=rows)
    assert [line for line in job.lines() if line[0] == "G"] == [f"G10{end}", f"G20{end}"]


@pytest.mark.parametrize(("order", "first"), [("LEFT(zip,2)||'x' desc", "G20"), ("left(ZIP, 2) || 'X' desc", "G10")])
def test_groups_descend_if_order_reverses_the_same_rule(job, order, first):
    assert job.run(mapping("left(ZIP, 2) || 'x'", f'order: "{order}"', G="left(ZIP, 2) || 'x'"), PROTOCOL, A=ROWS)
    assert job.lines()[1] == f"{first}x"


def test_verify_names_a_header_field_that_reads_the_source(job):
    assert job.run(mapping(G="left(ZIP, 2)"), PROTOCOL, A=ROWS)
    assert migrate.verify(job.out).unchecked == ["G.V, since `(left(ZIP, 2))` needs more than the load file holds"]


def test_verify_finds_a_header_field_that_is_not_made_from_the_key_as_its_rule_says(job):
    assert job.run(mapping("ID // 2 || 'x'", G="ID // 2 || 'x'"), PROTOCOL, A=ROWS)
    verified = migrate.verify(job.out)
    assert (verified.faults, verified.unchecked) == ([], [])

    rewrite(job.out, "load.txt", put(5, 3, b"X"))
    assert [(fault.kind, fault.line, fault.field) for fault in migrate.verify(job.out).faults] == [("key", 5, "V")]


def test_groups_may_descend(job):
    assert job.run(mapping("left(ZIP, 2) desc", G="left(ZIP, 2)"), PROTOCOL, A=ROWS)
    assert [line for line in job.lines() if line[0] in "GD"] == ["G20", "D005", "D008", "G10", "D006", "D007"]


def test_a_group_whose_entities_are_all_rejected_is_not_written_or_counted(job):
    assert job.run(mapping(more="max_rejects: 2"), PROTOCOL, A=ROWS | {"N": [5, 1000, -1, 8]})
    assert job.lines() == ["H2", "G1", "D005", "D008", "E013", "Z013"]


def test_an_entity_whose_group_cannot_be_worked_out_is_rejected(job):
    rows = ROWS | {"ZIP": ["2", "x", "1", "2"]}
    assert job.run(mapping("cast(ZIP as integer)", "max_rejects: 1"), PROTOCOL, A=rows)
    assert job.lines() == ["H3", "G1", "D007", "E007", "G2", "D005", "D008", "E013", "Z020"]
    assert [line["key"] for line in job.rejects()] == ["2"]


@pytest.mark.parametrize("options", [{"more": "where: N > 99"}, {}])
def test_with_no_entity_the_file_has_its_header_and_trailer_and_no_group(job, options):
    assert job.run(mapping(**options), PROTOCOL, {} if options else {"limit": 0}, A=ROWS)
    assert job.lines() == ["H0", "Z000"]


def test_a_hash_total_is_exact_past_64_bits(job):
    protocol = PROTOCOL.replace("{type: digits(3), empty: blanks}", "digits(18)")
    rules = {"E": "sum(D.V) % 1000", "Z": "sum(D.V) // 1000000000000000000"}
    assert job.run(mapping("N > 0", **rules), protocol, A={"ID": range(30), "N": [10**18 - 1] * 30})
    assert job.lines()[-2:] == ["E970", "Z029"]


def test_totals_see_fields_as_they_are_written(job):
    protocol = PROTOCOL.replace("V: {type: digits(3), empty", "V: {type: digits(3:1), empty")
    rules = {"E": "count(D.V)", "Z": "sum(D.V * 10) filter (where D.T = 'D' and D.V > 1)"}
    assert job.run(mapping(**rules), protocol, A=ROWS | {"N": [Decimal("0.50"), None, Decimal(7), Decimal("1.1")]})
    assert [line for line in job.lines() if line[0] in "EZ"] == ["E001", "E002", "Z081"]


@pytest.mark.slow
@pytest.mark.parametrize(
    ("rules", "message"),
    [
        ({"D": "line_number() * 150", "E": "0 + 0"}, "D.V, for A 1: 1050 is too large for digits(3)"),
        ({"D": "999 + entity_number(group) - 1", "E": "0 + 0"}, "D.V, for A 3: 1000 is too large"),
        ({"D": "N * 100"}, "E.V in group 1 (10) of load.txt: 1300 is too large for digits(3)"),
        ({"D": "N * 50"}, "Z.V in load.txt: 1300 is too large for digits(3)"),
        ({"H": "count(D) * 1000000"}, "H.V in load.txt: 4000000 is longer than char(6)"),
        ({"E": "count(D) // (group_number() - 2) * 0"}, "E.V in group 2 (20) of load.txt"),
        ({"G": "ZIP"}, "reads ZIP, which is both '10a' and '10b'"),
    ],
)
def test_a_number_or_total_that_does_not_fit_fails_the_run_and_leaves_no_file(job, rules, message):
    assert job.run(mapping(), PROTOCOL, A=ROWS)
    result = job.run(mapping(more="max_rejects: 100%", **rules), PROTOCOL, A=ROWS)
    assert not result and message in "\n".join(result.problems)
    assert not list(job.out.glob("load*")) and not result.files


@pytest.mark.slow
def test_a_check_in_a_trailer_fails_the_run(job):
    text = mapping().replace("{record: E,", "{record: E, checks: {within the limit: sum(D.V) <= 13},")
    assert job.run(text, PROTOCOL, A=ROWS)
    result = job.run(text, PROTOCOL, A=ROWS | {"N": [5, 6, 7, 9]})
    assert not result and "E in group 2 (20) of load.txt fails the check: within the limit" in result.problems[0]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"more": "let: {X: line_number()}"}, "counts after rejects, so it can stand only in a field"),
        ({"more": "where: entity_number() < 3"}, "counts after rejects, so it can stand only in a field"),
        ({"by": "entity_number() // 2"}, "counts after rejects, so it can stand only in a field"),
        ({"D": "line_number()", "more": "checks: {small: sum(D.V) < 9}"}, "counts after rejects"),
        ({"D": "entity_number(batch)"}, "entity_number() or entity_number(file) or entity_number(group)"),
        ({"E": "entity_number()"}, "stands outside any entity"),
        ({"Z": "group_number()"}, "stands outside any group"),
        ({"Z": "block_count()"}, "needs a `block` in the protocol"),
        ({"Z": "N"}, "N belongs to an entity"),
        ({"E": "count(G)"}, "no G record is written inside this scope"),
        ({"Z": "sum(G.V)"}, "adds up"),
        ({"by": "ZAP"}, "group: unknown name ZAP"),
    ],
)
def test_mistakes(job, options, message):
    found = job.mistakes(mapping(**options), PROTOCOL, A=ROWS)
    assert message in found and "\n" not in found


@pytest.mark.slow
def test_a_hundred_thousand_groups(job):
    count, protocol = 100_000, PROTOCOL.replace("digits(3)", "digits(6)")
    rows = {"ID": np.arange(2 * count), "N": np.ones(2 * count, np.int8)}
    assert job.run(mapping("ID // 2", D="entity_number(group) * N"), protocol, A=rows)
    groups = [line for n in range(1, count + 1) for line in (f"G{n}", "D000001", "D000002", "E000003")]
    assert job.lines() == ["H200000", *groups, "Z300000"]
