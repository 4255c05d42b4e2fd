"""Search one model's segments for weak recall: the part that runs and `fitpipe matrix` share."""

from dataclasses import dataclass

import numpy as np
import polars as pl
from numpy.typing import NDArray

from fitpipe.core.classes import ALL
from fitpipe.metrics.dimensions import SEGMENT
from fitpipe.stats.shortfall import (
    COST,
    HITS,
    LINES,
    beyond_scatter,
    bucket_lines,
    is_widespread,
    shortfall,
)
from fitpipe.stats.significance import LEVEL, Floats, q_values, quotient

# A segment too small to expect this many lines of a class is thin. Shrinking adds as many lines
# at the rest's recall.
THIN = 30
POOL = "(thin segments)"
# A segment is not worth a test unless having no hit at all would be this unlikely.
TESTABLE = 1e-3

Mask = NDArray[np.bool_]


@dataclass(frozen=True)
class Split:
    """One dimension's sums in one period."""

    grain: str
    segments: pl.DataFrame
    # By segment and class, laid out as `fitpipe.stats.shortfall` says. Rows that are known to be
    # independent need only the three totals.
    sums: Floats
    # By class, likewise.
    likeness: Floats
    # Whether lines come from products that the data does not name.
    has_hidden_products: bool = False

    @property
    def name(self) -> str:
        return str(self.segments["dimension"][0])

    @property
    def is_pair(self) -> bool:
        return bool((self.segments["subsegment"] != ALL).any())

    @property
    def share(self) -> float:
        """Its weight in the model's error rate: less where it looks at the same lines again."""
        return 0.25 ** (self.is_pair + (self.grain != "all"))

    def has_groups_of_products(self) -> bool:
        """False without products, and where each segment is one product or a part of one."""
        if self.sums.shape[-1] == COST + 1:
            return False
        return bool(
            (np.count_nonzero(bucket_lines(self.sums.sum(axis=1))[:, 1:], axis=1) > 1).any()
        )


class _Tests:
    """A split's tests: one for each segment and class, and for each class's thin segments."""

    def __init__(self, split: Split) -> None:
        self.split = split
        self.whole = split.sums.sum(axis=0)
        lines = split.sums[..., LINES]
        # Choosing by the class's own count would pool the segments where it is rare, and any
        # model that knows it is rare there catches less of it.
        usual = quotient(self.whole[:, LINES], self.whole[:, LINES].sum(keepdims=True))
        self.is_thin: Mask = (lines > 0) & (np.outer(lines.sum(axis=1), usual) < THIN)
        pool = self.pooled(self.is_thin & (self.is_thin.sum(axis=0) > 1))
        # The pool takes the row after the last segment.
        lines = np.vstack([lines, pool[:, LINES]])
        miss_rate = 1 - quotient(self.whole[:, HITS], self.whole[:, LINES])
        is_testable = (miss_rate**lines < TESTABLE) & (lines < self.whole[:, LINES])
        self.rows, self.classes = np.nonzero(is_testable)
        self.is_pool: Mask = self.rows == split.segments.height
        self.sums = split.sums[np.where(self.is_pool, 0, self.rows), self.classes]
        self.sums[self.is_pool] = pool[self.classes[self.is_pool]]

        test = shortfall(self.sums, self.whole[self.classes], split.likeness[self.classes])
        if split.has_hidden_products:
            for label in np.unique(self.classes):
                own = self.classes == label
                sizes = self.sums[own, LINES]
                is_typical = ~self.is_pool[own] & (sizes >= THIN)
                scattered = test._replace(z=test.z[own], design_effect=test.design_effect[own])
                test.z[own], test.design_effect[own] = beyond_scatter(scattered, sizes, is_typical)
        self.p_value, self.design_effect = test.p_value, test.design_effect
        if split.has_groups_of_products():
            is_spread = is_widespread(
                self.sums, self.whole[self.classes], split.likeness[self.classes]
            )
            self.p_value[~is_spread] = 1
        self.q_value = np.ones_like(self.p_value)

    def pooled(self, members: Mask) -> Floats:
        sums: Floats = self.split.sums.sum(axis=0, where=members[..., None])
        return sums

    def flags(self) -> tuple[Mask, Mask]:
        """By segment and class: whether it is flagged itself, and whether as one of the pool."""
        flagged = np.zeros((self.split.segments.height + 1, len(self.whole)), dtype=bool)
        flagged[self.rows, self.classes] = self.q_value <= LEVEL
        return flagged[:-1], flagged[-1] & self.is_thin


