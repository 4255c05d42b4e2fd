"""Test whether a group of lines has lower recall than the rest, when a product's lines are alike.

A group is a row with `lines`, `hits` and `buckets`: a list of those sums by bucket of products,
in which the null bucket holds the lines without one. `segment_buckets.sql` says why.
"""

from collections.abc import Sequence

import polars as pl
from polars import col

from fitpipe.metrics.statistics import Z95, upper_tail

# As in segment_buckets.sql and cluster_buckets.sql.
BUCKETS, FINE_BUCKETS = 32, 1024
# A group that is no worse than this, even if its lines are independent, is not looked into.
LEAST_Z = 1.0
# Where products are hidden, each is taken to have this share of all lines.
HIDDEN_PRODUCT_SHARE = 0.01

RECALL = col("hits") / col("lines")
REST_RECALL = col("rest_hits") / col("rest_lines")


def likeness_of(clusters: pl.DataFrame, by: Sequence[str]) -> pl.DataFrame:
    """From `cluster_buckets.sql`: the `correlation` of hits between two lines of one product, and
    the `customer_effect`, by which the lines of one customer multiply a variance."""
    total = pl.sum("lines")
    recall = pl.sum("hits") / total
    spread = _squares(col("hits") - recall * col("lines"), FINE_BUCKETS) / (recall * (1 - recall))
    pairs = _squares(col("lines"), FINE_BUCKETS) - total
    clusters = clusters.cast({"lines": pl.Float64, "hits": pl.Float64})
    products = clusters.drop_nulls("product_bucket")
    # The largest customer may be a stand-in for many, such as "guest".
    customers = clusters.drop_nulls("customer_bucket")
    customers = customers.filter(col("lines") < pl.max("lines").over(by))
    correlation = pl.when(pairs > 0).then((spread - total) / pairs)
    return (
        clusters.select(by)
        .unique()
        .join(products.group_by(by).agg(correlation=correlation), on=by, how="left")
        .join(customers.group_by(by).agg(customer_effect=spread / total), on=by, how="left")
        .with_columns(col("correlation", "customer_effect").fill_nan(0).fill_null(0).round(8))
        .with_columns(col("correlation").clip(0, 1), col("customer_effect").clip(lower_bound=1))
    )


def against_rest(groups: pl.DataFrame, wholes: pl.DataFrame, on: Sequence[str]) -> pl.DataFrame:
    """Adds the sums of the rest of each group's whole, and `z`, as if lines were independent.

    `z` is the signed root of the two-by-two likelihood ratio, positive where the group is worse.
    Unlike the usual z it stays accurate far into the tail when recall is near 0 or 1.
    """
    sums = ("lines", "hits", "cost")
    rest = {f"rest_{name}": col(f"{name}_whole") - col(name) for name in sums}
    recall = col("hits_whole") / col("lines_whole")
    deviance = 2 * pl.sum_horizontal(
        (observed * (observed / (col(lines) * share)).log()).fill_nan(0)
        for lines, hits in (("lines", "hits"), ("rest_lines", "rest_hits"))
        for observed, share in ((col(hits), recall), (col(lines) - col(hits), 1 - recall))
    )
    return (
        groups.join(wholes.select(*on, *sums), on=on, suffix="_whole")
        .with_columns(**rest)
        .filter(col("rest_lines") > 0)
        .with_columns(z=deviance.clip(lower_bound=0).sqrt() * (REST_RECALL - RECALL).sign())
    )


def with_p_values(tests: pl.DataFrame, wholes: pl.DataFrame, on: Sequence[str]) -> pl.DataFrame:
    """Adds `p_value`, `is_widespread`, and `design_effect`: the lines worth one independent line.

    Besides what `against_rest` and `likeness_of` give, a test has `hidden_correlation`.
    """
    tests = tests.with_row_index("test")
    candidates = tests.filter(col("z") > LEAST_Z)
    named = 1 - col("hidden_share")
    of_products = col("correlation") * col("concentration")
    hidden = pl.min_horizontal("lines", "rest_lines") * col("hidden_share")
    of_one_product = pl.min_horizontal(hidden, HIDDEN_PRODUCT_SHARE * col("lines_whole"))
    of_hidden = col("hidden_correlation") * col("hidden_share") * of_one_product
    effect = (
        col("customer_effect")
        + (of_products - col("correlation") * named).clip(lower_bound=0)
        + of_hidden
    )
    # Part of the variance is itself an estimate, which Satterthwaite's formula allows for.
    doubt = of_products**2 / (BUCKETS - 1)
    found = candidates.join(_by_product(candidates, wholes, on), on="test")
    t, freedom = found.select(t=col("z") / effect.sqrt(), freedom=effect**2 / doubt)
    p_values = pl.Series("p_value", upper_tail(t.to_numpy(), freedom.to_numpy()), pl.Float64)
    found = found.select("test", "is_widespread", design_effect=effect).with_columns(p_values)
    return tests.join(found, on="test", how="left").with_columns(col("p_value").fill_null(1))


def _by_product(tests: pl.DataFrame, wholes: pl.DataFrame, on: Sequence[str]) -> pl.DataFrame:
    """For each test: how few products set the group apart, and whether its shortfall runs through
    them. Real models fail outright on the odd product, far more often than any bell curve allows,
    and that product would flag whichever group it fell in."""
    of_whole = _by_bucket(wholes.join(tests, on=on, how="semi"), on, "all")
    rows = (
        tests.select("test", *on, "lines", "rest_lines", "rest_hits", "correlation")
        .join(of_whole, on=on)
        .join(_by_bucket(tests, ["test"], "own"), ["test", "bucket"], "left", nulls_equal=True)
        .with_columns(col("own_lines", "own_hits").fill_null(0))
    )
    lines, hits, is_named = col("own_lines"), col("own_hits"), col("bucket").is_not_null()
    # A product that is on both sides, as in a band of heights, cancels out of the difference.
    apart = (lines / col("lines") - (col("all_lines") - lines) / col("rest_lines")) * is_named
    # A bestseller's lines repeat each other, so it counts for little more than any other product.
    repeats = 1 + col("correlation") * (lines - 1).clip(lower_bound=0) * is_named
    excess = (lines * REST_RECALL - hits) / repeats
    of_single_lines = (lines - hits) * REST_RECALL**2 + hits * (1 - REST_RECALL) ** 2
    scatter = pl.when(is_named).then(excess**2).otherwise(of_single_lines)
    rows = rows.with_columns(apart=apart, excess=excess, scatter=scatter)
    independent = (1 / col("lines") + 1 / col("rest_lines")).first()
    return rows.group_by("test").agg(
        # Rounded, since floats that are added in another order differ in their last digits.
        concentration=(_squares(col("apart"), BUCKETS) / independent).round(6),
        hidden_share=(lines * ~is_named).sum() / lines.sum(),
        # That takes about four products.
        is_widespread=pl.sum("excess") > Z95 * pl.sum("scatter").sqrt(),
    )


def _by_bucket(groups: pl.DataFrame, keys: Sequence[str], side: str) -> pl.DataFrame:
    rows = groups.select(*keys, "buckets").explode("buckets").unnest("buckets")
    return rows.group_by(*keys, "bucket").agg(pl.sum("lines", "hits").name.prefix(f"{side}_"))


def _squares(values: pl.Expr, buckets: int) -> pl.Expr:
    """An unbiased estimate of the sum of squares of the values that were hashed into buckets."""
    return ((values**2).sum() * buckets - values.sum() ** 2) / (buckets - 1)
