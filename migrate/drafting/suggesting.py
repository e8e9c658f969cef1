"""A rule for each field of one record, where a column clearly is what the field asks for."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np

from migrate.codec import Mask
from migrate.drafting.agreement import NARROWER, Wanted
from migrate.drafting.conversions import COLUMN, Conversion, conversion, name_part
from migrate.drafting.matching import LIKELY, POSSIBLE, Match, Matcher
from migrate.drafting.naming import source_name
from migrate.drafting.outline import DraftEntry, Suggestion
from migrate.drafting.scopes import DraftScope, Reading
from migrate.drafting.tables import DraftColumn
from migrate.layout import Field, Holds, Protocol
from migrate.mapping import Commented, scalar_yaml
from migrate.profiler import Form, by_row

NOTHING_FOUND = Suggestion("todo", "no column found")
_CLEARLY_BETTER = 0.03
_FEW_MISFITS, _MANY_MISFITS = 0.02, 0.25
_LONGEST_SHEET_NAME = 31
_CANDIDATES = 4


@dataclass(frozen=True)
class _Choice:
    match: Match
    conversion: Conversion
    needs_codes: bool = False

    @property
    def column(self) -> DraftColumn:
        return self.match.reading.column


class Suggester:
    def __init__(self, matcher: Matcher, protocol: Protocol, source_names: Sequence[str]) -> None:
        self._matcher, self._protocol = matcher, protocol
        self._used: set[DraftColumn] = set()
        self._source_names = {name.upper() for name in source_names}
        self._code_tables: dict[tuple[DraftColumn, str], str] = {}

    def suggest(self, entry: DraftEntry, fields: Sequence[Wanted], *, is_main: bool) -> dict[str, Suggestion]:
        """`is_main` is false for a further record of a table, which may be repeated or left out."""
        scope = entry.scope
        assert scope is not None
        choices = {wanted: self._choices(wanted, scope) for wanted in fields}
        chosen, doubts = _one_each(choices)
        taken = {choice.column for choice in chosen.values()}
        for wanted in (each for each in fields if each not in chosen and each not in doubts):
            if found := self._part_of_name(wanted, scope, taken) or self._by_allowed_values(wanted, scope, taken):
                chosen[wanted] = found
        self._used |= {choice.column for choice in chosen.values()}
        own = [each for each in chosen.values() if each.column.table is scope.table and not each.match.reading.lookup]
        own = [each for each in own if each.column not in scope.table.key_columns]
        shaped = {} if is_main or len(own) != 1 else self._shape(entry, own[0], scope, fields)
        suggestions = {}
        for wanted in fields:
            if wanted in chosen:
                suggestions[wanted.field.name] = self._written(chosen[wanted], scope)
            else:
                suggestions[wanted.field.name] = _todo(doubts.get(wanted) or choices[wanted], scope)
        return suggestions | shaped

    def _choices(self, wanted: Wanted, scope: DraftScope) -> list[_Choice]:
        found: list[_Choice] = []
        for match in self._matcher.matches(wanted, scope)[:_CANDIDATES]:
            column = match.reading.column
            # The STATUS of a child is not its parent's, if the parent's record has that already.
            if column.table is not scope.table and column in self._used and not match.names_table:
                match = replace(match, score=match.score * (1 if column in column.table.key_columns else 0.7))
            elif column in self._used and match.score <= NARROWER:
                match = replace(match, score=POSSIBLE)
            found += filter(None, [self._converted(match, scope)])
        return sorted((each for each in found if each.match.score >= POSSIBLE), key=lambda each: -each.match.score)

    def _converted(self, match: Match, scope: DraftScope) -> _Choice | None:
        column, field = match.reading.column, match.wanted.field
        asks_for_date = not match.wanted.concepts.isdisjoint(["DATE", "TIMESTAMP", "TIME", "BIRTH"])
        if (found := conversion(column, field, self._protocol, asks_for_date=asks_for_date)) is None:
            return None
        score, misfit = match.score * found.plausibility, column.share(found.misfits & _holds_values(column))
        if size := column.column.size:
            score += 0.02 * min(size, field.size) / max(size, field.size)
        if column.table.rows and not column.cells.filled_rows:
            score, found = score * 0.95, replace(found, reason="it is empty in every row")
        is_coded = field.holds is Holds.TEXT or bool(field.allowed) or (column.cells.is_text and field.size <= 4)
        has_other_codes = found.misfits.any() if field.allowed else misfit > _FEW_MISFITS
        if has_other_codes and column.is_code and is_coded and not match.reading.lookup:
            if translated := self._translated(match, scope):
                return translated
            return _Choice(replace(match, score=score * 0.95), found, needs_codes=True)
        if misfit > _MANY_MISFITS:
            if column.form is Form.WORDS and field.holds is Holds.TEXT and 3 * field.size >= (size or 0) > field.size:
                cut, reason = f"left({found.rule}, {field.size})", f"cut to {field.size}, which {misfit:.0%} exceed"
                found = replace(found, rule=cut, reason=reason, misfits=found.misfits & ~column.cells.filled)
                return _Choice(replace(match, score=score * 0.9), found)
            score = min(score, LIKELY - 0.01)
            found = replace(found, reason=f"{misfit:.0%} of its values do not fit")
        return _Choice(replace(match, score=score), found)

    def _translated(self, match: Match, scope: DraftScope) -> _Choice | None:
        """By a table of codes among the sources, if just one of its columns fits the field."""
        found = []
        for link in (link for link in scope.lookups if link.child == (match.reading.column,)):
            for column in link.parent_table.columns:
                fitted = conversion(column, match.wanted.field, self._protocol, asks_for_date=False)
                if (
                    fitted
                    and column not in link.parent
                    and column.cells.filled_rows
                    and not column.share(fitted.misfits)
                ):
                    fitted = replace(fitted, reason=f"{link.parent_table.name} has its codes in a form that fits")
                    found.append(_Choice(replace(match, reading=Reading(column, link)), fitted))
        return found[0] if len(found) == 1 else None

    def _part_of_name(self, wanted: Wanted, scope: DraftScope, taken: set[DraftColumn]) -> _Choice | None:
        field, subject = wanted.field, self._matcher.subjects[scope.table]
        asked = [set(phrase) - subject for phrase in wanted.phrases]
        part = next((part for part in ("GIVEN", "SURNAME") if {part} in asked), None)
        if part is None or field.holds is not Holds.TEXT:
            return None
        name = replace(wanted, field=replace(field, name="NAME"), name=("NAME",), phrases=(("NAME",),))
        for match in self._matcher.matches(name, scope)[:1]:
            column = match.reading.column
            is_free = match.score >= LIKELY and column.cells.is_text and column not in taken
            if is_free and column.share(column.matching(r"\S \S")) > 0.7:
                return _Choice(
                    replace(match, wanted=wanted, evidence=""), name_part(column, part, field, self._protocol)
                )
        return None

    def _by_allowed_values(self, wanted: Wanted, scope: DraftScope, taken: set[DraftColumn]) -> _Choice | None:
        allowed = set(wanted.field.allowed) - {""}
        if len(allowed) < 2 or allowed <= {*"YNTF0123456789"}:  # many columns have these
            return None
        free = {
            each: set(each.cells.texts) - {""} for each in scope.table.columns if each not in taken and each.is_code
        }
        fitting = [column for column, used in free.items() if used <= allowed and 2 * len(used) > len(allowed)]
        if len(fitting) != 1:
            return None
        return self._converted(Match(wanted, Reading(fitting[0]), 1, "it has the allowed values", False), scope)

    def _shape(
        self, entry: DraftEntry, only: _Choice, scope: DraftScope, fields: Sequence[Wanted]
    ) -> dict[str, Suggestion]:
        """A record for one value, as for a telephone, is repeated for TEL1 and TEL2, and left out for a blank."""
        column, wanted = only.column, only.match.wanted
        if not column.cells.is_text or only.needs_codes:
            return {}
        series = [] if any(map(str.isdigit, wanted.concepts)) else _series(column)
        if len(series) < 2:
            if column.cells.filled_rows < column.table.rows:
                entry.keys["where"] = Commented(scalar_yaml(f"{scope.name_of(column)} <> ''"), "some rows have none")
            return {}
        names = {name.upper() for each in scope.chain for own in each.table.columns for name in own.names}
        item = source_name("ITEM", names | {*(scope.other_names or ())})
        entry.keys["each"] = scalar_yaml(f"{item} in [{', '.join(map(scope.name_of, series))}]")
        entry.keys["where"] = f"{item} <> ''"
        written = self._written(only, scope)
        shaped = {wanted.field.name: replace(written, text=only.conversion.rule.replace(COLUMN, item))}
        counters = [each for each in fields if "SEQUENCE" in each.name and each.field.holds is Holds.NUMBER]
        return shaped | {
            each.field.name: Suggestion("draft", "item_number()", "its place in the list") for each in counters[:1]
        }

    def _written(self, choice: _Choice, scope: DraftScope) -> Suggestion:
        reading, found, field = choice.match.reading, choice.conversion, choice.match.wanted.field
        value, reasons, sheet = scope.rule_for(reading), [choice.match.evidence, found.reason], ""
        rule = found.rule.replace(COLUMN, value)
        if choice.needs_codes:
            sheet = self._code_table(choice.column, field)
            rule, found, advice = _code_lookup(sheet, value, choice, field)
            reasons = [choice.match.evidence, f"its codes do not all fit: {advice}"]
        rejected = _rejected_rows(reading, found)
        if (count := int(rejected.sum())) and not sheet:
            reasons.append(f"rejects about {count:,} of {len(rejected):,} rows")
        return Suggestion("draft", rule, "; ".join(filter(None, reasons)), reading, rejected, sheet)

    def _code_table(self, column: DraftColumn, field: Field) -> str:
        if (key := (column, field.name)) not in self._code_tables:
            stem = field.name.upper().removesuffix("CODE").rstrip("_ -")[:22] or field.name
            self._code_tables[key] = source_name(f"{stem}_CODES", self._source_names, _LONGEST_SHEET_NAME)
            self._source_names.add(self._code_tables[key])
        return self._code_tables[key]


def _one_each(choices: dict[Wanted, list[_Choice]]) -> tuple[dict[Wanted, _Choice], dict[Wanted, list[_Choice]]]:
    """The surest pairs go first. A field for which two free columns are alike gets neither, and so in reverse."""
    chosen: dict[Wanted, _Choice] = {}
    doubts: dict[Wanted, list[_Choice]] = {}
    taken: set[Reading] = set()
    for choice in sorted((each for own in choices.values() for each in own), key=lambda each: -each.match.score):
        wanted, score = choice.match.wanted, choice.match.score
        if score < LIKELY or wanted in chosen or wanted in doubts or choice.match.reading in taken:
            continue
        alike = [each for each in choices[wanted] if abs(each.match.score - score) < _CLEARLY_BETTER]
        alike = [each for each in alike if each.match.reading not in taken]
        series = _series(choice.column)
        rivals = (each for own in choices.values() for each in own if each.match.reading == choice.match.reading)
        is_contested = score < NARROWER + _CLEARLY_BETTER and any(
            each is not choice and each.match.wanted not in chosen and abs(each.match.score - score) < 0.01
            for each in rivals
        )
        if is_contested or (len(alike) > 1 and not all(each.column in series for each in alike)):
            doubts[wanted] = alike
        else:
            chosen[wanted] = min(alike, key=lambda each: each.column.name)
            taken.add(chosen[wanted].match.reading)
    return chosen, doubts


def _series(column: DraftColumn) -> list[DraftColumn]:
    """Columns whose names differ only in the number at their ends."""
    stem = re.fullmatch(r"(.*?)\d+", column.name)
    pattern = re.compile(rf"{re.escape(stem[1])}\d+") if stem else None
    return [each for each in column.table.columns if pattern and pattern.fullmatch(each.name)]


def _holds_values(column: DraftColumn) -> Mask:
    """A zero for no date says nothing against a column."""
    return np.array([text != "0" for text in column.cells.texts]) if column.date_form else column.cells.filled


def _code_lookup(sheet: str, value: str, choice: _Choice, field: Field) -> tuple[str, Conversion, str]:
    """The sheet has no answers yet, and the draft should deliver rows all the same."""
    found, column = choice.conversion, choice.column
    if field.takes_null:
        otherwise, misfits = "null", np.zeros_like(found.misfits)
    elif column.cells.is_text and field.holds is Holds.TEXT and column.share(found.misfits) < 1:
        otherwise, misfits = value, found.misfits
    else:
        advice = f"every row is rejected until you answer the sheet {sheet}"
        return f"lookup({sheet}.NEW, {value})", replace(found, misfits=np.ones_like(found.misfits)), advice
    rule = f"lookup({sheet}.NEW, {value}, otherwise := {otherwise})"
    return rule, replace(found, misfits=misfits), f"answer the sheet {sheet}, then remove `otherwise`"


def _rejected_rows(reading: Reading, found: Conversion) -> Mask:
    column = reading.column
    rows = by_row(found.misfits, column.cells.codes, not found.takes_null or column.cells.damaged > 0)
    if (link := reading.lookup) is None:
        return rows
    key = link.child[0].cells
    missed = by_row(key.filled & (np.array(key.texts, object) != "0"), key.codes, False) | (not found.takes_null)
    return np.where(link.parent_rows < 0, missed, by_row(rows, link.parent_rows, False))


def _todo(near: list[_Choice], scope: DraftScope) -> Suggestion:
    def mentions() -> Iterator[str]:
        for each in near[:3]:
            name = (
                each.column.name if each.column.table is scope.table else f"{each.column.table.name}.{each.column.name}"
            )
            yield f"{name} ({each.conversion.reason})" if "not fit" in each.conversion.reason else name

    return Suggestion("todo", f"perhaps {' or '.join(mentions())}") if near else NOTHING_FOUND
