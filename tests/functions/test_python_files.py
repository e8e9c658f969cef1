"""A mapping's own Python file, functions over arrays, and functions from a package."""

import hashlib
import json
import pickle
from datetime import date
from decimal import Decimal

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pytest

import migrate
from migrate.functions.user.declaration import python_function
from migrate.functions.user.decorator import rule_function
from migrate.functions.user.files import FunctionFile
from tests.support.rules import RECORDS

ROWS = "ID,NAME\n1,ana\n2,rui\n3,eva\n"
SHOUT = "def shout(text: str) -> str:\n    return text.upper()\n"


def mapping(rule, files="python_functions: mine.py"):
    return f"""
    {files}
    sources:
      A: {{file: A.csv, key: [ID]}}
    target: {{protocol: protocol.yaml, file: load.txt}}
    max_rejects: 100%
    from: A
    records:
      - record: P
        fields:
          V: {rule}
    """


def run(job, code, rule="shout(NAME)", **options):
    job.write("mine.py", code)
    return job.run(mapping(rule), RECORDS, options, A=ROWS)


def mistakes(job, code, rule="shout(NAME)"):
    job.write("mine.py", code)
    return job.mistakes(mapping(rule), RECORDS, A=ROWS)


@pytest.mark.slow
def test_workers_run_the_file_and_the_run_names_it(job):
    code = """
    from __future__ import annotations
    import threading
    from dataclasses import dataclass
    from functools import cache

    LOCK = threading.Lock()

    @dataclass
    class Word:
        text: str

    @cache
    def shout(text: str) -> str:
        with LOCK:
            return Word(text).text.upper()

    def main():
        raise SystemExit
    """
    assert run(job, code, workers=2)
    assert job.lines() == ["PANA", "PRUI", "PEVA"]
    path = job.folder / "mine.py"
    checksum = hashlib.sha256(path.read_bytes()).hexdigest()
    recorded = json.loads((job.out / "run.json").read_text())["python_code"]
    assert recorded == [{"kind": "file", "name": str(path.resolve()), "version": checksum}]
    assert checksum in (job.out / "report.html").read_text(encoding="utf-8")


def test_a_worker_needs_no_copy_of_the_file(tmp_path):
    code = b"import decimal\ndecimal.getcontext().prec = 3\ndef third(n): return decimal.Decimal(n) / 3"
    [third] = FunctionFile(tmp_path / "gone.py", code).functions()
    assert pickle.loads(pickle.dumps(third))(1) == Decimal("0.333")
    assert Decimal(1) / 3 != Decimal("0.333")


@pytest.mark.slow
def test_only_a_named_and_unchanged_file_runs_after_the_run(job):
    mark = job.folder / "ran"
    assert run(job, f"open({str(mark)!r}, 'w').close()\n{SHOUT}")
    mark.unlink()
    assert migrate.verify(job.out)
    assert migrate.diff(job.out, job.out)
    assert "--python-functions" in " ".join(migrate.trace(job.out, 1).problems)
    other = job.write("other.py", f"open({str(mark)!r}, 'w').close()\n")
    with pytest.raises(migrate.MigrateError, match="is not a file that this run used"):
        migrate.trace(job.out, 1, python_functions=[other])
    assert not mark.exists()
    assert migrate.trace(job.out, 1, python_functions=job.folder / "mine.py").problems == []


def test_resume_notices_a_changed_file(job):
    assert run(job, SHOUT)
    assert run(job, SHOUT, resume=True)
    with pytest.raises(migrate.MigrateError, match=r"mine\.py"):
        run(job, SHOUT.replace("upper", "lower"), resume=True)


def test_resume_notices_a_change_in_what_the_file_read(job):
    job.write("mark.txt", "!")
    code = """
    from pathlib import Path
    MARK = Path(__file__).with_name("mark.txt").read_text()
    def shout(text): return text + MARK
    """
    assert run(job, code)
    job.write("mark.txt", "?")
    with pytest.raises(migrate.MigrateError, match="function shout has changed"):
        run(job, code, resume=True)


@pytest.mark.parametrize(
    ("code", "message"),
    [
        ("x = 1\ndef shout(text:\n", "mine.py:2: cannot be run: SyntaxError"),
        ("def inner():\n    return {}['a']\ninner()\n", "mine.py:2: cannot be run: KeyError: 'a'"),
        ("import not_installed\n", "mine.py:1: cannot be run: ModuleNotFoundError"),
        ("import sys\nsys.exit(0)\n", "mine.py:2: cannot be run: SystemExit"),
        ("x = 1\ndef shout(text) -> float: ...\n", "mine.py:2: function shout is annotated to return float"),
        ("def Shout(a): ...\ndef shout(a): ...\n", "mine.py:2: shout is a function already, at mine.py:1"),
        ("def _shout(a): ...\n", "unknown function shout"),
    ],
)
def test_an_error_in_the_file_is_one_located_mistake(job, code, message):
    [only] = mistakes(job, code).splitlines()
    assert message in only


def test_a_missing_file_is_a_mistake_of_the_mapping(job):
    assert job.mistakes(mapping("shout(NAME)"), RECORDS, A=ROWS).startswith("mapping.yaml:1: `python_functions`: ")


@pytest.mark.parametrize("name", ["round", "title", "md5"])
def test_a_file_does_not_replace_a_built_in_function(job, name):
    assert f"mine.py:1: {name} is a built-in function too" in mistakes(job, f"def {name}(a): ...", f"{name}(NAME)")


def test_a_reject_names_the_line(job):
    assert run(job, "def shout(text):\n    return {'ana': 'A', 'eva': 'E'}[text]\n")
    assert [each["reason"] for each in job.rejects()] == ["makes shout() raise KeyError: 'rui' (line 2 of mine.py)"]


