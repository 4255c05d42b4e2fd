"""Search segments for weak recall: the part that runs and `fitpipe matrix` share."""

from collections.abc import Sequence

import polars as pl
from polars import col, lit

from fitpipe.analyses.shortfall import RECALL, REST_RECALL, against_rest, likeness_of, with_p_values
from fitpipe.core.classes import ALL, UNKNOWN
from fitpipe.metrics.dimensions import Dimension
from fitpipe.metrics.statistics import LEVEL, q_values

CLASS_KEY = ("model", "grain", "actual")
SPLIT = ("model", "grain", "dimension")
WHOLE = (*SPLIT, "actual")
KEY = (*WHOLE, "segment", "subsegment")
PARENT = (*CLASS_KEY, "parent_dimension", "parent")

# A segment too small to expect this many lines of a class is thin. Shrinking adds as many lines
# at the rest's recall.
THIN = 30
POOL = "(thin segments)"
# A segment is not worth a test unless having no hit at all would be this unlikely.
TESTABLE = 1e-3

IS_FLAGGED = col("q_value") <= LEVEL
IS_POOL = col("segment") == POOL


def search(
    buckets: pl.DataFrame,
    cells: pl.DataFrame,
    clusters: pl.DataFrame,
    dimensions: Sequence[Dimension],
    hidden_correlation: float = 0.0,
) -> pl.DataFrame:
    """The flagged rows of `weak_segments`, costliest first.

    `buckets` has KEY, bucket, lines and hits. `cells` has KEY, predicted, lines and cost.
    `clusters` has CLASS_KEY and the columns of `cluster_buckets.sql`. Lines without a product may
    still be of one, and are then taken to have `hidden_correlation`.
    """
    segments = _segments(buckets, cells)
    wholes = _added(segments, WHOLE)
    likeness = likeness_of(clusters, CLASS_KEY).with_columns(hidden_correlation=hidden_correlation)

    def judged(groups: pl.DataFrame) -> pl.DataFrame:
        miss_rate = 1 - col("hits_whole") / col("lines_whole")
        tests = against_rest(groups, wholes, WHOLE).filter(miss_rate ** col("lines") < TESTABLE)
        tests = with_p_values(tests.join(likeness, on=CLASS_KEY), wholes, WHOLE)
        return _cleared(tests, col("has_groups_of_products") & ~col("is_widespread"))

    singles, pools = judged(segments), judged(_pools(segments))
    tests = _with_q_values(singles, pools)
    if (links := _links(segments, dimensions)).height and tests.filter(IS_FLAGGED).height:
        # A pair's segments must be worse than the rest of their flagged parent, alone or pooled.
        flagged = tests.filter(IS_FLAGGED)
        parents = _as_parents(segments.join(flagged, on=KEY, how="semi"))
        pooled = segments.filter("is_thin").join(flagged.filter(IS_POOL), on=WHOLE, how="semi")
        explained = links.join(pl.concat([parents, _as_parents(pooled)]), on=PARENT, how="semi")
        pools = judged(_pools(segments.join(explained, on=KEY, how="anti")))
        children = segments.join(links, on=KEY).join(likeness, on=CLASS_KEY)
        within = with_p_values(against_rest(children, parents, PARENT), parents, PARENT)
        distinct = within.filter(col("p_value") * col("siblings") <= LEVEL)
        repeats = links.join(parents, on=PARENT, how="semi")
        repeats = repeats.join(distinct, on=[*KEY, "parent_dimension"], how="anti")
        singles = singles.join(repeats.select(*KEY, is_repeat=True).unique(), on=KEY, how="left")
        # Repeats are discoveries too, and left in they would lower the bar for everything else.
        tests = _with_q_values(_cleared(singles, col("is_repeat")), pools)
    return _published(tests.filter(IS_FLAGGED))


