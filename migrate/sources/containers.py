"""Files that hold other files, or are no data at all. Read as records, they would give rows of junk."""

import re
from pathlib import Path

from migrate.core import MigrateError, Place, start_of

_SAVE_RECORD = 528
# The first object of a save file is its own directory, QSRDSSPC. Each object has a descriptor that names itself.
_SAVE_MARKS = (b"\x19\xdb" + "QSRDSSPC".encode("cp037"), "L/D OBJECT DESCRIPTOR".encode("cp037"))
_SAVE_START = bytes(range(1, 8))

_UNPACK = "Unpack it first."
_BY_START = {
    rb"PK(\x03\x04|\x05\x06)": f"is a zip archive. {_UNPACK}",
    rb"\x1f\x8b\x08": f"is compressed with gzip. {_UNPACK}",
    rb"BZh[1-9]1AY&SY": f"is compressed with bzip2. {_UNPACK}",
    rb"7z\xbc\xaf": f"is compressed with 7-Zip. {_UNPACK}",
    rb"\x28\xb5\x2f\xfd": f"is compressed with Zstandard. {_UNPACK}",
    rb"\xfd7zXZ": f"is compressed with xz. {_UNPACK}",
    rb"Rar!\x1a\x07": f"is a RAR archive. {_UNPACK}",
    rb".{257}ustar(\x0000|  \x00)": f"is a tar archive. {_UNPACK}",
    rb".\xe0\xc9\xd5\xd4\xd9\xf0\xf1": "is an XMIT file. RECEIVE it on the host, and transfer the data set itself.",
    rb"%PDF-\d": "is a PDF document. Transfer the data that it was printed from.",
    rb"\xd0\xcf\x11\xe0\xa1\xb1\x1a\xe1": "is an Office file. If it is a workbook, give `file_type: excel`.",
    rb"PAR1\x15": "is a Parquet file. Give `file_type: parquet`, and no layout.",
    rb"SQLite format 3\x00": "is an SQLite database. Export its table first.",
    rb"(?i)\s*<(!doctype html|html[ >])": "is a web page, as after a failed download. Transfer the file again.",
}


def refuse_container(path: Path) -> None:
    start = start_of(path)
    if _is_save_file(path, start):
        raise MigrateError(
            f"is a save file ({_SAVE_RECORD}-byte records), which holds objects and no rows. Restore it on an IBM i"
            " (RSTOBJ or RSTLIB), and transfer the physical file itself.",
            Place(path),
        )
    for mark, problem in _BY_START.items():
        if re.match(mark, start, re.DOTALL):
            raise MigrateError(problem, Place(path))


def _is_save_file(path: Path, start: bytes) -> bool:
    if all(mark in start for mark in _SAVE_MARKS):  # even one that is cut short
        return True
    is_marked = start.startswith(_SAVE_START) or any(mark in start for mark in _SAVE_MARKS)
    return bool(start) and path.stat().st_size % _SAVE_RECORD == 0 and (is_marked or path.suffix.lower() == ".savf")
