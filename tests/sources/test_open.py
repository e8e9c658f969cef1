import json

import pyarrow as pa
import pytest

from migrate import MigrateError
from migrate.core.errors import UsageError
from migrate.core.located_yaml import parse_yaml
from migrate.core.spec import validate
from migrate.sources.kinds import SOURCE_KINDS
from migrate.sources.open import open_argument, open_source
from migrate.sources.options import SourceOptions
from migrate.sources.origin import origin_of
from migrate.sources.source import Extraction
from tests.support.reading import read_source, write_layout


def options(text):
    return validate(SourceOptions, parse_yaml(text, "mapping.yaml"))


@pytest.fixture
def folder(tmp_path):
    (tmp_path / "codes.csv").write_text("Code,Text,Note\nA,Active,x\n")
    return tmp_path


def test_key_and_ignore_take_the_columns_own_spelling(folder):
    source = open_source("CODES", options("{file: codes.csv, key: code, ignore: [NOTE]}"), folder)
    assert (source.schema.name, source.schema.key, source.schema.unique) == ("CODES", ("Code",), True)
    assert (source.ignored, read_source(source).rows) == (("Note",), [("A", "Active")])
    assert not open_source("CODES", options("{file: codes.csv, key: code, unique: false}"), folder).schema.unique


def test_variables_are_filled_in(folder, monkeypatch):
    monkeypatch.setenv("TABLE", "codes")
    assert open_source("CODES", options('file: "${TABLE}.csv"'), folder).files == (folder / "codes.csv",)


@pytest.mark.parametrize(
    ("text", "messages"),
    [
        ("key: A", ["mapping.yaml:1: source S needs a `file` or a `connection`"]),
        ("\nfile: gone.csv", ["mapping.yaml:2: ", "gone.csv cannot be read"]),
        ('file: "${NOT_SET_HERE}"', ["mapping.yaml:1: `file` needs the environment variable NOT_SET_HERE"]),
        (
            "file: codes.csv\nkey: [Cod]\nignore: [Nte]",
            [":2: `key`: S has no column Cod. Did you mean Code?", ":3: `ignore`"],
        ),
        ("file: codes.csv\nunique: true", ["no key to be unique"]),
        ("file: codes.csv\ntable: T\nsheet: X", [":2: `table` does not apply to a delimited file", ":3: `sheet`"]),
        ("file: codes.csv\nccsid: 37\nencoding: utf-8", [":3: `ccsid` and `encoding`"]),
        ("file: codes.csv\nccsid: 99999", ["mapping.yaml:2: 99999 is not a known"]),
        ("file: codes.csv\nseparator: ab", [":2: `separator` should be one ASCII character"]),
        ("connection: jdbc:x\nfile: codes.csv", [":2: `file` does not apply to a database", "`table` or a `query`"]),
        ("connection: jdbc:x\ntable: T\npassword: hunter2", [":3: a password may not stand in a file"]),
    ],
)
def test_mistakes_are_located(folder, text, messages):
    with pytest.raises(MigrateError) as raised:
        open_source("S", options(text), folder)
    assert [message for message in messages if message not in str(raised.value)] == []
    assert "hunter2" not in str(raised.value)


@pytest.mark.parametrize("source", ["postgresql://ann:hunter2@db/x", "DSN=HOST;PWD=hunter2"])
def test_a_connection_without_its_prefix_is_not_shown(source):
    with pytest.raises(UsageError, match="jdbc: or odbc:") as raised:
        open_argument(source)
    assert "hunter2" not in str(raised.value)


def test_every_option_belongs_to_some_kind_of_source():
    assert SourceOptions.model_fields.keys() == set().union(*(kind.options for kind in SOURCE_KINDS.values()))


def save(folder, text):
    source = open_argument(pa.table({"ID": [1], "N": [2]}), key="N")
    source.origin = origin_of(options(text), folder)
    source.snapshot(Extraction(folder / "saved"))


def test_a_saved_snapshot_needs_no_connection(folder, monkeypatch):
    text = 'connection: "${HOST_URL}"\npassword: "${HOST_PASSWORD}"\ntable: "${LIBRARY}.PERSON"'
    monkeypatch.setenv("LIBRARY", "PRODLIB")
    save(folder, text)
    assert "PRODLIB" not in (folder / "saved/snapshot.json").read_text()
    assert open_source("P", options("connection: jdbc:x\ntable: prodlib/person"), folder, folder / "saved")
    monkeypatch.setenv("LIBRARY", "TESTLIB")
    with pytest.raises(MigrateError, match="another `table`"):
        open_source("P", options(text), folder, folder / "saved")
    monkeypatch.delenv("LIBRARY")
    source = open_source("P", options(text), folder, folder / "saved")
    assert (read_source(source).rows, source.schema.key) == ([(1, 2)], ())
    with pytest.raises(MigrateError, match="another `table`"):
        open_source("P", options(text.replace("PERSON", "POLICY")), folder, folder / "saved")


def test_a_snapshot_of_other_rows_is_refused(folder):
    text = "connection: jdbc:x\nquery: select 'a'\nlayout: layout.yaml"
    write_layout(folder, {"ID": "char(1)"})
    save(folder, text)
    with pytest.raises(MigrateError, match="another `query`: it was select 'a'"):
        open_source("P", options(text.replace("'a'", "'A'")), folder, folder / "saved")
    write_layout(folder, {"ID": "bytes(1)"})
    with pytest.raises(MigrateError, match="another `layout`"):
        open_source("P", options(text), folder, folder / "saved")
    with pytest.raises(MigrateError, match="no complete snapshot"):
        open_source("P", options(text), folder, folder)
    assert open_source("C", options("file: codes.csv"), folder, folder / "saved").names == ["Code", "Text", "Note"]


@pytest.mark.parametrize("option", ["blank_numbers: zero", "low_values: blank"])
@pytest.mark.parametrize("was_given", [True, False])
def test_a_snapshot_that_was_decoded_in_another_way_is_refused(folder, option, was_given):
    plain = "connection: jdbc:x\ntable: A.B"
    then, now = (f"{plain}\n{option}", plain)[:: 1 if was_given else -1]
    save(folder, then)

    assert open_source("P", options(then), folder, folder / "saved")
    with pytest.raises(MigrateError, match=f"another `{option.split(':')[0]}`: it was"):
        open_source("P", options(now), folder, folder / "saved")


@pytest.mark.parametrize("option", ["empty: blanks", "blank_when_zero: true", "align: left"])
def test_a_snapshot_that_a_layout_decoded_in_another_way_is_refused(folder, option):
    text = "connection: jdbc:x\ntable: A.B\nlayout: layout.yaml"
    write_layout(folder, {"ID": "digits(1)"})
    save(folder, text)
    write_layout(folder, {"ID": f"{{type: digits(1), {option}}}"})
    with pytest.raises(MigrateError, match=f"another `{option.split(':')[0]}`: it was none"):
        open_source("P", options(text), folder, folder / "saved")


def test_a_snapshot_that_does_not_say_how_it_was_decoded_still_opens(folder):
    text = "connection: jdbc:x\ntable: A.B\nlow_values: blank"
    save(folder, text)
    manifest = json.loads((path := folder / "saved/snapshot.json").read_text())
    path.write_text(json.dumps(manifest | {"origin": {"table": manifest["origin"]["table"]}}))

    assert read_source(open_source("P", options(text), folder, folder / "saved")).rows == [(1, 2)]