def test_try_does_not_hide_a_fault_of_the_code(job):
    result = run(job, "def shout(text):\n    return txet\n", "try(shout(NAME))")
    assert not result
    assert "mine.py:2: shout() cannot run: NameError" in result.problems[0]


def test_printing_leaves_standard_output_alone(job, capsys):
    assert run(job, f"print('loading')\n{SHOUT}")
    assert capsys.readouterr().out == ""


@pytest.mark.parametrize(
    ("stated", "rule", "field", "found"),
    [
        ("returns='varchar(12)'", "mine(ID)", "char(11)", ["length"]),
        ("returns='varchar(12)'", "mine(ID)", "char(12)", []),
        ("like_argument=True", "mine(NAME)", "char(19)", ["length"]),
        ("returns='decimal(9, 2)', signed=True", "mine(ID)", "digits(5:2)", ["digits", "sign"]),
    ],
)
def test_check_knows_what_a_function_states(job, stated, rule, field, found):
    job.write("mine.py", f"from migrate.plugins import rule_function\n@rule_function({stated})\ndef mine(a): ...")
    job.write("protocol.yaml", f"records:\n  P:\n    V: {field}")
    job.write("layout.yaml", "fields: {ID: digits(3), NAME: char(20)}")
    job.write("A.csv", ROWS)
    path = job.write("mapping.yaml", mapping(rule).replace("key:", "layout: layout.yaml, key:"))
    [checked] = migrate.check(path).mappings
    assert [each.kind for each in checked.narrow] == found


def install(folder, package, entries, code=SHOUT):
    (about := folder / f"{package}-1.2.dist-info").mkdir(parents=True)
    (about / "METADATA").write_text(f"Name: {package}\nVersion: 1.2\n")
    (about / "entry_points.txt").write_text(
        "[migrate.functions]\n" + "".join(f"{n} = {package}:shout\n" for n in entries)
    )
    (folder / f"{package}.py").write_text(code)


def test_a_package_is_imported_only_for_a_rule_that_needs_it(job, monkeypatch):
    install(job.folder / "site", "loud", ["shout", "twice", "md5"])
    install(job.folder / "site", "broken", ["whisper", "twice"], "raise OSError('no licence')")
    monkeypatch.syspath_prepend(job.folder / "site")
    for rule, message in {
        "whisper(NAME)": "function whisper (from broken 1.2) cannot be loaded: OSError: no licence",
        "twice(NAME)": "each have a function twice",
        "md5(NAME)": "the package loud and migrate each have a function md5",
    }.items():
        assert message in job.mistakes(mapping(rule, ""), RECORDS, A=ROWS)
    result = job.run(mapping("shout(NAME)", ""), RECORDS, A=ROWS)
    assert job.lines() == ["PANA", "PRUI", "PEVA"]
    assert [str(each) for each in result.python_code] == ["loud 1.2"]
    assert migrate.trace(job.out, 1).problems == []


def over_arrays(function, returns, *arguments):
    """Each row's value, or its reason."""
    declared = python_function("f", rule_function(arrays=True, returns=returns)(function))
    outcome = declared.apply(*map(pa.array, arguments))
    failures = [None] * len(arguments[0]) if outcome.failures is None else outcome.failures.to_pylist()
    return [failure or value for value, failure in zip(outcome.values.to_pylist(), failures, strict=True)]


def test_an_error_over_arrays_rejects_just_the_rows_at_fault():
    divisors = [None if n % 7 == 3 else n % 50 for n in range(200)]
    found = over_arrays(lambda a, b: pc.divide(a, b), "bigint", [100] * 200, divisors)
    reason = "makes f() raise ArrowInvalid: divide by zero"
    assert found == [None if n is None else 100 // n if n else reason for n in divisors]


@pytest.mark.parametrize(
    ("result", "returns", "fits", "reason"),
    [
        (
            pa.array([Decimal("1.250"), Decimal("1.255")]),
            "decimal(5, 2)",
            Decimal("1.25"),
            "more than 2 decimal places",
        ),
        (pa.array([999, 1000]), "decimal(5, 2)", Decimal(999), "more than 3 digits"),
        (pa.array([1, 2**63], pa.uint64()), "bigint", 1, "is not a whole number"),
        (pa.array([None, 1.0]), "bigint", None, "a float"),
        (pa.chunked_array([["é€"], ["abc"]], pa.large_string()), "varchar(2)", "é€", "more than 2 characters"),
        (pa.array([0, 3_000_000], pa.date32()), "date", date(1970, 1, 1), "OverflowError"),
        (pa.array([None, 7]), "varchar", None, "is not text"),
        ([Decimal("1.50"), 0.5], None, "1.50", "a float"),
        ([1, Decimal("NaN")], None, "1", "not a number"),
        (np.array([5, 500], np.int16), "decimal(2)", Decimal(5), "more than 2 digits"),
    ],
)
def test_an_array_result_is_never_rounded_or_cut(result, returns, fits, reason):
    first, second = over_arrays(lambda _: result, returns, [1, 2])
    assert first == fits
    assert reason in second


@pytest.mark.parametrize("function", [lambda a: a[:1], lambda a: 5, lambda a: None])
def test_an_array_result_needs_a_value_for_each_row(function):
    with pytest.raises(migrate.MigrateError, match="one value for each row"):
        over_arrays(function, "bigint", [1, 2])


def test_a_type_that_cannot_be_exact_is_refused():
    with pytest.raises(migrate.MigrateError, match='cannot have returns="double"'):
        over_arrays(lambda a: a, "double", [1])
