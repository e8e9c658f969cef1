import shutil

import pytest

import migrate
from tests.support.audited import (
    CUSTOMER_ROWS,
    ORDER_ROWS,
    ORDERS,
    ORDERS_PROTOCOL,
    drop,
    rewrite,
    run_orders,
)


def changes(result):
    return {(each.record, each.field, each.what): each.count for each in result.changes}


def rules(result):
    return {f"{each.subject} {each.name}": (each.before, each.after) for each in result.rules}


def against_orders(job, *arguments, **sources):
    return migrate.diff(run_orders(job, out="before"), run_orders(job, *arguments, out="after", **sources))


@pytest.mark.slow
def test_comments_spacing_and_the_order_of_source_rows_are_no_change(job, cli):
    header, *rows = ORDER_ROWS.splitlines(keepends=True)

    result = against_orders(
        job, ORDERS.replace("NAME <> 'gone'", "NAME   <> 'gone'  # why"), ORDERS=header + "".join(rows[::-1])
    )

    assert result
    assert result.same == 3
    assert cli("diff", job.folder / "before", job.out).returncode == 0


def test_a_shifted_line_number_is_no_change(reference_job, tmp_path, monkeypatch):
    monkeypatch.setattr("migrate.audit.load_file.CHUNK_BYTES", 2**20)
    folder = shutil.copytree(reference_job, tmp_path / "job")
    first = int((folder / "out" / "persons.txt").read_bytes().splitlines()[1][12:21])
    mapping = folder / "mapping.yaml"
    mapping.write_text(mapping.read_text().replace("STATUS <> 'D'", f"STATUS <> 'D' and PERID <> {first}"))
    assert migrate.run(mapping, folder / "later")

    result = migrate.diff(folder / "out", folder / "later")

    assert (result.gone.keys, result.added.count, result.changed.count, result.moved.count) == ([str(first)], 0, 0, 0)
    assert {each.record for each in result.changes} == {"TRL"}
    assert "LINE" not in {each.field for each in result.changes}
    assert list(rules(result)) == ["rule where"]


@pytest.mark.slow
def test_entities_added_gone_and_changed_with_their_rejects(job, cli):
    rows = CUSTOMER_ROWS.replace("A name too long", "Di").replace("Eva", "=1+1 is too long").replace("Bo", "[red]")

    result = against_orders(job, CUSTOMER=rows)

    assert (result.added.keys, result.gone.keys, result.changed.keys, result.same) == (["4"], ["5"], ["2"], 1)
    assert changes(result) == {("CUS", "NAME", "changed"): 1, ("TRL", "AMOUNT", "changed"): 1}
    assert [(each.field, each.keys) for each in [*result.rejects_fixed, *result.rejects_new]] == [
        ("NAME", ["4"]),
        ("NAME", ["5"]),
    ]
    done = cli("diff", job.folder / "before", job.out)
    assert done.returncode == 1
    assert "2, line 9: 'Bo' -> '[red]'" in done.stdout


@pytest.mark.slow
def test_a_check_is_named_once_wherever_its_rejects_are_shown(job, cli):
    against_orders(job, ORDERS + "    checks: {Short: length(NAME) < 3}\n")
    migrate.export(job.out, job.folder / "rows.csv", rejected="CUSTOMER")

    for told in cli("diff", job.folder / "before", job.out).stdout, cli("trace", job.out, 5).stdout:
        assert "fails the check: Short" in told and "Short: fails" not in told
    assert '"fails the check: Short"' in (job.folder / "rows.csv").read_text()


@pytest.mark.slow
def test_a_child_row_put_before_others_does_not_change_them(job):
    result = against_orders(job, ORDERS=ORDER_ROWS.replace("20.00", "21.00") + "10,1,8.00\n")

    assert changes(result) == {
        ("ORD", "", "added"): 1,
        ("ORD", "AMOUNT", "changed"): 1,
        ("PAY", "", "added"): 2,
        ("PAY", "AMOUNT", "changed"): 2,
        ("TRL", "AMOUNT", "changed"): 1,
    }
    [sample] = result.changes[0].samples
    assert (sample.key, sample.before, sample.after, sample.line_before, sample.line_after) == (
        "1",
        "'02000'",
        "'02100'",
        6,
        9,
    )


