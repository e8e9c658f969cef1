import csv
import json
import shutil

import pyarrow as pa
import pytest

import migrate
from tests.support.pages import ROOT

EXAMPLE = ROOT / "mappings" / "three_steps"
COPY = """
    parameters: {company: A, tag: x}
    sources: {ROWS: {file: "{company}.csv", key: [ID]}}
    target: {protocol: protocol.yaml, file: load.txt}
    from: ROWS
    records: [{record: ROW, fields: {NEW: 100 + entity_number(), TEXT: TEXT || param(tag)}}]
"""
READER = """
    sources: {EARLIER: {step: %s, record: ROW}}
    target: {protocol: protocol.yaml, file: load.txt}
    from: EARLIER
    records: [{record: ROW, fields: {NEW: NEW, TEXT: %s}}]
"""


class Plans:
    def __init__(self, job):
        self.job, self.out, self.write, self.lines = job, job.out, job.write, job.lines
        job.write("protocol.yaml", "{encoding: ascii, records: {ROW: {NEW: digits(3), TEXT: char(6)}}}")
        job.write("copy.yaml", COPY)
        job.write("reader.yaml", READER % ("one", "ID"))
        for company, rows in {"A": "1,a\n2,b", "B": "1,c", "BAD": "1,much too long"}.items():
            job.write(f"{company}.csv", f"ID,TEXT\n{rows}\n")

    def run(self, plan=None, **options):
        path = self.write("plan.yaml", plan) if plan else self.job.folder / "plan.yaml"
        return migrate.run(path, self.out, **options)

    def mistakes(self, *arguments, **options):
        with pytest.raises(migrate.MigrateError) as raised:
            self.run(*arguments, **options)
        return str(raised.value).replace(f"{self.job.folder}/", "")

    def statuses(self):
        recorded = json.loads((self.out / "run.json").read_text())
        return recorded["status"], {name: step["status"] for name, step in recorded["steps"].items()}

    def delivered(self):
        return sorted(path.parent.relative_to(self.out).as_posix() for path in self.out.rglob("load.txt"))


@pytest.fixture
def plans(job):
    return Plans(job)


@pytest.mark.slow
def test_a_person_rejected_in_step_one_takes_their_policies_and_claims_along(cli, tmp_path):
    done = cli("run", EXAMPLE / "plan.yaml", "--out", tmp_path, "--set", "cutover=2028-02-29")
    assert done.returncode == 0 and "persons > policies > claims" in done.stdout
    rejected = {
        step: [line["key"] for line in csv.DictReader((tmp_path / step / "rejects.csv").read_text().splitlines())]
        for step in ("persons", "policies", "claims")
    }
    assert rejected == {"persons": ["103"], "policies": ["5003", "5004"], "claims": ["2"]}
    assert (tmp_path / "persons" / "persons.txt").read_text().startswith("HDR20280229")
    assert (tmp_path / "policies" / "policies.txt").read_text().split()[-1] == "POL9000000370000003000031075"
    assert "policies.yaml" in (tmp_path / "policies" / "run.log").read_text()
    assert "policies.yaml" not in (tmp_path / "persons" / "run.log").read_text()


@pytest.mark.slow
def test_a_rehearsal_does_not_fail_for_the_parents_that_the_limit_left_out(tmp_path):
    result = migrate.run(EXAMPLE / "plan.yaml", tmp_path, limit=1)
    assert result and [step.written for step in result.steps.values()] == [1, 1, 2]
    with pytest.raises(migrate.MigrateError, match=r"needs step policies.*--limit has changed"):
        migrate.run(EXAMPLE / "plan.yaml", tmp_path, step="claims")


@pytest.mark.slow
def test_order_comes_from_the_data_and_only_what_is_read_is_kept(plans):
    result = plans.run("steps: {two: {mapping: reader.yaml}, one: {mapping: copy.yaml}}")
    assert list(result.steps) == result.critical_path == ["one", "two"]
    assert plans.lines("two/load.txt") == ["1011", "1022"]
    assert [path.parts[-3] for path in plans.out.rglob("records-*")] == ["one"]


@pytest.mark.slow
def test_a_failure_skips_what_depends_on_it_and_the_rest_goes_on(plans):
    plan = """
        steps:
          one: {mapping: copy.yaml, set: {company: %s}}
          two: {mapping: reader.yaml, skip_ok: true}
          three: {mapping: copy.yaml, after: two}
          other: {mapping: copy.yaml}
    """
    assert plans.run(plan % "A")
    assert not plans.run(plan % "BAD", workers=2)
    assert plans.statuses() == ("failed", {"one": "failed", "two": "skipped", "three": "skipped", "other": "succeeded"})
    assert plans.delivered() == ["other"]
    resumed = plans.run(plan % "B", resume=True)
    assert resumed and plans.delivered() == ["one", "other", "three", "two"]
    assert resumed.steps["other"].started < resumed.started <= resumed.steps["one"].started
    assert not list(plans.out.rglob("*.previous"))


