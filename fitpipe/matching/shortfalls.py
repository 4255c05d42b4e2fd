"""Find the days on which a feed has plainly fewer returns than the orders and delays predict.

The model is Poisson, by age, period and cohort. The returns expected on day t of the orders of
day d are

    lines[d] * order_level[d] * delay_share[t - d] * weekday_share[t] * feed_level[t]

Both levels are step functions. A sale or a return fee moves `order_level`, and nothing is
missing. A fault moves `feed_level`, since it strikes the returns of all orders on the same days.
Days are numbered from 0.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

Array = NDArray[Any]
# For each row of counts: its order day, its return day, and its returned lines.
Rows = tuple[Array, Array, Array]

# The log likelihood ratio that a step needs. Chance reaches it in few histories of some years.
EVIDENCE = 10
# A feed is plainly short below this share of its usual level, beyond two standard errors.
PLAINLY_SHORT = 0.75
# No sale or fee takes returns below this share, so such a fall is the feed's.
_LOWEST_ORDER_LEVEL = 0.35
_LONGEST_DELAY = 120
_MOST_STEPS = 12


class Stretch(NamedTuple):
    """The periods from `start` up to `stop`, and their level as a share of the others'."""

    start: int
    stop: int
    level: float
    evidence: float


@dataclass(frozen=True)
class Shortfall:
    """Days on which a feed was short, and the order days whose returns were due then."""

    first: int
    last: int
    returned: int
    expected: float
    first_order: int
    last_order: int
    complete_through: int | None  # set while the feed has not recovered


