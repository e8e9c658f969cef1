"""Tiny budgets force what only huge jobs otherwise meet: many batches, shares of parents, and halved slices."""

import os
import random
import signal
import time
from dataclasses import replace

import numpy as np
import pyarrow as pa
import pytest

import migrate
from migrate.engine.budget import Budget
from migrate.runtime.scanning import KeyHashes, repeated_rows, shares_to_search

MAPPING = """
sources:
  A: {key: [ID]}
  B: {key: [NO]}
  C: {}
target: {protocol: protocol.yaml, file: load.txt}
max_rejects: 100%
from: A
where: KEEP
records:
  - {record: R, fields: {LINE: line_number(), TEXT: ID}}
  - record: R
    from: B
    match: {OWNER: ID}
    where: NO % 7 <> 0
    fields: {LINE: line_number(), TEXT: NO}
    records:
      - record: R
        from: C
        match: {PART: NO}
        fields: {LINE: line_number(), TEXT: NOTE}
        records:
          - record: R
            each: N in generate_series(1, 3)
            fields: {LINE: line_number(), TEXT: N}
"""
PROTOCOL = "records: {R: {LINE: digits(6), TEXT: char(6)}}"


def tables(seed):
    choose = random.Random(1)
    rows = {
        "A": [{"ID": f"K{choose.randrange(900)}", "KEEP": choose.random() < 0.9} for _ in range(200)],
        "B": [{"NO": choose.randrange(9000), "OWNER": f"K{choose.randrange(900)}"} for _ in range(1500)],
        "C": [{"PART": choose.randrange(9000), "NOTE": "x" * choose.choice([1, 2] * 20 + [7])} for _ in range(9000)],
    }
    for listed in rows.values():
        random.Random(seed).shuffle(listed)
    size = 10**6 if seed == 0 else 170
    return {name: pa.Table.from_batches(pa.Table.from_pylist(each).to_batches(size)) for name, each in rows.items()}


def outcome(job, seed):
    job.write("protocol.yaml", PROTOCOL)
    result = migrate.run(job.write("mapping.yaml", MAPPING), job.out, sources=tables(seed))
    assert result, result.problems
    causes = sorted((line["source"], line["value"], line["reason"]) for line in job.rejects())
    return job.lines(), job.ledger(), causes, len(result.tasks)


@pytest.mark.slow
def test_a_small_budget_and_another_arrival_order_change_nothing(job, monkeypatch):
    *roomy, tasks = outcome(job, 0)
    of = Budget.of
    monkeypatch.setattr(Budget, "of", lambda *given: replace(of(*given), partition=30_000, staging=9_000))
    monkeypatch.setattr(Budget, "entities_per_partition", lambda *_: 64)

    *tight, more_tasks = outcome(job, 1)

    assert tight == roomy
    assert more_tasks > 5 * tasks
    assert all(min(counts) > 0 for counts in roomy[1].values())


def test_children_that_many_parents_share_are_linked_alike_a_share_of_the_parents_at_a_time(job, monkeypatch):
    mapping = """
        sources: {A: {key: [ID]}, B: {}}
        target: {protocol: protocol.yaml, file: load.txt}
        max_rejects: 100%
        from: A
        records: [{record: R, from: B, match: {PART: PART}, shared: true, fields: {LINE: ID, TEXT: NOTE}}]
    """
    parents = {"ID": [0, *range(47)], "PART": [row % 6 for row in range(48)]}
    children = {"NOTE": list(range(42)), "PART": [row % 7 for row in range(42)]}
    monkeypatch.setattr(Budget, "of", lambda *_: Budget(1, 2**28, 1_500, 2**28))

    assert job.run(mapping, PROTOCOL, A=parents, B=children)

    pairs = [(key, note) for key in range(1, 47) for note in range(42) if (key + 1) % 6 == note % 7]
    assert job.lines() == [f"{key:06}{note}" for key, note in pairs]
    assert job.ledger() == {"A": (48, 46, 0, 2), "B": (42, 24, 0, 18)}


def repeats(parts, memory, folder):
    """Each part is a list of batches."""
    kept = []
    for batches in parts:
        kept.append(KeyHashes(folder / str(len(kept)), sum(part.count for part in kept)))
        for batch in batches:
            kept[-1].add(np.array(batch))
    shares = shares_to_search(kept, memory)
    return sorted(row for share in range(shares) for row in repeated_rows(kept, share, shares).tolist())


