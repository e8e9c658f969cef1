"""What holds for every command."""

import inspect
import json
import re
import shutil

import pytest
import typer

import migrate
from migrate.cli import app
from tests.support.audited import ORDERS, run_orders

COMMANDS = typer.main.get_command(app).commands
TERMINAL = {"FORCE_COLOR": "1", "COLUMNS": "50"}


def on_screen(done):
    return re.sub(r"\x1b\[[\d;?]*[a-zA-Z]", "", done.stdout + done.stderr).splitlines()


@pytest.mark.parametrize("name", COMMANDS)
def test_help_fits_80_columns_and_names_no_python_type(cli, name):
    printed = cli(name, "--help", env={"COLUMNS": "80"}).stdout

    assert printed.startswith(f"Usage: migrate {name} ") and not re.search(r"<\w+.*>|\[\[|x>=", printed)
    assert max(map(len, printed.splitlines())) <= 80


@pytest.mark.parametrize("name", COMMANDS)
def test_every_option_is_a_keyword_of_the_function(name):
    keywords = inspect.signature(getattr(migrate, name)).parameters
    own = {parameter.name for parameter in COMMANDS[name].params if not parameter.rich_help_panel}

    assert own <= keywords.keys()


@pytest.mark.slow
@pytest.mark.parametrize(
    ("status", "line", "told"),
    [
        (2, "run mapping.yaml --out out --set dya=1", "there is no parameter dya to set. Did you mean day?"),
        (2, "check mapping.yaml --set dya=1", "there is no parameter dya to set."),
        (2, "bench mapping.yaml --set dya=1", "there is no parameter dya to set."),
        (2, "run mapping.yaml --out out --workers 0", "--workers should be 1 or more."),
        (2, "trace out --row 0", "--row should be 1 or more."),
        (2, "export CUSTOMER.csv --to x.csv --key IDD", "`key`: CUSTOMER has no column IDD."),
        (2, "profile CUSTOMER.csv --out x --encoding none", "none is not a known encoding"),
        (2, "inspect CUSTOMER.csv --out x --ignore IDD", "`ignore`: CUSTOMER has no column IDD."),
        (2, "export out --to x.csv", "out: is a run's folder."),
        (1, "check none.yaml", "none.yaml: cannot be read"),
        (1, "run none.yaml --out other", "none.yaml: cannot be read"),
        (1, "run mapping.yaml --out other --snapshot none", "none: is not the folder of an earlier run"),
        (1, "run mapping.yaml --out CUSTOMER.csv", "CUSTOMER.csv: cannot be written"),
        (1, "bench mapping.yaml --scratch none", "none: cannot be written"),
        (2, "diff out out --to x.txt", "x.txt: should end in .csv."),
        (2, "check mapping.yaml --sheet x.txt", "x.txt: should end in .xlsx or .csv."),
        (2, "sql out select --to x.txt", "x.txt: should end in .csv or .jsonl or .parquet."),
        pytest.param(1, f"verify {'x' * 300}", f"{'x' * 300}: ", id="a name that the system refuses"),
        (1, "verify none", "none: does not exist"),
        (1, "trace out --line 99", "load.txt has 14 records"),
    ],
)
def test_a_refusal_has_its_status_and_its_paths_as_typed_and_spares_the_earlier_run(job, cli, status, line, told):
    run_orders(job)

    done = cli(*line.split(), cwd=job.folder)

    assert (done.returncode, done.stderr[: len(told)]) == (status, told)
    assert (job.out / "load.txt").exists()


@pytest.mark.slow
def test_results_and_mistakes_have_their_paths_as_typed(job, cli):
    run_orders(job)
    assert cli("run", "mapping.yaml", "--out", "out", cwd=job.folder).stdout.endswith("Report: out/report.html\n")
    job.write("mapping.yaml", ORDERS.replace("key: ID}", "key: ID, expect: 1}"))
    assert cli("run", "mapping.yaml", "--out", "out", cwd=job.folder).stderr.startswith("mapping.yaml:3: source")
    job.write("mapping.yaml", ORDERS.replace("NAME: NAME", "NAME: NAEM"))
    assert cli("check", "mapping.yaml", cwd=job.folder).stderr.startswith("mapping.yaml:12: ")


@pytest.mark.slow
def test_long_lines_are_wrapped_in_a_terminal_and_whole_in_a_pipe(job, cli):
    run_orders(job)
    for line in "verify out", "trace out 4", "trace out 777 888 999 1000", "export out --to x.csv":
        whole = on_screen(cli(*line.split(), cwd=job.folder, env={"COLUMNS": "50"}))
        wrapped = on_screen(cli(*line.split(), cwd=job.folder, env=TERMINAL))
        assert max(map(len, wrapped)) <= 50 < max(map(len, whole))
        assert " ".join(wrapped).split() == " ".join(whole).split()


