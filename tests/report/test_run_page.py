import json
import re

import pytest
from rich.text import Text

import migrate
from migrate.report.pages.run import write_run_page
from migrate.store.result import Cause, LoadFile, RejectSample, RunResult, SourceLedger, Span

HOSTILE = ["<script>alert(1)</script>", "=1+1", "[red]x[/red]\x1b[31m{{7*7}}"]
SHOWN = [value.replace("\x1b", "\\x1b") for value in HOSTILE]


@pytest.fixture(scope="module")
def demo(tmp_path_factory):
    return migrate.demo(tmp_path_factory.mktemp("demo"))


def text_of(page, section):
    return " ".join(page.inner_text(f"#{section}").split())


def test_the_page_shows_the_figures_of_the_run(demo, open_page):
    page = open_page(demo.folder / "report.html")
    person, [amounts], cause = demo.sources["PERSON"], demo.reconciliations, demo.causes[0]
    expected = {
        "verdict": ["The run succeeded", "Yes Every source row is accounted for", "Yes Amounts reconcile"],
        "ledger": [f"PERSON {person.read:,} {person.written:,} {person.filtered:,} {person.rejected:,}"],
        "reconciliation": [f"{amounts.total:,f}", f"less rejected {amounts.rejected:,f}", "Difference 0.00"],
        "rejects": [f"{cause.reason} {cause.samples[0].key} {cause.samples[0].value}"],
        "lookups": [f"{missed.source} {missed.count:,}" for missed in demo.missed_keys],
        "records": [f"PER.TITLE {demo.records[1].empty['TITLE']:,}"],
        "timing": ["Records a second", "rules and writing", "worker 1"],
        "checksums": [demo.files[0].sha256, demo.fingerprint["the mapping"], *person.checksums.values()],
        "signing": ["Auditor", "Signature", demo.files[0].sha256],
    }
    for section, parts in expected.items():
        assert [part for part in parts if part not in text_of(page, section)] == []
    assert page.evaluate("[...document.querySelectorAll('nav a')].every(a => document.querySelector(a.hash))")


def test_the_page_fits_a_telephone_and_paper(demo, open_page):
    page = open_page(demo.folder / "report.html", width=420)
    assert page.evaluate("document.documentElement.scrollWidth") <= 420
    page.set_viewport_size({"width": 688, "height": 1000})  # A4, less its margins
    page.emulate_media(media="print")
    assert page.evaluate("document.documentElement.scrollWidth") <= 688
    assert 2 <= len(re.findall(rb"/Type /Page\b", page.pdf(format="A4"))) <= 5


def test_users_text_stays_text_everywhere(job, cli, open_page):
    job.write("A.csv", "ID,N\n" + "".join(f"{value},1\n" for value in HOSTILE))
    job.write("B.csv", "K,M\n" + "".join(f"{value},1\n" for value in HOSTILE))
    job.write("L.csv", "K,V\nx,y\n")
    job.write("protocol.yaml", "records: {R: {A: char(1), N: digits(1)}, S: {A: char(1)}}")
    mapping = """
        parameters: {p: "<img src=x onerror=alert(1)>"}
        sources: {A: {file: A.csv, key: ID}, B: {file: B.csv, key: K}, L: {file: L.csv, key: K}}
        target: {protocol: protocol.yaml, file: load.txt}
        from: A
        reconcile: {"=<b>[bold]": {source: cast(N as int) + 1, target: sum(R.N)}}
        records:
          - {record: R, fields: {A: "lookup(L.V, ID, otherwise := '')", N: N}}
          - {record: S, from: B, match: {K: ID}, reject: row, fields: {A: K}}
    """
    done = cli("run", job.write("mapping.yaml", mapping), "--out", job.out, env={"FORCE_COLOR": "1"})

    printed = done.stdout + done.stderr
    assert done.returncode == 1 and "=<b>[bold]" in printed and "\x1b[31m{{" not in printed
    assert all(value in printed for value in SHOWN)
    page = open_page(job.out / "report.html")
    assert page.locator("script").count() == 1 and not page.locator("img, h3 b").count()
    for section in "reconciliation", "lookups", "rejects":
        assert all(value in text_of(page, section) for value in SHOWN)
    assert "No Amounts reconcile" in text_of(page, "verdict") and "no load to accept" in text_of(page, "signing")
    for name in "rejects.csv", "differences.csv":
        text = (job.out / name).read_text(encoding="utf-8")
        assert "'=1+1" in text and not re.search("(^|,)=", text, re.MULTILINE)


def test_a_run_that_stops_early_claims_nothing(job, open_page):
    mapping = """
        sources: {A: {expect: 5}}
        target: {protocol: protocol.yaml, file: load.txt}
        from: A
        records: [{record: R, fields: {N: N}}]
    """
    assert not job.run(mapping, "records: {R: {N: digits(1)}}", A={"N": [1]})
    page = open_page(job.out / "report.html")
    assert "where 5 is expected" in text_of(page, "verdict") and "Yes" not in text_of(page, "verdict")
    assert "A 1 not evaluated" in text_of(page, "ledger")


def test_the_page_stays_small_whatever_the_run(tmp_path, open_page):
    samples = [RejectSample(key="k" * 5000, value="v" * 5000)] * 5
    result = RunResult(
        problems=["wrong"] * 5000,
        seconds=9000,
        sources={"A": SourceLedger(read=9, written=1, filtered=1, rejected=1)},
        stages=[Span(name="rules and writing", start=0, seconds=9000)],
        tasks=[Span(name="rules", start=n / 5, seconds=0.1, worker=f"worker {n % 64}") for n in range(40_000)],
        files=[LoadFile(target="t", path=f"{n}.txt", bytes=1, lines=1, sha256="0" * 64) for n in range(5000)],
        causes=[
            Cause(source="A", record="R", field="F", reason=f"r{n}", count=1, samples=samples) for n in range(1000)
        ],
    )
    write_run_page(result, tmp_path / "report.html")
    assert (tmp_path / "report.html").stat().st_size < 1_000_000
    page = open_page(tmp_path / "report.html")
    assert "The first 200 of 5,000" in text_of(page, "checksums")
    assert "No Every source row is accounted for" in text_of(page, "verdict")
    page.fill("#rejects input", "r199")
    assert page.locator("#causes tbody tr:visible").count() == 1


@pytest.mark.slow
def test_the_summary_fits_80_columns_and_names_a_check_once(demo, cli, tmp_path):
    terminal = {"COLUMNS": "80", "TTY_COMPATIBLE": "1"}
    done = cli("run", demo.folder.parent / "mapping.yaml", "--out", tmp_path, env=terminal)
    lines = Text.from_ansi(done.stdout).plain.splitlines()
    assert max(len(line) for line in lines if "report.html" not in line) <= 80  # a path is never broken
    assert done.stdout.count("Portuguese") == 1
    [amounts] = json.loads((tmp_path / "run.json").read_bytes())["reconciliations"]
    assert amounts["target"] in done.stdout.replace(",", "")
