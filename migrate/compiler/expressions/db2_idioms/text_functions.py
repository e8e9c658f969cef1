"""Text functions that have the same name in Db2, and another meaning."""

import re

from sqlglot import exp

from migrate.compiler.expressions.db2_idioms.padding import as_stored
from migrate.compiler.expressions.db2_idioms.readings import Readings
from migrate.compiler.expressions.db2_idioms.text_order import in_ebcdic
from migrate.compiler.expressions.parts import RulePart
from migrate.functions import Family
from migrate.mapping import render

ESCAPE_OR_CLASS = re.compile(r"\\.|\[\^?\]?(?:\\.|\[:\w+:\]|[^\]])*\]", re.DOTALL)


def _has_three_texts(part: RulePart, function: str) -> bool:
    given = [each.family for each in part.operands]
    return part.name == function and len(part.tree.expressions) == 3 and given == [Family.TEXT] * 3


def translate(part: RulePart) -> Readings | None:
    if not _has_three_texts(part, "translate") or isinstance(part.tree.expressions[1], exp.PropertyEQ):
        return None
    text, first, second = part.operands
    if first.text is None or second.text is None:
        new = f"rpad(left({first.sql}, length({second.sql})), length({second.sql}))"
        could_be_db2s = text.traits.from_db2
    else:
        new = render(exp.Literal.string(first.text[: len(second.text)].ljust(len(second.text))))
        could_be_db2s = _could_be_db2s(first.text, second.text, from_db2=text.traits.from_db2)
    if not could_be_db2s:
        return None
    stored = text.sql if second.text and " " not in second.text else as_stored(text)
    return Readings(
        part.sql,
        "Db2 takes the new characters first; here the old ones come first.",
        f"translate({stored}, old := {second.sql}, new := {new})",
        f"translate({text.sql}, old := {first.sql}, new := {second.sql})",
    )


def _could_be_db2s(first: str, second: str, *, from_db2: bool) -> bool:
    """People replace accents and punctuation, and give no more new characters than old ones."""
    if len(second) > len(first) or (first.isascii() and not second.isascii()) or (first.isspace() and second.strip()):
        return True
    is_a_swap = len(first) == len(second) and set(zip(first, second)) == set(zip(second, first))  # noqa: B905
    is_plain = len(second) < len(first) or (second.isascii() and not first.isascii())
    return from_db2 and not (is_a_swap or is_plain)


def regexp_replace(part: RulePart) -> Readings | None:
    if not _has_three_texts(part, "regexp_replace"):
        return None
    text, pattern, replacement = part.operands
    shape = ESCAPE_OR_CLASS.sub("\0", pattern.text or "\0\0")
    new = replacement.sql
    if "(" in shape and re.search(r"\$\d", replacement.text or ""):
        difference = r"Db2 replaces every match, and calls a group $1; here only the first, and a group is \1."
        new = re.sub(r"\$(\d)", r"\\\1", new)
    elif _matches_once(shape) or re.search(r"\\\d", replacement.text or ""):
        return None
    elif text.traits.from_db2 or shape in ("\0", "\0+"):  # nobody cleans away just the first of a class of characters
        difference = "Db2 replaces every match; here only the first."
    else:
        return None
    stored = text.sql if replacement.text == "" else as_stored(text)
    db2 = f"regexp_replace({stored}, {pattern.sql}, {new}, 'g')"
    return Readings(part.sql, difference, db2, f"{part.sql[:-1]}, '')")


def _matches_once(shape: str) -> bool:
    """Whether the pattern is tied to an end of the text."""
    while (flat := re.sub(r"\([^()]*\)", lambda group: group[0][1:-1].replace("|", ""), shape)) != shape:
        shape = flat
    return "|" not in shape and (re.match(r"(\?[a-z]+)?\^", shape) is not None or shape.endswith(("$", ".*", ".+")))


def hex_of_text(part: RulePart) -> Readings | None:
    match part.operands:
        case [text] if part.name == "hex" and text.family is Family.TEXT and text.traits.from_db2:
            difference = "Db2 shows the stored EBCDIC bytes; here they are those of UTF-8."
            return Readings(part.sql, difference, f"hex({in_ebcdic(text, as_stored(text))})", f"to_hex({text.sql})")
    return None
