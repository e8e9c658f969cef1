"""Makes a declaration from a Python function's signature and decorator."""

import inspect
import re
from collections.abc import Callable
from datetime import date, datetime, time
from decimal import Decimal
from functools import partial
from types import NoneType, UnionType
from typing import Any, Union, get_args, get_origin, get_type_hints

from migrate.core import MigrateError
from migrate.functions import types
from migrate.functions.declarations import ColumnFunction
from migrate.functions.results import Length, Sign
from migrate.functions.user.calling import PythonCall, call_by_array, call_by_row
from migrate.functions.user.decorator import options_of
from migrate.functions.user.files import FileFunction
from migrate.layout import MAX_EXACT_DIGITS

_ANNOTATIONS = {
    str: types.TEXT,
    int: types.BIGINT,
    Decimal: types.decimal(38, 12),
    bool: types.BOOLEAN,
    date: types.DATE,
    time: types.TIME,
    datetime: types.TIMESTAMP,
    bytes: types.BYTES,
    list[str]: types.list_of(types.TEXT),
}
_SQL_TYPES = {of.sql.lower(): of for of in _ANNOTATIONS.values()}


def python_function(name: str, function: Callable[..., Any]) -> ColumnFunction:
    """With no stated type, the result is text that can fill any field."""
    written = function.definition if isinstance(function, FileFunction) else function
    try:
        parameters, annotated = inspect.signature(written).parameters.values(), get_type_hints(written).get("return")
    except Exception as error:  # an annotation is the user's code too
        raise MigrateError(f"function {name} has no signature to read ({error}). Wrap it in a def.") from None
    options = options_of(written)
    returns = _spelt(name, str(options.returns)) if options.returns else _annotated(name, annotated)
    named = [each for each in parameters if each.kind not in (each.VAR_POSITIONAL, each.VAR_KEYWORD)]
    if not named:
        raise MigrateError(f"function {name} takes no argument. For a constant, use a parameter.")
    call = PythonCall(name, function, returns, {each.name: each.kind is each.POSITIONAL_ONLY for each in named})
    return ColumnFunction(
        name=name,
        parameters={each.name.lower(): types.NULL for each in named},
        returns=returns,
        summary=(inspect.getdoc(written) or "").partition("\n")[0] if inspect.isroutine(written) else "",
        length=Length.LIKE_ARGUMENT if options.like_argument else Length.UNKNOWN,
        sign=Sign.EITHER if options.signed else Sign.OF_ARGUMENT if options.like_argument else Sign.UNKNOWN,
        apply=partial(call_by_array if options.arrays else call_by_row, call),
        optional=frozenset(each.name.lower() for each in named if each.default is not each.empty),
    )


def _annotated(name: str, annotated: Any) -> types.Type:
    if get_origin(annotated) in (Union, UnionType):
        annotated = tuple(option for option in get_args(annotated) if option is not NoneType)
        annotated = annotated[0] if len(annotated) == 1 else annotated
    if annotated is None:
        return types.UNTYPED
    if found := next((of for each, of in _ANNOTATIONS.items() if each == annotated), None):
        return found
    raise MigrateError(
        f"function {name} is annotated to return {inspect.formatannotation(annotated)}."
        " It should return str, int, Decimal, bool, date, time, datetime, bytes or list[str]."
        ' If it works on arrays, put @rule_function(arrays=True, returns="TYPE") above it.'
    )


def _spelt(name: str, written: str) -> types.Type:
    spelling = written.lower().replace(" ", "")
    if found := re.fullmatch(r"varchar\(([1-9]\d{0,8})\)", spelling):
        return types.text(int(found[1]))
    if found := re.fullmatch(r"decimal\(([1-9]\d?)(?:,(\d\d?))?\)", spelling):
        digits, scale = int(found[1]), int(found[2] or 0)
        if scale <= digits <= MAX_EXACT_DIGITS:
            return types.decimal(digits, scale)
    if spelling in _SQL_TYPES:
        return _SQL_TYPES[spelling]
    raise MigrateError(
        f'function {name} cannot have returns="{written}". Write varchar, varchar(n), bigint, decimal(p, s) of up to'
        f" {MAX_EXACT_DIGITS} digits, boolean, date, time, timestamp, blob or varchar[]."
    )
