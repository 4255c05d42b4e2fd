"""Which of two models is better, on the lines that both scored and no advice could reach?"""

from datetime import date

import polars as pl
from polars import col, lit

from fitpipe.analyses import Analysis, noted
from fitpipe.core.classes import ALL
from fitpipe.core.database import query
from fitpipe.core.facts import FEWEST_SIZED, Frames
from fitpipe.core.frames import per_value
from fitpipe.core.tables import tables
from fitpipe.metrics.counts import Count
from fitpipe.metrics.dimensions import OVERALL, SEGMENT
from fitpipe.metrics.pairs import compared_pairs
from fitpipe.metrics.statistics import LEVEL, critical_t, q_values, upper_tail
from fitpipe.metrics.totals import SEGMENT_LINES, Span, Totals

TABLE = "model_comparisons"
PERIOD = ("grain", "period_start")
COMPARISON = ("model_a", "model_b", *PERIOD)
KEY = (*COMPARISON, *SEGMENT)
# `lines_needed` finds a gap of this share of the cost, nine times in ten.
GAP_TO_FIND, STANDARD_ERRORS = 0.1, 1.96 + 1.28
IS_OVERALL = col("dimension") == OVERALL
_TEXT = pl.selectors.string(include_categorical=True)
PAIRED_CELLS = Count("analyses/paired_cells", per="pair", by=lambda each: not each.of_prediction)


def derive(totals: Totals, class_metrics: pl.DataFrame, advice_outcomes: pl.DataFrame) -> Frames:
    """A row for each compared pair, overall and in each segment where they share a line."""
    models = [] if class_metrics.is_empty() else class_metrics["model"].unique().to_list()
    if len(models) < 2:
        needs = "Needs predictions from two or more models for the same lines."
        return noted(TABLE, [needs], is_unused=True)
    # A pair that shares no line still has its overall row.
    rows = [pl.DataFrame(schema=tables()[TABLE].schema), _pairs(models, totals.starts)]
    rows.append(verdicts(totals))
    table = pl.concat(map(_as_text, rows), how="diagonal_relaxed").unique(KEY, keep="last")
    table = table.filter(IS_OVERALL | (col("shared_lines") > 0))
    labelled = totals.by_span(SEGMENT_LINES).drop_nulls("label")
    for side in "ab":
        table = _with_coverage(table, side, labelled, class_metrics, advice_outcomes)
    return {TABLE: table.with_columns(col("shared_lines").fill_null(0)).sort(KEY)}


def verdicts(totals: Totals) -> pl.DataFrame:
    """The figures and the winner, wherever two models share a labelled line."""
    cells = totals.by_span(PAIRED_CELLS)
    if cells.is_empty() or cells["actual"].is_null().all():
        return pl.DataFrame()
    return _judged(_figures(cells, totals), totals)


def _as_text(rows: pl.DataFrame) -> pl.DataFrame:
    return rows.with_columns((pl.selectors.categorical() | pl.selectors.enum()).cast(pl.String))


def _pairs(models: list[str], starts: dict[Span, date]) -> pl.DataFrame:
    pairs = compared_pairs(models)
    rows = [(*pair, *period, OVERALL, ALL, ALL) for pair in pairs for period in starts.items()]
    return pl.DataFrame(rows, list(KEY), orient="row")


def _figures(cells: pl.DataFrame, totals: Totals) -> pl.DataFrame:
    """Each segment's basis, and a column for each statistic and for each figure about it."""
    is_fair = col("is_fair")
    has_advice = (col("has_holdout") | ~is_fair).any().over(COMPARISON)
    has_fair_lines = (is_fair & col("actual").is_not_null()).any().over(COMPARISON)
    basis = pl.when(~has_advice).then(lit("all_lines")).when(has_fair_lines).then(lit("holdout"))
    clustering = pl.coalesce(
        pl.when(col(f"{name}_bucket").is_not_null()).then(lit(name))
        for name in ("product", "customer")
    )
    cells = (
        cells.with_columns(basis=basis, clustering=clustering)
        .filter(is_fair | col("basis").is_null())
        .with_columns(bucket=pl.coalesce("product_bucket", "customer_bucket"))
    )
    # One order of rows gives one sum of floats. Text sorts faster by its rank.
    ranked = cells.with_columns(per_value(text, pl.Expr.rank) for text in cells.select(_TEXT))
    order = ranked.select(*KEY, "clustering", pl.exclude(*KEY, "clustering"))
    cells = cells.sort(order.get_columns()).with_columns(
        comparison=pl.struct(COMPARISON).rle_id(), scope=pl.struct(*KEY, "clustering").rle_id()
    )
    given = {"fewest_sized": FEWEST_SIZED, "costs": totals.settings.costs.matrix()}
    means = query("analyses/paired_means", given, cells=cells.drop(KEY))
    margin = col("error") * critical_t(means["freedom"].to_numpy())
    z = (means["centre"] / means["error"]).fill_nan(0).abs().to_numpy()
    limit = pl.when(col("statistic").str.contains("recall")).then(1).otherwise(float("inf"))
    means = means.with_columns(
        low=(col("centre") - margin).clip(-limit, limit),
        high=(col("centre") + margin).clip(-limit, limit),
        p=2 * upper_tail(z, means["freedom"].to_numpy()),
    )
    rows = cells.filter(col("clustering").is_null()).unique("scope").select("scope", *KEY, "basis")
    for name, figures in _FIGURES.items():
        own = (col(f).alias(name if f == "estimate" else f"{name}_{f}") for f in figures)
        rows = rows.join(means.filter(statistic=name).select("scope", *own), "scope", "left")
    return rows


