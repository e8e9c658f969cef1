import json
import re

import pytest
import yaml
from jsonschema import Draft7Validator

from migrate.report.editor_schemas import json_schemas
from tests.support.pages import ROOT

SCHEMAS = json_schemas()


class EditorYaml(yaml.SafeLoader):
    """YAML 1.2, as editors read it: no dates, and no `yes` or `NO` for true and false."""

    yaml_implicit_resolvers = {  # noqa: RUF012
        first: [
            (tag, pattern)
            for tag, pattern in resolvers
            if not tag.endswith(("timestamp", "value")) and not (tag.endswith("bool") and first not in "tTfF")
        ]
        for first, resolvers in yaml.SafeLoader.yaml_implicit_resolvers.items()
    }


def errors(kind, text):
    document = json.loads(json.dumps(yaml.load(text, EditorYaml)))
    return [error.message for error in Draft7Validator(SCHEMAS[kind]).iter_errors(document)]


def kind_of(text):
    keys = set(re.findall(r"^(\w+):", text, re.MULTILINE))
    kinds = {"steps": "plan", "sources": "mapping", "records": "protocol", "fields": "layout"}
    return next((kind for key, kind in kinds.items() if key in keys), "profile")


def test_the_published_schemas_are_current(cli, tmp_path):
    assert cli("schemas", tmp_path).returncode == 0
    written = {path.name: path.read_text() for path in tmp_path.iterdir()}
    published = {path.name: path.read_text() for path in (ROOT / "schemas").iterdir()}
    assert written == published, "run scripts/write_schemas.py"
    for schema in SCHEMAS.values():
        Draft7Validator.check_schema(schema)


@pytest.mark.slow
def test_every_example_is_accepted(shared):
    paths = [path for folder in (ROOT / "mappings", ROOT / "profiles", shared) for path in folder.rglob("*.yaml")]
    texts = {str(path): path.read_text(encoding="utf-8") for path in paths if "corpus" not in path.parts}
    for page in ROOT.glob("docs/*.md"):
        blocks = re.findall(r"<!-- file: (\S+\.yaml) -->\s*```\w*\n(.*?)```", page.read_text("utf-8"), re.DOTALL)
        texts |= {f"{page.name}: {number} {name}": text for number, (name, text) in enumerate(blocks)}
    assert {kind_of(text) for text in texts.values()} == set(SCHEMAS)
    assert {name: found for name, text in texts.items() if (found := errors(kind_of(text), text))} == {}


@pytest.mark.parametrize(
    ("kind", "text"),
    [
        ("mapping", "{sources: {A: {file: a.csv}}, from: A, records: [{record: R, feilds: {}}]}"),
        ("mapping", "{sources: {A: {flie: a.csv}}, from: A}"),
        ("mapping", "{sources: {A: {file: a.csv}}}"),
        ("mapping", "{sources: {}, from: A, reconcile: {Money: {source: X}}}"),
        ("plan", "{steps: {a: {maping: a.yaml}}}"),
        ("layout", "{fields: {A: {type: char(1), requierd: true}}}"),
        ("protocol", "{records: {R: {A: {type: digits(3), sign: left}}}}"),
        ("profile", "{roles: {NAME: persons}}"),
    ],
)
def test_mistakes_are_refused(kind, text):
    assert errors(kind, text)


def test_a_type_may_have_a_comma():
    assert not errors("protocol", "records: {R: {A: {type: digits(11,2), sign: none}}}")


def test_every_key_is_described():
    models = {name: each for kind, top in SCHEMAS.items() for name, each in {kind: top, **top.get("$defs", {})}.items()}
    keys = {
        f"{name}.{key}": value for name, each in models.items() for key, value in each.get("properties", {}).items()
    }
    assert [key for key, value in keys.items() if "description" not in value] == []