def _segments(buckets: pl.DataFrame, cells: pl.DataFrame) -> pl.DataFrame:
    """A group for each segment and class."""
    misses = cells.filter(col("actual") != col("predicted")).group_by(KEY)
    miss_costs = misses.agg(miss_cost=(col("lines") * col("cost")).sum() / pl.sum("lines"))
    lines = pl.sum("lines")
    # Choosing by the class's own count would pool the segments where it is rare, and any model
    # that knows it is rare there catches less of it.
    expected = lines.over(*SPLIT, "segment", "subsegment") * lines.over(WHOLE) / lines.over(SPLIT)
    return (
        buckets.filter(col("lines") > 0)
        .group_by(KEY)
        .agg(
            pl.sum("lines", "hits"),
            buckets=pl.struct("bucket", "lines", "hits"),
            products=col("bucket").count(),
        )
        .join(miss_costs, on=KEY, how="left")
        .with_columns(
            cost=((col("lines") - col("hits")) * col("miss_cost").fill_nan(0)).fill_null(0),
            pooled_segments=1,
            is_thin=expected < THIN,
            # False without products, and where each segment is one product or a part of one.
            has_groups_of_products=pl.max("products").over(SPLIT) > 1,
        )
    )


def _added(segments: pl.DataFrame, keys: Sequence[str]) -> pl.DataFrame:
    return segments.group_by(keys).agg(
        pl.sum("lines", "hits", "cost", "pooled_segments"),
        col("buckets").explode(),
        col("has_groups_of_products").any(),
    )


def _pools(segments: pl.DataFrame) -> pl.DataFrame:
    """A group for the thin segments of each dimension and class."""
    pools = _added(segments.filter("is_thin"), WHOLE).filter(col("pooled_segments") > 1)
    return pools.with_columns(
        segment=lit(POOL, pl.Categorical), subsegment=lit(ALL, pl.Categorical)
    )


def _cleared(tests: pl.DataFrame, where: pl.Expr) -> pl.DataFrame:
    return tests.with_columns(p_value=pl.when(where).then(1.0).otherwise("p_value"))


def _with_q_values(*parts: pl.DataFrame) -> pl.DataFrame:
    """Each dimension has its own share of the model's error rate, so that one with thousands of
    tests drowns no other. The share is less where it looks at the same lines again."""
    repeats = (col("subsegment") != ALL).any().over(SPLIT).cast(pl.Int8) + (col("grain") != "all")
    tests = pl.concat(parts, how="diagonal_relaxed")
    tests = tests.with_columns(weight=0.25**repeats / pl.len().over(SPLIT), q_value=1.0)
    adjusted = (
        own.with_columns(q_value=q_values(own["p_value"].to_numpy(), own["weight"].to_numpy()))
        for own in tests.partition_by("model")
    )
    return pl.concat([tests.clear(), *adjusted])


def _links(segments: pl.DataFrame, dimensions: Sequence[Dimension]) -> pl.DataFrame:
    """Each of a pair's segments with each of its two parents, and how many share that parent."""
    sides = [
        (pair.name, column, side == 0)
        for pair in dimensions
        for side, column in enumerate(pair.columns)
        if len(pair.columns) > 1
    ]
    schema = {
        "dimension": pl.Categorical,
        "parent_dimension": pl.Categorical,
        "is_first": pl.Boolean,
    }
    return (
        segments.select(KEY)
        .join(pl.DataFrame(sides, schema, orient="row"), on="dimension")
        .with_columns(parent=pl.when("is_first").then("segment").otherwise("subsegment"))
        .with_columns(siblings=pl.len().over(*PARENT, "dimension"))
    )


def _as_parents(segments: pl.DataFrame) -> pl.DataFrame:
    return segments.rename({"dimension": "parent_dimension", "segment": "parent"})


def _published(flagged: pl.DataFrame) -> pl.DataFrame:
    effective = col("lines") / col("design_effect")
    is_unknown = (col("segment") == UNKNOWN) | (col("subsegment") == UNKNOWN)
    cause = pl.when(IS_POOL).then(lit("thin_segments")).when(is_unknown).then(lit("unknown_value"))
    rows = flagged.select(
        *(col(name).cast(pl.String) for name in KEY),
        "pooled_segments",
        "q_value",
        cause=cause.otherwise(lit("model")),
        support="lines",
        effective_support=effective,
        recall=RECALL,
        rest_recall=REST_RECALL,
        shrunk_recall=(effective * RECALL + THIN * REST_RECALL) / (effective + THIN),
        excess_cost=(col("cost") - col("lines") * col("rest_cost") / col("rest_lines")).round(6),
    )
    ranked = rows.sort("model", "grain", -col("excess_cost"), *KEY[2:]).rename({"actual": "class"})
    return ranked.with_columns(rank=pl.int_range(1, pl.len() + 1).over("model", "grain"))
