"""The job of wide_job.py with NumPy and Polars: wide_with_polars.py JOB_FOLDER OUT_FOLDER.

It is tuned for this one job, and keeps no ledger. The twenty columns of a kind are handled as one long column. Text
is never decoded: it is copied as bytes, and `lower` is a table of bytes. Polars holds the rules on numbers and dates.
Two threads take batches of rows.
"""

import os
import sys
from concurrent.futures import Future, ThreadPoolExecutor
from pathlib import Path

os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
import numpy as np
import polars as pl
from polars import col

BATCH, THREADS, GROUPS, KEY = 4_000, 2, 20, 5
# The bytes of each field in a group of ten columns. The last group lacks the last field.
STORED = {"amount": 5, "count": 5, "day": 4, "small": 16, "gross": 5, "next": 5, "text": 16, "same": 5, "code": 5}
WRITTEN = {"amount": 6, "count": 4, "day": 8, "small": 16, "gross": 7, "next": 6, "text": 16, "same": 5, "code": 5}
STORED["padded"], WRITTEN["padded"] = 16, 20

CHARACTERS = bytes(range(256)).decode("cp037")
LOWER = CHARACTERS.lower().encode("cp037")
HIGH, LOW = np.divmod(np.arange(256), 16)
# The value of each byte of a number; NaN marks bad data. Doubles are exact to 15 digits.
PAIR = np.where((HIGH < 10) & (LOW < 10), HIGH * 10 + LOW, np.nan)
SIGN = np.where((HIGH < 10) & (LOW > 9), np.where(np.isin(LOW, [11, 13]), -1, 1), np.nan)
ZONE = np.where((HIGH == 15) & (LOW < 10), LOW, np.nan)
ZONED_SIGN = np.where((LOW < 10) & (HIGH > 9), np.where(np.isin(HIGH, [11, 13]), -1, 1), np.nan)
# The value of each two bytes, which halves the look-ups.
TWO_PAIRS, TWO_ZONES = (PAIR * 100 + PAIR[:, None]).ravel(), (ZONE * 10 + ZONE[:, None]).ravel()
ZONED_QUADS = np.frombuffer("".join(f"{n:04}" for n in range(10_000)).encode("cp037"), np.uint32)
PACKED_QUADS = np.frombuffer(bytes.fromhex("".join(f"{n:04}" for n in range(10_000))), np.uint16)
MONTHS = np.arange(np.datetime64("1900-01"), np.datetime64("2902-01"))
LAST_DAY = pl.lit(pl.Series(np.diff(MONTHS.astype("M8[D]")).astype(np.int32)))  # by year * 12 + month - 1


def row_bytes(widths):
    return KEY + GROUPS * sum(widths.values()) - widths["padded"]


def fields(rows, widths):
    """For each kind, a view of its bytes by row and group."""
    views, start, step = {}, KEY, sum(widths.values())
    for name, width in widths.items():
        shape = len(rows), GROUPS - (name == "padded"), width
        views[name] = np.ndarray(shape, np.uint8, rows, start, (rows.shape[1], step, 1))
        start += width
    return views


def cells(raw):
    """View each field's bytes as one value, which NumPy copies far faster."""
    return raw.view(f"V{raw.shape[-1]}")[..., 0]


def two(raw, at):
    return raw[..., at : at + 2].view(np.uint16)[..., 0]


def packed(raw):
    """Of four bytes or five."""
    value = TWO_PAIRS.take(two(raw, 0))
    value *= 10_000 if raw.shape[-1] == 5 else 100
    value += TWO_PAIRS.take(two(raw, 2)) if raw.shape[-1] == 5 else PAIR.take(raw[..., 2])
    last = raw[..., -1].copy()
    value *= 10
    value += last >> 4
    value *= SIGN.take(last)
    return value


def zoned(raw):
    """Of five bytes."""
    value, last = TWO_ZONES.take(two(raw, 0)), raw[..., -1].copy()
    value *= 100
    value += TWO_ZONES.take(two(raw, 2))
    value *= 10
    value += last & 15
    value *= ZONED_SIGN.take(last)
    return value


