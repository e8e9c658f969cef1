import json
import shutil
from decimal import Decimal

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

import migrate
from migrate.audit.delta.digests import Digests
from migrate.engine.delta.refusals import base_of
from migrate.mapping.dialect import parse, quote
from migrate.runtime.job import load_job
from tests.support.jobs import read_csv
from tests.support.pages import ROOT, run_page

PROTOCOL = """
    encoding: ascii
    records:
      ROW: {TYPE: {type: char(1), value: R}, ACTION: char(1), ID: digits(3), NAME: char(4)}
      DEL: {TYPE: {type: char(1), value: X}, ID: digits(3)}
      GRP: {TYPE: {type: char(1), value: G}, TOWN: char(3), COUNT: digits(2)}
"""
ROWS = "[{record: ROW, fields: {NAME: NAME}}]"
DELETED = "deleted: [{record: DEL}]"


def mapping(more=DELETED, records=ROWS, sources="A: {file: A.csv, key: NO}", target="file: load.txt", key="NO"):
    return (
        f"sources: {{{sources}}}\ntarget: {{protocol: protocol.yaml, {target}}}\nmax_rejects: 100%\n"
        f"every_record: {{ACTION: change(), ID: {key}}}\nfrom: A\nrecords: {records}\n{more}\n"
    )


def rows(*lines, heading="NO,NAME"):
    return "\n".join([heading, *lines, ""])


def counts(result):
    assert result.problems == []
    return result.delta.new, result.delta.changed, result.delta.deleted, result.delta.held


THREE = rows("1,Ana", "2,Rui", "3,Eva")


@pytest.mark.slow
def test_deletes_come_first_and_a_rejected_entity_is_held_until_it_is_repaired_or_gone(weekend):
    weekend.run(mapping(), PROTOCOL, A=rows("1,Ana", "2,Rui", "3,Eva", "4,Ivo", "5,Tom"))
    assert counts(weekend.run(mapping(), A=rows("1,Anna", "2,Ruizinho", "3,Evangelina", "4,Ivo", "6,Zoe"))) == (
        1,
        1,
        1,
        2,
    )
    assert weekend.lines() == ["X005", "RU001Anna", "RI006Zoe"]
    assert [(line["key"], line["row"]) for line in read_csv(weekend.out / "held.csv")] == [("2", "2"), ("3", "3")]
    assert weekend.ledger()["A"] == (5, 2, 0, 2)
    assert migrate.trace(weekend.out, 5).traces[0].top.fate == "deleted"
    changes = migrate.diff(weekend.folder / "day-1", weekend.out)
    assert (changes.same, changes.added.keys, changes.gone.keys, changes.changed.keys) == (3, ["6"], ["5"], ["1"])
    traces = [migrate.trace(weekend.out, *key, **options) for key, options in [([1], {}), ([4], {}), ([], {"line": 1})]]
    assert [(each.problems, each.traces[0].top.fate) for each in traces] == [
        ([], "written"),
        ([], "unchanged"),
        ([], "deleted"),
    ]

    assert counts(weekend.run(mapping(), A=rows("1,Anna", "2,Rui", "4,Ivo", "6,Zoe"))) == (0, 0, 1, 0)
    assert weekend.lines() == ["X003"]


@pytest.mark.slow
def test_a_total_covers_the_deleted_records_only_if_it_names_them(weekend):
    text = mapping(f"{DELETED}\ntrailer: [{{record: GRP, fields: {{TOWN: count(ROW), COUNT: count(*)}}}}]")
    text = text.replace("TOWN: count(ROW)", "TOWN: cast(count(ROW) as varchar)")
    weekend.run(text, PROTOCOL, A=THREE)
    weekend.run(text, A=rows("1,Anna", "3,Eva"))
    assert weekend.lines() == ["X002", "RU001Anna", "G1  02"]


@pytest.mark.slow
def test_change_can_choose_the_record(weekend):
    records = """[{record: DEL, where: change() = 'U'}, {record: ROW, fields: {NAME: NAME}}]"""
    weekend.run(mapping(records=records), PROTOCOL, A=THREE)
    weekend.run(mapping(records=records), A=rows("1,Ana", "2,Ruy", "3,Eva", "4,Ivo"))
    assert weekend.lines() == ["X002", "RU002Ruy", "RI004Ivo"]
    assert counts(weekend.run(mapping(records=records))) == (0, 0, 0, 0)


