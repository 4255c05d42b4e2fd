import numpy as np
import polars as pl
import pytest
from scipy import stats

from fitpipe.analyses.shortfall import FINE_BUCKETS, against_rest, likeness_of

# The group's lines and hits, then the rest's.
TABLES = [(200, 70, 5000, 3000), (12, 0, 900, 700), (400, 380, 9000, 8900), (300, 2, 9000, 300)]


@pytest.mark.parametrize(("lines", "hits", "other_lines", "other_hits"), TABLES)
def test_independent_lines_get_nearly_fishers_mid_p_value(lines, hits, other_lines, other_hits):
    group = pl.DataFrame({"model": "m", "lines": lines, "hits": hits, "cost": 0})
    whole = group.with_columns(lines=lines + other_lines, hits=hits + other_hits)
    chances = stats.hypergeom(lines + other_lines, hits + other_hits, lines)
    exact = stats.norm.isf(chances.cdf(hits) - chances.pmf(hits) / 2)
    assert against_rest(group, whole, ["model"])["z"].item() == pytest.approx(exact, rel=0.1)


def likeness(lines, hits):
    """Of clusters that are both products and customers."""
    bucket = np.random.default_rng(1).integers(FINE_BUCKETS, size=len(lines))
    rows = pl.DataFrame({"model": "m", "product_bucket": bucket, "lines": lines, "hits": hits})
    rows = rows.group_by("model", "product_bucket").sum()
    return likeness_of(rows.with_columns(customer_bucket="product_bucket"), ["model"])


@pytest.mark.parametrize("products", [300, 30_000])
@pytest.mark.parametrize("correlation", [0.02, 0.3])
def test_buckets_recover_the_correlation_within_products(products, correlation):
    rng = np.random.default_rng(0)
    strength = 1 / correlation - 1
    lines = rng.integers(1, 60, products)
    hits = rng.binomial(lines, rng.beta(0.6 * strength, 0.4 * strength, products))
    assert likeness(lines, hits)["correlation"].item() == pytest.approx(correlation, rel=0.25)


def test_a_customers_lines_that_always_agree_count_as_one_and_guests_are_no_customer():
    hits = 4 * np.random.default_rng(0).integers(2, size=5000)
    found = likeness([*[4] * 5000, 50_000], [*hits, 20_000])
    assert found["customer_effect"].item() == pytest.approx(4, rel=0.1)
