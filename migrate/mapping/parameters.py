"""The values of parameters, and their use in the names of files and tables."""

import re
from collections.abc import Mapping
from typing import Any

from migrate.core import NOWHERE, MigrateError, Mistakes, Text, nearest
from migrate.mapping.spec import ParameterSpec, SourceSpec
from migrate.targets import TargetOptions

PLACEHOLDER = re.compile(r"(?<!\$)\{(\w+)\}")

_TAKE_PARAMETERS = ("file", "table", "member", "sheet", "step")  # of a source's options


def parameter_values(
    declared: Mapping[Text, ParameterSpec], given: Mapping[str, str], mistakes: Mistakes
) -> dict[str, str]:
    """By lower-case name."""
    chosen = {name.lower(): value for name, value in given.items()}
    for name in given:
        if name.lower() not in map(str.lower, declared):
            mistakes.add(f"there is no parameter {name} to set. {nearest(name, declared)}", NOWHERE)
    values = {}
    for name, parameter in declared.items():
        value = chosen.get(name.lower(), parameter.default)
        if value is None and not parameter.lacks("default"):
            mistakes.add(f"parameter {name} has no default. Give it a value: --set {name}=VALUE", name.place)
        elif value is not None and parameter.allowed is not None and value not in parameter.allowed:
            mistakes.add(
                f"parameter {name} cannot be {value}. Choose from: {', '.join(parameter.allowed)}.", name.place
            )
        values[name.lower()] = str(value or "")
    return values


def value_of_parameter(name: str, parameters: Mapping[str, str]) -> str:
    if name.lower() not in parameters:
        raise MigrateError(f"unknown parameter {name}: declare it under `parameters`. {nearest(name, parameters)}")
    return parameters[name.lower()]


def with_parameters(text: Text, parameters: Mapping[str, str]) -> Text:
    """`{NAME}` in a file's or a table's name stands for that parameter."""
    filled = PLACEHOLDER.sub(lambda found: parameters.get(found[1].lower(), found[0]), text)
    return Text.at(filled, text.place, quoted=text.quoted)


def source_with_parameters(spec: SourceSpec, parameters: Mapping[str, str]) -> SourceSpec:
    def filled(option: Any) -> Any:
        if isinstance(option, list):
            return list(map(filled, option))
        return with_parameters(option, parameters) if isinstance(option, Text) else option

    return spec.model_copy(update={name: filled(getattr(spec, name)) for name in _TAKE_PARAMETERS})


def target_with_parameters(spec: TargetOptions, parameters: Mapping[str, str]) -> TargetOptions:
    file = spec.file and with_parameters(spec.file, parameters)
    tables = spec.tables and {record: with_parameters(table, parameters) for record, table in spec.tables.items()}
    return spec.model_copy(update={"file": file, "tables": tables})
