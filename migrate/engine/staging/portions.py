"""A source in portions, each of which one worker reads."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from decimal import Decimal
from pathlib import Path

import pyarrow as pa

from migrate.compiler import Node, SourceRows
from migrate.core import one_ahead
from migrate.engine.accounting import balances_of, source_total
from migrate.engine.workers import Worker
from migrate.runtime import Evaluation, RuntimeContext, StagedRows
from migrate.sources import Source, StoredBatch, spooled

_MOST_BYTES, _MOST_ROWS = 2**26, 2**20  # a task holds the keys of all its rows
PORTIONS_PER_WORKER = 4  # so that they end at about the same time


@dataclass(frozen=True)
class Portion:
    source: str
    number: int
    first: int  # its first row, from 0
    batches: list[StoredBatch]

    @property
    def rows(self) -> int:
        return sum(batch.rows for batch in self.batches)

    def __str__(self) -> str:
        return f"rows {self.first + 1:,} to {self.first + self.rows:,} of {self.source}"

    def numbered(self) -> Iterator[tuple[int, pa.RecordBatch]]:
        first = self.first
        for batch in self.batches:
            yield first, batch.read()
            first += batch.rows

    def scan(self, context: RuntimeContext, level: SourceRows, nodes: Sequence[Node]) -> Iterator[Evaluation]:
        """No `where` applies: a parent's children share its fate, whether it is filtered or not."""
        for first, stored in self.numbered():
            yield Evaluation(context, level, {level: StagedRows.alone(stored, first)}, keep_all=True, only=nodes)


def batches_for(workers: list[Worker], source: Source, spool: Path) -> list[StoredBatch]:
    """Where the workers cannot read the source themselves, this process copies it for them."""
    batches = source.batches()
    if batches is None or not workers[0].all_see({batch.path for batch in batches}):
        batches = spooled(one_ahead(source.stored()), spool)
    return [batch for batch in batches if batch.rows]


def portions_of(source: str, batches: list[StoredBatch], size: int, workers: int) -> list[Portion]:
    """`size` is the source's, in bytes."""
    count = sum(batch.rows for batch in batches)
    shared_out = count // (PORTIONS_PER_WORKER * workers) if workers > 1 else count
    most = min(shared_out, _MOST_BYTES * count // max(size, 1), _MOST_ROWS)
    portions: list[Portion] = []
    first = 0
    for batch in batches:
        if not portions or first + batch.rows - portions[-1].first > most:
            portions.append(Portion(source, len(portions), first, []))
        portions[-1].batches.append(batch)
        first += batch.rows
    return portions


def add_up(context: RuntimeContext, portion: Portion, reconciliation: int) -> Decimal:
    """A worker's task: the portion's share of a reconciled amount."""
    _, balance = balances_of(context.program)[reconciliation]
    assert balance.amount.value is not None
    return source_total(balance, portion.scan(context, balance.rows, [balance.amount.value]))
