"""A mapping that stays loaded, takes edits, and shows what some entities become."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import partial
from itertools import chain, islice
from typing import Self, TypeVar, cast

import numpy as np

from migrate.codec import Indexes
from migrate.compiler import Entry
from migrate.core import MigrateError, Mistake, UsageError, nearest
from migrate.runtime.evaluation import Evaluation
from migrate.runtime.job import Job, load_job, recompile_job
from migrate.runtime.preview.cache import Cache
from migrate.runtime.preview.linking import in_pieces
from migrate.runtime.preview.made_up import MadeUpEntities, Row, made_up_sources
from migrate.runtime.preview.real_entities import Entities, RealEntities
from migrate.runtime.preview.sample import EntityGroup, Sample
from migrate.runtime.preview.sources import PreviewSources, file_stamps, stamps
from migrate.runtime.preview.typed_values import typed_value
from migrate.runtime.rejects import Reject
from migrate.runtime.sql_runner import SqlRunner, TooBig

_SEARCH_ROWS = 2_000

Outcome = TypeVar("Outcome")


class Preview:
    """It belongs to one thread at a time. Its copies and indexes are in a private temporary folder until it closes."""

    def __init__(self, job: Job) -> None:
        self._cache, self._sql = Cache(), SqlRunner()
        self._text: str | None = None
        self._use(job)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    @property
    def mistakes(self) -> Sequence[Mistake]:
        return self.job.mistakes

    @property
    def sources(self) -> PreviewSources:
        return self._current().sources

    def refresh(self) -> None:
        """Brings `job` up to date with the files of its sources and protocols. Choosing entities does that too."""
        self._current()

    def close(self) -> None:
        self.job.__exit__()
        self._cache.close()

    def edit(self, text: str) -> Sequence[Mistake]:
        """Takes this text in the place of the mapping's file, which is not changed, and returns its mistakes.

        The rules at fault are left out. Text that leaves nothing to evaluate raises MigrateError, and changes nothing.
        """
        self._current()
        self._use(recompile_job(self.job, text))
        self._text = text
        return self.mistakes

    def given(self, rows: Mapping[str, Row | Sequence[Row]] | None = None, /, **more: Row | Sequence[Row]) -> Sample:
        """What made-up rows become. By source, give one row or a list, with only the columns that matter."""
        listed = {name: _as_rows(name, own) for name, own in {**(rows or {}), **more}.items()}
        entities = MadeUpEntities(self._current().sources, made_up_sources(self.job, listed))
        try:
            return Sample(entities.sources, [EntityGroup(*each) for each in entities.evaluations()])
        except TooBig:
            raise MigrateError("these rows give too many records for a preview. Give fewer.") from None

    def first(self, count: int = 20) -> Sample:
        """In the order of the driving source's rows."""
        return self._sample({self.job.program.root: np.arange(self._at_most(count))})

    def random(self, count: int = 20, seed: int | None = None) -> Sample:
        return self._sample({self.job.program.root: self._random_rows(count, seed)})

    def rejects_among(self, count: int, seed: int | None = None) -> list[list[Reject]]:
        """Of each entity of `random` that has any. This is quicker, since no record is made."""
        groups = in_pieces(self._random_rows(count, seed), partial(self._group, self.job.program.root))
        return [rejects for group in groups for rejects in group.causes.values()]

    def by_key(self, *keys: object, source: str | None = None) -> Sample:
        """The entities of the rows with these keys. A key of several columns is a tuple. `source` may name a child."""
        found = [self.rows_with_key(key if isinstance(key, tuple | list) else [key], source) for key in keys]
        if missing := [key for key, rows in zip(keys, found, strict=True) if not len(rows)]:
            raise MigrateError(f"no row of {self.source_named(source)} has the key {missing[0]}.")
        return self.by_row(*(int(row) + 1 for rows in found for row in rows), source=source)

    def by_row(self, *numbers: int, source: str | None = None) -> Sample:
        """The entities of the rows with these numbers, which count from 1."""
        name, count = self.source_named(source), self.row_count(source)
        if beyond := [number for number in numbers if not 1 <= number <= count]:
            raise MigrateError(f"{name} has {count:,} rows, and no row {beyond[0]:,}.")
        reached, entities = self.reached_from(name, np.array(numbers, np.int64) - 1), dict[Entry, Indexes]()
        for entry in [each for each in self.job.program.source_entries if each.rows.source in reached]:
            for top, rows in self._current().holding(entry, reached[entry.rows.source]).items():
                entities[top] = np.array([*dict.fromkeys([*entities.get(top, []), *rows])], np.int64)
        return self._sample(entities)

    def failing(self, count: int = 20) -> Sample:
        """The first entities that have a reject, orphans last. To find none, it has to evaluate them all."""
        real = self._current()

        def rejected(top: Entry, rows: Indexes) -> list[tuple[Entry, int]]:
            return [(top, int(rows[place])) for place in sorted(self._group(top, rows).causes)]

        pieces = ((top, rows) for top in self.job.program.source_entries for rows in real.top_rows(top))
        lists = (found for top, rows in pieces for found in in_pieces(rows, partial(rejected, top), _SEARCH_ROWS))
        found = list(islice(chain.from_iterable(lists), max(count, 0)))
        return self._sample({top: np.array([row for each, row in found if each is top]) for top, _ in found})

    def map_entities(self, work: Callable[[Evaluation], Outcome]) -> Iterator[Outcome]:
        """Goes through all the rows of the driving source, some at a time. `work` may be given a row again."""
        real, root = self._current(), self.job.program.root
        return in_pieces(range(self.row_count()), lambda rows: work(real.evaluation(root, rows)))

    def source_named(self, name: str | None) -> str:
        """One whose rows have fates. The default is the driving source."""
        for known in self.accounted_sources:
            if name is None or known.upper() == name.upper():
                return known
        raise UsageError(f"no entity has rows of a source {name}. {nearest(name or '', self.accounted_sources)}")

    @property
    def accounted_sources(self) -> list[str]:
        """The driving source, its children, and then the sources that queries read."""
        stepped = [entry.rows.source for entry in self.job.program.source_entries]
        return list(dict.fromkeys([*stepped, *self.job.query_uses.followed]))

    def row_count(self, source: str | None = None) -> int:
        return self._current().sources.copy(self.source_named(source)).count

    def rows_with_key(self, key: Sequence[object], source: str | None = None) -> Indexes:
        """They count from 0. An empty text also finds NULL, as rejects.csv shows that."""
        real, schema = self._current(), self.job.program.schemas[self.source_named(source)]
        if not schema.key or len(key) != len(schema.key):
            columns = f"the key {', '.join(schema.key)}. Give a value for each column" if schema.key else "no key"
            raise UsageError(f"{schema.name} has {columns}.")
        found = [np.empty(0, np.int64)]
        for parts in dict.fromkeys([tuple(key), tuple(None if part == "" else part for part in key)]):
            try:
                typed = [typed_value(part, column) for part, column in zip(parts, schema.key_columns, strict=True)]
            except MigrateError:
                continue  # no row can hold such a value
            found.append(real.rows_with_key(schema.name, typed))
        return np.unique(np.concatenate(found))

    def reached_from(self, source: str, rows: Indexes) -> dict[str, Indexes]:
        """These rows and, if only queries read them, the rows that they go into."""
        reached = {source: rows}
        if source in self.job.query_uses.followed:
            for query, lineage in self._current().sources.queries.lineages.items():
                reached[query] = np.union1d(reached.get(query, rows[:0]), lineage.forward(reached))
        return reached

    def _random_rows(self, count: int, seed: int | None) -> Indexes:
        return np.sort(np.random.default_rng(seed).choice(self.row_count(), self._at_most(count), replace=False))

    def _at_most(self, count: int) -> int:
        return min(max(count, 0), self.row_count())

    def _sample(self, entities: Entities) -> Sample:
        sources = self._current().sources
        tops = sorted(entities, key=lambda top: top.number)
        return Sample(sources, (each for top in tops for each in in_pieces(entities[top], partial(self._group, top))))

    def _group(self, top: Entry, rows: Indexes) -> EntityGroup:
        return EntityGroup(top, self._real.evaluation(top, rows))

    def _use(self, job: Job) -> None:
        self._sql.forget_statements()
        self.job, self._real = job, RealEntities(PreviewSources(job, self._cache, self._sql))
        self._stamps = _stamps_of(job)

    def _current(self) -> RealEntities:
        """The job is loaded again if a source's file or a protocol has changed."""
        if self._stamps != _stamps_of(self.job):
            with self.job as old:
                self._use(load_job(old.path, old.inputs, self._text, strict=False))
        return self._real


def _as_rows(source: str, given: Row | Sequence[Row]) -> Sequence[Row]:
    rows = given if isinstance(given, list | tuple) else [given]
    if not all(isinstance(row, Mapping) for row in rows):
        raise UsageError(f"the rows of {source} should be a dict of column names and values, or a list of those.")
    return cast(Sequence[Row], rows)


def _stamps_of(job: Job) -> list[object]:
    return [stamps(job.protocol_files), *map(file_stamps, job.sources.values())]