_TESTED = ("estimate", "low", "high", "p", "lines", "spread")
_FIGURES = {
    **dict.fromkeys(("cost_a", "cost_b"), ("estimate",)),
    **dict.fromkeys(("right_size_share_a", "right_size_share_b"), ("estimate", "lines")),
    **{name: _TESTED for name in tables()[TABLE].schema if name.endswith("_difference")},
}


def _judged(rows: pl.DataFrame, totals: Totals) -> pl.DataFrame:
    """Adds the verdict: the raw and the adjusted difference agree, and both are beyond chance."""
    by_size = col("size_cost_difference").is_not_null().any().over(COMPARISON)

    def deciding(name: str) -> pl.Expr:
        return pl.when(by_size).then(name.format("size_cost")).otherwise(name.format("cost"))

    gap, lines = deciding("{}_difference"), col("cost_difference_lines")
    weaker = pl.max_horizontal(deciding("{}_difference_p"), deciding("adjusted_{}_difference_p"))
    agree = gap * deciding("adjusted_{}_difference") > 0
    least_gap = GAP_TO_FIND * pl.max_horizontal("cost_a", "cost_b")
    needed = STANDARD_ERRORS**2 * deciding("{}_difference_spread") / lines / least_gap**2
    # A segment that comes from the return has no `fit` row, and so no cost.
    has_cost = ~col("dimension").is_in([d.name for d in totals.dimensions if d.misfit_only])
    p = pl.when(agree).then(weaker).otherwise(1.0)
    rows = rows.filter(lines > 0).with_columns(
        pl.when(has_cost).then(col("^cost_[ab]$", "^.*cost_difference(_low|_high)?$")).name.keep(),
        shared_lines=lines,
        sized_misfits=col("right_size_share_a_lines").fill_null(0),
        lines_needed=pl.when(IS_OVERALL & (least_gap > 0)).then(needed.round_sig_figs(2).ceil()),
        basis=pl.when(by_size & (col("basis") == "all_lines"))
        .then(lit("right_size"))
        .otherwise("basis"),
        p=pl.when(has_cost & col("basis").is_not_null()).then(p),
        cheaper=pl.when(gap < 0).then("model_a").otherwise("model_b"),
    )
    families = rows.with_columns(family=pl.when(col("p").is_not_null()).then(IS_OVERALL))
    return pl.concat(
        own.with_columns(q_value=col("p") if family is None else q_values(own["p"].to_numpy()))
        for (family, *_), own in families.group_by("family", *COMPARISON)
    ).with_columns(winner=pl.when(col("q_value") < LEVEL).then("cheaper"))


def _with_coverage(
    table: pl.DataFrame,
    side: str,
    labelled: pl.DataFrame,
    class_metrics: pl.DataFrame,
    advice_outcomes: pl.DataFrame,
) -> pl.DataFrame:
    """Adds what one of the two models left unscored, and how much of its advice was shown."""

    def totals_of(rows: pl.DataFrame, label: str, lines: str, *model: str) -> pl.DataFrame:
        rows = _as_text(rows.filter(col("grain").is_in(["all", "recent"])))
        misfits = col(lines).filter(col(label) != "fit").sum()
        return rows.group_by(*model, *PERIOD, *SEGMENT).agg(lines=pl.sum(lines), misfits=misfits)

    own = ("model", *PERIOD, *SEGMENT)
    scored = totals_of(class_metrics, "class", "support", "model")
    advised = _as_text(tables()["advice_outcomes"].conform(advice_outcomes)).filter(IS_OVERALL)
    shown = advised.join(scored, own).select(
        "model", *PERIOD, share=col("shown_lines") / col("lines")
    )
    unscored = {
        f"unscored_{name}_{side}": col(name).fill_null(0) - col(f"{name}_right").fill_null(0)
        for name in ("lines", "misfits")
    }
    share = pl.when(col("shared_lines") > 0).then(col("share").fill_null(0))
    return (
        table.with_columns(model=f"model_{side}")
        .join(totals_of(labelled, "label", "lines"), own[1:], "left")
        .join(scored, own, "left")
        .join(shown, ("model", *PERIOD), "left")
        .with_columns(share.alias(f"shown_share_{side}"), **unscored)
        .select(table.columns)
    )


ANALYSIS = Analysis(
    derive,
    gives=(TABLE,),
    counts=(PAIRED_CELLS,),
    reads=("class_metrics", "advice_outcomes"),
)
