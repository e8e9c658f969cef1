"""Evaluates one rule or query over some rows, without the rest of a run."""

import json
import sys
from textwrap import dedent
from unittest.mock import patch

import pyarrow as pa

from migrate.runtime.context import RuntimeContext
from migrate.runtime.evaluation import Evaluation
from migrate.runtime.job import Inputs, load_job
from migrate.runtime.native import planning
from migrate.runtime.row_sets import StagedRows

PROTOCOL = "records: {R: {V: char(1)}}"


class Fails(str):
    """The reason, in the place of a value."""


def _load(folder, mapping, sources, functions=None):
    (folder / "protocol.yaml").write_text(PROTOCOL)
    target = {"target": {"protocol": "protocol.yaml", "file": "load.txt"}, "from": "T"}
    lines = [f"{key}: {json.dumps(value, ensure_ascii=False)}" for key, value in (target | mapping).items()]
    (folder / "mapping.yaml").write_text("\n".join(lines), encoding="utf-8")
    frames = {name: pa.table(rows) for name, rows in sources.items()}
    return load_job(folder / "mapping.yaml", Inputs(sources=frames, functions=functions or {}))


def by_rule(folder, rule, rows, **mapping):
    """The rule's value, or Fails, for each row. DuckDB and machine code must agree on them."""
    # In brackets, since JSON quotes everything and a quoted name is refused.
    with _load(folder, {"sources": {"T": {}}, "let": {"RESULT": f"({rule})"}, **mapping}, {"T": rows}) as job:
        interpreted, compiled = evaluated(job, job.program), evaluated(job, all_in_machine_code(job.program))
    assert repr(compiled) == repr(interpreted), rule
    values, faults = interpreted
    for row, _, reason in faults:
        values[row] = Fails(reason)
    return values


def all_in_machine_code(program):
    with patch.object(planning, "LEAST_ROWS", 0):
        return planning.with_machine_code(program, sys.maxsize)


def evaluated(job, program):
    source, root = job.sources["T"], job.program.root
    context = RuntimeContext(program, {"T": source.decoder})
    [stored] = source.stored()
    evaluation = Evaluation(context, root.rows, {root.rows: StagedRows.alone(stored, 0)}, keep_all=True)
    [let] = [each for each in job.program.rules if each.name == "RESULT"]
    values, faults = evaluation.column(let.value, let.level).to_pylist(), evaluation.rule_faults(let)
    return values, list(zip(faults.rows.tolist(), faults.values, faults.reasons, strict=True))


def spelt(value):
    if isinstance(value, Fails):
        return f"fails: {value}"
    if isinstance(value, list):
        return f"[{', '.join(map(spelt, value))}]"
    if isinstance(value, bool) or value is None:
        return {True: "true", False: "false", None: "null"}[value]
    return f"{value:f}" if hasattr(value, "as_tuple") else str(value)


def cases(path):
    """`rule => answer` lines. An indented line goes on with the one before; # starts a comment line."""
    lines = [line for line in path.read_text(encoding="utf-8").splitlines() if line and not line.startswith("# ")]
    joined = "\n".join(lines).replace("\n  ", " ").splitlines()
    return [tuple(part.strip() for part in line.rsplit(" =>", 1)) for line in joined]


RECORDS = """
records:
  P: {TYPE: {type: char(1), value: P}, V: char(24)}
  C: {TYPE: {type: char(1), value: C}, V: char(24)}
  G: {TYPE: {type: char(1), value: G}, V: char(24)}
  N: {TYPE: {type: char(1), value: N}, V: {type: digits(5:2), sign: trailing}}
  END: {TYPE: {type: char(1), value: E}, V: char(24)}
"""


def run_rules(job, mapping, options=None, protocol=RECORDS, **tables):
    """Runs a mapping that lacks its sources and target, and returns the lines written.

    A table is its lines, with `|` between them. The first names the columns, each with its type unless it is char(12):
    `ID:digits(3)* NAME | 1 ANA`. A star marks the unique key, `-` is an empty cell and `_` a blank.
    """
    sources = []
    for name, table in tables.items():
        header, *rows = [line.split() for line in table.split("|")]
        fields = [[*column.rstrip("*").split(":", 1), "char(12)"][:2] for column in header]
        key = [field for (field, _), column in zip(fields, header, strict=True) if column.endswith("*")]
        job.write(f"{name}.yaml", json.dumps({"name": name, "fields": dict(fields)}))
        cells = [[field for field, _ in fields], *([("" if c == "-" else c) for c in row] for row in rows)]
        job.write(f"{name}.csv", "".join(",".join(row).replace("_", " ") + "\n" for row in cells))
        keyed = f", key: [{', '.join(key)}]" if key else ""
        sources.append(f"{name}: {{file: {name}.csv, layout: {name}.yaml{keyed}}}")
    limit = "" if "max_rejects" in mapping else "max_rejects: 100%\n"
    opening = f"sources: {{{', '.join(sources)}}}\ntarget: {{protocol: protocol.yaml, file: load.txt}}\n{limit}"
    result = job.run(opening + dedent(mapping).lstrip("\n"), protocol, options)
    return job.lines() if result else None


def causes(job):
    return [
        f"{line['source']} {line['key']} {line['field']} {line['value']}: {line['reason']}" for line in job.rejects()
    ]
