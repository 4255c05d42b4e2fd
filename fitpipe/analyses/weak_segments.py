"""Where is a model's recall really worse than elsewhere?"""

from collections.abc import Sequence

import polars as pl
from duckdb import DuckDBPyConnection
from polars import col, lit

from fitpipe.analyses import Analysis, noted
from fitpipe.analyses.weak_search import KEY, SPLIT, THIN, search
from fitpipe.core.classes import CLASSES, UNKNOWN
from fitpipe.core.facts import Frames
from fitpipe.core.tables import tables
from fitpipe.metrics.counts import Count
from fitpipe.metrics.dimensions import MOST_VALUES, OVERALL, SEGMENT, Dimension
from fitpipe.metrics.totals import Totals

TABLE = "weak_segments"
BY_SEGMENT = Count(
    "analyses/segment_buckets",
    measures=("lines", "hits"),
    by=lambda dimension: bool(dimension.columns) and not dimension.of_prediction,
    candidates_only=True,
)
BY_CLUSTER = Count("analyses/cluster_buckets", measures=("lines", "hits"), candidates_only=True)
# Where products are hidden, the lines of one are taken to be very alike.
HIDDEN_CORRELATION = 0.3


def derive(totals: Totals, confusion_cells: pl.DataFrame) -> Frames:
    """The flagged segments, and notes on those that could not be judged."""
    buckets = totals.by_span(BY_SEGMENT)
    if buckets.is_empty() or (buckets := _searched(buckets, totals.dimensions)).is_empty():
        need = "Needs predictions, and a column such as category named in `segments`."
        return noted(TABLE, [need], is_unused=True)
    of_all_time = buckets.filter(grain="all").group_by("model", *SEGMENT)
    sizes = of_all_time.agg(
        thinnest=pl.min_horizontal(_lines_of("too_small"), _lines_of("too_large")),
        hidden=col("lines").filter(col("bucket").is_null()).sum(),
        lines=pl.sum("lines"),
    )
    too_fine = sizes.filter(pl.len().over("model", "dimension") > MOST_VALUES)["dimension"].unique()
    is_searched = ~col("dimension").is_in(too_fine.implode())

    costs = pl.Series(totals.settings.costs.matrix()).explode()
    cells = confusion_cells.filter(col("grain").is_in(list(totals.starts))).with_columns(
        cost=lit(costs).gather(col("actual_order") * len(CLASSES) + col("predicted_order"))
    )
    counted = buckets.filter(is_searched), _keyed(cells), _keyed(totals.by_span(BY_CLUSTER))
    flagged = search(*counted, totals.dimensions, HIDDEN_CORRELATION)
    start = col("grain").replace_strict(totals.starts, return_dtype=pl.Date)
    table = _with_return_rates(flagged, cells).with_columns(period_start=start)
    return {TABLE: table, **noted(TABLE, _notes(sizes.filter(is_searched), sorted(too_fine)))}


def in_rows(
    database: DuckDBPyConnection, dimensions: Sequence[Dimension], cells: pl.DataFrame
) -> pl.DataFrame:
    """The weak segments of any `scored_lines`, given their `cells` with the cost of each.

    Rows are taken as independent unless they share a `product_key`.
    """
    schema = tables()[TABLE].schema | {"support": pl.Float64()}
    empty = pl.DataFrame(schema=schema).drop("model", "grain", "period_start")
    if len(dimensions) == 1:
        return empty
    if database.execute("select count(product_key) from scored_lines").fetchall() != [(0,)]:
        counted = BY_SEGMENT.run(database, dimensions), cells, BY_CLUSTER.run(database, dimensions)
    else:
        # With every row in the null bucket, the cells hold both counts already.
        hits = col("lines").filter(col("actual") == col("predicted")).sum()
        sums = cells.group_by(*SEGMENT, "actual").agg(pl.sum("lines"), hits=hits)
        no_bucket = dict.fromkeys(
            ["bucket", "product_bucket", "customer_bucket"], lit(None, pl.UInt8)
        )
        counted = sums.with_columns(**no_bucket), cells, sums.with_columns(**no_bucket)
    buckets, cells, clusters = (
        _keyed(rows.with_columns(model=lit(""), grain=lit("all"))) for rows in counted
    )
    flagged = search(buckets, cells, clusters, dimensions)
    return flagged.select(empty.columns).cast(empty.schema)


