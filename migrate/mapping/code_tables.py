"""How a sheet of `migrate codes` is recognised among a mapping's sources, and what its answers mean."""

import re

from migrate.layout import Schema

CODES_WORKBOOK = "codes.xlsx"
ROWS_FOUND, STATUS, NOTES = "rows found", "status", "notes"
OTHER_STATUS = "answer status"  # where the table has a STATUS of its own
BLANK = "(blank)"  # the answer that is blank on purpose

# Nothing, question marks, or what Excel leaves of a formula or a long number.
_NO_ANSWER = re.compile(r"[\s?]*|=|#(N/A|[A-Z/0]{3,7}[!?])|\d(\.\d+)?[eE]\+\d+")


def is_code_table(schema: Schema) -> bool:
    return schema.find(ROWS_FOUND) is not None


def is_answer(cell: str | None) -> bool:
    return not _NO_ANSWER.fullmatch(cell or "")


def meaning_of_answer(cell: str) -> str:
    return "" if cell.strip().lower() == BLANK else cell
