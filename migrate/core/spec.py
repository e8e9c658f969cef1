"""Pydantic models of YAML files, whose mistakes are reported together and by line."""

from collections.abc import Mapping
from typing import Annotated, Any, ClassVar, Self, TypeVar

from pydantic import (
    BaseModel,
    BeforeValidator,
    ConfigDict,
    ModelWrapValidatorHandler,
    PlainValidator,
    PrivateAttr,
    ValidationError,
    ValidationInfo,
    model_validator,
)

from migrate.core.errors import MigrateError, Mistakes, Place, nearest
from migrate.core.located_yaml import Text

NOWHERE = Place("arguments")


def _located(value: Any) -> Text:
    if not isinstance(value, str):
        raise ValueError("should be a single value. If it starts with [ or {, put double quotes around it")
    return value if isinstance(value, Text) else Text.at(value, NOWHERE)


def _listed(value: Any) -> Any:
    return [value] if isinstance(value, str) else value


Located = Annotated[Text, PlainValidator(_located, json_schema_input_type=str | float | bool)]
OneOrMore = Annotated[list[Located], BeforeValidator(_listed, json_schema_input_type=list[str] | str)]


class Spec(BaseModel):
    """A YAML mapping with known keys."""

    model_config = ConfigDict(extra="forbid", frozen=True, defer_build=True, use_attribute_docstrings=False)
    _place: Place = PrivateAttr(default=NOWHERE)
    # What people write for a key, where spelling would not lead to it. A known key is never looked up here.
    other_words: ClassVar[Mapping[str, str]] = {}

    @property
    def place(self) -> Place:
        return self._place

    @model_validator(mode="wrap")
    @classmethod
    def _locate(cls, data: Any, handler: ModelWrapValidatorHandler[Self], info: ValidationInfo) -> Self:
        place = getattr(data, "place", None)
        if isinstance(data, dict) and isinstance(info.context, Mistakes):
            known = [field.alias or name for name, field in cls.model_fields.items()]
            for key in data.keys() - known:
                meant = word if (word := cls.other_words.get(key.lower())) in known else key
                info.context.add(f"unknown key {key}. {nearest(meant, known)}", getattr(key, "place", place))
            data = {key: value for key, value in data.items() if key in known}
        spec = handler(data)
        if place is not None:
            spec._place = place
        return spec


SpecType = TypeVar("SpecType", bound=Spec)


def validate(model: type[SpecType], data: Any, mistakes: Mistakes | None = None) -> SpecType:
    """Check loaded YAML against a model.

    Given `mistakes`, unknown keys are added to it and the rest is returned, so that checking can go on.
    """
    found = mistakes or Mistakes()
    try:
        spec = model.model_validate(data, context=found)
    except ValidationError as invalid:
        for error in invalid.errors():
            found.add(*_explain(error, data))
        found.raise_any()
        raise MigrateError(str(invalid)) from None
    if mistakes is None:
        found.raise_any()
    return spec


_PLAIN_WORDS = {
    "dict_type": "should hold `name: value` lines",
    "model_type": "should hold `name: value` lines",
    "list_type": "should be a list: [A, B], or lines that start with '- '",
    "string_type": "should be a single value",
    "int_parsing": "should be a whole number",
    "bool_parsing": "should be true or false",
}


def _explain(error: Mapping[str, Any], data: Any) -> tuple[str, Place]:
    place, subject = getattr(data, "place", NOWHERE), "the file"
    for step in error["loc"]:
        if isinstance(data, dict) and step in data:
            key = next(key for key in data if key == step)
            data, subject, place = data[step], step, getattr(key, "place", place)
        elif isinstance(data, list) and isinstance(step, int):
            data = data[step]
            place = getattr(data, "place", place)
    if error["type"] == "missing":
        return f"{error['loc'][-1]} is missing. Add it.", place
    words = _PLAIN_WORDS.get(error["type"]) or error["msg"].removeprefix("Value error, ").removeprefix("Input ")
    return f"{subject} {words.rstrip('.')}{'' if words.endswith('?') else '.'}", place
