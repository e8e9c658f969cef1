"""Damage that may only be another kind of record, read through the wrong branch of a REDEFINES."""

from collections.abc import Collection

from migrate.sources.source import Source


def redefined_columns(source: Source, damaged: Collection[str | None]) -> tuple[str, ...]:
    """Those of the damaged columns whose bytes another field also reads."""
    fields = [each for each in source.declared_fields if each.name in source.names] if source.is_own_snapshot else []
    return tuple(
        one.name
        for one in fields
        if one.name in damaged and not one.when and any(other is not one and one.overlaps(other) for other in fields)
    )
