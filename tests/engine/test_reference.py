import json

import pytest

import migrate
from tests.support.jobs import run_script


@pytest.fixture(scope="module", params=[1, *(pytest.param(seed, marks=pytest.mark.slow) for seed in (2, 3))])
def reference(request, shared, tmp_path_factory):
    folder = tmp_path_factory.mktemp("reference")
    run_script(shared / "reference" / "make_data.py", folder, 3000, request.param)
    run_script(shared / "reference" / "by_hand.py", folder, folder / "expected")
    return folder


@pytest.mark.parametrize("workers", [1, *(pytest.param(count, marks=pytest.mark.slow) for count in (2, 5))])
def test_the_bytes_and_counts_are_those_of_the_plain_script(reference, workers, tmp_path):
    assert migrate.run(reference / "mapping.yaml", tmp_path, workers=workers)

    assert (tmp_path / "persons.txt").read_bytes() == (reference / "expected" / "persons.txt").read_bytes()
    recorded = json.loads((tmp_path / "run.json").read_text())
    assert recorded["workers"] == workers
    for source, counts in json.loads((reference / "expected" / "counts.json").read_text()).items():
        assert {name: recorded["sources"][source][name] for name in counts} == counts
