import numpy as np
import polars as pl
import pytest
from fitpipe.analyses.order_mates import OrderMates

from fitpipe.analyses.packed import Counter, by_segment


@pytest.mark.parametrize("height", [1, 51, 20_000])
def test_a_tally_gives_back_the_counts_however_many_segments_there_are(height):
    rng = np.random.default_rng(0)
    groups, slots = rng.integers(height + 1, size=3000), rng.integers(5, size=3000, dtype=np.uint8)
    keys = pl.DataFrame({"segment_key": np.arange(height, dtype=np.uint64)})
    expected = np.zeros((height + 1, 5))
    np.add.at(expected, (groups, slots), 2)
    tally = Counter(groups, height, 5).tally(keys, slots)
    assert (by_segment(pl.concat([tally, tally]), keys, [5]) == expected[:-1]).all()
    assert (by_segment(tally, keys[-1:], [5]) == expected[-2] / 2).all()


@pytest.mark.parametrize("orders", [1, 12, 150])
@pytest.mark.parametrize("lines", [0, 1, 200])
def test_order_mates_are_every_ordered_pair_of_lines_in_an_order(orders, lines):
    rng = np.random.default_rng(0)
    order, kinds = rng.integers(orders, size=lines), rng.integers(4, size=lines, dtype=np.uint8)
    first, second = np.nonzero((order[:, None] == order) & ~np.eye(lines, dtype=bool))
    expected = np.zeros((4, 4))
    np.add.at(expected, (kinds[first], kinds[second]), 1)
    assert (OrderMates(order).count(kinds, 4) == expected).all()
