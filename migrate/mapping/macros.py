"""Macros, and the limits on what they expand to."""

import re
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, replace
from graphlib import CycleError, TopologicalSorter

from sqlglot import exp

from migrate.core import MigrateError, Mistakes, Place, Spec, Text
from migrate.mapping.dialect import as_operand, parse, quote
from migrate.mapping.spec import MappingSpec, RuleSpec

MAX_MACRO_PARTS = 50_000  # that macros add to all the rules of a mapping

_SIGNATURE = re.compile(r"\s*([^\W\d]\w*)\s*\(\s*((?:[^\W\d]\w*\s*(?:,\s*|(?=\))))*)\)\s*")

Size = Counter[str]  # under "", the parts of a rule; under a parameter's name, how often that is written out


@dataclass(frozen=True, eq=False)
class Macro:
    signature: Text
    text: Text
    parameters: tuple[str, ...]
    body: exp.Expr
    refused: bool = False

    @property
    def place(self) -> Place:
        return self.signature.place

    def written_out(self, call: exp.Anonymous) -> exp.Expr:
        if self.refused:
            raise MigrateError([])  # it is among the mistakes already
        if len(call.expressions) != len(self.parameters):
            raise MigrateError(f"`{quote(call)}` should be {call.name}({', '.join(self.parameters)}).")
        given = dict(zip(self.parameters, call.expressions, strict=True))
        holder = exp.Paren(this=self.body.copy())
        for column in list(holder.find_all(exp.Column)):
            if not column.table and column.name.lower() in given:
                column.replace(as_operand(given[column.name.lower()].copy()))
        return holder


def read_macros(spec: MappingSpec, mistakes: Mistakes) -> dict[str, Macro]:
    """By lower-case name. One that has a mistake is refused, so that its calls are no further mistakes."""
    macros: dict[str, Macro] = {}
    for signature, body in spec.macros.items():
        name = signature.partition("(")[0].strip()
        with mistakes.collect(signature.place, f"macro {signature}"):
            if name.lower() in macros:
                raise MigrateError(f"{name} is a function already. Choose another name.")
            macros[name.lower()] = Macro(signature, body, (), exp.Null(), refused=True)
            if not (found := _SIGNATURE.fullmatch(signature)):
                raise MigrateError("should be written as name(a, b): rule")
            parameters = tuple(re.findall(r"\w+", found[2].lower()))
            if len(set(parameters)) < len(parameters):
                raise MigrateError("has two arguments of one name. Rename one.")
            macros[name.lower()] = Macro(
                signature, body, parameters, parse(body, {each.upper() for each in parameters})
            )
    return _within_limits(macros, _texts(spec.model_copy(update={"macros": {}, "examples": {}})), mistakes)


def _texts(part: object) -> Iterator[Text]:
    """All that could be a rule or a query."""
    if isinstance(part, Text):
        yield part
    elif isinstance(part, RuleSpec) and part.form == "sql":
        yield part.text
    elif isinstance(part, Spec):
        yield from _texts([getattr(part, key) for key in type(part).model_fields])
    elif isinstance(part, dict | list):
        for each in part if isinstance(part, list) else part.values():
            yield from _texts(each)


def _within_limits(macros: dict[str, Macro], rules: Iterable[Text], mistakes: Mistakes) -> dict[str, Macro]:
    """The macros, refused if they expand too far. Sizes are worked out, so nothing is expanded to learn this."""
    try:
        if macros:
            _check_expansion(macros, rules)
    except MigrateError as error:
        mistakes.found += error.mistakes
        return {name: replace(macro, refused=True) for name, macro in macros.items()}
    return macros


def _check_expansion(macros: Mapping[str, Macro], rules: Iterable[Text]) -> None:
    sizes: dict[str, Size] = {}

    def size(tree: exp.Expr, parameters: tuple[str, ...] = ()) -> Size:
        name = tree.name.lower() if isinstance(tree, exp.Column | exp.Anonymous) else ""
        if isinstance(tree, exp.Column):
            return Size({name if name in parameters and not tree.table else "": 1})
        if name not in sizes:
            return sum((size(each, parameters) for each in tree.iter_expressions()), Size({"": 1}))
        total = Size({"": sizes[name][""]})
        for parameter, argument in zip(macros[name].parameters, tree.expressions, strict=False):
            total += {key: parts * sizes[name][parameter] for key, parts in size(argument, parameters).items()}
        return Size({key: min(parts, 2 * MAX_MACRO_PARTS) for key, parts in total.items()})

    for name in _callees_first(macros):
        sizes[name] = size(macros[name].body, macros[name].parameters)
    added = 0
    for rule in rules:
        words = set(re.findall(r"\w+", rule.lower()))
        if not words.isdisjoint(macros) and (tree := _parsed(rule, words)):
            added += max(size(tree)[""] - sum(not isinstance(node, exp.Identifier) for node in tree.walk()), 0)
        if added > MAX_MACRO_PARTS:
            raise MigrateError(
                f"written out, macros add more than {MAX_MACRO_PARTS:,} parts to the rules up to this one."
                " Work a value out once with `let`, and use its name.",
                rule.place,
            )


def _callees_first(macros: Mapping[str, Macro]) -> list[str]:
    calls = {
        name: sorted({call.name.lower() for call in macro.body.find_all(exp.Anonymous)} & macros.keys())
        for name, macro in macros.items()
    }
    try:
        return list(TopologicalSorter(calls).static_order())
    except CycleError as cycle:
        circle = cycle.args[1][::-1]
        problem = f"macro {circle[0]} calls itself, and so has no end: {' calls '.join(circle)}. Remove one call."
        raise MigrateError(problem, macros[circle[0]].place) from None


def _parsed(rule: str, words: set[str]) -> exp.Expr | None:
    """No column is known yet, so a keyword is taken for one where it must be. Other faults are reported later."""
    rule = re.sub(r"\s+(asc|desc)\s*$", "", rule, flags=re.IGNORECASE)  # of an `order`
    for names in (), {word.upper() for word in words}:
        try:
            return parse(rule, names)
        except MigrateError:
            continue
    return None
