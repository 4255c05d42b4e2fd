import numpy as np
import pytest
from fitpipe.stats.shortfall import FINE_BUCKETS, fine_bucket, product_correlation, shortfall
from scipy import stats

# The group's lines and hits, then the rest's.
TABLES = [(200, 70, 5000, 3000), (12, 0, 900, 700), (400, 380, 9000, 8900), (300, 2, 9000, 300)]


@pytest.mark.parametrize(("lines", "hits", "other_lines", "other_hits"), TABLES)
def test_independent_lines_get_nearly_fishers_mid_p_value(lines, hits, other_lines, other_hits):
    group = np.array([[lines, hits, 0.0]])
    whole = group + np.array([other_lines, other_hits, 0])
    chances = stats.hypergeom(lines + other_lines, hits + other_hits, lines)
    exact = stats.norm.isf(chances.cdf(hits) - chances.pmf(hits) / 2)
    assert shortfall(group, whole, np.zeros((1, 2))).z[0] == pytest.approx(exact, rel=0.1)


@pytest.mark.parametrize("products", [300, 30_000])
@pytest.mark.parametrize("correlation", [0.02, 0.3])
def test_buckets_recover_the_correlation_within_products(products, correlation):
    rng = np.random.default_rng(0)
    strength = 1 / correlation - 1
    lines = rng.integers(1, 60, products)
    hits = rng.binomial(lines, rng.beta(0.6 * strength, 0.4 * strength, products))
    bucket = fine_bucket(np.arange(products, dtype=np.uint64))
    sums = (np.bincount(bucket, part, FINE_BUCKETS) for part in (lines - hits, hits))
    assert product_correlation(*sums) == pytest.approx(correlation, rel=0.25)
