import json
import random
import shutil
import socket
from copy import deepcopy
from importlib import import_module

import pytest

import migrate
from migrate.api.project.document import Conflict, Document
from migrate.api.project.editable_text import EditableText
from migrate.api.project.folder import Project
from migrate.api.project.mapping_edits import MappingEdits
from migrate.api.project.rule_lines import outline, with_rule
from migrate.api.project.rule_values import RuleValues
from migrate.api.project.workspace import Workspace
from migrate.core.errors import MigrateError
from migrate.core.located_yaml import parse_yaml
from migrate.runtime.job import bind_without_sources
from tests.support.pages import ROOT
from tests.support.servers import wait_until

EXAMPLES = [ROOT / "mappings" / name for name in Project(ROOT / "mappings").contents().mappings]
RULES = [
    "X",
    "'a' || B",
    "f(A, 'b: c') # d",
    "[A, B]",
    '"A#" * 2',
    "010",
    "case when A\nthen 'é' end",
    "@A",
    "- 1",
    "null",
]
FORMS = {"{value: 'a, b'}": {"value": "a, b"}, "{todo: ask Ana}": {"todo": "ask Ana"}, "{value: ''}": {"value": ""}}


@pytest.mark.parametrize("newline", ["\n", "\r\n"])
@pytest.mark.parametrize("path", EXAMPLES, ids=lambda path: f"{path.parent.name}/{path.name}")
def test_an_edit_changes_only_its_rule(path, newline):
    chance, text = random.Random(19), path.read_text(encoding="utf-8").replace("\n", newline)
    entries = outline(bind_without_sources(path, {}), [], text)
    lines = [line for entry in entries for line in entry.lines if line.status != "protocol"]
    for line in chance.choices(lines, k=40):
        typed, expected = chance.choice([*RULES, *FORMS] if line.role == "field" else RULES), parse_yaml(text, path)
        holder = expected
        for step in line.path[:-1]:
            holder = holder[step]
        old, holder[line.path[-1]] = holder[line.path[-1]], deepcopy(FORMS.get(typed, typed))
        start = sum(map(len, text.splitlines(keepends=True)[: old.place.line - 1])) + old.place.column - 1

        changed = with_rule(text, line, typed)

        assert parse_yaml(changed, path) == expected
        assert changed[:start] == text[:start]
        ends = [end for end in range(start + 1, min(start + 400, len(text) + 1)) if changed.endswith(text[end:])]
        assert any(is_yaml_of(text[start:end], old) for end in ends)
        text = changed


def is_yaml_of(text, value):
    """Nothing but the value: no comment, and no line end."""
    try:
        return text == text.rstrip() and parse_yaml(f"key: {text}", "")["key"] == value != parse_or_none(text[:-1])
    except MigrateError:
        return False


def parse_or_none(text):
    try:
        return parse_yaml(f"key: {text}", "")["key"]
    except MigrateError:
        return None


def test_a_save_keeps_the_files_mode_and_is_not_undone_over_another_change(tmp_path):
    (path := tmp_path / "mapping.yaml").write_text("a")
    path.chmod(0o640)
    document = Document(path)
    document.save("b", over="a")
    assert path.stat().st_mode & 0o777 == 0o640
    path.write_text("c")

    for attempt in document.undo, lambda: document.save("d", over="b"):
        with pytest.raises(Conflict):
            attempt()

    assert path.read_text() == "c" and list(tmp_path.iterdir()) == [path]


@pytest.mark.parametrize(
    "secret",
    [
        "  password: hunter2",
        "  password: >\r\n    hunter2",
        "  A: {user: ana, password: 'hunter2'}",
        "  connection: jdbc:as400://host;password=hunter2",
        "  connection: jdbc:postgresql://ana:hunter2@host/db",
        "  # PWD=hunter2",
    ],
)
def test_the_editor_gets_no_password_and_the_file_keeps_it(secret):
    saved = f'\ufeffsources:\r\n{secret}\r\n  B: {{password: "${{PW}}"}}\nfrom: A\r\n'
    text = EditableText(saved)

    assert "hunter2" not in text.shown and "${PW}" in text.shown and "\r" not in text.shown
    assert text.restored(text.shown.replace("from: A", "from: B")) == saved.replace("from: A", "from: B")


@pytest.fixture
def edits(tmp_path):
    shutil.copytree(ROOT / "mappings" / "nacha", tmp_path, dirs_exist_ok=True)
    workspace = Workspace(Project(tmp_path))
    edits = MappingEdits(workspace.mapping("mapping.yaml"))
    edits.reload()
    yield edits
    workspace.close()