@pytest.mark.slow
def test_a_rule_that_fails_only_for_an_update_fails_the_run(weekend):
    records = """[{record: ROW, fields: {NAME: "case when change() = 'U' then NAME || '!!' else NAME end"}}]"""
    weekend.run(mapping(records=records), PROTOCOL, A=THREE)
    assert (
        "only where change() is U" in weekend.run(mapping(records=records), A=THREE.replace("Rui", "Ruy")).problems[0]
    )


@pytest.mark.slow
def test_a_mapping_without_deleted_fails_only_if_something_is_gone(weekend):
    weekend.run(mapping(""), PROTOCOL, A=THREE)
    assert counts(weekend.run(mapping(""), A=THREE + "4,Ivo\n")) == (1, 0, 0, 0)
    assert (
        "1 of the 4 entities in the base is gone or filtered now (4)" in weekend.run(mapping(""), A=THREE).problems[0]
    )
    assert not (weekend.out / "load.txt").exists()

    assert counts(weekend.run(mapping("deleted: none"))) == (0, 0, 1, 0)
    assert weekend.lines() == []
    assert counts(weekend.run(mapping("deleted: none"))) == (0, 0, 0, 0)
    weekend.run(mapping("deleted: none"), A=THREE + "4,Iva\n")
    assert weekend.lines() == ["RU004Iva"]


@pytest.mark.slow
def test_a_cut_extract_stops_the_delta_until_it_is_confirmed(weekend):
    weekend.run(mapping(), PROTOCOL, A=rows(*(f"{n},Ana" for n in range(100))))
    [problem] = weekend.run(mapping(), A=rows(*(f"{n},Ana" for n in range(80)))).problems
    assert "20 of the 100" in problem and "--confirm-deletes" in problem
    assert counts(weekend.run(mapping(), options={"confirm_deletes": True})) == (0, 0, 20, 0)


@pytest.mark.slow
def test_so_does_a_cut_extract_of_child_rows(weekend):
    records = "[{record: DEL}, {record: ROW, from: B, match: {OF: NO}, fields: {NAME: NAME}}]"
    text = mapping(records=records, sources="A: {file: A.csv, key: NO}, B: {file: B.csv}")
    weekend.run(text, PROTOCOL, A="NO,X\n1,a\n2,b\n", B=rows(*["1,Ana", "2,Rui"] * 50, heading="OF,NAME"))
    assert "B has 60 rows" in weekend.run(text, B=rows(*["1,Ana", "2,Rui"] * 30, heading="OF,NAME")).problems[0]


@pytest.mark.slow
def test_a_row_that_has_lost_its_key_is_not_deleted(weekend):
    weekend.run(mapping(), PROTOCOL, A=THREE + "9,Bad,Row\n4,Ivo\n")
    assert counts(weekend.run(mapping(), A=THREE + "9,Bad,Row\n")) == (0, 0, 1, 0)
    for _ in range(2):
        assert counts(weekend.run(mapping(), A=rows("1,Ana", "2,R,ui", "3,Eva", "9,Bad,Row"))) == (0, 0, 0, 1)


@pytest.mark.slow
def test_a_row_that_a_query_rejects_is_held(weekend):
    sources = """C: {file: C.csv, key: NO}, T: {file: T.csv, key: CODE, lookup: true},
      A: {query: "select C.NO, T.NAME from C join T on C.CODE = T.CODE", key: NO}"""
    towns = "CODE,NAME\nL,Lis\n"
    weekend.run(mapping(sources=sources), PROTOCOL, C="NO,CODE\n1,L\n2,L\n3,L\n4,L\n", T=towns)
    result = weekend.run(mapping(sources=sources), C="NO,CODE\n1,L\n2,?\n4,L\n5,L\n")
    assert counts(result) == (1, 0, 1, 1)
    assert weekend.lines() == ["X003", "RI005Lis"]
    assert (result.sources["C"].written, result.sources["C"].unchanged, result.sources["C"].rejected) == (1, 2, 1)


