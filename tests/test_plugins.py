"""Plug-ins from packages that are really installed, offline, into a temporary folder."""

import json
import os
import sys
import tomllib

import pytest

import migrate
from tests.support.pages import BLOCK, ROOT, run_page

PAGE = "docs/extending.md"
FILES = {name: text for kind, name, _, text in BLOCK.findall((ROOT / PAGE).read_text("utf-8")) if kind == "file"}

SERVICES = """
import pyarrow as pa
from migrate.plugins import FileTarget, MigrateError, Options, ServiceTarget, TableSource

READS, LOADS, DOWN = [], [], []

class Orders(TableSource):
    key = ["id"]

    class Options(Options):
        ids: list[int] = [3, 1, 2]
        token: str = ""
        fault: str = ""

    def schema(self):
        return pa.schema([("ID", pa.int64()), ("RANK", pa.int32())])

    def batches(self):
        READS.append(self.options.token)
        yield pa.record_batch([self.options.ids, [-each for each in self.options.ids]], schema=self.schema())
        if self.options.fault == "raise":
            raise ConnectionError(f"no answer for {self.options.token}")
        if self.options.fault == "columns":
            yield pa.record_batch({"ID": ["4"]})

class Service(ServiceTarget):
    def load(self, tables):
        if DOWN:
            raise MigrateError("the service is down")
        LOADS.append({name: rows.read_all().to_pydict() for name, rows in tables.items()})

class Lazy(FileTarget):
    def write(self, tables, path):
        path.touch()
"""
SERVICES_PROJECT = """
[project]
name = "services"
version = "2.1"
[project.entry-points]
"migrate.sources" = {orders = "services:Orders", broken = "not_there:Source", wrong = "services:Service"}
"migrate.targets" = {service = "services:Service", lazy = "services:Lazy"}
"""
PROTOCOL = "records: {R: {ID: digits(2)}}"


def install(folder, project_file, code):
    """Writes the files that pip would."""
    project = tomllib.loads(project_file)["project"]
    module, version = project["name"].replace("-", "_"), project["version"]
    info = folder / f"{module}-{version}.dist-info"
    entry_points = [
        line
        for group, names in project["entry-points"].items()
        for line in [f"[{group}]", *(f"{name} = {target}" for name, target in names.items())]
    ]
    info.mkdir()
    (folder / f"{module}.py").write_text(code, encoding="utf-8")
    (info / "METADATA").write_text(f"Metadata-Version: 2.1\nName: {project['name']}\nVersion: {version}\n")
    (info / "entry_points.txt").write_text("\n".join(entry_points))


@pytest.fixture(scope="module")
def site(tmp_path_factory):
    folder = tmp_path_factory.mktemp("site")
    install(folder, FILES["json-tools/pyproject.toml"], FILES["json-tools/json_tools.py"])
    install(folder, SERVICES_PROJECT, SERVICES)
    return folder


@pytest.fixture
def services(site, monkeypatch):
    monkeypatch.syspath_prepend(site)
    yield __import__("services")
    for name in "services", "json_tools":
        sys.modules.pop(name, None)


def mapping(source="plugin: orders", target="file: load.txt"):
    return f"""
        sources:
          A: {{{source}}}
        target: {{protocol: protocol.yaml, {target}}}
        from: A
        records: [{{record: R, fields: {{ID: ID}}}}]
    """


def test_the_page_runs_and_its_run_verifies_without_the_package(site, tmp_path, cli_process):
    def with_package(*arguments, **options):
        return cli_process(*arguments, env={"PYTHONPATH": f"{site}{os.pathsep}{ROOT}"}, **options)

    run_page(PAGE, tmp_path, with_package)

    out = tmp_path / "out"
    assert json.loads((out / "run.json").read_text())["sources"]["CUSTOMER"]["facts"]["package"] == "json-tools 1.0"
    verified = migrate.verify(out)
    assert verified and "what plug-in json made of the records of target target" in verified.unchecked
    assert migrate.diff(out, out)
    assert "json_tools" not in sys.modules
    (out / "customers.json").write_text("{}")
    assert not migrate.verify(out)
    with pytest.raises(migrate.MigrateError, match=r"mapping\.yaml:4: no installed package has a plug-in json-lines"):
        migrate.run(tmp_path / "mapping.yaml", tmp_path / "again")


@pytest.mark.slow
def test_a_source_has_its_own_key_unless_the_mapping_gives_one(job, services):
    assert job.run(mapping(), PROTOCOL)
    assert job.lines() == ["01", "02", "03"]
    assert job.run(mapping("plugin: orders, key: rank"))
    assert job.lines() == ["03", "02", "01"]
    assert not job.run(mapping("plugin: orders, plugin_options: {ids: [1, 2, 2]}"))
    assert {line["key"] for line in job.rejects()} == {"2"}


