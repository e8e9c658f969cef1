"""One row of a specification as a field."""

import re
from contextlib import suppress
from dataclasses import replace

from migrate.core import MigrateError
from migrate.layout.fields import Field, Kind
from migrate.layout.kind_sets import NUMBER_KINDS, TEMPORAL_KINDS
from migrate.layout.options import option_problems
from migrate.layout.specification.cells import BLANKS, ZEROS, stated_traits, stated_width, temporal_field
from migrate.layout.specification.headings import words
from migrate.layout.specification.phrases import (
    FOREIGN_DATE_PATTERN,
    SCALE_WORDS,
    SIGN_WORDS,
    Traits,
    merged,
    take_phrases,
)
from migrate.layout.specification.pictures import picture_field
from migrate.layout.specification.rows import Row
from migrate.layout.types import digits_in, parse_type

_FILLER_NAME = re.compile(r"(FILLER|RESERVED|UNUSED|BLANKS?|SPACES|NOT_USED)(_?\d+)?")
_CODED_NUMBERS = (Kind.ZONED, Kind.PACKED, Kind.BINARY)
_OF_ANY_FIELD = ("align", "pad", "empty")


def read_field(row: Row) -> Field:
    """Its offset is left to the caller."""
    name, width, traits = "_".join(words(row["field"])), stated_width(row), stated_traits(row)
    is_filler = bool(_FILLER_NAME.fullmatch(name))
    if is_filler and not (row["type"] or row["format"]):
        traits["kind"] = Kind.FILLER
    if row["default"].upper() in (*BLANKS, *ZEROS) and not traits.get("required"):
        traits = merged(traits, {"empty": "blanks" if row["default"].upper() in BLANKS else "zeros"})
    field = _described(traits, width, row)
    if (is_filler or field.kind is Kind.FILLER) and (filler := _filler(field, traits, row)):
        return replace(filler, name=name or "FILLER", place=row.place)
    if not name:
        raise MigrateError("has no field name. Add one, or call it FILLER.")
    text = " ".join(row["text"].split()) if row["text"] != row["field"] else ""
    field = replace(field, name=name, text=text, required=bool(traits.get("required")), place=row.place)
    if problem := next(option_problems(field), None):
        raise MigrateError(problem)
    return field


def constant(row: Row, field: Field) -> str | None:
    """The row's value, unless it reads as a remark or a choice."""
    value = row["value"]
    if quoted := re.fullmatch("['\"‘“]([^'\"‘“’”]*)['\"’”]", value):
        value = quoted[1]
    elif value.upper() in BLANKS + ZEROS:
        value = "" if value.upper() in BLANKS else "0" * (field.width if field.kind is Kind.CHAR else 1)
    elif re.search(r"\w *([/,;|=]| or ) *\w", value, re.IGNORECASE):
        return None
    if field.kind in NUMBER_KINDS:
        # With an implied point, 100 could be a hundred or one.
        return value if re.fullmatch("0+" if field.scale else "[0-9]+", value) and len(value) <= field.size else None
    return value if field.kind is Kind.CHAR and len(value) <= field.size else None


def _filler(field: Field, traits: Traits, row: Row) -> Field | None:
    """None if it holds another constant than blanks or zeros."""
    described = [word for word in words(row["text"]) if word in (*BLANKS, *ZEROS, "NINES")]
    if described[:1] == ["NINES"] and not (row["value"] or row.skips_remarks):
        raise MigrateError("is filled with nines. Write them in its Value cell.")
    value = (row["value"] or row["default"]).upper() or "".join(described[:1]) * (not row.skips_remarks)
    if value not in ("", *BLANKS, *ZEROS):
        return None
    if value not in BLANKS and (field.kind in _CODED_NUMBERS or field.sign or field.point):
        return replace(field, value="0")
    is_zeros = value in ZEROS or (not value and traits.get("pad", "0" * (field.kind is Kind.DIGITS)) == "0")
    return Field("", Kind.FILLER, field.width, pad="0" if is_zeros else None)


def _described(traits: Traits, width: int | None, row: Row) -> Field:
    """A remark that is nothing but a known phrase is applied. One that only mentions such a phrase must agree."""
    remarks = [] if row.skips_remarks else [text[:1000] for _, text in row.all("text")]
    is_number = _typed(traits | {"needs_scale": False}, width, row).kind in NUMBER_KINDS
    mentioned: dict[str, Traits] = {}
    for clause in (clause for remark in remarks for clause in re.split(r"[;()\n]|[.,:](?: |$)", remark)):
        rest, said = take_phrases(clause)
        said = {name: value for name, value in said.items() if is_number or name in _OF_ANY_FIELD}
        if said and rest:
            mentioned[clause.strip()] = said
        else:
            traits = merged(traits, said)
    if traits.keys().isdisjoint(("pattern", "kind", "scale", "signed")):
        traits = traits | _remarked_pattern(" ".join(remarks), None, width or traits.get("size"))
    field = _field(traits, width, row)
    doubts = [clause for clause, said in mentioned.items() if not _agrees(field, traits | said, width, row)]
    told = "" if row.skips_remarks else " ".join([*remarks, row["field"]])
    if field.kind in NUMBER_KINDS and not field.scale and "scale" not in traits:
        doubts += [found[0] for found in SCALE_WORDS.finditer(told)]
    if field.kind is Kind.DIGITS and not field.sign and "signed" not in traits:
        doubts += [found[0] for found in SIGN_WORDS.finditer(" ".join(remarks))]
    if field.kind not in TEMPORAL_KINDS:
        doubts += [found[0] for found in FOREIGN_DATE_PATTERN.finditer(told)]
    if doubts:
        raise MigrateError(
            f"it says '{doubts[0][:60]}', which its type, {field.spelling}, does not show. State it in the Format or"
            f" Decimals cell. If it changes nothing, give --skip 'row {row.place.line}'."
        )
    return field


