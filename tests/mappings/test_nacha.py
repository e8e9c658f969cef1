"""The NACHA example, and public NACHA files rebuilt with its protocol."""

import socket
from decimal import Decimal
from itertools import pairwise

import achkit
import pyarrow as pa
import pytest

import migrate
from migrate.engine.budget import Budget
from tests.support.pages import ROOT

EXAMPLE = ROOT / "mappings" / "nacha"


def test_achkit_accepts_the_example(tmp_path, monkeypatch):
    result = migrate.run(EXAMPLE / "mapping.yaml", tmp_path)
    books, text = result.sources["PAYMENT"], (tmp_path / "payments.ach").read_text(encoding="ascii")
    assert result and (books.read, books.written, books.filtered, books.rejected) == (12, 10, 1, 1)
    monkeypatch.delattr(socket, "socket")  # achkit also has a hosted service, which validate() must not need
    assert achkit.validate(text) == {"ok": True, "errors": []}
    assert not achkit.validate(text.replace("0000008420", "0000008421"))["ok"]
    parsed = achkit.parse(text)
    assert [len(batch["entries"]) for batch in parsed["batches"]] == [3, 2, 3, 1, 1]
    assert (parsed["control"]["total_debit"], parsed["control"]["total_credit"]) == (42470, 2122383)


# Only the file's header, the batches' headers, the entries and the addenda's texts are taken from a file.
REBUILD = """
sources:
  FILE: {{file: none.csv, key: ONE}}
  BATCH: {{file: none.csv, key: PLACE}}
  PAYMENT: {{file: none.csv, key: LINE}}
  NOTE: {{file: none.csv, key: LINE}}
target: {{protocol: {protocol}, file: rebuilt.ach}}
every_record:
  SERVICE_CLASS: lookup(BATCH.SERVICE_CLASS, IN_BATCH)
  COMPANY_ID: lookup(BATCH.COMPANY_ID, IN_BATCH)
  BANK: lookup(BATCH.BANK, IN_BATCH)
  BATCH: group_number()
  TRACE: {trace}
  RECORDS: count(ENTRY) + count(ADDENDA)
  HASH: sum(ENTRY.RECEIVING_BANK) % 10000000000
  DEBITS: sum(ENTRY.AMOUNT) filter (where ENTRY.CODE % 10 >= 5)
  CREDITS: sum(ENTRY.AMOUNT) filter (where ENTRY.CODE % 10 < 5)
header:
  - record: FILE_HEADER
    fields:
      DESTINATION: lookup(FILE.DESTINATION, 1)
      ORIGIN: lookup(FILE.ORIGIN, 1)
      CREATED_ON: yyyymmdd(20000000 + lookup(FILE.CREATED_ON, 1))
      CREATED_AT: hhmmss(100 * lookup(FILE.CREATED_AT, 1))
      MODIFIER: lookup(FILE.MODIFIER, 1)
      DESTINATION_NAME: lookup(FILE.DESTINATION_NAME, 1)
      ORIGIN_NAME: lookup(FILE.ORIGIN_NAME, 1)
      REFERENCE: lookup(FILE.REFERENCE, 1)
group:
  by: IN_BATCH
  header:
    - record: BATCH_HEADER
      fields:
        COMPANY_NAME: lookup(BATCH.COMPANY_NAME, IN_BATCH)
        DISCRETIONARY: lookup(BATCH.DISCRETIONARY, IN_BATCH)
        ENTRY_CLASS: lookup(BATCH.ENTRY_CLASS, IN_BATCH)
        DESCRIPTION: lookup(BATCH.DESCRIPTION, IN_BATCH)
        DESCRIPTIVE_DATE: lookup(BATCH.DESCRIPTIVE_DATE, IN_BATCH)
        EFFECTIVE: yyyymmdd(20000000 + lookup(BATCH.EFFECTIVE, IN_BATCH))
  trailer: [{{record: BATCH_CONTROL}}]
from: PAYMENT
records:
  - record: ENTRY
    fields:
      CODE: CODE
      RECEIVING_BANK: RECEIVING_BANK
      CHECK_DIGIT: CHECK_DIGIT
      ACCOUNT: ACCOUNT
      AMOUNT: AMOUNT
      IDENTIFICATION: IDENTIFICATION
      NAME: {name}
      DISCRETIONARY: DISCRETIONARY
      HAS_ADDENDA: least(count(ADDENDA), 1)
  - record: ADDENDA
    from: NOTE
    match: {{ENTRY_LINE: PAYMENT.LINE}}
    fields: {{TEXT: TEXT, SEQUENCE: item_number()}}
trailer:
  - record: FILE_CONTROL
    fields: {{BATCHES: count(BATCH_HEADER), BLOCKS: block_count()}}
"""
# Each value with the column where it starts. It ends where the next one starts.
FILE = {"DESTINATION": 4, "ORIGIN": 14, "CREATED_ON": 24, "CREATED_AT": 30, "MODIFIER": 34, "_": 35}
FILE |= {"DESTINATION_NAME": 41, "ORIGIN_NAME": 64, "REFERENCE": 87, "_END": 95}
BATCH = {"SERVICE_CLASS": 2, "COMPANY_NAME": 5, "DISCRETIONARY": 21, "COMPANY_ID": 41, "ENTRY_CLASS": 51}
BATCH |= {"DESCRIPTION": 54, "DESCRIPTIVE_DATE": 64, "EFFECTIVE": 70, "_": 76, "BANK": 80, "_END": 88}
PAYMENT = {"CODE": 2, "RECEIVING_BANK": 4, "CHECK_DIGIT": 12, "ACCOUNT": 13, "AMOUNT": 30, "IDENTIFICATION": 40}
PAYMENT |= {"NAME": 55, "DISCRETIONARY": 77, "_END": 79}
WHOLE = {"CREATED_ON", "CREATED_AT", "SERVICE_CLASS", "EFFECTIVE", "BANK", "CODE", "RECEIVING_BANK", "CHECK_DIGIT"}


