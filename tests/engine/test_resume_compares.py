"""--resume compares all that decides the result, and a failed run says what it committed."""

import json
import sys
from types import ModuleType

import pytest

import migrate
from migrate.functions.user.checksum import code_checksum
from tests.support.servers import PASSWORD, USER

PROTOCOL = "records: {R: {ID: digits(2), NAME: char(5)}}"
ENTRY = "from: P\nrecords: [{record: R, fields: {ID: ID, NAME: NAME}}]\n"
FILES = "target: {protocol: protocol.yaml, file: load.txt}\n" + ENTRY


@pytest.mark.parametrize(
    "code",
    [
        "W = [VALUE]\ndef f(n): return sum(W[0] for c in n)",
        "W = VALUE\ndef f(n): return (lambda: W)()",
        "class R:\n  rate = VALUE\ndef f(n): return R.rate",
        "class R:\n  def __init__(self): self.rate = W\nW = VALUE\nr = R()\ndef f(n): return r.rate",
        "class R:\n  def __call__(self, n): return VALUE\nf = R()",
        "import re\nP = re.compile('VALUE')\ndef f(n): return P.sub('', n)",
        "import numpy\nA = numpy.array([VALUE])\ndef f(n): return A[0]",
        "import types\nm = types.ModuleType('rates')\nm.__file__, m.VAT = 'rates.py', VALUE\ndef f(n): return m.VAT",
        "import functools\n@functools.cache\ndef g(): return VALUE\ndef f(n): return g()",
        "S = {('a', VALUE), ('b', 0)}\ndef f(n): return n in S",
    ],
)
def test_a_function_is_known_by_all_that_it_reads(code, monkeypatch):
    def checksum(value):
        module = ModuleType("own_functions")
        module.__file__ = "own_functions.py"
        monkeypatch.setitem(sys.modules, module.__name__, module)
        exec(code.replace("VALUE", value), vars(module))
        return code_checksum(module.f)

    assert checksum("1") == checksum("1") != checksum("2")


@pytest.mark.slow
def test_a_finished_run_says_that_nothing_was_done(job, cli):
    assert not job.run("sources: {P: {file: P.csv}}\n" + FILES, PROTOCOL, P="ID,NAME\n1,Ana\n").nothing_done
    done = cli("run", job.folder / "mapping.yaml", "--out", job.out, "--resume")
    assert "Nothing was done" in done.stdout and "Delivered" not in done.stdout
    plan = job.write("plan.yaml", "steps: {one: {mapping: mapping.yaml}}")
    assert [migrate.run(plan, job.folder / "plan", resume=True).nothing_done for _ in "12"] == [False, True]


def test_a_field_reference_file_counts(job):
    def reference(decimals):
        (job.folder / "REF.pf").write_text(f"     A          R REFR\n     A            NUMBER         2S {decimals}\n")

    lines = ["                            REF(REF)", "R PR", "  ID        R               REFFLD(NUMBER)"]
    lines += ["  NAME           3A"]
    (job.folder / "P.pf").write_text("".join(f"     A          {line}\n" for line in lines))
    (job.folder / "P.dat").write_bytes("10Ana".encode("cp037"))
    mapping = "sources: {P: {file: P.dat, layout: P.pf, ccsid: 37}}\n" + FILES
    reference(0)
    assert job.run(mapping, PROTOCOL)
    reference(1)
    assert "the layout of source P has changed" in job.mistakes(mapping, options={"resume": True})


@pytest.fixture
def server(postgresql, monkeypatch):
    monkeypatch.setenv("SECRET", PASSWORD)
    monkeypatch.setenv("URL", postgresql.url)
    postgresql.execute("DROP TABLE IF EXISTS P, R, S")
    return postgresql


SIGN_ON = f"""connection: "${{URL}}", user: {USER}, password: "${{SECRET}}\""""


@pytest.mark.parametrize("side", ["source P", "target target"])
@pytest.mark.parametrize("as_plan", [False, True])
def test_another_database_is_refused(job, server, side, as_plan, monkeypatch):
    server.execute(*(f"CREATE TABLE {name} (ID INT, NAME VARCHAR(5))" for name in "PR"))
    server.execute("INSERT INTO P VALUES (1, 'Ana')")
    job.write("P.csv", "ID,NAME\n1,Ana\n")
    job.write("protocol.yaml", PROTOCOL)
    mappings = {
        "source P": f"sources: {{P: {{{SIGN_ON}, table: public.p}}}}\n{FILES}",
        "target target": f"sources: {{P: {{file: P.csv}}}}\ntarget: {{protocol: protocol.yaml, {SIGN_ON}}}\n{ENTRY}",
    }
    path = job.write("mapping.yaml", mappings[side])
    path = job.write("plan.yaml", "steps: {one: {mapping: mapping.yaml}}") if as_plan else path
    assert migrate.run(path, job.out)
    assert migrate.run(path, job.out, resume=True).nothing_done
    monkeypatch.setenv("URL", server.url.replace("127.0.0.1", "localhost"))
    with pytest.raises(migrate.MigrateError, match=f"`connection` of {side}.* has changed"):
        migrate.run(path, job.out, resume=True)


def test_a_failed_run_names_the_tables_that_it_committed(job, server):
    server.execute("CREATE TABLE R (ID INT, NAME VARCHAR(5))", "CREATE TABLE S AS SELECT 'other'::VARCHAR(5) AS NAME")
    job.write("other.yaml", "records: {S: {NAME: char(5)}}")
    mapping = f"""
        sources: {{P: {{file: P.csv}}}}
        targets:
          first: {{protocol: protocol.yaml, {SIGN_ON}}}
          second: {{protocol: other.yaml, {SIGN_ON}}}
        from: P
        records: [{{record: R, fields: {{ID: ID, NAME: "nullif(NAME, 'Ana')"}}}}, {{record: S, fields: {{NAME: NAME}}}}]
    """
    result = job.run(mapping, PROTOCOL, P="ID,NAME\n1,Ana\n")
    assert not result and server.select("SELECT * FROM R") == [("1", None)]
    assert "public.r of target first was committed" in result.problems[-1]
    assert [each["table"] for each in json.loads((job.out / "run.json").read_text())["delivered"]] == ["public.r"]
    assert "nothing" not in (job.out / "report.html").read_text().split('id="verdict"')[1].split("</section>")[0]