def _agrees(field: Field, traits: Traits, width: int | None, row: Row) -> bool:
    with suppress(MigrateError):
        return _field(traits, width, row) == field
    return False


def _field(traits: Traits, width: int | None, row: Row) -> Field:
    field = _with_padding(_with_sign(_typed(traits, width, row), traits), traits)
    if width not in (None, field.width):
        raise MigrateError(
            f"its type, {field.spelling}, takes {field.width} bytes, but its length is {width}. Correct one."
            " A sign or a point that is written is shown by a picture, such as +9(7).99."
        )
    return field


def _typed(traits: Traits, width: int | None, row: Row) -> Field:
    kind = traits.get("kind")
    if kind in TEMPORAL_KINDS and "pattern" not in traits:
        traits = traits | _remarked_pattern(f"{row['value']} {row['text']} {row['field']}", kind, None)
    pictured = picture_field(traits, width) if "picture" in traits else None
    is_temporal = "pattern" in traits or kind in TEMPORAL_KINDS
    field = _temporal(traits) if is_temporal else pictured or _named(traits, width)
    is_number = field.kind in NUMBER_KINDS
    is_of_kind = kind in (None, field.kind, Kind.FILLER) or (kind in TEMPORAL_KINDS and field.kind in TEMPORAL_KINDS)
    if (
        not is_of_kind
        or (traits.get("family") == "number" and field.kind is Kind.CHAR)
        or (traits.get("family") == "text" and field.kind in (Kind.PACKED, Kind.BINARY))
        or traits.get("size", field.size) not in (field.size, field.width)
        or (pictured and (pictured.width, pictured.scale) != (field.width, field.scale))
        or (pictured and traits.get("point", field.point) != field.point)
    ):
        raise MigrateError(
            f"its type, {row['type'][:40]}, and its format, {row['format'][:40]}, disagree. Correct one."
        )
    scale = traits.get("scale", field.scale)
    if scale != field.scale and (not is_number or field.scale or scale > field.size):
        raise MigrateError(f"{scale} decimals do not suit its type, {field.spelling}. Correct one.")
    if "scale" not in traits and not pictured and (traits.get("needs_scale") or "point" in traits):
        raise MigrateError(f"it does not say how many decimals there are. Write N({field.size},2) or the like.")
    return replace(field, scale=scale)


def _named(traits: Traits, width: int | None) -> Field:
    if not traits.keys() & {"family", "kind", "scale", "signed"}:
        raise MigrateError("has no type. Give one, such as A for text or N for a number.")
    kind = traits.get("kind") or (Kind.CHAR if traits.get("family") == "text" else Kind.DIGITS)
    marks = (kind is Kind.DIGITS and "sign" in traits) + bool(traits.get("point"))
    size = traits.get("size") or (width and digits_in(kind, width - marks)) or traits.get("usual_size")
    if not size:
        raise MigrateError("has no length. Give its length, or its start and end.")
    return replace(parse_type(f"{kind}({size})"), point=traits.get("point"))


def _temporal(traits: Traits) -> Field:
    kind = traits.get("kind")
    if field := temporal_field(traits.get("pattern", ""), kind):
        return field
    example = {Kind.DATE: "YYYYMMDD", Kind.TIME: "hhmmss"}.get(traits["kind"], "YYYYMMDDhhmmss")
    raise MigrateError(f"a {kind} needs its format. Give it in a Format column, or as the type {kind}({example}).")


def _remarked_pattern(remarks: str, kind: Kind | None, width: int | None) -> Traits:
    """The pattern of that kind or width, if the remarks have just one."""
    fields = filter(None, (temporal_field(word, kind) for word in re.findall(r"[\w/.:-]{3,}\w", remarks[:1000])))
    patterns = {field.pattern for field in fields if field.kind is kind or field.width == width}
    return {"pattern": patterns.pop()} if len(patterns) == 1 else {}


def _with_sign(field: Field, traits: Traits) -> Field:
    signed, side = traits.get("signed"), traits.get("sign")
    is_pictured = "picture" in traits
    if field.kind in _CODED_NUMBERS:
        agrees = not traits.get("separate") and (not is_pictured or signed in (None, field.signed))
        is_leading = side == "leading"  # trailing is where these keep it anyway
        field = replace(field, signed=field.signed and signed is not False, sign="leading" if is_leading else None)
    elif field.kind in NUMBER_KINDS:
        if signed and not (side or field.sign):
            raise MigrateError(
                "is signed, but does not say how. Write `leading sign`, `trailing sign` or `overpunched` as its format."
            )
        agrees = not field.sign or (signed is not False and side in (None, field.sign))
        field = replace(field, sign=field.sign or side)
    else:
        agrees = not signed
    if not agrees:
        raise MigrateError(f"its sign does not suit its type, {field.spelling}. Correct one.")
    return field


def _with_padding(field: Field, traits: Traits) -> Field:
    """What the field does anyway is left unsaid."""
    options = {name: traits[name] for name in (*_OF_ANY_FIELD, "blank_when_zero") if name in traits}
    usual: Traits = {"align": "left", "pad": " ", "empty": "blanks"}
    if field.kind in NUMBER_KINDS:
        usual = {"align": "right", "pad": replace(field, align=options.get("align")).number_pad}
    elif field.kind in TEMPORAL_KINDS:  # which are always full
        usual = {name: traits.get(name) for name in ("align", "pad")}
    elif field.kind is Kind.FILLER:
        return field
    return replace(field, **{name: value for name, value in options.items() if usual.get(name) != value})