def values_of(lines):
    sources = {"FILE": {}, "BATCH": {}, "PAYMENT": {}, "NOTE": {"LINE": [], "ENTRY_LINE": [], "TEXT": []}}

    def add(source, line, starts, **row):
        for (name, start), (_, end) in pairwise(starts.items()):
            text = line[start - 1 : end - 1]
            row[name] = int(text) if name in WHOLE else Decimal(text).scaleb(-2) if name == "AMOUNT" else text.rstrip()
        for name in row.keys() - {"_"}:
            sources[source].setdefault(name, []).append(row[name])

    for number, line in enumerate(lines):
        if line[0] == "1":
            add("FILE", line, FILE, ONE=1)
        elif line[0] == "5":
            add("BATCH", line, BATCH, PLACE=number)
        elif line[0] == "6":
            add("PAYMENT", line, PAYMENT, LINE=number, IN_BATCH=sources["BATCH"]["PLACE"][-1])
        elif line[0] == "7":
            add("NOTE", line, {"TEXT": 4, "_END": 84}, LINE=number, ENTRY_LINE=sources["PAYMENT"]["LINE"][-1])
    if not sources["NOTE"]["LINE"]:
        sources["NOTE"] = {
            name: pa.array([], pa.string() if name == "TEXT" else pa.int64()) for name in sources["NOTE"]
        }
    return sources


@pytest.mark.slow
@pytest.mark.parametrize(
    ("name", "trace", "workers"),
    [
        ("201805101354", "entity_number(group)", 1),
        ("201805101354", "entity_number(group)", 3),
        ("web-debit", "entity_number() - 1", 1),
        ("ctx-debit", "entity_number()", 1),
        ("ppd-mixedDebitCredit", "entity_number()", 1),
        ("web-credit", "entity_number()", 1),
    ],
)
def test_a_public_file_is_rebuilt_byte_for_byte(job, shared, monkeypatch, name, trace, workers):
    original = (shared / "corpus/protocol/nacha-moov" / f"{name}.ach").read_bytes()
    sources = values_of(original.decode().splitlines())
    # A corporate trade exchange entry counts its addenda in the first four places of the name.
    counted = "lpad(cast(count(ADDENDA) as varchar), 4, '0') || NAME" if name == "ctx-debit" else "NAME"
    if name == "ctx-debit":
        sources["PAYMENT"]["NAME"] = [text[4:] for text in sources["PAYMENT"]["NAME"]]
    monkeypatch.setattr(Budget, "entities_per_partition", lambda *_: 400 if workers > 1 else 10_000)
    mapping = REBUILD.format(protocol=EXAMPLE / "protocol.yaml", trace=trace, name=counted)
    assert job.run(mapping, None, {"workers": workers}, **sources)
    assert (job.out / "rebuilt.ach").read_bytes() == original.removesuffix(b"\n") + b"\n"
