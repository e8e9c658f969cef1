import copy
import json
from collections import Counter

import pytest

import migrate
from tests.support.delta_model import Model, apply, entities_in
from tests.support.jobs import read_csv


def refuse(folder, lines):
    errors = folder.with_suffix(".csv")
    errors.write_text("line,message\n" + "".join(f"{line},no\n" for line in lines))
    migrate.feedback(folder, errors)


@pytest.mark.slow
@pytest.mark.parametrize("seed", [1, 2, 3])
def test_the_deltas_always_give_a_full_runs_records_apart_from_held_entities(tmp_path, seed):
    model, target, since, refused, seen = Model(tmp_path, seed), {}, None, [], Counter()
    for day in range(7):
        out, before = tmp_path / f"day-{day}", copy.deepcopy(target)
        result = migrate.run(model.mapping, out, since=since)
        assert result.problems == []
        entities, held = entities_in(out / "load.txt"), model.rejected() & before.keys()

        whole = copy.deepcopy(target)
        apply(whole, entities)
        assert whole == model.expected() | {number: before[number] for number in held}
        if since:
            actions = Counter(action for _, action, _, _ in entities)
            counts = {"new": actions["I"], "changed": actions["U"], "deleted": actions["D"], "held": len(held)}
            recorded = json.loads((out / "run.json").read_text())
            assert recorded["delta"].items() >= counts.items()
            assert recorded["sources"]["CUSTOMER"]["unchanged"] == len(model.expected()) - actions["I"] - actions["U"]
            needless = {number for _, _, number, content in entities if before.get(number) == content}
            assert needless <= {number for _, _, number, _ in refused}
            assert [proof.name for proof in result.delta.proofs] == [None, "orders"]
            assert result.delta.proofs[1].applied == sum(sum(orders.values()) for _, _, orders in whole.values())
            assert {int(line["key"]) for line in (read_csv(out / "held.csv") if held else [])} == held
            seen.update(counts)

        now = model.random.sample(entities, 3)
        refuse(out, [line for line, *_ in now])
        apply(target, [each for each in entities if each not in now])
        verified = migrate.verify(out)
        assert (verified.faults, verified.unchecked, len(verified.proofs)) == ([], [], bool(since))
        since, refused = out, [*refused, *now]
        model.mutate()

    assert min(seen.values()) > 3
    assert migrate.run(model.mapping, tmp_path / "full")
    assert {number: content for *_, number, content in entities_in(tmp_path / "full/load.txt")} == model.expected()


@pytest.mark.slow
def test_feedback_that_comes_after_a_later_delta_still_counts(tmp_path):
    model = Model(tmp_path, 4)
    migrate.run(model.mapping, tmp_path / "friday")
    migrate.run(model.mapping, tmp_path / "saturday", since=tmp_path / "friday")
    line, *entity = entities_in(tmp_path / "friday/load.txt")[5]
    refuse(tmp_path / "friday", [line])

    sunday = migrate.run(model.mapping, tmp_path / "sunday", since=tmp_path / "saturday")
    migrate.run(model.mapping, tmp_path / "monday", since=tmp_path / "sunday")

    assert [each[1:] for each in entities_in(tmp_path / "sunday/load.txt")] == [tuple(entity)]
    assert sunday.delta.resent == 1
    assert entities_in(tmp_path / "saturday/load.txt") == entities_in(tmp_path / "monday/load.txt") == []
    assert all(migrate.verify(tmp_path / day) for day in ("saturday", "sunday", "monday"))