@pytest.mark.parametrize("memory", [10**9, 2_000])
def test_repeats_are_found_across_batches_parts_and_shares(memory, tmp_path):
    hashed = np.random.default_rng(1).integers(-3000, 3000, 2000) * 4096
    found = repeats([np.array_split(part, 3) for part in np.array_split(hashed, 4)], memory, tmp_path)

    assert found == [row for row, value in enumerate(hashed) if (hashed == value).sum() > 1]


@pytest.mark.parametrize("parts", [[[[1, 2, 3], [3, 4]]], [[[1, 2, 3]], [[3, 4]]], [[[1, 2], [3]], [[3], [4]]]])
def test_a_repeat_at_the_edge_of_two_rising_batches_is_found(parts, tmp_path):
    assert repeats(parts, 10**6, tmp_path) == [2, 3]


@pytest.mark.parametrize("staging", [2**11, 2**28])
@pytest.mark.parametrize("spread", [1, 2**28, 2**59])
def test_whole_numbers_order_entities_alike_however_they_are_sorted(job, monkeypatch, spread, staging):
    """Keys that lie close together are packed into one number, unless memory is short. DuckDB sorts the others."""
    monkeypatch.setattr(Budget, "of", lambda *_: Budget(1, 2**28, staging, 2**28))
    choose = random.Random(spread)
    rows = [(choose.randint(-3, 3) * spread, choose.randint(-9, 9) * spread, key) for key in range(-150, 150)]
    choose.shuffle(rows)
    table = pa.table(dict(zip(["DOWN", "UP", "ID"], zip(*rows, strict=True), strict=True)))
    mapping = """
        sources: {A: {key: [ID]}}
        target: {protocol: protocol.yaml, file: load.txt}
        from: A
        order: [DOWN desc, UP, DOWN]
        records: [{record: R, fields: {LINE: 0, TEXT: ID}}]
    """
    assert job.run(mapping, PROTOCOL, A=pa.Table.from_batches(table.to_batches(70)))
    assert [int(line[6:]) for line in job.lines()] == [key for *_, key in sorted(rows, key=lambda r: (-r[0], *r[1:]))]


def fixed_files(job, line_end):
    """With repeated keys, orphans at both levels, and keys that a few or many parents share."""
    choose = random.Random(2)
    keys = [*range(150), 7, 7, *[0] * 9, 31]
    rows = {
        "A": [f"{key:04}{choose.choice('YYYYN')}" for key in choose.sample(keys, len(keys))],
        "B": [f"{choose.randrange(4000):04}{choose.choice([0, *range(170)]):04}" for _ in range(700)],
        "C": [f"{choose.randrange(4000):04}{choose.randrange(10)}" for _ in range(3000)],
    }
    fields = {
        "A": "ID: zoned(4), KEEP: char(1)",
        "B": "NO: zoned(4), OWNER: zoned(4)",
        "C": "PART: zoned(4), NOTE: char(1)",
    }
    for name, lines in rows.items():
        (job.folder / f"{name}.dat").write_bytes("".join(line + line_end for line in lines).encode())
        job.write(f"{name}.yaml", f"encoding: ascii\nfields: {{{fields[name]}}}")
    job.write("protocol.yaml", PROTOCOL)
    mapping = MAPPING.replace("where: KEEP", "where: KEEP = 'Y'").replace("C: {}", "C: {key: []}")
    for name in rows:
        mapping = mapping.replace(f"{name}: {{key", f"{name}: {{file: {name}.dat, layout: {name}.yaml, key")
    return mapping


def whole_outcome(job, mapping, **options):
    result = migrate.run(job.write("mapping.yaml", mapping), job.out, **options)
    assert result, result.problems
    fates = [(job.out / "audit" / f"fates-{name}.bin").read_bytes() for name in "ABC"]
    return result, (job.lines(), fates, (job.out / "rejects.csv").read_bytes())