GROUPS = """group: {by: TOWN, header: [{record: GRP, fields: {TOWN: %s, COUNT: count(*)}}]}\n""" + DELETED


def in_towns(*lines):
    return rows(*lines, heading="NO,NAME,TOWN")


@pytest.mark.slow
@pytest.mark.parametrize("as_0_1_0", [False, True])
def test_what_a_group_header_says_of_an_entity_is_compared(weekend, as_0_1_0):
    weekend.run(mapping(GROUPS % "TOWN"), PROTOCOL, A=in_towns("1,Ana,a", "2,Rui,a", "3,Eva,b", "4,Ivo,c", "5,Tom,c"))
    if as_0_1_0:
        (weekend.out / "audit/groups-0.arrow").unlink()
    weekend.run(mapping(GROUPS % "TOWN"), A=in_towns("2,Rui,b", "3,Eva,b", "4,Ivo,c"))
    assert weekend.lines() == ["Ga  01", "X001", "Gc  01", "X005", "Gb  01", "RU002Rui"]
    weekend.run(mapping(GROUPS % "\"replace(TOWN, 'c', 'C')\""))
    assert weekend.lines() == ["GC  01", "RU004Ivo"]


def keep_groups_by_quoted_rules(run):
    """As older runs did: the names are cut, and the first of those that are then alike wins."""
    kept = pa.ipc.open_file((path := run / "audit/groups-0.arrow").read_bytes()).read_all()
    table = pa.table({quote(parse(name.lower())): kept[name] for name in reversed(kept.column_names)})
    with pa.ipc.new_file(str(path), table.schema) as file:
        file.write_table(table)


LONG = "left(town, 0) || " * 5


@pytest.mark.parametrize("older", [False, True])
@pytest.mark.parametrize(
    ("by", "town", "count", "header"),
    [
        ([f"{LONG}town"], f"{LONG}town || '!'", "count(*)", "Ga! 01"),
        ([f"{LONG}town", f"{LONG}name"], f"{LONG}town || '!'", "count(*)", "Ga! 01"),
        (["town"], "town", "count(*)", "Ga  01"),
    ],
    ids=["a long rule", "the first of two alike", "a column"],
)
def test_a_deleted_entity_gets_each_value_that_its_header_had(weekend, older, by, town, count, header):
    group = f'group: {{by: {by}, header: [{{record: GRP, fields: {{TOWN: "({town})", COUNT: "({count})"}}}}]}}\n'
    weekend.run(mapping(group + DELETED), PROTOCOL, A=in_towns("1,Ana,a", "2,Ruth,b"))
    if older:
        keep_groups_by_quoted_rules(weekend.out)
    weekend.run(mapping(group.replace("town", "Town") + DELETED), A=in_towns("2,Ruth,b"))
    assert weekend.lines() == [header, "X001"]


@pytest.mark.parametrize("older", [False, True])
def test_long_rules_that_start_alike_keep_their_own_values(weekend, older):
    one, other = f"{LONG}town", f"{LONG}left(name, 2)"
    text = mapping(GROUPS.replace("by: TOWN", f"by: {[one, other]}") % f'"concat({one}, {other})"')
    weekend.run(text, PROTOCOL, A=in_towns("1,Ana,a", "2,Rui,b"))
    if older:
        keep_groups_by_quoted_rules(weekend.out)
    result = weekend.run(text, A=in_towns("2,Rui,b"))
    if older:
        assert "left(NAME, 2) was for the entities that are now deleted" in result.problems[0]
    else:
        assert weekend.lines() == ["GaAn01", "X001"]


def test_verify_leaves_a_deleted_entity_the_header_that_it_had(weekend):
    text = GROUPS.replace("by: TOWN", "by: AREA") % "AREA" + "\nlet: {AREA: NO || '%s'}"
    weekend.run(mapping(text % "a"), PROTOCOL, A=rows("1,Ana", "2,Rui"))
    weekend.run(mapping(text % "b"), A=rows("2,Rui"))
    assert weekend.lines() == ["G1a 01", "X001", "G2b 01", "RU002Rui"]
    assert migrate.verify(weekend.out).unchecked == ["GRP.TOWN around deleted entities"]


