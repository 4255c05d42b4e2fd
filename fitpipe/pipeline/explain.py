"""Trace one order through the published run."""

from dataclasses import replace

import polars as pl

from fitpipe.core.errors import InputError
from fitpipe.core.explanation import Explanation
from fitpipe.core.frames import present
from fitpipe.core.keys import key_of
from fitpipe.core.settings.labels import Labels
from fitpipe.ingest.catalog import NO_MONTH
from fitpipe.ingest.refresh import is_usable
from fitpipe.ingest.routing import home_of
from fitpipe.labels.reasons import shown_reasons
from fitpipe.matching.lookups import load_lookups
from fitpipe.matching.predictions import in_training
from fitpipe.matching.scope import OUTCOMES
from fitpipe.matching.scoring import Month, score
from fitpipe.pipeline.plan import published_plan
from fitpipe.store import Release, Warehouse

_LINE = (
    "line_id",
    "sku",
    "product_id",
    "size",
    "channel",
    "ordered_on",
    "shipped_on",
    "delivered_on",
)
_RETURN = ("line", "returned_on", "reason", "exchange_size", "body_area", "cancelled", "of_order")
_PREDICTION = (
    *("line", "model", "version", "predicted", "predicted_on", "recommended_size", "body_area"),
    *("p_too_small", "p_fit", "p_too_large", "is_late"),
)


def explain(warehouse: Warehouse, order_id: str) -> Explanation:
    """Works the order's labels out again, by the code and from the rows that the run used."""
    release, plan = warehouse.require_published(), published_plan(warehouse)
    if plan is None or not is_usable(warehouse, plan.catalog):
        raise InputError(
            "The cache no longer has the published run's rows. Run `fitpipe run` first."
        )
    key = pl.select(key_of(pl.lit(order_id.strip()))).item()
    home = home_of(warehouse, plan.catalog.pulls, key)
    if home == NO_MONTH:
        raise InputError(
            f'No order "{order_id}" in the published run. Write it as fit_labels does, with any '
            "id_prefix; or look for its row in rejected_rows."
        )
    scope = replace(plan.scope(warehouse), only_order=key)
    month = score(scope, home, load_lookups(scope), plan.horizons)
    lines = month.lines.visible
    if lines.is_empty():
        raise InputError(
            f'Order "{order_id}" is dated after the published as-of date, {plan.as_of}.'
        )
    return Explanation(
        order_id=order_id.strip(),
        as_of=plan.as_of,
        horizons=plan.horizons,
        lines=lines.select(present(lines, *_LINE)).hstack(
            month.labelled.lines.select("rule", "label", "closes_on", "body_area")
        ),
        returns=_returns(month, release, scope.method.labels),
        predictions=_predictions(month),
        return_outcomes={
            name: int(month.returns.account.filter(outcome=code)["rows"].sum())
            for code, name in enumerate(OUTCOMES)
        },
    )


def _returns(month: Month, release: Release, labels: Labels) -> pl.DataFrame:
    """Without what a customer may have typed: comments, and reasons too rare to publish."""
    returns = month.returns.rows
    shown = returns.select(present(returns, *_RETURN))
    if "comment" in returns:
        shown = shown.with_columns(has_comment=returns["comment"].is_not_null())
    if "reason" not in returns:
        return shown
    published = release.scan("unmapped_reasons").collect()["reason"]
    names = shown_reasons(returns["reason"], published, labels)
    return shown.with_columns(pl.col("reason").cast(pl.String).replace(names))


def _predictions(month: Month) -> pl.DataFrame:
    rows = month.chosen.rows
    if rows.is_empty():
        return rows
    days = month.lines.visible["ordered_on"]
    trained = [
        in_training(month.scope.method, model, days)[line]
        for model, line in rows["model", "line"].rows()
    ]
    shown = rows.select(present(rows, *_PREDICTION)).with_columns(in_training=pl.Series(trained))
    areas = month.area_scores()
    if areas.is_empty():
        return shown
    scores = areas.select("model", "line", body_area="area", area_actual="actual")
    return shown.cast({"body_area": pl.String}).join(
        scores, on=["model", "line", "body_area"], how="left"
    )