@pytest.mark.slow
@pytest.mark.parametrize(
    ("line_end", "shared", "workers"), [("", False, 1), ("\n", True, 1), ("", True, 3), ("\n", False, 3)]
)
def test_many_portions_give_what_one_gives(job, monkeypatch, line_end, shared, workers):
    mapping = fixed_files(job, line_end)
    if shared:
        mapping = mapping.replace("key: [ID]", "key: [ID], unique: false").replace(
            "from: B", "from: B\n    shared: true"
        )
    _, expected = whole_outcome(job, mapping)
    monkeypatch.setattr("migrate.sources.fixed.BATCH_BYTES", 200)
    monkeypatch.setattr("migrate.engine.staging.portions._MOST_BYTES", 500)

    result, found = whole_outcome(job, mapping, workers=workers)

    assert found == expected
    assert len([task for task in result.tasks if task.name == "regroup" and task.worker]) > 30
    assert all(min(counts) > 0 for counts in job.ledger().values())
    assert migrate.verify(job.out)
    assert sorted(pa.ipc.open_file(job.out / "audit" / "links-0.arrow").read_all()["row"].to_pylist()) == [*range(162)]


@pytest.mark.slow
def test_a_worker_that_dies_while_it_stages_is_replaced(job):
    fixed, once = fixed_files(job, ""), job.folder / "died"

    def same(key) -> int:
        if not once.exists():
            once.touch()
            os._exit(1)
        return int(key)

    _, expected = whole_outcome(job, fixed)
    _, found = whole_outcome(job, fixed.replace("OWNER: ID", "OWNER: same(ID)"), workers=2, functions={"same": same})

    assert once.exists() and found[:2] == expected[:2]
    assert "died on rows 1 to" in (job.out / "run.log").read_text()


@pytest.mark.slow
def test_ctrl_c_while_workers_stage_is_not_taken_for_their_death(job, caplog):
    mapping, engine = fixed_files(job, "").replace("OWNER: ID", "OWNER: interrupting(ID)"), os.getpid()

    def interrupting(key) -> int:
        os.kill(engine, signal.SIGINT)
        time.sleep(60)

    with pytest.raises(KeyboardInterrupt):
        whole_outcome(job, mapping, workers=2, functions={"interrupting": interrupting})

    assert "was interrupted" in (job.out / "run.json").read_text()
    assert "died" not in caplog.text


def test_shares_of_parents_change_no_byte_of_the_rejects(job, monkeypatch):
    mapping = fixed_files(job, "")
    _, expected = whole_outcome(job, mapping)
    monkeypatch.setattr(Budget, "of", lambda *_: Budget(1, 2**28, 6_000, 2**28))
    monkeypatch.setattr(Budget, "entities_per_partition", lambda *_: 60)

    assert whole_outcome(job, mapping)[1] == expected


@pytest.mark.parametrize("size", [1, 2])
def test_duplicate_children_are_listed_in_the_order_of_their_source(job, monkeypatch, size):
    monkeypatch.setattr(Budget, "entities_per_partition", lambda *_: size)
    mapping = """
        sources: {A: {key: [ID]}, B: {key: [NO]}}
        target: {protocol: protocol.yaml, file: load.txt}
        max_rejects: 100%
        from: A
        records: [{record: R, from: B, match: {OWNER: ID}, fields: {LINE: 0, TEXT: NOTE}}]
    """
    children = {"NO": [7, 7, None, None], "OWNER": [1, 1, 2, 2], "NOTE": ["b", "a", "d", "c"]}
    assert job.run(mapping, PROTOCOL, A={"ID": [1, 2]}, B=children)
    assert [line["row"] for line in job.rejects() if line["source"] == "B"] == ["1", "2"]
    assert [line[6:].strip() for line in job.lines()] == ["c", "d"]


def test_a_cluster_with_no_memory_to_spare_has_a_worker_to_stage():
    assert Budget.of_spare(-20 * 2**20, 2).stagers == 1


def test_bench_ends_the_work_on_whole_sources_before_the_stage_that_it_scales_up(job, monkeypatch):
    events = []

    def keep_links(*_):
        time.sleep(0.05)
        events.append("links")

    monkeypatch.setattr("migrate.engine.parts.PartFiles.keep_links", keep_links)
    mapping = job.write("mapping.yaml", fixed_files(job, ""))

    migrate.bench(mapping, workers=1, progress=lambda stage, *_: events.append(stage))

    assert events[: events.index("1 worker: rules and writing")].count("links") == 3