@pytest.mark.slow
@pytest.mark.parametrize("as_0_1_0", [False, True])
def test_a_delete_goes_into_the_file_that_had_the_entity(weekend, as_0_1_0):
    text = mapping(target="file: load.txt, split: {by: TOWN, records: 2}")
    weekend.run(text, PROTOCOL, A=in_towns("1,Ana,a", "2,Rui,a", "3,Eva,a", "4,Ivo,b", "5,Tom,c"))
    if as_0_1_0:
        (weekend.out / "audit/groups-0.arrow").unlink()
    result = weekend.run(text, A=in_towns("1,Ana,a", "2,Rui,d", "3,Eva,a", "5,Tom,c"))
    assert {file.path: weekend.lines(file.path) for file in result.files} == {
        "load-b-001.txt": ["X004"],
        "load-d-001.txt": ["RU002Rui"],
    }
    assert weekend.run(text).files == []


@pytest.mark.slow
def test_null_and_empty_text_differ_in_a_table_and_an_entity_goes_whole_to_all_targets(weekend):
    text = """
        sources: {A: {file: unused.csv, key: [NO, PART]}}
        targets:
          file: {protocol: protocol.yaml, file: load.txt}
          tables: {protocol: protocol.yaml, file: "{record}.parquet"}
        every_record: {ACTION: change(), ID: NO}
        from: A
        records: [{record: DEL, to: file}, {record: ROW, to: tables, fields: {NAME: NAME}}]
        deleted: [{record: ROW, to: tables, fields: {NAME: ROW.NAME}}]
    """
    weekend.run(text, PROTOCOL, A={"NO": [1, 2, 3, 4], "PART": list("aabb"), "NAME": ["", None, None, "x"]})
    weekend.run(text, A={"NO": pa.array([1, 2, 4], pa.decimal128(9)), "PART": list("aab"), "NAME": [None, None, "x"]})
    table = pq.read_table(weekend.out / "ROW.parquet").to_pylist()
    assert [(row["ACTION"], row["ID"], row["NAME"]) for row in table] == [("D", 3, None), ("U", 1, None)]
    assert weekend.lines() == ["X001"]


@pytest.mark.slow
def test_a_run_of_0_1_0_is_a_base_and_the_folders_can_move_together(tmp_path):
    project = shutil.copytree(ROOT / "tests/stored/release_0_1_0", tmp_path / "project")
    orders = project / "orders.csv"
    same = migrate.run(project / "mapping.yaml", project / "same", since=project / "run", snapshot=project / "run")
    assert counts(same) == (0, 0, 0, 0)
    assert [(proof.base, proof.full) for proof in same.delta.proofs] == [(28, 28), (Decimal("114.50"),) * 2]

    orders.write_text("".join(line for line in orders.read_text().splitlines(True) if not line.startswith("101")))
    project = project.rename(tmp_path / "moved")
    (project / "run/snapshot/ORDERS").rename(tmp_path / "unused")
    later = migrate.run(project / "mapping.yaml", project / "later", since=project / "same", snapshot=project / "run")
    assert counts(later) == (0, 1, 0, 0)
    assert [line[:10] for line in (project / "later/load.txt").read_text().splitlines()] == [
        "CUS5000001",
        "ORD0010200",
        "END0000006",
    ]
    assert migrate.verify(project / "later")


@pytest.mark.parametrize(
    ("first", "options", "then", "told"),
    [
        (mapping().replace("100%", "0"), {}, mapping(), "holds a run that failed"),
        (mapping(), {"limit": 2}, mapping(), "limited by --limit 2"),
        (mapping("", sources="A: {file: A.csv}"), {}, mapping(), "had no unique key"),
        (mapping(), {}, mapping("", sources="A: {file: A.csv}"), "has no unique key"),
        (mapping(), {}, mapping("", sources="A: {file: A.csv, key: NAME}"), "another key"),
        (mapping("", key="500 + entity_number()"), {}, mapping("", key="500 + entity_number()"), "would shift"),
        (mapping("", key="entity_number()"), {}, mapping(""), "those keys would shift"),
        (mapping(), {}, mapping("", key="cast(NO as int) + line_number()"), "both numbering"),
        (
            mapping(),
            {},
            mapping("deleted: [{record: DEL, fields: {ID: ROW.ID}}]", key="line_number()"),
            "ROW.ID is numbering",
        ),
        (
            mapping(),
            {},
            mapping(
                "",
                sources="B: {file: A.csv}, A: {query: 'select *, rank() over (order by NO) N from B', key: NO}",
                key="N",
            ),
            "A.N depends on the other rows",
        ),
    ],
)
def test_refusals(job, first, options, then, told):
    job.run(first, PROTOCOL, options, A=THREE + "4,Maximiliano\n")
    base, job.out = job.out, job.folder / "delta"
    assert told in job.mistakes(then, options={"since": base})