@pytest.mark.slow
def test_one_child_in_the_place_of_another_is_gone_and_added(job):
    assert changes(against_orders(job, ORDERS=ORDER_ROWS.replace("21,2", "22,2"))) == {
        ("ORD", "", "gone"): 1,
        ("ORD", "", "added"): 1,
        ("PAY", "", "gone"): 2,
        ("PAY", "", "added"): 2,
    }


def test_another_order_is_a_change(job):
    result = against_orders(job, ORDERS.replace("match:", "order: NO desc\n        match:") + "    order: ID desc\n")

    assert changes(result) == {("", "", "reordered"): 1}
    assert result.moved.count == 2


@pytest.mark.slow
def test_rules_and_parameters_that_changed(job):
    result = against_orders(
        job, ORDERS.replace("NAME: NAME", "NAME: upper(NAME)"), options={"set": {"day": "2027-02-01"}}
    )

    assert rules(result) == {"parameter day": ("2027-01-01", "2027-02-01"), "rule CUS.NAME": ("NAME", "upper(NAME)")}
    assert changes(result) == {("CUS", "NAME", "changed"): 3, ("HDR", "DAY", "changed"): 1}


@pytest.mark.slow
def test_a_rule_that_changes_no_record_still_counts(job):
    result = against_orders(job, ORDERS.replace("'gone'", "'gone' and ID <> 'x'"))

    assert not result
    assert result.same == 3


@pytest.mark.slow
def test_fields_that_moved_grew_or_changed_their_encoding_are_compared_by_value(job):
    protocol = ORDERS_PROTOCOL.replace("ID: digits(3)", "ID: packed(7:1)").replace("utf-8", "37\n    newline: none")

    result = against_orders(job, ORDERS, protocol, CUSTOMER=CUSTOMER_ROWS.replace("Bo", "Bob"))

    assert changes(result) == {("CUS", "NAME", "changed"): 1}
    assert rules(result)["protocol CUS.NAME"] == ("char(10) at 5", "char(10) at 6")


@pytest.mark.slow
def test_a_file_split_in_other_places_changes_no_entity(job):
    result = against_orders(job, ORDERS.replace("load.txt}", "load.txt, split: {records: 9}}"))

    assert (result.same, result.changed.count, result.moved.count) == (3, 0, 0)


SIMPLE = """
    sources: {A: {file: A.csv}}
    target: {protocol: protocol.yaml, file: load.txt}
    from: A
    records: [{record: R, fields: {V: V, N: entity_number()}}]
"""


def compare(job, mapping, before, after):
    for name, rows in {"before": before, "after": after}.items():
        job.out = job.folder / name
        assert job.run(mapping, "records: {R: {V: char(2), N: digits(2)}}", A=rows)
    return migrate.diff(job.folder / "before", job.out)


def test_without_a_key_entities_are_paired_by_their_records(job):
    result = compare(job, SIMPLE, {"V": ["a", "b", "c", "c", "d"]}, {"V": ["a", "c", "c", "d"]})

    assert (result.gone.keys, result.same, result.changed.count) == (["row 2"], 4, 0)


def test_entities_that_share_a_key(job):
    mapping = SIMPLE.replace("A.csv", "A.csv, key: K, unique: false")

    result = compare(job, mapping, {"K": [1, 1, 2], "V": ["a", "b", "c"]}, {"K": [1, 2], "V": ["b", "x"]})

    assert (result.gone.keys, result.same, result.changed.keys) == (["1"], 1, ["2"])


def test_an_entity_in_another_values_file_has_moved(job):
    mapping = SIMPLE.replace("A.csv", "A.csv, key: V").replace("load.txt", "load.txt, split: {by: S}")

    result = compare(job, mapping, {"V": ["a", "b"], "S": ["x", "y"]}, {"V": ["a", "b"], "S": ["y", "x"]})

    assert not result
    assert result.moved.keys == ["a", "b"]


@pytest.mark.slow
def test_a_run_that_wrote_nothing(job):
    result = migrate.diff(run_orders(job, out="before", options={"limit": 0}), run_orders(job))

    assert result.added.keys == ["1", "2", "5"]


