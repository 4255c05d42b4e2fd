"""Count which kinds of line share an order."""

import numpy as np
import polars as pl

from fitpipe.analyses.packed import Counter
from fitpipe.stats.shares import Numbers

# An order's pairs grow with the square of its lines, so a larger order is counted by kind first.
LARGEST_LISTED = 16


class OrderMates:
    """The pairs of lines that are in one order."""

    def __init__(self, order: Numbers) -> None:
        self._by_order: Numbers | slice = slice(None)
        if (order[1:] < order[:-1]).any():
            self._by_order = pl.Series(order).arg_sort().to_numpy()
        order = order[self._by_order]
        large = np.unique(order[LARGEST_LISTED:][order[LARGEST_LISTED:] == order[:-LARGEST_LISTED]])
        is_large = np.isin(order, large)
        self._large_rows = np.flatnonzero(is_large)
        self._large_order, self._large_orders = np.searchsorted(large, order[is_large]), large.size

        has_next = np.append(order[1:] == order[:-1], False)[: order.size] & ~is_large
        firsts, seconds = [np.flatnonzero(has_next)], []
        while firsts[-1].size:
            seconds.append(firsts[-1] + len(firsts))
            firsts.append(firsts[-1].compress(has_next.take(seconds[-1])))
        self._first = np.concatenate(firsts)
        self._second = np.concatenate([*seconds, firsts[-1]])

    def count(self, kinds: Numbers, width: int) -> Numbers:
        """By kind and kind, the ordered pairs of two different lines of one order."""
        kinds = kinds[self._by_order]
        listed = Counter(kinds.take(self._first), width, width)(kinds.take(self._second))
        large = Counter(self._large_order, self._large_orders, width)(kinds[self._large_rows])
        # Floats multiply far faster, and hold these whole numbers exactly.
        together = (large.T.astype(np.float64) @ large).astype(np.int64)
        pairs: Numbers = listed + listed.T + together - np.diag(large.sum(axis=0))
        return pairs
