"""Find the weeks in which a model's figures moved beyond chance.

Each week is judged on itself and earlier weeks alone, so a new week never alters an old finding.
"""

from functools import partial
from typing import NamedTuple

import numpy as np

from fitpipe.core.classes import CLASSES, TOO_LARGE, TOO_SMALL
from fitpipe.metrics.statistics import Floats, ratio

METRICS = (*(f"{name}_recall" for name in CLASSES), "cost_per_line", "miss_gap")
COST, GAP = len(CLASSES), len(CLASSES) + 1

# The newest one to four weeks are tested against the two to eight before them.
SPANS = np.arange(1, 5)
SHORTEST_BASELINE, LONGEST_BASELINE = 2, 8
# A model has 260 tests a quarter, and chance passes this mark once in 16,000.
THRESHOLD = 4.0
# A smaller move is not worth an alert however sure it is: points of a rate, a share of the cost.
LEAST_RATE_MOVE, LEAST_COST_MOVE = 0.01, 0.02
# The weeks from which a model's usual swings are learnt.
MEMORY = 26
# Among lines without a category the mix cannot be held constant. These are the standard deviations
# allowed for its moves: points of a recall, and a share of the cost.
MIX_RATE, MIX_COST = 0.025, 0.07


class Change(NamedTuple):
    """Weeks are positions in the series. The arrays have a value for each of METRICS."""

    first_week: int
    detected_week: int
    before: Floats
    after: Floats
    z: Floats
    # The metrics that moved: recalls first, since the others follow from them, then the clearest.
    moved: list[int]


def find_changes(cells: Floats, is_mixed: Floats, costs: Floats) -> list[Change]:
    """The changes in matrices by week and stratum. After one, the baseline starts afresh.

    `is_mixed` marks the strata whose lines have no category.
    """
    if len(cells) <= SHORTEST_BASELINE:
        return []
    moments = _moments(cells, costs)
    compare = partial(_compare, is_mixed=is_mixed, largest=np.array([1, 1, 1, costs.max()]))
    before, after, variance, _ = compare(moments[:, :-1], moments[:, 1:])
    swings = _usual_swings(np.nan_to_num(ratio((after - before) ** 2, variance)))
    running = np.concatenate([np.zeros_like(moments[:, :1]), moments.cumsum(axis=1)], axis=1)
    changes: list[Change] = []
    origin = week = 0
    # A quarter at a time, since all that follows a change has to be tested again.
    while week < len(cells):
        first, end = _windows(np.arange(week, min(week + 13, len(cells))), origin)
        baseline = running[:, first] - running[:, np.maximum(origin, first - LONGEST_BASELINE)]
        before, after, variance, of_mix = compare(baseline, running[:, end] - running[:, first])
        z = np.nan_to_num(ratio(after - before, np.sqrt(variance * swings[first] + of_mix)))
        least = np.where(np.arange(len(METRICS)) == COST, LEAST_COST_MOVE * before, LEAST_RATE_MOVE)
        strength = np.abs(z) * (np.abs(after - before) >= least)
        clearest = strength.max(axis=1)
        week += 13
        if (clearest > THRESHOLD).any():
            best = np.argmax(clearest * (end == end[clearest > THRESHOLD].min()))
            moved = np.flatnonzero(strength[best] > THRESHOLD).tolist()
            moved.sort(key=lambda metric: (metric >= COST, -strength[best, metric]))
            origin = week = int(end[best])
            figures = before[best], after[best], z[best]
            changes.append(Change(int(first[best]), week - 1, *figures, moved))
    return changes


def _windows(weeks: Floats, origin: int) -> tuple[Floats, Floats]:
    """The start and the exclusive end of each span that ends in one of `weeks`."""
    end = np.repeat(weeks + 1, SPANS.size)
    first = end - np.tile(SPANS, weeks.size)
    has_baseline = first >= origin + SHORTEST_BASELINE
    return first[has_baseline], end[has_baseline]


def _moments(cells: Floats, costs: Floats) -> Floats:
    """The count, sum and sum of squares, each by week, stratum, and recall or cost."""
    support, hits = cells.sum(axis=-1), cells.diagonal(axis1=-2, axis2=-1)
    of_cost = [(cells * costs**power).sum(axis=(-2, -1))[..., None] for power in range(3)]
    return np.concatenate([[support, hits, hits], of_cost], axis=-1)


def _compare(old: Floats, new: Floats, is_mixed: Floats, largest: Floats) -> list[Floats]:
    """Each metric before and after, and the variances of its move: by chance, and by the mix.

    Strata are compared with themselves and weighted as by Mantel and Haenszel, so that a change
    in their mix moves nothing.
    """
    lines, total, squares = old + new
    weight = ratio(old[0] * new[0], lines, 0)
    weights = weight.sum(axis=-2)
    before, after = (
        ratio(ratio(side[1] * weight, side[0], 0).sum(axis=-2), weights) for side in (old, new)
    )
    spread = ratio(squares - ratio(total**2, lines, 0), lines - 1, 0).clip(min=0)
    # Two lines of the largest value keep a few rare events from passing for a change.
    variance = ratio((weight * spread).sum(axis=-2) + 2 * largest**2, weights**2)
    usual = np.where(np.arange(GAP) == COST, MIX_COST * (before + after) / 2, MIX_RATE)
    of_mix = (usual * ratio(weight[:, is_mixed].sum(axis=-2), weights)) ** 2
    return [
        np.column_stack([figures, figures[:, TOO_LARGE] + sign * figures[:, TOO_SMALL]])
        for figures, sign in ((before, -1), (after, -1), (variance, 1), (of_mix, 1))
    ]


def _usual_swings(squared_steps: Floats) -> Floats:
    """For each week, how many times chance's variance the moves from week to week had before it.

    Lines that share an order or a product, and a changing catalogue, make them larger.
    """
    excess = np.zeros_like(squared_steps)
    variances = np.ones((len(squared_steps) + 2, len(METRICS)))
    for week, step in enumerate(squared_steps):
        # A real change counts as three standard errors, so that it does not hide the next.
        excess[week] = np.minimum(step, 9 * variances[week + 1]) - 1
        remembered = excess[max(0, week + 1 - MEMORY) : week + 1]
        variances[week + 2] += np.maximum(remembered.sum(axis=0) / (len(remembered) + 1), 0)
    return variances
