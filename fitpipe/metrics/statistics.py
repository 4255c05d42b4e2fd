"""What the analyses' statistics share. Intervals for rates are in `sql/macros.sql`."""

import math
from statistics import NormalDist
from typing import Any

import numpy as np
import polars as pl
from numpy.typing import NDArray

from fitpipe.core.classes import CLASSES

Floats = NDArray[Any]

LEVEL = 0.05
Z95 = NormalDist().inv_cdf(1 - LEVEL / 2)


def ratio(part: Floats, whole: Floats, otherwise: Floats | float = np.nan) -> Floats:
    """`part / whole`, or `otherwise` where there is no whole."""
    with np.errstate(divide="ignore", invalid="ignore"):
        return np.where(whole > 0, part / whole, otherwise)


def upper_tail(z: Floats, freedom: Floats | float = np.inf) -> Floats:
    """The chance that Student's t exceeds each `z`. By default, that a normal variable does."""
    if np.isinf(freedom).all():
        # `fitpipe matrix` comes this way, and importing SciPy would add a fifth to its time.
        return np.array([math.erfc(one / math.sqrt(2)) / 2 for one in z])
    from scipy.special import stdtr

    return np.asarray(stdtr(freedom, -z))


def critical_t(freedom: Floats, tests: Floats | int = 1) -> Floats:
    """The standard errors in half of an interval, where this many tests share the error rate."""
    from scipy.special import stdtrit

    return np.asarray(stdtrit(freedom, 1 - LEVEL / 2 / tests))


def q_values(p_values: Floats, weights: Floats | None = None) -> Floats:
    """Benjamini-Hochberg adjusted p-values. Tests share the error rate by weight, or equally."""
    scaled = p_values * (p_values.size if weights is None else math.fsum(weights) / weights)
    order = np.argsort(scaled)
    stepped = scaled[order] / np.arange(1, order.size + 1)
    adjusted = np.empty(order.size)
    adjusted[order] = np.minimum.accumulate(stepped[::-1])[::-1].clip(max=1)
    return adjusted


def critical_values(tests: pl.Series) -> pl.Series:
    """Bonferroni's two-sided z, for each row's number of tests."""
    z = {count: NormalDist().inv_cdf(1 - LEVEL / 2 / count) for count in tests.unique()}
    return tests.replace_strict(z, default=None, return_dtype=pl.Float64)


def class_position(column: str) -> pl.Expr:
    """A class's place on an axis of an array. Null comes after the three classes."""
    places = (pl.when(pl.col(column) == name).then(at) for at, name in enumerate(CLASSES))
    return pl.coalesce(*places, len(CLASSES)).alias(column)


def lines_array(rows: pl.DataFrame, *axes: tuple[pl.Expr, int]) -> Floats:
    """The rows' `lines`, added up into an array. An axis is each row's place on it, and a size."""
    lines = np.zeros([size for _, size in axes])
    places = tuple(rows.select(place).to_series().to_numpy() for place, _ in axes)
    np.add.at(lines, places, rows["lines"].cast(pl.Float64).to_numpy())
    return lines
