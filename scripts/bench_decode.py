"""Decodes the reference PERSON file to Arrow, against coboljsonifier: bench_decode.py [PERSONS].

Both read the file and decode every field, on one core. coboljsonifier's time stops at Python values.
"""

import sys
import tempfile
from pathlib import Path

from coboljsonifier.config.parser_type_enum import ParseType
from coboljsonifier.copybookextractor import CopybookExtractor
from coboljsonifier.parser import Parser
from measuring import quickest, reference_job

from migrate.layout.fields import Kind
from migrate.layout.load import load_layout
from migrate.sources.open import open_argument

TARGET = 30


def copybook(layout):
    lines = ["       01  PERSON."]
    for field in layout.fields:
        digits = f"9({field.size - field.scale})" + (f"V9({field.scale})" if field.scale else "")
        picture = {Kind.CHAR: f"X({field.size})", Kind.ZONED: digits, Kind.PACKED: f"S{digits} COMP-3"}[field.kind]
        lines.append(f"           05  {field.name} PIC {picture}.")
    return "\n".join(lines) + "\n"


def ours(job):
    source = open_argument(job / "PERSON.dat", layout=job / "PERSON.pf", ccsid=37)
    return [rows.values for rows in source.rows()]


def theirs(job, length):
    parser = Parser(CopybookExtractor(str(job / "PERSON.cob")).dict_book_structure, ParseType.BINARY_EBCDIC).build()
    rows = total = 0
    with (job / "PERSON.dat").open("rb") as file:
        while record := file.read(length):
            try:
                parser.parse(record)
            except ValueError:  # a blank balance
                continue
            values = parser.value
            rows, total = rows + 1, total + int(values["PERID"]) + int(values["TAXID"])
    return rows, total


def main(persons="400000"):
    with tempfile.TemporaryDirectory() as folder:
        job = reference_job(Path(folder), persons).parent
        layout = load_layout(job / "PERSON.pf")
        (job / "PERSON.cob").write_text(copybook(layout))
        megabytes = (job / "PERSON.dat").stat().st_size / 1e6
        first, batches = quickest(lambda: ours(job), 1)
        batches = [batch.drop_null() for batch in batches]
        total = sum(sum(batch[name].to_pylist()) for batch in batches for name in ("PERID", "TAXID"))
        answer = sum(map(len, batches)), total
        warm, _ = quickest(lambda: ours(job), 3)
        slow, their_answer = quickest(lambda: theirs(job, layout.length), 1)
    if answer != their_answer:
        sys.exit(f"The rows and totals differ: {answer} against {their_answer}")
    print(f"{answer[0]:,} sound records, {megabytes:.0f} MB; the target is {TARGET} times coboljsonifier")
    for name, seconds in (("coboljsonifier", slow), ("migrate, loading its code", first), ("migrate", warm)):
        print(f"{name:26} {seconds:7.3f} s {megabytes / seconds:6.0f} MB/s {slow / seconds:6.1f} times")


if __name__ == "__main__":
    main(*sys.argv[1:])
