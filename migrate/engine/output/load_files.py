"""One target's files while they are written: their layout, their checksums and the index of their entities."""

from pathlib import Path

import numpy as np
import pyarrow as pa

from migrate.codec import Indexes, RecordTypes, take, texts, to_arrow
from migrate.compiler import Target
from migrate.core import flush
from migrate.engine.outcomes import Placement, WriteResult, WrittenEntities
from migrate.engine.output.checksums import Checksum, crc_of_parts
from migrate.engine.output.control_records import ControlRecords, waits
from migrate.engine.output.offsets import OffsetAllocator
from migrate.runtime import RuntimeContext, by_bucket
from migrate.store import PLACES, SPLIT_VALUE, AuditFiles, LoadFile
from migrate.targets import flag_bytes, nulls_path


class LoadFiles:
    def __init__(self, context: RuntimeContext, target: Target, folder: Path, audit: AuditFiles) -> None:
        self.context, self.target, self.audit = context, target, audit
        types = RecordTypes.of_protocol(target.protocol)
        with_types = not types.exclusive or target.writes_tables
        self.allocator = OffsetAllocator(context.program, target, folder, with_types=with_types)
        self._partial_aggregates: list[tuple[Indexes, list[pa.Array]]] = []
        self._places: pa.ipc.RecordBatchFileWriter | None = None
        self._checksum: Checksum | None = None
        self._split_values: dict[int, str] = {}  # by file
        # What can be written now is, so that a rule of the header that fails does so before the work.
        early = [
            rule
            for rule in target.reject_scope.rules
            if rule.level is target.files and not waits(rule) and not rule.late
        ]
        controls = ControlRecords(context, self.allocator, [])
        controls.check(early)
        fields = [rule for record in target.header for rule in record.fields]
        if not (target.is_split or target.group_header or target.group_trailer or any(map(waits, fields))):
            controls.check(fields)
            controls.write(target.header)
            self._checksum = Checksum(self.allocator.files[0].path)

    def note(self, written: WrittenEntities, placement: Placement, placed: WriteResult) -> None:
        number = self.target.number
        self._partial_aggregates.append(placed.partial_aggregates[number])
        where = [placement.file, placement.line, written.lines[number], placement.offset, written.sizes[number]]
        columns = [*map(to_arrow, [written.entities, *where, placement.group]), *written.keys]
        batch = pa.RecordBatch.from_arrays(columns, [*PLACES.names, *(f"key_{n}" for n in range(len(written.keys)))])
        self._places = self._places or pa.ipc.new_file(str(self.audit.places(number)), batch.schema)
        self._places.write(batch)
        if (values := written.split_values[number]) is not None:
            files, firsts = np.unique(placement.file, return_index=True)
            self._split_values.update(zip(files.tolist(), take(values, firsts).to_pylist(), strict=True))

    def flush(self, placement: Placement) -> None:
        """A slice's bytes, to disk."""
        paths = [*placement.paths.values(), *placement.types_paths.values()]
        paths += map(nulls_path, placement.types_paths.values() if self.target.writes_tables else ())
        for path in paths:
            flush(path)
        if self._checksum and not self.allocator.with_types:
            self._checksum.uncache()

    def evidence(self, written: WrittenEntities, placement: Placement) -> list[object]:
        """By which a resumed run knows that a slice's bytes are still there. Slices come in their order."""
        evidence: list[object] = []
        sizes, lines = written.sizes[self.target.number], written.lines[self.target.number]
        order, cuts = by_bucket(placement.file, max(placement.paths, default=0) + 1)
        for file, path in placement.paths.items():
            own = order[cuts[file] : cuts[file + 1]]
            if self._checksum:
                evidence.append(self._checksum.advance(int(placement.offset[own[-1]] + sizes[own[-1]])))
            else:
                evidence.append(crc_of_parts(path, placement.offset[own], sizes[own]))
            if types := placement.types_paths.get(file):
                evidence.append(crc_of_parts(types, 2 * (placement.line[own] - 1), 2 * lines[own]))
            if types and self.target.writes_tables:
                width = flag_bytes(self.target.protocol)
                evidence.append(crc_of_parts(nulls_path(types), width * (placement.line[own] - 1), width * lines[own]))
        return evidence

    def finish(self) -> tuple[list[LoadFile], WriteResult]:
        target, controls = self.target, ControlRecords(self.context, self.allocator, self._partial_aggregates)
        controls.check(target.reject_scope.rules)
        controls.write([*target.header, *target.group_header, *target.group_trailer, *target.trailer])
        controls.pad()
        self._keep_groups(controls)
        files = []
        for file, (lines, size), totals in zip(
            self.allocator.files, controls.extents.tolist(), controls.totals(), strict=True
        ):
            sha256 = (self._checksum or Checksum(file.path)).advance(size)
            files.append(
                LoadFile(target=target.name, path=file.name, bytes=size, lines=lines, sha256=sha256, totals=totals)
            )
        return files, controls.tally()

    def _keep_groups(self, controls: ControlRecords) -> None:
        """A delta that deletes an entity needs these values again."""
        shared = [node for node in self.target.partial_aggregates if node.how == "same"]
        columns = {node.kept_as: controls.evaluation.column(node, self.target.groups) for node in shared}
        if self.target.split_value:
            columns[SPLIT_VALUE] = take(
                texts([self._split_values[file.number] for file in controls.files]), controls.group_files
            )
        if columns:
            table = pa.table(columns).take(to_arrow(np.argsort(controls.group_numbers)))
            with pa.ipc.new_file(str(self.audit.groups(self.target.number)), table.schema) as file:
                file.write_table(table)

    def close(self) -> None:
        (self._places or pa.ipc.new_file(str(self.audit.places(self.target.number)), PLACES)).close()