def search(splits: list[Split]) -> pl.DataFrame:
    """The flagged rows of one model, costliest first, with `class` as a position."""
    tests = [_Tests(split) for split in splits if split.segments.height > 1]
    _control(tests)
    for child in tests:
        _drop_repeats(child, tests)
    # Repeats are discoveries too, and left in they would lower the bar for everything else.
    _control(tests)
    found = [_flagged(test) for test in tests if (test.q_value <= LEVEL).any()]
    if not found:
        return pl.DataFrame()
    return (
        pl.concat(found)
        .sort("grain", -pl.col("excess_cost"), *SEGMENT, "class")
        .with_columns(rank=pl.int_range(1, pl.len() + 1).over("grain"))
    )


def _control(tests: list[_Tests]) -> None:
    if not tests:
        return
    sizes = [test.p_value.size for test in tests]
    # Each dimension has its own share, so that one with thousands of tests drowns no other.
    shares = np.array([test.split.share for test in tests])
    weights = np.repeat(quotient(shares, np.array(sizes)), sizes)
    adjusted = q_values(np.concatenate([test.p_value for test in tests]), weights)
    for test, part in zip(tests, np.split(adjusted, np.cumsum(sizes)[:-1]), strict=True):
        test.q_value = part


def _drop_repeats(child: _Tests, tests: list[_Tests]) -> None:
    """Clear a pair's segments that are no worse than the rest of their flagged parent."""
    split = child.split
    if not (child.q_value <= LEVEL).any():
        return
    is_explained = np.zeros_like(child.is_thin)
    for parent in tests:
        column = _parent_column(split, parent.split)
        if column is None:
            continue
        names = pl.Enum(parent.split.segments["segment"])
        parent_of = split.segments[column].cast(names).to_physical().to_numpy()
        is_flagged, is_in_flagged_pool = (flags[parent_of] for flags in parent.flags())
        is_explained |= is_flagged | is_in_flagged_pool
        own = np.flatnonzero(~child.is_pool)
        own = own[is_flagged[child.rows[own], child.classes[own]]]
        parents, classes = parent_of[child.rows[own]], child.classes[own]
        whole = parent.split.sums[parents, classes]
        within = shortfall(child.sums[own], whole, split.likeness[classes])
        child.p_value[own[within.p_value * np.bincount(parent_of)[parents] > LEVEL]] = 1
    if is_explained.any():
        classes = child.classes[child.is_pool]
        others = child.pooled(child.is_thin & ~is_explained)[classes]
        unexplained = shortfall(others, child.whole[classes], split.likeness[classes])
        child.p_value[child.is_pool] = np.maximum(child.p_value[child.is_pool], unexplained.p_value)


def _parent_column(child: Split, parent: Split) -> str | None:
    """The child's column that names its parent's segments, if the child is a pair that has it."""
    if child.grain != parent.grain or parent.is_pair:
        return None
    columns = {"segment": child.name.startswith(f"{parent.name}+")}
    columns["subsegment"] = child.name.endswith(f"+{parent.name}")
    for column, is_named in columns.items():
        if is_named and child.segments[column].is_in(parent.segments["segment"].implode()).all():
            return column
    return None


def _flagged(tests: _Tests) -> pl.DataFrame:
    keep = tests.q_value <= LEVEL
    classes, is_pool, own = tests.classes[keep], tests.is_pool[keep], tests.sums[keep]
    rest = tests.whole[classes] - own
    recall, rest_recall = own[:, HITS] / own[:, LINES], rest[:, HITS] / rest[:, LINES]
    effective = own[:, LINES] / tests.design_effect[keep]
    pool = pl.DataFrame([(tests.split.name, POOL, ALL)], schema=SEGMENT, orient="row")
    names = pl.concat([tests.split.segments.select(SEGMENT), pool])[tests.rows[keep]]
    figures = {
        "grain": tests.split.grain,
        "class": classes,
        "pooled_segments": np.where(is_pool, tests.is_thin.sum(axis=0)[classes], 1),
        "support": own[:, LINES],
        "effective_support": effective,
        "recall": recall,
        "rest_recall": rest_recall,
        "shrunk_recall": (effective * recall + THIN * rest_recall) / (effective + THIN),
        "q_value": tests.q_value[keep],
        "excess_cost": own[:, COST] - own[:, LINES] * rest[:, COST] / rest[:, LINES],
    }
    return names.hstack(pl.DataFrame(figures))