def digits_for(out, values, table):
    """The digits of values that are not negative, a row for each, as many bytes as the fields of `out` have."""
    quads = np.empty((len(values), -(-out.shape[-1] // table.itemsize)), table.dtype)
    for place in range(quads.shape[1] - 1, 0, -1):
        rest = values // 10_000
        quads[:, place] = table.take(values - rest * 10_000)
        values = rest
    quads[:, 0] = table.take(values, mode="clip")
    return quads.view(np.uint8)[:, -out.shape[-1] :]


def put_packed(out, values):
    digits = digits_for(out, np.abs(values).astype(np.uint64) * 10, PACKED_QUADS)
    digits[:, -1] |= 15 - 2 * (values < 0).view(np.uint8)
    cells(out)[:] = cells(digits).reshape(out.shape[:-1])


def put_zoned(out, values):
    digits = digits_for(out, np.abs(values).astype(np.uint32), ZONED_QUADS)
    digits[:, -1] -= 32 * (values < 0).view(np.uint8)
    cells(out)[:] = cells(digits).reshape(out.shape[:-1])


def transform(rows):
    """Returns the records of all rows, and which of them are accepted."""
    records = np.empty((len(rows), row_bytes(WRITTEN)), np.uint8)
    stored, out = fields(rows, STORED), fields(records, WRITTEN)
    numbers = {name: packed(stored[name]) for name in ("amount", "day", "gross", "same")}
    numbers |= {name: zoned(stored[name]) for name in ("count", "next", "code")}
    damaged = np.isnan(sum(numbers.values())).any(axis=1)
    for values in numbers.values():
        values[damaged] = 0
    numbers = {name: values.astype(np.int32).ravel() for name, values in numbers.items()}

    month, gross = col.day // 100 % 100, col.gross.cast(pl.Int64)
    last_day = LAST_DAY.gather((col.day // 10_000 * 12 + month - 1).clip(0, 12_000))
    ruled = pl.LazyFrame({name: numbers[name] for name in ("day", "gross", "next")}).select(
        col.day + 19_000_000,
        col.next + 1,
        (gross.abs() * 123 + 50) // 100 * gross.sign(),  # whole cents, half up: round() is half to even
        is_date=(col.day > 0) & month.is_between(1, 12) & (col.day % 100).is_between(1, last_day),
    )
    numbers |= {column.name: column.to_numpy() for column in ruled.collect(engine="in-memory")}

    for name in ("amount", "count", "gross", "same"):
        put_packed(out[name], numbers[name])
    for name in ("day", "next", "code"):
        put_zoned(out[name], numbers[name])
    cells(records[:, :KEY])[:] = cells(rows[:, :KEY])
    cells(out["text"])[:] = cells(stored["text"])
    cells(out["padded"][..., :16])[:] = cells(stored["padded"])
    out["padded"][..., 16:].view(np.uint32)[:] = 0x40404040
    small = cells(stored["small"]).copy().tobytes().translate(LOWER)
    cells(out["small"])[:] = np.frombuffer(small, "V16").reshape(-1, GROUPS)
    return records, ~damaged & numbers["is_date"].reshape(-1, GROUPS).all(axis=1)


def main(job, out):
    job, out = Path(job), Path(out)
    out.mkdir(parents=True, exist_ok=True)
    (out / "wide.dat").unlink(missing_ok=True)  # cheaper than overwriting
    rows = np.asarray(np.memmap(job / "WIDE.dat", np.uint8, "r")).reshape(-1, row_bytes(STORED))
    keys = pl.DataFrame({"key": pl.Series(packed(rows[:, :KEY]), nan_to_null=True)}).with_row_index()
    keys = keys.drop_nulls().sort("key")
    if keys["key"].n_unique() < len(keys):
        raise ValueError("ID is not unique")
    order, starts = keys["index"].to_numpy(), range(0, len(keys), BATCH)
    offsets = [Future() for _ in range(len(starts) + 1)]  # each batch tells the next where it starts
    offsets[0].set_result(0)
    with ThreadPoolExecutor(THREADS) as pool, (out / "wide.dat").open("wb", buffering=0) as file:

        def batch(n):
            try:
                records, accepted = transform(rows.take(order[starts[n] : starts[n] + BATCH], axis=0))
                records, offset = records.compress(accepted, axis=0), offsets[n].result()
            except BaseException as error:
                offsets[n + 1].set_exception(error)
                raise
            offsets[n + 1].set_result(offset + records.size)
            if os.pwrite(file.fileno(), records, offset) != records.size:
                raise OSError("short write")

        list(pool.map(batch, range(len(starts))))


if __name__ == "__main__":
    main(*sys.argv[1:])
