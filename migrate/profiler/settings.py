"""A profile's settings file."""

from decimal import Decimal, InvalidOperation
from pathlib import Path
from typing import Annotated, Any

from pydantic import BeforeValidator, Field, PlainValidator

from migrate.core import Located, OneOrMore, Spec, load_yaml, validate
from migrate.profiler.results import Role


def _between(highest: int, value: Any, example: str) -> Decimal:
    try:
        number = Decimal(str(value).replace(",", "."))
        if 0 <= number <= highest:
            return number
    except InvalidOperation:
        pass
    raise ValueError(f"should be a number from 0 to {highest}, such as {example}")


def parse_rank(value: Any) -> Decimal:
    return _between(1, value, "0.7")


def parse_percent(value: Any) -> Decimal:
    return _between(100, str(value).strip().removesuffix("%"), "20")


_Listed = Annotated[OneOrMore, BeforeValidator(lambda terms: terms or [])]


class ProfileSettings(Spec):
    columns: _Listed = Field(default=[], description="The columns to profile.")
    roles: dict[Located, Annotated[Role, BeforeValidator(lambda role: str(role).lower())]] = Field(
        default={}, description="What each column holds: names, companies, places, text or codes."
    )
    min_rank: Annotated[Decimal, PlainValidator(parse_rank)] | None = Field(
        default=None, description="Terms that rank below this, from 0 to 1, are left out."
    )
    max_drop: Annotated[Decimal, PlainValidator(parse_percent)] | None = Field(
        default=None,
        description="The list ends at the first term that ranks more than this share below the one before it.",
    )
    good: _Listed = Field(default=[], description="Terms that are never suspect.")
    bad: _Listed = Field(default=[], description="Terms that are always suspect.")


def load_settings(path: Path) -> ProfileSettings:
    return validate(ProfileSettings, load_yaml(path))