@pytest.mark.parametrize(
    ("step", "counts"),
    [
        ("when: \"param(mode) = 'full'\"", False),
        ("when: \"param(mode) = 'full'\", skip_ok: true", True),
        ("for_each: {company: []}", False),
        ("for_each: {company: [], expect: 0+}", True),
    ],
)
def test_a_skip_is_a_success_only_if_the_plan_says_so(plans, step, counts):
    steps = f"one: {{mapping: copy.yaml, {step}}}, next: {{mapping: copy.yaml, after: [one]}}"
    assert bool(plans.run(f"{{parameters: {{mode: quick}}, steps: {{{steps}}}}}")) is counts
    assert plans.statuses() == (
        "succeeded" if counts else "failed",
        {"one": "skipped", "next": "succeeded" if counts else "skipped"},
    )


def test_the_reader_of_a_skipped_step_is_skipped_and_needs_leave_of_its_own(plans):
    result = plans.run("steps: {one: {mapping: copy.yaml, when: 1 = 2, skip_ok: true}, two: reader.yaml}")
    assert result.problems == ["step two was skipped: it reads step one, which does not run."]


def test_every_mistake_of_every_step_is_told_before_any_starts(plans):
    plans.write("typo.yaml", COPY.replace("TEXT ||", "TXET ||"))
    plans.write("lost.yaml", READER % ("goood", "ID"))
    plans.write("other.yaml", (READER % ("good", "ID")).replace("record: ROW}}", "record: ROE}}"))
    told = plans.mistakes("""
        steps:
          good: {mapping: copy.yaml, afer: x}
          one: {mapping: typo.yaml, for_each: {company: [A, B]}}
          two: {mapping: lost.yaml, after: [none]}
          three: {mapping: missing.yaml}
          four: {mapping: copy.yaml, set: {compny: A, tag: "{nothing}"}}
          five: {mapping: other.yaml}
          ../six: {mapping: copy.yaml}
          audit: {mapping: copy.yaml, for_each: {firm: [A]}}
    """).split("\n")
    expected = ["lost.yaml:1: source EARLIER: the plan has no step goood. Did you mean good?", "Did you mean ROW?"]
    expected += ["plan.yaml:2: unknown key afer", "plan.yaml:4: after: the plan has no step none", "missing.yaml"]
    expected += ["Did you mean company?", "{nothing} is no parameter", "../six cannot name", "own as audit"]
    expected += ["has no parameter firm", "typo.yaml:5: ROW.TEXT: unknown name TXET"]
    assert len(told) == len(expected) and all(part in line for part, line in zip(expected, told, strict=True)), told
    assert not plans.out.exists()


@pytest.mark.parametrize("first", ["{mapping: copy.yaml, after: two}", "back.yaml"])
def test_a_cycle_is_a_mistake(plans, first):
    plans.write("back.yaml", READER % ("two", "ID"))
    assert plans.mistakes(f"steps: {{one: {first}, two: reader.yaml}}").count("one waits for two waits for one") == 1


def test_a_plan_that_cannot_start_leaves_no_earlier_file_to_pass_for_its_own(plans):
    assert plans.run("steps: {one: copy.yaml}")
    assert "unknown key afer" in plans.mistakes("steps: {one: {mapping: copy.yaml, afer: two}}")
    assert plans.statuses() == ("failed", {"one": "skipped"}) and not plans.delivered()


@pytest.mark.slow
def test_a_step_that_left_the_plan_leaves_no_file(plans):
    assert plans.run("steps: {one: {mapping: copy.yaml, for_each: {company: [A, B]}}}")
    assert plans.run("steps: {one: {mapping: copy.yaml, for_each: {company: [A]}}}")
    assert plans.delivered() == ["one/A"]


@pytest.mark.slow
def test_a_finished_reader_does_not_stand_when_a_row_has_left_the_step_that_it_read(plans):
    plans.write("B.csv", "ID,TEXT\n3,c\n")
    plan = "steps: {one: {mapping: copy.yaml, for_each: {company: [%s]}}, two: reader.yaml}"
    assert plans.run(plan % "A, B")
    assert "the list of steps that source EARLIER reads has changed" in plans.mistakes(plan % "A", resume=True)


