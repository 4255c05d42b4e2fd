"""Estimate recall and precision against true fit, from counts against a noisy label.

`lines` has the axes (segment, label, predicted), and `answers` a last axis for the surveyed class.
The labels are the three classes, then excluded returns.
"""

from collections.abc import Sequence
from itertools import product
from typing import NamedTuple

import numpy as np

from fitpipe.core.classes import FIT, TOO_LARGE, TOO_SMALL
from fitpipe.metrics.statistics import Floats, ratio

RECALL, PRECISION = range(2)
_SAME = np.eye(3)


class Corrected(NamedTuple):
    """Both have the axes (segment, recall or precision, class)."""

    rate: Floats
    # The independent lines that would make the rate as certain as it is.
    trials: Floats


def double_sample(lines: Floats, answers: Floats) -> Corrected:
    """Share out each cell's lines as its survey answers fell. Segment 0 must be the whole shop."""
    mix = _mix(answers)
    true = np.einsum("slp,slpt->stp", lines, mix)
    slopes = _slopes(true)
    of_orders = np.einsum("slp,srclp->src", lines, np.einsum("srctp,slpt->srclp", slopes, mix) ** 2)
    return _with_trials(true, of_orders + _survey_variance(lines, answers, slopes))


def gap_bias(lines: Floats, answers: Floats) -> tuple[float, float]:
    """What label noise adds to one matrix's miss gap, and the variance of that estimate.

    NaN if either misfit class is absent.
    """
    lines, answers = lines[None], answers[None]
    true = np.einsum("slp,slpt->stp", lines, _mix(answers))
    shift = (_rates(lines[:, :3]) - _rates(true))[0, RECALL]
    slopes = _slopes(true)
    gap_slopes = slopes[:, :, [TOO_LARGE]] - slopes[:, :, [TOO_SMALL]]
    variance = _survey_variance(lines, answers, gap_slopes)[0, RECALL, 0]
    return float(shift[TOO_LARGE] - shift[TOO_SMALL]), float(variance)


def fitting_shares(answers: Floats) -> Floats:
    """The share of one matrix's lines that truly fitted, by label and prediction."""
    return _mix(answers[None])[0, :3, :, FIT]


def stated_ranges(lines: Floats, ranges: Sequence[Sequence[float]]) -> list[Corrected]:
    """Undo noise at the stated rates: the middle of their ranges first, then their ends.

    `ranges` has the ends for too-small garments kept, too-large ones kept, and size returns that
    fitted. Given the true class, the label must not depend on the prediction.
    """
    middle = tuple(sum(ends) / 2 for ends in ranges)
    return [_unmixed(lines[:, :3], rates) for rates in dict.fromkeys([middle, *product(*ranges)])]


def _mix(answers: Floats) -> Floats:
    """The shares of the true classes in each cell.

    A broader mix counts as one more answer, so that a cell without any has a mix too: a segment
    leans on the shop, the shop on the label's other cells, and those on the label itself.
    """

    def leaning(own: Floats, broader: Floats) -> Floats:
        mix: Floats = (own + broader) / (own.sum(-1, keepdims=True) + 1)
        return mix

    of_label = answers[0].sum(1, keepdims=True)
    pooled = ratio(of_label, of_label.sum(-1, keepdims=True), np.eye(4, 3)[:, None])
    return leaning(answers, leaning(answers[0], pooled))


def _survey_variance(lines: Floats, answers: Floats, slopes: Floats) -> Floats:
    """The variance that comes from asking only some lines, by the delta method."""
    asked = answers.sum(-1)
    # Half an answer of each class, so that a class that nobody happened to give is not ruled out.
    mix = (answers + 0.5) / (asked[..., None] + 1.5)
    mean, square = (np.einsum("srctp,slpt->srclp", slopes**power, mix) for power in (1, 2))
    weight = lines**2 / np.maximum(asked, 1)
    variance: Floats = np.einsum("slp,srclp->src", weight, square - mean**2)
    return variance


def _wholes(true: Floats) -> Floats:
    return np.stack([true.sum(2), true.sum(1)], axis=1)


def _rates(true: Floats) -> Floats:
    return ratio(np.diagonal(true, axis1=1, axis2=2)[:, None], _wholes(true))


def _slopes(true: Floats) -> Floats:
    """How much each rate moves with one more line in each cell of true class by prediction."""
    in_row, in_column = np.broadcast_arrays(_SAME[:, :, None], _SAME[:, None, :])
    rates, wholes = (values[..., None, None] for values in (_rates(true), _wholes(true)))
    return ratio(in_row * in_column - np.stack([in_row, in_column]) * rates, wholes)


def _with_trials(true: Floats, variance: Floats) -> Corrected:
    """The rates, on as many lines as would give this variance, and no more than exist."""
    rate, wholes = _rates(true), _wholes(true)
    spread = rate * (1 - rate)
    trials = np.where(spread > 0, np.minimum(ratio(spread, variance, np.inf), wholes), wholes)
    return Corrected(rate, trials)


def _unmixed(cells: Floats, rates: Sequence[float]) -> Corrected:
    true = _unmix(cells, *rates)
    variance = np.zeros((len(cells), 2, 3))
    for cell in np.eye(9).reshape(9, 3, 3):
        moved = _rates(_unmix(cells + cell, *rates)) - _rates(true)
        variance += (cells * cell).sum((1, 2))[:, None, None] * np.nan_to_num(moved) ** 2
    return _with_trials(true, variance)


def _unmix(cells: Floats, kept_small: float, kept_large: float, false_reasons: float) -> Floats:
    """The matrix of true class by prediction that would have been labelled as `cells`."""
    kept = np.array([kept_small, 0, kept_large])[:, None]
    # Taking the kept misfits from the fit row leaves the predictions that true fits get.
    fits = np.clip(cells[:, FIT] - (cells * kept / (1 - kept)).sum(1), 0, None)
    fits = ratio(fits, fits.sum(-1, keepdims=True))[:, None]
    false = false_reasons * cells.sum(-1, keepdims=True) * fits
    true: Floats = np.clip(cells - false, 0, None) / (1 - kept)
    true[:, FIT] = 0
    true[:, FIT] = fits[:, 0] * np.clip(cells.sum((1, 2)) - true.sum((1, 2)), 0, None)[:, None]
    return true
