"""`${NAME}` in a source's options, which reads the environment."""

import os
import re
from typing import Any, TypeVar

from migrate.core.errors import MigrateError, Mistakes
from migrate.core.located_yaml import Text
from migrate.core.spec import NOWHERE, Spec

_VARIABLE = re.compile(r"\$\{([A-Za-z_]\w*)\}")

Options = TypeVar("Options", bound=Spec)


def expand(options: Options) -> Options:
    """Fill in every variable, but for those in a plug-in's own options."""
    mistakes, expanded = Mistakes(), {}
    for name, value in options:
        if name == "password" and isinstance(value, Text) and not is_variable(value):
            with mistakes.collect():
                refuse_written_password(value)
        elif isinstance(value, Text | list):
            expanded[name] = filled(name, value, mistakes)
    mistakes.raise_any()
    return options.model_copy(update=expanded)


def filled(option: str, value: Any, mistakes: Mistakes) -> Any:
    """An option's value, with the variables in all its texts filled in."""
    if isinstance(value, dict):
        return {name: filled(option, each, mistakes) for name, each in value.items()}
    if isinstance(value, list):
        return [filled(option, each, mistakes) for each in value]
    if not isinstance(value, str):
        return value
    for variable in unset_variables(value):
        problem = f"`{option}` needs the environment variable {variable}, which is not set. Set it."
        mistakes.add(problem, getattr(value, "place", None))
    return Text.at(fill(value), value.place, quoted=value.quoted) if isinstance(value, Text) else fill(value)


def refuse_written_password(password: Text | None) -> None:
    """Run folders keep a copy of the file that it stands in."""
    if password is not None and not is_variable(password) and password.place != NOWHERE:
        advice = 'Write password: "${NAME}" and set that environment variable, or leave it out to be asked.'
        raise MigrateError(f"a password may not stand in a file. {advice}", password.place)


def is_variable(text: str) -> bool:
    """Whether all of it comes from the environment, so that it gives no secret away."""
    return bool(_VARIABLE.fullmatch(text))


def unset_variables(text: str) -> list[str]:
    return [name for name in _VARIABLE.findall(text) if name not in os.environ]


def fill(text: str) -> str:
    return _VARIABLE.sub(lambda found: os.environ.get(found[1], found[0]), text)