@pytest.mark.slow
def test_a_let_and_a_check_are_added_and_removed(edits):
    before = edits.saved
    [root] = [each for each in edits.entries if each.id.endswith(" rows")]

    edits.save_rule(edits.add(root, "let", "ONE"), "1")
    edits.save_rule(edits.add(root, "check", "one: is, one"), "ONE = 1")
    assert migrate.check(edits.document.path)
    [root] = [each for each in edits.entries if each.id == root.id]
    edits.save_rule(root.new_line("check", "one: is, one"), "")

    assert "ONE: 1" in edits.saved and "is, one" not in edits.saved and not edits.has_unsaved
    for _ in range(3):
        edits.document.undo()
    assert edits.document.read() == before


def test_a_rehearsal_loads_no_database_unless_that_is_allowed(tmp_path):
    (tmp_path / "plan.yaml").write_text("steps: {one: mapping.yaml}")
    (tmp_path / "mapping.yaml").write_text("from: A\ntarget: {connection: 'odbc:DSN=NEW'}")

    with pytest.raises(MigrateError, match="loads tables of a database"):
        Workspace(Project(tmp_path)).tasks.rehearse("plan.yaml", None, {}, may_load=False)


@pytest.mark.server
def test_the_function_works_after_its_package_is_imported(tmp_path):
    import_module("migrate.workbench.launch")

    with pytest.raises(MigrateError, match="is not a folder"):
        migrate.workbench(tmp_path / "missing")
    with socket.create_server(("127.0.0.1", 0)) as taken, pytest.raises(MigrateError, match="Choose another --port"):
        migrate.workbench(tmp_path, port=taken.getsockname()[1], no_browser=True)


@pytest.mark.slow
def test_a_field_of_a_wide_record_gives_the_same_values_alone(tmp_path):
    names = [f"F{number}" for number in range(120)]
    (tmp_path / "a.csv").write_text("NAME\nAna\nMaria\n")
    (tmp_path / "protocol.yaml").write_text(f"records: {{R: {{{', '.join(f'{name}: char(8)' for name in names)}}}}}")
    (tmp_path / "mapping.yaml").write_text(
        "sources: {A: {file: a.csv}}\ntarget: {protocol: protocol.yaml, file: load.txt}\nfrom: A\n"
        f"records: [{{record: R, fields: {{{', '.join(f'{name}: NAME' for name in names)}}}}}]"
    )
    edits, values = MappingEdits(Workspace(Project(tmp_path)).mapping("mapping.yaml")), RuleValues()
    edits.reload()
    entry, line = edits.entries[1], edits.entries[1].lines[7]
    values.evaluate(edits, entry, line)
    edits.type_rule(line, "repeat(NAME, 2)")

    assert values.evaluate_alone(edits, entry, line)

    alone = [column.outcomes["field", "F7"] for column in values.columns]
    assert alone[0].value == "'AnaAna'" and alone[1].failure
    values.evaluate(edits, entry, line)
    assert [column.outcomes["field", "F7"] for column in values.columns] == alone


def test_a_rule_of_deleted_is_changed_in_its_own_place(tmp_path):
    (tmp_path / "protocol.yaml").write_text("records: {R: {A: char(1)}}")
    entries = "[{record: R, fields: {A: X}}]"
    text = (
        f"sources: {{S: {{file: s.csv}}}}\ntarget: {{protocol: protocol.yaml, file: x}}\nfrom: S\nrecords: {entries}\n"
    )
    (path := tmp_path / "mapping.yaml").write_text(whole := f"{text}deleted: {entries}")
    [line] = outline(bind_without_sources(path, {}), [], whole)[-1].lines

    assert with_rule(whole, line, "Y") == f"{text}deleted: {entries.replace('X', 'Y')}"


def test_a_database_is_previewed_from_the_snapshot_of_a_rehearsal(h2, tmp_path, monkeypatch):
    h2.execute("CREATE TABLE PREVIEWED (NAME VARCHAR(3))", "INSERT INTO PREVIEWED VALUES ('Ana')")
    monkeypatch.setenv("OLD_PASSWORD", h2.options["password"])
    source = {**h2.options, "connection": h2.url, "table": "PREVIEWED", "password": "${OLD_PASSWORD}"}
    (tmp_path / "protocol.yaml").write_text("records: {R: {NAME: char(3)}}")
    (tmp_path / "mapping.yaml").write_text(
        text := f"sources: {{A: {json.dumps(source)}}}\ntarget: {{protocol: protocol.yaml, file: load.txt}}\n"
        "from: A\nrecords: [{record: R, fields: {NAME: NAME}}]"
    )
    workspace = Workspace(Project(tmp_path))
    with pytest.raises(MigrateError, match="no snapshot yet"), workspace.mapping("mapping.yaml").preview(text):
        pass

    workspace.tasks.rehearse("mapping.yaml", None, {}, may_load=False)
    wait_until(lambda: not workspace.tasks.running(), 300)
    h2.execute("DROP TABLE PREVIEWED")

    with workspace.mapping("mapping.yaml").preview(text) as preview:
        assert preview.first().value("R.NAME") == "Ana"
