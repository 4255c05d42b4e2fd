"""Tail probabilities, and their correction for the number of tests."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

Numbers = NDArray[Any]

LEVEL = 0.05


def upper_tail(z: Numbers, freedom: Numbers | float = np.inf) -> Numbers:
    """The chance that Student's t exceeds each `z`."""
    from scipy.special import stdtr

    return np.asarray(stdtr(freedom, -z))


def critical_t(freedom: Numbers, tests: Numbers | int = 1) -> Numbers:
    """The standard errors in half of an interval, where this many tests share the error rate."""
    from scipy.special import stdtrit

    return np.asarray(stdtrit(freedom, 1 - LEVEL / 2 / tests))


def q_values(p_values: Numbers) -> Numbers:
    """Benjamini-Hochberg adjusted p-values."""
    order = np.argsort(p_values)
    stepped = p_values[order] * order.size / np.arange(1, order.size + 1)
    adjusted = np.empty(order.size)
    adjusted[order] = np.minimum.accumulate(stepped[::-1])[::-1].clip(max=1)
    return adjusted
