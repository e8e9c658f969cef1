"""Clean files, damaged as people and transfers do. They give the right rows, a reject, or a clear refusal."""

import csv
import io
import random
import re
from collections import Counter

import pytest
import xlsxwriter

from migrate import MigrateError
from migrate.sources.open import open_argument
from tests.support.reading import read_source, write_layout

FIELDS = {"ID": "char(6)", "NAME": "char(20)", "NOTE": "char(20)", "DUE": "char(9)"}
NAMES = ["Ann Lee", "Inês Sá", "O'Hara", "Ray, Bob", "Zoë", "Müller"]


def clean_rows(dice):
    prefix = dice.choice(["", "K"])
    return [
        (
            f"{prefix}{100 + number}",
            dice.choice(NAMES),
            dice.choice(["", "call back", "paid", "late"]),
            f"{dice.randrange(10**4)}.{dice.randrange(100):02}",
        )
        for number in range(dice.choice([3, 8, 40, 260]))
    ]


def as_csv(dice, lines):
    text = io.StringIO()
    quoting = dice.choice([csv.QUOTE_MINIMAL, csv.QUOTE_ALL])
    csv.writer(
        text, delimiter=dice.choice(",;\t|"), quoting=quoting, lineterminator=dice.choice(["\n", "\r\n"])
    ).writerows(lines)
    return text.getvalue()


def as_workbook(*sheets):
    content = io.BytesIO()
    with xlsxwriter.Workbook(content, {"in_memory": True}) as book:
        for lines in sheets:
            sheet = book.add_worksheet()
            for index, line in enumerate(lines):
                sheet.write_row(index, 0, line)
    return content.getvalue()


# Each of these changes a table, whose first line is its header.


def untouched(dice, lines):
    return lines


def moved_header(dice, lines):
    at = dice.randrange(2, len(lines) + 1)
    return [*lines[1:at], lines[0], *lines[at:]]


def missing_header(dice, lines):
    return lines[1:]


def joined_files(dice, lines):
    at = dice.randrange(2, len(lines))
    return [*lines[:at], lines[0], *lines[at:]]


def titles(dice, lines):
    return [["Open amounts"], *[[]] * dice.randrange(2), *lines]


def totals(dice, lines):
    return [*lines, *[[]] * dice.randrange(2), [dice.choice(["Total", "TOTAL:", ""]), "", "", "99999.00"]]


def slipped_row(dice, lines):
    at = dice.randrange(1, len(lines))
    return [*lines[:at], (lines[at][0], "Jr", *lines[at][1:]), *lines[at + 1 :]]


# Each of these writes a table badly.


def stray_quotes(dice, lines):
    lines = [[cell.replace(",", "") for cell in line] for line in lines]
    first, second = sorted(dice.sample(range(1, len(lines)), 2))
    column = dice.randrange(4)
    lines[first][column] = '"' + lines[first][column]
    lines[second][dice.choice([column, dice.randrange(4)])] += '"'
    return "".join(",".join(line) + "\n" for line in lines).encode()


def cut_in_a_row(dice, lines):
    text = as_csv(dice, lines).rstrip().encode()
    return text[: dice.randrange(text.rindex(b"\n") + 2, len(text))]


def other_encoding(dice, lines):
    return as_csv(dice, lines).encode(dice.choice(["cp1252", "cp850", "cp037", "utf-16", "utf-16-le", "utf-16-be"]))


def cut_workbook(dice, lines):
    content = as_workbook(lines)
    return content[: dice.randrange(4, len(content) - 1)]


def second_sheet(dice, lines):
    at = dice.randrange(2, len(lines))
    return as_workbook(lines[:at], lines[:1] * dice.randrange(2) + lines[at:])


# What a refusal must say. Undamaged files may not be refused.
CAUSES = {
    untouched: None,
    titles: None,
    moved_header: "header",
    missing_header: "header",
    joined_files: None,
    totals: "total",
    slipped_row: "cells",
    stray_quotes: "quote",
    cut_in_a_row: "cut",
    other_encoding: "UTF-8|UTF-16|EBCDIC",
    cut_workbook: "workbook|damaged",
    second_sheet: "several sheets",
}


def plain(row):
    """The file with stray quotes has no commas, and a quote that opens nothing is text."""
    return tuple(re.sub('[,"]', "", cell or "") for cell in row)


@pytest.mark.slow
@pytest.mark.parametrize("has_layout", [True, False], ids=["layout", "no layout"])
@pytest.mark.parametrize("damage", CAUSES, ids=lambda damage: damage.__name__)
def test_no_row_is_lost_or_misread(tmp_path, damage, has_layout):
    layout = write_layout(tmp_path, FIELDS) if has_layout else None
    for seed in range(16):
        dice, path = random.Random(seed), tmp_path / "data.csv"
        rows = clean_rows(dice)
        content = damage(dice, [tuple(FIELDS), *rows])
        if isinstance(content, list):
            content = as_csv(dice, content).encode() if seed % 2 else as_workbook(content)
        path.write_bytes(content)
        try:
            source = open_argument(path, layout=layout)
            result = read_source(source)
        except MigrateError as error:
            assert CAUSES[damage] and re.search(CAUSES[damage], error.mistakes[0].problem), (seed, error)
            continue
        damaged = {row for row, *_ in result.damage}
        sound = Counter(plain(row) for number, row in enumerate(result.rows, 1) if number not in damaged)
        assert not sound - Counter(map(plain, rows)), seed
        assert sound.total() + len(damaged) >= len(rows), seed
        assert source.account().adds_up, seed
        assert damage not in (untouched, titles) or not damaged, seed