def oddest_stretch(observed: Array, expected: Array, only_low: bool = False) -> Stretch:
    """The periods whose ratio of observed to expected differs most surely from the rest's."""
    seen, due = (np.concatenate([[0], np.cumsum(each)]) for each in (observed, expected))
    size = len(observed)

    def best(starts: Array, stops: Array) -> Stretch:
        inside, share = seen[stops] - seen[starts], (due[stops] - due[starts]) / max(due[-1], 1e-9)
        outside, share = seen[-1] - inside, share.clip(1e-9, 1 - 1e-9)
        evidence = sum(
            count * np.log(np.maximum(count, 1e-9) / (max(seen[-1], 1) * part))
            for count, part in ((inside, share), (outside, 1 - share))
        )
        level = inside / share / np.maximum(outside / (1 - share), 1e-9)
        at = np.argmax(evidence := np.where(only_low & (level > 1), 0, evidence))
        return Stretch(int(starts[at]), int(stops[at]), level[at], evidence[at])

    # Search a coarse grid of lengths and places, then move each end to its best place.
    lengths = np.unique(np.geomspace(1, size, 24).astype(int))
    grid = [np.arange(0, size, max(1, length // 4)) for length in lengths]
    starts = np.concatenate(grid)
    found = best(starts, np.minimum(starts + np.repeat(lengths, list(map(len, grid))), size))
    found = best(np.arange(found.stop), np.full(found.stop, found.stop))
    return best(np.full(size - found.start, found.start), np.arange(found.start, size) + 1)


class Feed:
    """The model, fitted to a feed's returns. Unless `orders_vary`, the order level stays 1."""

    def __init__(self, lines: Array, rows: Rows, orders_vary: bool = False) -> None:
        ordered, returned, counts = rows
        self.days = days = len(lines)
        self._lines, self._rows, self._orders_vary = lines, rows, orders_vary
        self._delays = delays = np.minimum(returned - ordered, _LONGEST_DELAY)
        self.by_day = np.bincount(ordered + delays, counts, days)
        self._by_order, self._by_delay = (
            np.bincount(ordered, counts, days),
            np.bincount(delays, counts),
        )
        self._order_level, self._weekday_share, self._feed_level = np.ones((3, days))
        self._order_steps, self._feed_steps = np.zeros((2, days + 1), bool)
        self._refit()
        self.dispersion = _dispersion(self.by_day, self.due())
        for _ in range(_MOST_STEPS):
            if not self._add_step():
                break
            self._refit()

    def due(self) -> Array:
        """The returns of each day at a feed level of 1."""
        return self._arriving(self._lines * self._order_level, self._delay_share)

    def _arriving(self, lines: Array, delay_share: Array) -> Array:
        return np.asarray(np.convolve(lines, delay_share)[: self.days] * self._weekday_share)

    def _ahead(self) -> Array:
        """The feed's level on each day, and nothing on the days that have not come."""
        return np.pad(self._feed_level * self._weekday_share, (0, len(self._by_delay) - 1))

    def _due_by_order(self) -> Array:
        return self._lines * np.correlate(self._ahead(), self._delay_share)

    def _refit(self) -> None:
        """Iterative proportional fitting: each factor in turn is set to match its totals."""
        for _ in range(4):
            exposure = np.correlate(self._ahead(), self._lines * self._order_level)
            self._delay_share = self._by_delay / np.maximum(exposure, 1e-9)
            self._weekday_share = np.ones(self.days)
            weekdays = np.arange(self.days) % 7
            self._weekday_share = _levels(self.by_day, self.due() * self._feed_level, weekdays)
            self._feed_level = _levels(self.by_day, self.due(), self._feed_steps.cumsum()[:-1])
            steps = self._order_steps.cumsum()[:-1]
            self._order_level = _levels(self._by_order, self._due_by_order(), steps)

    def _add_step(self) -> bool:
        """Add the step that explains most, if it is beyond chance."""
        step, steps = oddest_stretch(self.by_day, self.due() * self._feed_level), self._feed_steps
        if self._orders_vary:
            other = oddest_stretch(self._by_order, self._due_by_order() * self._order_level)
            level = other.level if other.level < 1 else 1 / other.level
            # In a small shop the two look alike. A mild change that lasts is likelier a fee or a
            # season, and any other is likelier a fault.
            is_like_a_fee = level > 0.62 and other.stop - other.start >= 56
            margin = self.dispersion * (-4 if is_like_a_fee else 1)
            if level > _LOWEST_ORDER_LEVEL and other.evidence > max(
                step.evidence + margin, EVIDENCE * self.dispersion
            ):
                step, steps = other, self._order_steps
        if step.evidence < EVIDENCE * self.dispersion:
            return False
        steps[[step.start, step.stop]] = True
        return True

    def shortfalls(self, new_levels: list[int]) -> list[Shortfall]:
        """Each run of short days that later returns do not make up for, and that no change in the
        orders explains. `new_levels` are the days from which another level is known to be usual."""
        is_suspect = np.zeros(self.days, bool)
        for run in self._short_runs(new_levels, ~is_suspect):
            is_suspect[run.first : run.last + 1] = True
        if not is_suspect.any():
            return []
        # This fit only ever acquits: beside a backlog its two levels can drift against each other.
        return list(Feed(self._lines, self._rows, True)._short_runs(new_levels, is_suspect))

    def _short_runs(self, new_levels: list[int], among: Array) -> Iterator[Shortfall]:
        due, usual = self.due(), np.zeros(self.days)
        for start, stop in pairwise(sorted({0, *new_levels, self.days})):
            usual[start:stop] = _usual(self._feed_level[start:stop], due[start:stop])
        is_short = np.pad(among & (self._feed_level < PLAINLY_SHORT * usual), 1)
        for start, stop in np.flatnonzero(np.diff(is_short)).reshape(-1, 2).tolist():
            returned, expected = self.by_day[start:stop].sum(), (due * usual)[start:stop].sum()
            missing, daily = expected - returned, expected / (stop - start)
            at_most = returned + 2 * np.sqrt((returned + 1) * self.dispersion)
            if at_most >= PLAINLY_SHORT * expected or missing < 3 * daily:
                continue
            evidence = missing + returned * np.log(max(returned, 1) / expected)
            if evidence < EVIDENCE * self.dispersion * 0.8:
                continue
            if not self._is_made_up(start, stop - 1, missing, usual[start]):
                # The ends are uncertain by the days that it takes to gather some evidence.
                doubt = int(3 * self.dispersion * (stop - start) / evidence) + 1
                yield self._dated(start, stop - 1, returned, expected, doubt)

    def lacks(self, gap: Shortfall, gaps: list[Shortfall]) -> bool:
        """Whether this, the sum of several sources, lacks what one of them lacks in one of its
        gaps. It does not if another source took over, or if the source is a trifle."""
        due = self.due()
        is_usual = np.ones(self.days, bool)
        for other in gaps:
            is_usual[other.first : other.last + 1] = False
        usual, days = self.by_day[is_usual].sum(), slice(gap.first, gap.last + 1)
        expected = due[days].sum() * usual / max(due[is_usual].sum(), 1e-9)
        lacking, missing = expected - self.by_day[days].sum(), gap.expected - gap.returned
        # That a source began later than the orders is common, so it takes proof.
        chance = 3 * np.sqrt(self.dispersion * expected * (1 + expected / max(usual, 1)))
        proof = chance if gap.first_order < 0 else 0
        return bool(missing > 0.05 * expected and lacking > max(0.4 * missing, proof))

    def _is_made_up(self, first: int, last: int, missing: float, usual: float) -> bool:
        """Whether the returns were only late: after a holiday, a backlog or a change of carrier."""
        ordered, returned, counts = self._rows
        later = counts[(ordered <= last) & (returned > last)].sum()
        # Late means by the delays of the months before, where there were enough returns.
        is_before = (ordered >= first - 150) & (ordered < first - 30)
        before, shares = np.bincount(self._delays, counts * is_before), self._delay_share
        if before.sum() >= 200:
            shares = before * shares.sum() / before.sum()
        lines = self._lines * self._order_level * (np.arange(self.days) <= last)
        surplus = later - usual * self._arriving(lines, shares)[last + 1 :].sum()
        allowance = max(0.25 * missing, 2.5 * np.sqrt(later * self.dispersion))
        return bool(surplus >= max(0.5 * missing, missing - allowance))

    def _dated(
        self, first: int, last: int, returned: float, expected: float, doubt: int
    ) -> Shortfall:
        shares = self._by_delay.cumsum() / self._by_delay.sum()
        soonest, latest = np.searchsorted(shares, [0.02, 0.98]).tolist()
        is_over = last + doubt + 3 < self.days
        return Shortfall(
            *(first, last, int(returned), float(expected)),
            first_order=first - doubt - latest,
            last_order=last + doubt - soonest,
            complete_through=None if is_over else first - doubt,
        )


def _levels(observed: Array, expected: Array, groups: Array) -> Array:
    """For each period, the ratio of its group's totals."""
    totals = np.bincount(groups, observed) / np.maximum(np.bincount(groups, expected), 1e-9)
    return np.asarray(totals[groups])


def _usual(levels: Array, weights: Array) -> float:
    """A level a little above the median, since a fault only lowers it. Silence does not count."""
    weights = weights * (levels >= 0.2 * levels @ weights / max(weights.sum(), 1e-9))
    if not weights.any():
        return 0
    return float(np.quantile(levels, 0.6, weights=weights, method="inverted_cdf"))


def _dispersion(observed: Array, expected: Array) -> float:
    """How many times Poisson's variance the weeks show: returns come in parcels and batches.
    It is measured from each week to the next, so that a step does not raise it."""
    weeks = np.arange(len(observed)) // 7
    seen, due = np.bincount(weeks, observed), np.bincount(weeks, expected)
    changes = np.abs(np.diff((seen - due)[due >= 1] / np.sqrt(due[due >= 1])))
    # Three quarters of the differences of two normal values are within 1.63 standard deviations.
    return max(1.0, float(np.quantile(changes, 0.75) / 1.63) ** 2) if len(changes) >= 12 else 1.5