@pytest.mark.slow
def test_parameters_come_from_the_row_then_the_command_then_the_step_then_the_plan(plans):
    plan = """
        parameters: {tag: {default: p, allowed: [p, q]}}
        steps:
          plain: copy.yaml
          own: {mapping: copy.yaml, set: {tag: "<{tag}>", company: A}}
          rows: {mapping: copy.yaml, for_each: [{company: A, tag: r}]}
    """
    assert plans.run(plan, set={"TAG": "q", "company": "B"})
    firsts = [plans.lines(f"{step}/load.txt")[0] for step in ("plain", "own", "rows/A")]
    assert firsts == ["101cq", "101c<q>", "101ar"]
    assert "cannot be z" in plans.mistakes(set={"tag": "z"})


@pytest.mark.slow
def test_each_row_of_a_source_is_a_step_that_can_run_again_alone(plans):
    plans.write("companies.csv", "Name;Company\nFirst; A\nSecond;BAD\n")
    plans.write("reader.yaml", READER.replace("ROW}}\n", "ROW, key: [company, ID]}}\n") % ("one", "company || ID"))
    result = plans.run("""
        steps:
          one: {mapping: copy.yaml, for_each: {file: companies.csv, expect: 2}}
          all: reader.yaml
    """)
    assert {name: run.status for name, run in result.runs.items()} == {
        "one/A": "succeeded",
        "one/BAD": "failed",
        "all": "skipped",
    }
    first = (plans.out / "one/A/run.json").read_bytes()
    plans.write("BAD.csv", "ID,TEXT\n1,short\n")
    assert plans.run(step="one/bad")
    assert plans.statuses() == ("skipped", {"one": "succeeded", "all": "skipped"})
    assert plans.run(resume=True)
    assert plans.lines("all/load.txt") == ["101A1", "102A2", "101BAD1"]
    assert (plans.out / "one/A/run.json").read_bytes() == first

    assert plans.run(step="one/A")  # what was made from its earlier records no longer counts
    assert plans.delivered() == ["one/A", "one/BAD"]
    for rows, told in ("A,x\na,y", "has 2 rows for A"), ("A,x\n,y", "row 2 has no Company"):
        plans.write("companies.csv", f"Company,Name\n{rows}\n")
        assert told in plans.mistakes()
    plans.write("companies.csv", "Company\nA\n")
    assert plans.run().problems[0] == "step one failed: its for_each has 1 rows, where 2 is expected."


@pytest.mark.slow
def test_a_rows_value_cannot_lead_out_of_the_folder(plans):
    assert plans.run("steps: {one: {mapping: copy.yaml, for_each: {tag: [.., a/b]}}}")
    assert plans.delivered() == ["one/%2E%2E", "one/a%2Fb"]


@pytest.mark.slow
def test_resume_refuses_a_finished_step_that_has_changed_and_touches_nothing(plans):
    assert plans.run("steps: {one: copy.yaml, two: reader.yaml}")
    before = (plans.out / "run.json").read_bytes()
    plans.write("A.csv", "ID,TEXT\n7,z\n")
    assert "step one cannot be resumed: A.csv of source ROWS has changed" in plans.mistakes(resume=True)
    assert (plans.out / "run.json").read_bytes() == before and plans.delivered() == ["one", "two"]
    assert plans.run(step="one") and plans.run(resume=True)
    assert plans.lines("two/load.txt") == ["1017"]


def test_a_mapping_and_a_plan_do_not_mix(plans):
    assert plans.run("steps: {one: copy.yaml}")
    with pytest.raises(migrate.MigrateError, match="holds a plan's run"):
        migrate.run(plans.job.folder / "copy.yaml", plans.out)
    assert plans.delivered() == ["one"]
    plans.write("peek.yaml", COPY.replace("{company}.csv", "out/one/rejects.csv"))
    assert "{step: one, record: RECORD}" in plans.mistakes("steps: {one: copy.yaml, two: peek.yaml}")


@pytest.mark.slow
def test_steps_take_turns_at_a_cross_reference_and_its_reader_waits(plans):
    plans.write("keys.csv", "ID,NEW_KEY\n")
    plans.write("B.csv", "ID,TEXT\n0,c\n")
    plans.write("keeper.yaml", COPY.replace("[ID]}", "[ID]}, KEYS: {file: keys.csv, keys_for: ROWS}"))
    plans.write(
        "list.yaml", READER.replace("{step: %s, record: ROW}", "{file: keys.csv}").replace("NEW,", "NEW_KEY,") % "ID"
    )
    result = plans.run("steps: {list: list.yaml, give: {mapping: keeper.yaml, for_each: {company: [A, B]}}}")
    assert [run.waits_for for run in result.runs.values()] == [[], ["give/A"], ["give"]]
    assert plans.lines("list/load.txt") == ["0030", "0011", "0022"]


