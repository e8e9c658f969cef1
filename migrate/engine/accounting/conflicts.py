"""Where a run finds the rows that may clash, and how it keeps those that do."""

import numpy as np
import pyarrow as pa

from migrate.codec import Indexes, texts, to_arrow
from migrate.engine.partitions import Partitions
from migrate.runtime import Conflicts, Evaluation, KeptSuspect, RuntimeContext, kept_in
from migrate.store import CONFLICTS, AuditFiles


def kept_suspects(context: RuntimeContext, partitions: Partitions, number: int, suspects: Indexes) -> list[KeptSuspect]:
    """Of an entry's rows. Only the entities that hold a suspect are evaluated."""
    entry, found = context.program.entry(number), list[KeptSuspect]()
    for piece in partitions.slices:
        if (top := context.program.entry(piece.top)) in entry.chain():
            links = partitions.load(piece, [entry], stored=False)[entry.rows]
            if len(holders := links.entities[np.isin(links.rows, suspects)]):
                staged = {level: rows.of(holders) for level, rows in partitions.load(piece, top.walk()).items()}
                found += kept_in(Evaluation(context, top.rows, staged), entry, suspects)
    return found


def keep_conflicts(conflicts: Conflicts, audit: AuditFiles) -> None:
    if conflicts:
        with pa.ipc.new_file(str(audit.conflicts), CONFLICTS) as writer:
            for entry, (rows, reasons) in conflicts.items():
                columns = [to_arrow(np.full(len(rows), entry)), to_arrow(rows), texts(reasons)]
                writer.write(pa.RecordBatch.from_arrays(columns, schema=CONFLICTS))
