"""What a user can say of a Python function. Nothing heavy is imported here, since users' packages import it."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, TypeVar

Decorated = TypeVar("Decorated", bound=Callable[..., Any])

_ATTRIBUTE = "_rule_function"


@dataclass(frozen=True)
class RuleFunctionOptions:
    returns: str | None = None
    arrays: bool = False
    like_argument: bool = False
    signed: bool = False


def rule_function(
    *, returns: str | None = None, arrays: bool = False, like_argument: bool = False, signed: bool = False
) -> Callable[[Decorated], Decorated]:
    """Says more of a function than its annotations can. The function itself is unchanged.

    `returns` is a type as in a cast, such as "varchar(10)" or "decimal(9, 2)". A result that does not fit is a reject.
    With `arrays`, each argument and the result are Arrow arrays. The other two are for `migrate check`: the result can
    be as long or as large as the first argument (`like_argument`), or it can be negative (`signed`).
    """

    def decorate(function: Decorated) -> Decorated:
        setattr(function, _ATTRIBUTE, RuleFunctionOptions(returns, arrays, like_argument, signed))
        return function

    return decorate


def options_of(function: Callable[..., Any]) -> RuleFunctionOptions:
    return getattr(function, _ATTRIBUTE, RuleFunctionOptions())