def test_counting_the_entities_of_a_file_is_numbering(weekend):
    weekend.run(mapping("deleted: none", key="entity_number()"), PROTOCOL, A=THREE)
    weekend.run(mapping("deleted: none", key="entity_number(file)"), A=rows("0,Zoe", "1,Ana", "2,Rui", "3,Eve"))
    assert weekend.lines() == ["RI001Zoe", "RU002Eve"]


@pytest.mark.slow
def test_keys_from_a_cross_reference_last_unless_it_is_lost(weekend):
    sources = "A: {file: A.csv, key: NO}, KEYS: {file: keys.csv, keys_for: A, first_key: 700}"
    text = mapping("deleted: [{record: DEL, fields: {ID: ROW.ID}}]", sources=sources, key='"lookup(KEYS.NEW_KEY, NO)"')
    weekend.run(text, PROTOCOL, A=THREE)
    weekend.run(text, A=rows("0,Zoe", "1,Ana", "3,Eva"))
    assert weekend.lines() == ["X701", "RI703Zoe"]
    for path in weekend.folder.glob("keys.csv*"):
        path.unlink()
    assert "would shift: the base gave key 1 the new key 700" in weekend.run(text).problems[0]


@pytest.mark.parametrize(
    ("more", "told"),
    [
        ("deleted: [{record: ROW, fields: {NAME: NAME}}]", "has no source row, so NAME is unknown"),
        ("deleted: [{record: DEL, fields: {ID: ROW.IDD}}]", "ROW has no field IDD"),
        ("deleted: [{record: DEL, fields: {ID: change(1)}}]", "change"),
        ("deleted: yes", "or be `none`"),
        ("where: change() = 'I'", "cannot choose, sort or group rows"),
        ("header: [{record: GRP, fields: {TOWN: change(), COUNT: 1}}]", "stands outside them all"),
    ],
)
def test_mistakes_are_found_without_a_delta(job, more, told):
    assert told in job.mistakes(mapping(more), PROTOCOL, A=THREE)


@pytest.mark.slow
def test_the_earlier_folders_are_never_overwritten_and_must_be_whole(weekend):
    weekend.run(mapping(), PROTOCOL, A=THREE)
    weekend.run(mapping())
    first, path = weekend.folder / "day-1", weekend.folder / "mapping.yaml"
    for out in first, weekend.out:
        with pytest.raises(migrate.MigrateError, match="that --since needs"):
            migrate.run(path, out, since=weekend.out)
    (first / "load.txt").write_text((first / "load.txt").read_text().replace("Ana", "Ama"))
    assert "has changed since its run" in weekend.run(mapping()).problems[0]
    assert "cannot be proved" in migrate.verify(weekend.base).faults[0].problem
    shutil.rmtree(first)
    assert "which is gone" in weekend.mistakes(mapping())


@pytest.mark.slow
def test_verify_finds_a_change_that_the_delta_left_out(weekend):
    weekend.run(mapping(), PROTOCOL, A=THREE)
    weekend.run(mapping(), A=THREE.replace("Rui", "Ruy"))
    changed, weekend.base = weekend.out, weekend.folder / "day-1"
    weekend.run(mapping(), A=THREE)
    shutil.copy(changed / "audit/holdings.arrow", weekend.out / "audit")
    assert "entity 2 has changed, and is not in the delta" in migrate.verify(weekend.out).faults[0].problem

    recorded = json.loads((changed / "run.json").read_text())
    recorded["delta"]["proofs"][0]["full"] = "4"
    (changed / "run.json").write_text(json.dumps(recorded))
    assert "the number of records is 3, where a full run has 4" in migrate.verify(changed).faults[0].problem


