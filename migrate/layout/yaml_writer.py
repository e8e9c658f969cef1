"""Layouts and protocols as YAML that loads back equal, a line to a field."""

import json
import re
from collections.abc import Iterator
from typing import Any

from migrate.core import quoted_yaml
from migrate.layout.fields import Field
from migrate.layout.options import DEFAULTS
from migrate.layout.records import Layout, Protocol
from migrate.layout.yaml_reader import FIELD_OPTIONS, LAYOUT_OPTIONS

_PLAIN = re.compile(r"[\w$][\w$#@./()*+:-]*", re.ASCII)
_WIDEST_ALIGNED_NAME = 32


def layout_yaml(layout: Layout) -> str:
    defaults = Layout("", ())
    head = {name: value for name in LAYOUT_OPTIONS if (value := getattr(layout, name)) != getattr(defaults, name)}
    return "\n".join([*_lines({"name": layout.name} | head), "", "fields:", *_field_lines(layout, "  "), ""])


def protocol_yaml(protocol: Protocol) -> str:
    head = {
        "encoding": protocol.encoding,
        "newline": protocol.newline,
        "length": protocol.length,
        "block": protocol.block and vars(protocol.block),
        "positive": protocol.positive,
        "closing_byte": f"x'{protocol.closing_byte.hex().upper()}'" if protocol.closing_byte else None,
    }
    lines = [*_lines({name: value for name, value in head.items() if value is not None}), "", "records:"]
    for record in protocol.records:
        lines += [f"  {_flow(record.name)}:", *_field_lines(record, "    ", positions=True)]
    return "\n".join([*lines, ""])


def _lines(entries: dict[str, Any]) -> list[str]:
    return [f"{_key(name, value)}: {_flow(value)}" for name, value in entries.items()]


def _key(name: str, value: Any) -> str:
    return "ccsid" if name == "encoding" and value.isdigit() else name


def _field_lines(layout: Layout, indent: str, *, positions: bool = False) -> Iterator[str]:
    widest = min(max((len(_flow(field.name)) for field in layout.fields), default=0), _WIDEST_ALIGNED_NAME)
    position = 0
    for field in layout.fields:
        entries: dict[str, Any] = {"type": field.spelling}
        if field.offset != position or positions:
            entries["at" if field.offset == position else "start"] = field.offset + 1
        entries |= _options(field)
        yield f"{indent}{_flow(field.name) + ':':{widest + 1}} {_flow(entries if len(entries) > 1 else field.spelling)}"
        position = field.end


def _options(field: Field) -> dict[str, Any]:
    options = {name: value for name in FIELD_OPTIONS if (value := getattr(field, name)) != DEFAULTS[name]}
    return {_key(name, value): dict(value) if name in ("needs", "when") else value for name, value in options.items()}


def _flow(value: Any) -> str:
    if isinstance(value, dict):
        return "{" + ", ".join(f"{_flow(key)}: {_flow(entry)}" for key, entry in value.items()) + "}"
    if isinstance(value, tuple | list):
        return "[" + ", ".join(map(_flow, value)) + "]"
    if not isinstance(value, str):
        return json.dumps(value)
    return value if _PLAIN.fullmatch(value) and not value.endswith(":") else quoted_yaml(value)
