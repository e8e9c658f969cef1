"""Writes the parts of a mapping as YAML, with comments. A `str` in a part is YAML already."""

import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass

from migrate.core import quoted_yaml

_NEEDS_QUOTES = re.compile(r"""^(?:[\s?:#&*!|>'"%@`]|-(?:\s|$)|$)|[,\[\]{}?]|:(?:\s|$)|\s#|\s$""")
_WIDEST_ALIGNED = 52


@dataclass(frozen=True)
class Commented:
    yaml: str
    comment: str


YamlPart = str | Commented | Mapping[str, "YamlPart"] | Sequence["YamlPart"]


def scalar_yaml(text: str) -> str:
    """Right in a block, and within { } or [ ] too."""
    return text if text.isprintable() and not _NEEDS_QUOTES.search(text) else quoted_yaml(text)


def rule_yaml(text: str, form: str = "sql") -> str:
    """`form` is sql, draft, value or todo."""
    return scalar_yaml(text) if form == "sql" else f"{{{form}: {scalar_yaml(text)}}}"


def comment_yaml(text: str) -> str:
    """One line, whatever the text holds."""
    return "# " + " ".join("".join(each if each.isprintable() else " " for each in text).split())


def flow_yaml(part: YamlPart) -> str:
    """On one line, without the comments."""
    if isinstance(part, str | Commented):
        return part if isinstance(part, str) else part.yaml
    if isinstance(part, Mapping):
        return "{" + ", ".join(f"{scalar_yaml(key)}: {flow_yaml(value)}" for key, value in part.items()) + "}"
    return "[" + ", ".join(map(flow_yaml, part)) + "]"


def comments_in(part: YamlPart, key: str = "") -> Iterator[str]:
    """Each after its key."""
    if isinstance(part, Commented):
        yield f"{key}: {part.comment}"
    elif not isinstance(part, str):
        for name, value in part.items() if isinstance(part, Mapping) else ((key, item) for item in part):
            yield from comments_in(value, name)


def block_yaml(part: YamlPart) -> list[str]:
    """Its lines. The comments of one block stand below each other."""
    if isinstance(part, str | Commented) or not part:
        return [flow_yaml(part)]
    if not isinstance(part, Mapping):
        return [f"{'  ' if at else '- '}{line}" for item in part for at, line in enumerate(block_yaml(item))]
    starts = {key: f"{scalar_yaml(key)}: {value.yaml}" for key, value in part.items() if isinstance(value, Commented)}
    width = max((len(start) for start in starts.values() if len(start) <= _WIDEST_ALIGNED), default=0)
    lines = []
    for key, value in part.items():
        if isinstance(value, Commented):
            lines.append(f"{starts[key]:{width}}  {comment_yaml(value.comment)}")
        elif isinstance(value, str) or not value:
            lines.append(f"{scalar_yaml(key)}: {flow_yaml(value)}")
        else:
            lines += [f"{scalar_yaml(key)}:", *(f"  {line}" for line in block_yaml(value))]
    return lines