@pytest.mark.slow
def test_a_sensitive_key_is_in_no_report(weekend):
    text = mapping(sources="A: {file: A.csv, key: NO, sensitive: NO}")
    weekend.run(text, PROTOCOL, A=rows("771,Ana", "772,Rui", "773,Eva"))
    assert counts(weekend.run(text, A=rows("771,Anastasia", "773,Eva"))) == (0, 0, 1, 1)
    assert [(line["key"], line["row"]) for line in read_csv(weekend.out / "held.csv")] == [("****", "1")]
    assert not list(weekend.out.glob("audit/holdings*"))


@pytest.mark.slow
def test_a_delivered_field_stays_sensitive(weekend):
    text = mapping(
        "deleted: [{record: GRP, fields: {TOWN: ROW.NAME, COUNT: 0}}]",
        sources="A: {file: A.csv, key: NO, sensitive: NAME}",
    )
    weekend.run(text, PROTOCOL, A=THREE + "4,Zora\n")
    assert "****" in weekend.run(text, A=THREE).problems[0]
    weekend.run(text, A=rows("1,Ana", "2,Rui", "4,Zora"))
    assert weekend.lines() == ["GEva00"]
    assert "Eva" not in repr(migrate.trace(weekend.out, line=1))


def test_a_macro_may_be_called_change(job):
    text = mapping("macros: {change(a): a || '!'}", "[{record: ROW, fields: {NAME: change(NAME)}}]")
    job.run(text.replace("change()", "{value: I}"), PROTOCOL, A=THREE)
    assert job.lines()[0] == "RI001Ana!"


def test_tables_that_hold_the_base_are_not_replaced_by_a_delta(job):
    job.run(mapping(), PROTOCOL, A=THREE)
    text = mapping(target="connection: 'jdbc:h2:mem:delta', existing: replace").replace("change()", "{value: I}")
    with pytest.raises(migrate.MigrateError, match="would lose the unchanged entities"):
        base_of(load_job(job.write("mapping.yaml", text)), job.out, final=False)


@pytest.mark.slow
def test_later_steps_of_a_plan_read_all_records_and_delete_nothing_that_is_held(job):
    job.write("protocol.yaml", PROTOCOL)
    job.write("first.yaml", mapping())
    job.write(
        "second.yaml",
        mapping(sources="A: {step: first, record: ROW}", records='[{record: ROW, fields: {NAME: "left(NAME, 1)"}}]'),
    )
    plan = job.write("plan.yaml", "steps: {first: {mapping: first.yaml}, second: {mapping: second.yaml}}")
    job.write("A.csv", THREE + "4,Ivo\n5,Tom\n")
    assert migrate.run(plan, job.folder / "friday")
    job.write("A.csv", rows("1,Anna", "2,Maximiliano", "4,Zoe", "5,Tom"))

    result = migrate.run(plan, job.out, since=job.folder / "friday")

    assert result.problems == []
    assert job.lines("first/load.txt") == ["X003", "RU001Anna", "RU004Zoe"]
    assert job.lines("second/load.txt") == ["X003", "RU004Z"]
    assert [(step.delta.held, step.unchanged) for step in result.steps.values()] == [(1, 1), (1, 2)]
    assert len(migrate.verify(job.out).proofs) == 2
    again = migrate.run(plan, job.folder / "monday", since=job.out)
    assert [step.written for step in again.steps.values()] == [0, 0]
    with pytest.raises(migrate.MigrateError, match="cannot be resumed"):
        migrate.run(plan, job.folder / "monday", since=job.folder / "friday", resume=True)


def test_the_digest_that_runs_keep_never_changes():
    digests, lines = Digests(2), np.frombuffer(b"A short line, and a second one.", np.uint8)
    digests.add_lines("ROW", b"\xff" * 10 + b"\0" * 3, lines, np.array([0, 14]), np.array([0, 0]), np.array([0, 1]))
    digests.add_lines("END", b"\xff" * 3, lines, np.array([28]), np.array([1]), np.array([0]))
    assert digests.values.tolist() == [15906318976115253562, 5746410368030918850]


def test_the_manual(cli_process, tmp_path):
    run_page("docs/cut-over.md", tmp_path, cli_process)
