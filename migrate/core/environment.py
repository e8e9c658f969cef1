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
    """Fill in every variable."""
    mistakes = Mistakes()

    def filled(name: str, value: Any) -> Any:
        if isinstance(value, list):
            return [filled(name, item) for item in value]
        if not isinstance(value, Text):
            return value
        if name == "password" and not is_variable(value):
            with mistakes.collect():
                refuse_written_password(value)
            return value
        for variable in unset_variables(value):
            mistakes.add(f"`{name}` needs the environment variable {variable}, which is not set. Set it.", value.place)
        return Text.at(fill(value), value.place, quoted=value.quoted)

    expanded = options.model_copy(update={name: filled(name, value) for name, value in options})
    mistakes.raise_any()
    return expanded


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
