import numpy as np
import polars as pl
import pytest
from scipy import stats

from fitpipe.metrics.statistics import critical_values, q_values, upper_tail


def test_tails_match_scipy():
    z = np.linspace(-8, 30, 50)
    assert upper_tail(z) == pytest.approx(stats.norm.sf(z), rel=1e-9, abs=0)


def test_few_degrees_of_freedom_thicken_the_tail():
    found = upper_tail(np.array([3.0, 3.0]), np.array([5, np.inf]))
    assert found == pytest.approx([0.01505, 0.00135], abs=1e-5)


def test_q_values_match_scipy():
    p = np.random.default_rng(0).random(200) ** 4
    assert q_values(p) == pytest.approx(stats.false_discovery_control(p))


def test_a_test_with_half_of_the_weight_has_half_of_the_error_rate():
    p = np.array([0.001, *[0.5] * 5000])
    assert q_values(p, np.array([5000, *[1] * 5000]))[0] == pytest.approx(0.002)


def test_no_tests_give_no_q_values():
    assert q_values(np.array([]), np.array([])).size == 0


def test_critical_values_share_the_level_among_the_tests():
    tests = np.array([1, 100, 1])
    assert critical_values(pl.Series(tests)).to_numpy() == pytest.approx(
        stats.norm.isf(0.025 / tests)
    )