@pytest.mark.slow
def test_a_steps_problems_name_its_own_files(plans):
    plans.write("off.yaml", COPY + "    reconcile: {Rows: {source: 2, target: count(ROW)}}\n")
    result = plans.run("steps: {one: off.yaml, two: {mapping: copy.yaml, set: {company: BAD}}}")
    assert [problem.rpartition("See ")[2] for problem in result.problems] == [
        "one/differences.csv.",
        "two/rejects.csv.",
    ]


@pytest.mark.slow
@pytest.mark.parametrize("workers", [1, 2])
def test_records_come_in_order_with_the_keys_of_every_source_around_them(plans, workers):
    plans.write(
        "nested.protocol.yaml",
        """
        encoding: cp037
        newline: none
        records:
          TOP: {ID: digits(4)}
          SUB: {N: digits(1), AMOUNT: "packed(5:2)", GAP: filler(1), LATER: {type: digits(2), empty: blanks}}
          END: {COUNT: digits(5)}
        """,
    )
    plans.write(
        "nested.yaml",
        """
        sources: {P: {file: P.csv, key: [ID]}, C: {file: C.csv, key: [ID, SEQ]}}
        target: {protocol: nested.protocol.yaml, file: load.dat}
        max_rejects: 100%
        from: P
        order: [ID desc]
        records:
          - {record: TOP, fields: {ID: ID + 1000}}
          - from: C
            match: {ID: P.ID}
            records:
              - {record: SUB, each: "K in [1, 2]", fields: {N: K, AMOUNT: SEQ / 4, LATER: {todo: x}}}
              - {record: SUB, fields: {N: 10 * (P.ID = 7)::integer, AMOUNT: 0, LATER: SEQ}}
        trailer: [{record: END, fields: {COUNT: count(SUB)}}]
        """,
    )
    plans.write("shown.protocol.yaml", "{encoding: ascii, records: {ROW: {TEXT: char(40)}}}")
    plans.write(
        "shown.yaml",
        """
        sources:
          SUBS: {step: one, record: SUB}
          TOPS: {step: one, record: TOP}
          ENDS: {step: one, record: END, key: [COUNT]}
        target: {protocol: shown.protocol.yaml, file: load.txt}
        from: SUBS
        records:
          - record: ROW
            fields:
              TEXT: concat_ws(' ', ID, SEQ, N, AMOUNT, LATER, lookup(TOPS.ID, ID), lookup(ENDS.COUNT, 2994))
        """,
    )
    parents = pa.table({"ID": range(500)})
    children = pa.table({"ID": [*range(500)] * 2, "SEQ": [2] * 500 + [1] * 500})
    plan = "steps: {one: nested.yaml, two: shown.yaml}"
    result = plans.run(plan, sources={"P": parents, "C": children}, workers=workers)
    assert result, result.problems
    assert plans.lines("two/load.txt") == [
        f"{key} {seq} {rest} {key + 1000} 2994"
        for key in range(500)
        for seq in (1, 2)
        for rest in (f"0 0.00 {seq}", f"1 {seq / 4:.2f}", f"2 {seq / 4:.2f}")
        if key != 7
    ]
    kept = pa.ipc.open_file(plans.out / "two/snapshot/SUBS/part-00000.arrow").read_all()
    assert list(zip(*(kept[name].to_pylist()[:4] for name in ("ID", "SEQ", "N")), strict=True)) == [
        (499, 1, 1),
        (499, 1, 2),
        (499, 1, 0),
        (499, 2, 1),
    ]


def test_the_report_charts_the_steps_and_tells_who_wrote_and_read_what(open_page, tmp_path):
    project = shutil.copytree(EXAMPLE, tmp_path / "project")
    with (project / "plan.yaml").open("a") as plan:
        plan.write("  late: {mapping: persons.yaml, when: \"'<b>' = ''\", skip_ok: true}\n")
    assert migrate.run(project / "plan.yaml", tmp_path / "out")
    page = open_page(tmp_path / "out" / "report.html")
    assert page.locator("#timeline tr.on-path th").all_inner_texts() == ["persons", "policies", "claims"]
    boxes = [bar.bounding_box() for bar in page.locator("#timeline .track .critical").all()]
    assert all(one["x"] + one["width"] <= next_["x"] + 1 for one, next_ in zip(boxes, boxes[1:], strict=False))  # noqa: RUF007
    assert page.locator("#timeline tbody tr").first.locator("[class^=stage]").count() == 5
    assert page.locator("#data tr", has_text="PER of persons").locator("td").all_inner_texts()[:2] == [
        "persons",
        "policies",
    ]
    assert "'<b>' = ''" in page.locator("#steps").inner_text()
    page.locator("#steps a", has_text="claims").click()
    assert page.url.endswith("/claims/report.html")
