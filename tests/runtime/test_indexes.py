import numpy as np
import pyarrow as pa
import pytest
from hypothesis import given
from hypothesis import strategies as st

from migrate.runtime.indexes import index_of, repeat

EDGES = [None, -(2**63), 2**63 - 1]


@pytest.mark.parametrize(
    ("held", "sought"),
    [
        (st.integers(-5, 5), st.integers(-9, 9) | st.sampled_from(EDGES)),
        (st.integers(2**63 - 4, 2**63 - 1), st.integers(2**63 - 9, 2**63 - 1) | st.sampled_from(EDGES)),
        (st.sampled_from([*EDGES, 0, 2**40]), st.sampled_from([*EDGES, 1, 2**40])),
        (st.none() | st.text("aé", max_size=2), st.none() | st.text("aé", max_size=3)),
    ],
)
@given(data=st.data())
def test_an_index_finds_the_first_row_with_each_key(held, sought, data):
    keys, wanted = data.draw(st.lists(held)), data.draw(st.lists(sought))
    of = pa.string() if any(isinstance(key, str) for key in keys + wanted) else pa.int64()

    index, firsts = index_of(pa.array(keys, of))

    def first(key):
        return keys.index(key) if key is not None and key in keys else -1

    assert firsts.tolist() == list(map(first, keys))
    assert index.find(pa.array(wanted, of)).tolist() == list(map(first, wanted))


@pytest.mark.parametrize("width", [1, 15, 16, 17, 41, 300])
def test_raw_records_are_repeated_as_arrow_takes_them(width):
    records = pa.array([bytes((row + at) % 256 for at in range(width)) for row in range(50)], pa.binary(width))[3:]
    for rows in [], [46], [*range(47), *range(46, -1, -2)]:
        assert repeat(records, np.array(rows, np.int64)) == records.take(pa.array(rows, pa.int64()))


@given(st.lists(st.text("aé", max_size=20), min_size=2), st.data())
def test_texts_are_repeated_as_arrow_takes_them(held, data):
    values = pa.array(held).slice(1)
    rows = data.draw(st.just([*range(len(values))]) | st.lists(st.integers(0, len(values) - 1)))
    assert repeat(values, np.array(rows, np.int64)) == values.take(pa.array(rows, pa.int64()))