def test_a_resumed_run_uses_its_copy_of_a_source_without_a_file(job, services, monkeypatch):
    text = mapping('plugin: orders, plugin_options: {ids: ["${FIRST}", 1], token: "${TOKEN}"}', "plugin: service")
    monkeypatch.setenv("FIRST", "7")
    monkeypatch.setenv("TOKEN", "hunter2")
    services.DOWN.append(True)
    failed = job.run(text, PROTOCOL)
    assert not failed and "plug-in service (from services 2.1) failed: the service is down" in str(failed.problems)
    services.DOWN.clear()

    monkeypatch.setenv("FIRST", "8")
    assert "another `plugin_options`" in job.mistakes(text, None, {"resume": True})
    monkeypatch.setenv("FIRST", "7")
    monkeypatch.setenv("TOKEN", "corrected")
    result = job.run(text, None, {"resume": True})

    assert result and [(each.table, each.rows) for each in result.delivered] == [("service:R", 2)]
    assert (services.READS, services.LOADS) == (["hunter2"], [{"R": {"ID": [1, 7]}}])
    assert migrate.verify(job.out)
    assert [path for path in job.out.rglob("*") if path.is_file() and b"hunter2" in path.read_bytes()] == []


def test_a_resumed_run_refuses_a_file_that_has_changed(job, services):
    text = mapping("file: a.jsonl, plugin: json-lines, plugin_options: {columns: [ID]}", "plugin: service")
    job.write("a.jsonl", '{"ID": "1"}\n')
    services.DOWN.append(True)
    assert not job.run(text, "records: {R: {ID: char(2)}}")
    job.write("a.jsonl", '{"ID": "2"}\n')
    assert "a.jsonl of source A has changed" in job.mistakes(text, None, {"resume": True})


def test_a_file_for_each_record(job, services):
    assert job.run(mapping(target='plugin: json, file: "{record}.json", split: {records: 2}'), PROTOCOL)
    written = {path.name: json.loads(path.read_text()) for path in job.out.glob("R*.json")}
    assert [each["R"] for _, each in sorted(written.items())] == [[{"ID": 1}, {"ID": 2}], [{"ID": 3}]]
    assert migrate.verify(job.out)


@pytest.mark.parametrize(
    ("source", "target", "words"),
    [
        ("plugin: order", "file: x", "mapping.yaml:2: no installed package has a plug-in order in migrate.sources."),
        ("plugin: broken", "file: x", "(from services 2.1) cannot be loaded: ModuleNotFoundError: No module named"),
        ("plugin: wrong", "file: x", "is not a subclass of migrate.plugins.TableSource"),
        ("plugin: orders, plugin_options: {id: 1}", "file: x", "mapping.yaml:2: unknown key id. Did you mean ids?"),
        (
            "plugin: orders, plugin_options: {token: hunter2}",
            "file: x",
            "mapping.yaml:2: a password or token may not be written",
        ),
        ("plugin: orders, ccsid: 37", "file: x", "`ccsid` does not apply to a plug-in"),
        ("plugin: orders", "plugin: service, file: x", "is not a subclass of migrate.plugins.FileTarget"),
        ("plugin: orders", "file: x, plugin_options: {a: b}", "`plugin_options` needs a `plugin`"),
    ],
)
def test_a_mistake_is_found_before_any_row_is_read(job, services, source, target, words):
    assert words in job.mistakes(mapping(source, target), PROTOCOL)
    assert services.READS == []


@pytest.mark.parametrize(
    ("options", "target", "words"),
    [
        ("fault: raise, token: '${TOKEN}'", "file: x", "failed after 3 rows: ConnectionError: no answer for ***."),
        ("fault: columns", "file: x", "gave the columns (ID string) after 3 rows, but declared (ID int64, RANK int32)"),
        ("", "plugin: lazy, file: x", "did not take 3 of the 3 rows of record R"),
    ],
)
def test_a_plugin_that_fails_delivers_nothing(job, services, monkeypatch, options, target, words):
    monkeypatch.setenv("TOKEN", "hunter2")
    result = job.run(mapping(f"plugin: orders, plugin_options: {{{options}}}", target), PROTOCOL)
    assert not result and words in " ".join(result.problems)
    assert not (job.out / "x").exists()
    assert [path for path in job.out.rglob("*") if path.is_file() and b"hunter2" in path.read_bytes()] == []


def test_no_plugin_is_looked_for_until_one_is_named(job, monkeypatch):
    def entry_points(group):
        raise AssertionError(f"{group} was searched")

    monkeypatch.setattr("importlib.metadata.entry_points", entry_points)
    assert job.run(mapping("file: A.csv"), PROTOCOL, A="ID\n1\n")


def test_commands_take_a_source_from_a_plugin(job, services):
    path = job.write("a.jsonl", '{"ID": "1", "NAME": "Ann"}\n')
    options = {"plugin": "json-lines", "plugin_options": {"columns": ["ID", "NAME"]}}
    with pytest.raises(migrate.MigrateError, match="may not be written out"):
        migrate.inspect(path, out=job.folder / "draft", plugin="orders", plugin_options=["token=hunter2"])
    assert migrate.export(path, job.folder / "a.csv", **options)
    assert (job.folder / "a.csv").read_text().replace('"', "").split() == ["ID,NAME", "1,Ann"]
    migrate.inspect(path, out=job.folder / "draft", mapping=job.folder / "draft" / "mapping.yaml", **options)
    assert migrate.run(job.folder / "draft" / "mapping.yaml", job.out).files[0].lines == 1


def test_a_name_that_is_given_again_on_the_command_line_makes_a_list(job, services, cli):
    path = job.write("a.jsonl", '{"ID": "1", "NAME": "Ann"}\n')
    given = ["--plugin", "json-lines", "--plugin-options", "columns=ID", "--plugin-options", "columns=NAME"]
    done = cli("export", path, "--to", job.folder / "a.csv", *given)
    assert done.returncode == 0, done.stderr
    assert "Ann" in (job.folder / "a.csv").read_text()