def _keyed(rows: pl.DataFrame) -> pl.DataFrame:
    """The rows with keys of one type, so that they join."""
    return rows.with_columns(col(f"^({'|'.join(KEY)}|predicted)$").cast(pl.Categorical))


def _lines_of(actual: str) -> pl.Expr:
    return col("lines").filter(col("actual") == actual).sum()


def _searched(buckets: pl.DataFrame, dimensions: Sequence[Dimension]) -> pl.DataFrame:
    # Returns that name no body area are where false size reasons gather, which no model catches.
    of_returns = col("dimension").is_in([each.name for each in dimensions if each.misfit_only])
    is_no_area = of_returns & pl.any_horizontal(col("segment", "subsegment") == UNKNOWN)
    return _keyed(buckets).filter(col("dimension") != OVERALL, ~is_no_area)


def _with_return_rates(flagged: pl.DataFrame, cells: pl.DataFrame) -> pl.DataFrame:
    """Sets the `cause` of the rows whose recall is lower because their size returns differ.

    A sound model names a class less often where it is rarer, and no model catches the false size
    reasons or the kept misfits of shoppers who return more, or less, than others. Either moves the
    log odds of recall by about as much as those of a size return.
    """

    def shift(*misfits: str) -> pl.Expr:
        own = pl.sum_horizontal(misfits), col("fit")
        rest = [lines.sum().over(SPLIT) - lines for lines in own]
        return (own[0] / own[1] * rest[1] / rest[0]).log().fill_nan(0)

    segment = ["model", "grain", *SEGMENT]
    lines = cells.join(flagged, on=SPLIT, how="semi").group_by(segment)
    shifts = lines.agg(_lines_of(name).alias(name) for name in CLASSES).select(
        *segment,
        small=shift("too_small"),
        large=shift("too_large"),
        both=shift("too_small", "too_large"),
    )
    fall = ((1 / col("recall") - 1) / (1 / col("rest_recall") - 1)).log()
    own = pl.when(col("class") == "too_small").then("small").otherwise("large")
    of_misfit = pl.max_horizontal(-own, pl.min_horizontal("small", "large"))
    moved = pl.when(col("class") == "fit").then(col("both").abs()).otherwise(of_misfit)
    is_explained = (col("cause") == "model") & (moved > fall / 2)
    return flagged.join(shifts, on=segment, how="left", maintain_order="left").with_columns(
        cause=pl.when(is_explained).then(lit("return_rate")).otherwise("cause")
    )


def _notes(sizes: pl.DataFrame, too_fine: Sequence[str]) -> list[str]:
    notes = [
        f"{name} has over {MOST_VALUES:,} segments, and is not searched. Choose a coarser pair."
        for name in too_fine
    ]
    if sizes.select(pl.sum("hidden") > pl.sum("lines") / 2).item():
        notes.append(
            "Needs product_id on order lines or products, or SKUs that end in their size. Without "
            "it a segment may be a few odd products, so only a large shortfall in a large segment "
            "is flagged."
        )
    counts = sizes.group_by("model").agg((col("thinnest") < THIN).sum(), pl.len()).sort("model")
    return notes + [
        f"For {model}, {thin:,} of {segments:,} segments have under {THIN} too-small or "
        "too-large lines. One that is not flagged is not thereby shown to be fine."
        for model, thin, segments in counts.rows()
        if thin
    ]


ANALYSIS = Analysis(
    derive, gives=(TABLE,), counts=(BY_SEGMENT, BY_CLUSTER), reads=("confusion_cells",)
)
