"""Trace one order through the published run."""

import polars as pl
from polars import col, lit

from fitpipe.core.classes import FIT, RARE
from fitpipe.core.errors import InputError
from fitpipe.core.explanation import Explanation
from fitpipe.core.frames import stack
from fitpipe.core.settings.labels import Labels
from fitpipe.ingest.catalog import NO_MONTH
from fitpipe.ingest.routing import month_of_order
from fitpipe.labels import Labelled
from fitpipe.labels.reasons import shown_reasons
from fitpipe.matching.events import load_returns
from fitpipe.matching.labelled import apply_rules
from fitpipe.matching.lines import load_lines
from fitpipe.matching.memos import Memos
from fitpipe.matching.month_facts import models_of
from fitpipe.matching.predictions import choose
from fitpipe.matching.reorders import reorders_of
from fitpipe.matching.typed_text import is_a_size
from fitpipe.pipeline.plan import require_published_plan
from fitpipe.store import Release, Warehouse
from fitpipe.store.parts import Parts

_LINE = (
    *("line_key", "line_id", "sku", "product_id", "size", "channel"),
    *("ordered_on", "shipped_on", "delivered_on", "closes_on", "rule", "label"),
)
_PREDICTION = (
    *("line_key", "model", "version", "predicted", "predicted_on", "recommended_size"),
    *("body_area", "p_too_small", "p_fit", "p_too_large", "standing"),
)


def explain(warehouse: Warehouse, order_id: str) -> Explanation:
    """Works the order's labels out again, by the code and from the rows that the run used."""
    release, plan = warehouse.require_published(), require_published_plan(warehouse)
    scope, order = plan.scope(warehouse), order_id.strip()
    memos, month = Memos(scope), month_of_order(warehouse, plan.catalog.pulls, order)
    if month == NO_MONTH:
        raise InputError(
            f'No order "{order_id}" in the published run. Write it as fit_labels does, with any '
            "id_prefix; or look for its row in rejected_rows."
        )
    lines = load_lines(scope, month, memos.lookups, pl.Series([order]))
    if lines.visible.is_empty():
        raise InputError(
            f'Order "{order_id}" is dated after the published as-of date, {plan.as_of}.'
        )
    returns = load_returns(scope, month, lines)
    reorders = reorders_of(memos, month, plan.horizons)
    labelled = apply_rules(scope, lines.visible, returns, plan.horizons, reorders)
    chosen = (choose(scope, month, lines, model).rows for model in models_of(scope, month))
    # Whether an area is too rare to show depends on the rest of the month.
    stored = next(one.labelled_lines for one in plan.months if one.number == month)
    areas = Parts(warehouse).scan(stored, "labelled_lines").filter(order_id=order)
    shown = labelled.lines.select(*_LINE, line=pl.coalesce("line_id", "sku")).join(
        areas.select("body_area", "right_size", line="line_id").collect().unique("line"),
        on="line",
        how="left",
        maintain_order="left",
    )
    return Explanation(
        order_id=order,
        as_of=plan.as_of,
        horizons=plan.horizons,
        lines=shown.drop("line"),
        returns=_returns(returns.rows, shown, release, scope.method.labels),
        predictions=_predictions(stack(rows.select(_PREDICTION) for rows in chosen), labelled),
        return_outcomes=dict(returns.row_days.group_by("outcome").agg(pl.sum("rows")).rows()),
    )


def _returns(
    returns: pl.DataFrame, lines: pl.DataFrame, release: Release, labels: Labels
) -> pl.DataFrame:
    """Without what a customer may have typed."""
    published = release.scan("unmapped_reasons").collect()["reason"]
    reasons = shown_reasons(returns["reason"], published, labels)
    size = col("exchange_size").cast(pl.String)
    sizes = pl.concat([lines["size"].cast(pl.String), lines["right_size"]])
    return returns.select(
        *("line_key", "returned_on", "cancelled", "of_order"),
        col("reason").cast(pl.String).replace(reasons),
        exchange_size=pl.when(~is_a_size(size, sizes)).then(lit(RARE)).otherwise(size),
        has_comment=col("comment").is_not_null(),
    )


def _predictions(predictions: pl.DataFrame, labelled: Labelled) -> pl.DataFrame:
    """With `area_actual`: a kept line fits everywhere, and a return may name the area."""
    if predictions.is_empty():
        return predictions
    kept = labelled.lines.filter(label=FIT)["line_key"].implode()
    named = labelled.areas.rename({"area": "body_area"})
    return (
        predictions.cast({"body_area": pl.String})
        .join(named, on=["line_key", "body_area"], how="left")
        .with_columns(
            area_actual=pl.when(col("line_key").is_in(kept)).then(FIT).otherwise("direction")
        )
    )