@pytest.mark.slow
def test_a_failed_run_is_compared_by_its_rejects(job):
    result = migrate.diff(
        run_orders(job, ORDERS.replace("100%", "0"), out="before"), run_orders(job, CUSTOMER=CUSTOMER_ROWS + "9,Ida\n")
    )

    assert rules(result)["setting status"] == ("failed", "succeeded")
    assert [each.keys for each in result.rejects_fixed] == [["91"]]


@pytest.mark.slow
def test_a_load_file_that_lost_a_line_is_refused(job):
    before = run_orders(job, out="before")
    rewrite(run_orders(job), "load.txt", drop(3), "removed")

    with pytest.raises(migrate.MigrateError, match="has changed since the run"):
        migrate.diff(before, job.out)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("old", "new"), [("key: NO}", "key: [OWNER, NO]}"), ("key: ID}", "key: NAME}"), (", key: NO}", "}")]
)
def test_another_key_fixes_no_reject_and_changes_no_entity(job, old, new):
    result = against_orders(job, ORDERS.replace(old, new))

    assert (result.rejects_fixed, result.rejects_new, result.same, result.gone.count) == ([], [], 3, 0)
    assert any("has another key now" in notice for notice in result.notices)


@pytest.mark.slow
def test_under_another_key_a_new_reject_is_still_named(job):
    rows = ORDER_ROWS + "92,9,3.00\n"

    result = against_orders(job, ORDERS.replace("key: NO}", "key: [OWNER, NO]}"), ORDERS=rows)

    assert (result.rejects_fixed, [each.keys for each in result.rejects_new]) == ([], [["9|92"]])


@pytest.mark.slow
@pytest.mark.parametrize("kind", ["csv", "dump", "lost dump"])
def test_a_reject_is_fixed_only_if_its_row_is_now_taken(job, kind):
    source = "file: A.csv" if kind == "csv" else "file: A.dat, layout: layout.yaml"
    mapping = f"""
        sources: {{A: {{{source}, key: ID}}}}
        target: {{protocol: protocol.yaml, file: load.txt}}
        max_rejects: 9
        from: A
        where: NAME <> 'closed'
        records: [{{record: R, fields: {{NAME: NAME}}}}]
    """
    job.write("layout.yaml", "encoding: ascii\nfields: {ID: char(1), NAME: char(6)}")

    def run(*rows):
        job.write("A.dat", "".join(f"{key}{name:6}\n" for key, name in rows))
        assert job.run(mapping, "records: {R: {NAME: char(3)}}", A="ID,NAME\n" + "\n".join(map(",".join, rows)))

    run(("1", "Ana"), ("2", "Maria"), ("3", "Pedro"), ("4", "Tiago"))
    before = shutil.copytree(job.out, job.folder / "before")
    run(("1", "Ana"), ("2", "Mia"), ("4", "closed"))
    if kind == "lost dump":
        (job.folder / "A.dat").unlink()
    found = migrate.diff(before, job.out)
    lists = found.rejects_fixed, found.rejects_gone, found.rejects_filtered, found.rejects_unknown
    keys = [[key for cause in causes for key in cause.keys] for causes in lists]
    assert keys == ([["2"], [], [], ["3", "4"]] if kind == "lost dump" else [["2"], ["3"], ["4"], []])


@pytest.mark.parametrize(("file", "expected"), [("load.csv", {("R", "V", "changed"): 1}), ("load.txt", {})])
@pytest.mark.parametrize("width", [3, 5])
def test_null_and_empty_text_differ_only_in_a_table(job, file, expected, width):
    mapping = f"sources: {{A: {{file: A.csv, key: ID}}}}\ntarget: {{protocol: protocol.yaml, file: {file}}}\nfrom: A\n"
    mapping += "records: [{record: R, fields: {ID: ID, V: V}}]"
    for out, size, values in ("before", 3, ["", None, "a", None]), ("after", width, [None, None, "a"]):
        job.out, rows = job.folder / out, {"ID": list(range(len(values))), "V": values}
        assert job.run(mapping, f"records: {{R: {{ID: digits(1), V: char({size})}}}}", A=rows)

    result = migrate.diff(job.folder / "before", job.out)

    assert changes(result) == expected
    assert [each.samples[0].after for each in result.changes] == ["NULL"] * len(expected)
