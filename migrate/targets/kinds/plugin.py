"""Targets from other packages. They are loaded to check and to deliver, and never by verify or diff."""

from collections import Counter
from collections.abc import Callable, Iterator, Mapping
from functools import partial
from pathlib import Path
from typing import Any

import pyarrow as pa

from migrate.core import Plugin
from migrate.layout import arrow_schema
from migrate.targets.delivery import Delivery, FinishedLoad, Loaded
from migrate.targets.interface import FileTarget, ServiceTarget
from migrate.targets.kinds.kind import TargetKind

GROUP = "migrate.targets"


class _PluginKind(TargetKind):
    base: type

    def check(self, delivery: Delivery) -> None:
        plugin, target = self._start(delivery)
        with plugin.failing_clearly("refuses this target"):
            target.check(_schemas(delivery))

    def _start(self, delivery: Delivery) -> tuple[Plugin, Any]:
        plugin = Plugin(GROUP, delivery.options, self.base)
        with plugin.failing_clearly("cannot start"):
            return plugin, plugin.cls(plugin.options, delivery.folder)


class PluginFile(_PluginKind):
    name, called, base = "plug-in file", "a plug-in's file", FileTarget
    options = frozenset({"protocol", "plugin", "plugin_options", "file", "split"})

    def write(self, delivery: Delivery, load: FinishedLoad, paths: Mapping[str, Path]) -> dict[str, int]:
        plugin, target = self._start(delivery)
        rows: dict[str, int] = {}
        for path in dict.fromkeys(paths.values()):
            records = [record for record in paths if paths[record] == path]
            path.unlink(missing_ok=True)  # an interrupted run may have begun it
            rows |= _give_rows(plugin, partial(_write, target, path), delivery, load, records)
            if not path.is_file():
                raise plugin.error("wrote no file at the path that it was given")
        return rows


class PluginService(_PluginKind):
    name, called, base = "plug-in service", "a plug-in without a `file`", ServiceTarget
    options = frozenset({"protocol", "plugin", "plugin_options"})

    def commit(self, delivery: Delivery, load: FinishedLoad) -> Loaded:
        plugin, target = self._start(delivery)
        rows = _give_rows(plugin, target.load, delivery, load, delivery.records)
        return Loaded({record: f"{plugin.name}:{record}" for record in rows}, rows)


def _write(target: FileTarget, path: Path, tables: Mapping[str, pa.RecordBatchReader]) -> None:
    target.write(tables, path)


def _schemas(delivery: Delivery) -> dict[str, pa.Schema]:
    layouts = {layout.name: layout for layout in delivery.layouts}
    return {record: arrow_schema(layouts[record].schema.columns) for record in delivery.records}


def _give_rows(
    plugin: Plugin,
    take: Callable[[Mapping[str, pa.RecordBatchReader]], None],
    delivery: Delivery,
    load: FinishedLoad,
    records: list[str],
) -> dict[str, int]:
    """Counts the rows that the plug-in takes, since one that it leaves would be lost unnoticed."""
    from migrate.targets.tables import record_batches

    taken: Counter[str] = Counter()

    def counted(record: str) -> Iterator[pa.RecordBatch]:
        for _, batch in record_batches(load.path, delivery.protocol, load.types_path, [record]):
            taken[record] += batch.num_rows
            yield batch

    batches, schemas = {record: counted(record) for record in records}, _schemas(delivery)
    with plugin.failing_clearly("failed"):
        take({name: pa.RecordBatchReader.from_batches(schemas[name], batches[name]) for name in records})
    for record in records:
        if left := sum(batch.num_rows for batch in batches[record]):
            raise plugin.error(f"did not take {left:,} of the {taken[record]:,} rows of record {record}")
    return {record: taken[record] for record in records}