def test_a_long_record_is_folded_between_its_fields(job, cli):
    mapping = "sources: {A: {file: A.csv}}\ntarget: {protocol: protocol.yaml, file: load.txt}\nfrom: A\n"
    mapping += "records: [{record: R, fields: {ONE: V, TWO: V, LAST: V}}]"
    assert job.run(mapping, "records: {R: {ONE: char(20), TWO: char(20), LAST: char(60)}}", A="V\nabc\n")

    lines = on_screen(cli("trace", job.out, "--row", 1, env=TERMINAL))

    assert [line[4:] for line in lines[3:7]] == [
        "            |ONE................",
        "load.txt:1  abc",
        "            |TWO................|LAST.........",
        "            abc                 abc",
    ]


def test_coverage_is_rounded_alike(job, cli):
    mapping = "sources: {A: {file: A.csv}}\ntarget: {protocol: protocol.yaml, file: load.txt}\nfrom: A\n"
    mapping += "records: [{record: R, fields: {X: V, Y: V, Z: {todo: later}}}]"
    job.run(mapping, "records: {R: {X: char(1), Y: char(1), Z: char(1)}}", A="V\na\n")

    assert "67%" in cli("check", job.folder / "mapping.yaml").stdout
    assert "67%" in cli("status", job.out, "--to", job.folder / "status.html").stdout


def test_the_folders_of_outputs_are_made(job):
    out, new = run_orders(job), job.folder / "new"

    assert migrate.status(out, to=new / "a/status.html", notes=new / "b/notes.xlsx").notes.is_file()
    assert migrate.check(job.folder / "mapping.yaml", sheet=new / "c/rules.csv").sheet.is_file()


@pytest.mark.slow
def test_progress_is_told_alike(job):
    run_orders(job)
    told = []
    for function, to in (migrate.export, "rows.csv"), (migrate.profile, "profile"):
        function(job.folder / "ORDERS.csv", job.folder / to, progress=lambda *step: told.append(step))

    assert told == [("export", 7, None), ("profile", 7, None)]


@pytest.mark.slow
@pytest.mark.parametrize("name", ["mapping.yaml", "plan.yaml"])
def test_the_run_of_a_later_release_is_refused(job, name):
    run_orders(job)
    job.write("plan.yaml", "steps: {one: {mapping: mapping.yaml}}")
    record = migrate.run(job.folder / name, job.folder / "later").folder / "run.json"
    record.write_text(json.dumps(json.loads(record.read_text()) | {"format": 2}))

    with pytest.raises(migrate.MigrateError, match="later release"):
        migrate.verify(record.parent)


@pytest.mark.slow
@pytest.mark.parametrize("damage", [{"steps": {"one": {"status": "?"}}}, {"steps": "one"}, {"workers": "many"}])
def test_a_damaged_record_of_a_plan_is_called_damaged(job, damage):
    run_orders(job)
    plan = job.write("plan.yaml", "steps: {one: {mapping: mapping.yaml}}")
    sound = migrate.run(plan, job.folder / "sound").folder
    damaged = shutil.copytree(sound, job.folder / "damaged")
    (damaged / "run.json").write_text(json.dumps(json.loads((sound / "run.json").read_text()) | damage))

    for command in (
        lambda: migrate.verify(damaged),
        lambda: migrate.trace(damaged, 1),
        lambda: migrate.diff(sound, damaged),
        lambda: migrate.diff(damaged, sound),
        lambda: migrate.export(damaged, job.folder / "rows.csv", rejected="CUSTOMER"),
        lambda: migrate.run(plan, job.folder / "next", snapshot=damaged),
    ):
        with pytest.raises(migrate.MigrateError, match=r"damaged.run\.json: is damaged"):
            command()


@pytest.mark.slow
@pytest.mark.parametrize(
    ("line", "verdict"),
    [
        ("verify out", "Not verified: "),
        ("check wrong.yaml", "1 mistake."),
        ("run strict.yaml --out other", "Failed: "),
        ("trace out 777", "No row has the key"),
    ],
)
def test_what_went_wrong_goes_to_standard_error(job, cli, line, verdict):
    (run_orders(job) / "load.txt").write_text("?\n")
    job.write("wrong.yaml", ORDERS.replace("NAME: NAME", "NAME: NAEM"))
    job.write("strict.yaml", ORDERS.replace("100%", "0"))

    done = cli(*line.split(), cwd=job.folder)

    assert done.returncode == 1 and verdict in done.stderr and verdict not in done.stdout
