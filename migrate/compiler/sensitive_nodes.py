"""Marks the nodes whose values are made from a sensitive column."""

from collections.abc import Iterable, Mapping

from migrate.compiler.nodes import (
    DeliveredField,
    Node,
    SourceColumn,
    SourceRows,
    Total,
    made_from,
)
from migrate.layout import Schema


def mark_sensitive_nodes(nodes: Iterable[Node], schemas: Mapping[str, Schema]) -> None:
    """Each node comes after those that it is made from."""
    for node in nodes:
        # A total's filter only chooses records, and passes no value on.
        parts = [each.value for each in node.addends if each.value] if isinstance(node, Total) else made_from(node)
        node.sensitive = _reads_sensitive(node, schemas) or any(each.sensitive for each in parts)


def _reads_sensitive(node: Node, schemas: Mapping[str, Schema]) -> bool:
    if isinstance(node, DeliveredField):
        return node.sensitive  # as its field is
    if isinstance(node, SourceColumn) and isinstance(node.level, SourceRows):
        return schemas[node.level.source].is_sensitive(node.column)
    return False
