"""Runs to audit, and ways to damage them."""

import hashlib
import json
import shutil

import pytest

import migrate
from tests.support.jobs import run_script

ORDERS_PROTOCOL = """
    encoding: utf-8
    records:
      HDR: {T: {type: char(1), value: H}, DAY: date(YYYYMMDD)}
      CUS: {T: {type: char(1), value: C}, ID: digits(3), NAME: char(10)}
      ORD: {T: {type: char(1), value: O}, NO: digits(3), AMOUNT: digits(5:2)}
      PAY: {T: {type: char(1), value: P}, NO: digits(3), N: digits(1), AMOUNT: digits(5:2)}
      TRL: {T: {type: char(1), value: T}, COUNT: digits(3), AMOUNT: digits(7:2)}
"""
ORDERS = """
    parameters: {day: 2027-01-01}
    sources:
      CUSTOMER: {file: CUSTOMER.csv, key: ID}
      ORDERS: {file: ORDERS.csv, layout: orders.yaml, key: NO}
    target: {protocol: protocol.yaml, file: load.txt}
    max_rejects: 100%
    header: [{record: HDR, fields: {DAY: cast(param(day) as date)}}]
    from: CUSTOMER
    where: NAME <> 'gone'
    records:
      - record: CUS
        fields: {ID: ID, NAME: NAME}
      - record: ORD
        from: ORDERS
        match: {OWNER: ID}
        where: AMOUNT <> 0
        let: {SHARE: 'trunc(AMOUNT / 2, 2)'}
        fields: {NO: NO, AMOUNT: AMOUNT}
        records:
          - record: PAY
            each: N in generate_series(1, 2)
            fields: {NO: NO, N: N, AMOUNT: SHARE}
    trailer: [{record: TRL, fields: {COUNT: count(CUS), AMOUNT: sum(ORD.AMOUNT)}}]
"""
CUSTOMER_ROWS = "ID,NAME\n1,Ana\n2,Bo\n3,gone\n4,A name too long\n5,Eva\n"
ORDER_ROWS = "NO,OWNER,AMOUNT\n11,1,10.00\n12,1,20.00\n13,1,0\n21,2,5.50\n31,3,1.00\n41,4,2.00\n91,9,3.00\n"


def run_orders(job, mapping=ORDERS, protocol=ORDERS_PROTOCOL, out="out", options=None, **sources):
    """Customers 1, 2 and 5 are written, 3 is filtered and 4 rejected; order 13 is filtered, and 91 is an orphan."""
    job.write("orders.yaml", "name: ORDERS\nfields: {NO: digits(3), OWNER: digits(3), AMOUNT: digits(7:2)}")
    job.out = job.folder / out
    job.run(mapping, protocol, options, **({"CUSTOMER": CUSTOMER_ROWS, "ORDERS": ORDER_ROWS} | sources))
    return job.out


@pytest.fixture(scope="session")
def reference_job(shared, tmp_path_factory):
    folder = tmp_path_factory.mktemp("reference")
    run_script(shared / "reference" / "make_data.py", folder, 2000)
    assert migrate.run(folder / "mapping.yaml", folder / "out")
    return folder


@pytest.fixture
def reference_copy(reference_job, tmp_path):
    return shutil.copytree(reference_job / "out", tmp_path / "copy")


def rewrite(out, name, change, checksums="matching"):
    """Changes a load file's lines, and then run.json, as someone would who wanted the change to pass."""
    lines = (out / name).read_bytes().splitlines(keepends=True)
    change(lines)
    (out / name).write_bytes(content := b"".join(lines))
    recorded = json.loads((out / "run.json").read_text())
    for file in [*recorded["files"], *recorded["delivered"]]:
        if checksums == "removed":
            del file["sha256"]
        elif file["path"] == name:
            file["sha256"] = hashlib.sha256(content).hexdigest()
            file |= {"bytes": len(content), "lines": len(lines)} if "lines" in file else {}
    (out / "run.json").write_text(json.dumps(recorded))


def put(line, position, content):
    """Both count from 1."""

    def change(lines):
        lines[line - 1] = lines[line - 1][: position - 1] + content + lines[line - 1][position - 1 + len(content) :]

    return change


def drop(line):
    return lambda lines: lines.pop(line - 1)


def repeat(line):
    return lambda lines: lines.insert(line, lines[line - 1])


def swap(one, other):
    def change(lines):
        lines[one - 1], lines[other - 1] = lines[other - 1], lines[one - 1]

    return change
