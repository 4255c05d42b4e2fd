"""Label a month's lines and put each model's predictions beside them."""

from dataclasses import dataclass
from datetime import date

import numpy as np
import polars as pl

from fitpipe.core.classes import FIT
from fitpipe.core.keys import ABSENT, key_of, positions
from fitpipe.labels import RULES, Labelled, label_lines
from fitpipe.matching.events import Events, load_feedback, load_returns
from fitpipe.matching.lines import Lines, load_lines
from fitpipe.matching.lookups import Lookup
from fitpipe.matching.predictions import Chosen, by_model, choose, in_training
from fitpipe.matching.scope import Scope

Horizons = dict[str, date | None]
PENDING = [rule.name for rule in RULES if rule.status == "pending"]
UNEXPLAINED = [rule.name for rule in RULES if rule.is_unexplained]
# Lines that say nothing of fit anywhere, whatever their return names.
_NO_EVIDENCE = ["skipped", "not_delivered", "final_sale", *PENDING]


@dataclass(frozen=True)
class Month:
    """Everything known of a month's lines."""

    scope: Scope
    lines: Lines
    returns: Events
    feedback: Events
    labelled: Labelled
    chosen: Chosen
    # `Scored.lines`, and `Scored.models` with `is_late`.
    facts: pl.DataFrame
    models: dict[str, pl.DataFrame]

    def area_scores(self) -> pl.DataFrame:
        """model, line, area, actual and predicted, for the predictions that name a body area: a
        kept line fits there, and a return that names the area has that area's direction."""
        rows = self.chosen.rows
        if "body_area" not in rows:
            return pl.DataFrame()
        rows = rows.drop_nulls(["body_area", "predicted"]).filter(~pl.col("is_late"))
        rows = rows.select("model", "line", "predicted", area=pl.col("body_area").cast(pl.String))
        rows = rows.hstack(self.facts.select("order_date", "rule")[rows["line"]])
        named = self.labelled.areas.with_columns(pl.col("area").cast(pl.String))
        actual = pl.when(pl.col("rule") == "kept").then(FIT).otherwise("direction").cast(pl.UInt8)
        trained = (
            (pl.col("model") == model) & in_training(self.scope.method, model, rows["order_date"])
            for model in self.chosen.models
        )
        return (
            rows.filter(~pl.any_horizontal(trained), ~pl.col("rule").is_in(_NO_EVIDENCE))
            .join(named, on=["line", "area"], how="left")
            .with_columns(actual=actual)
            .drop_nulls("actual")
        )


def score(scope: Scope, month: int, lookups: list[Lookup], horizons: Horizons) -> Month:
    lines = load_lines(scope, month, lookups)
    returns, feedback = load_returns(scope, month, lines), load_feedback(scope, month, lines)
    labelled = label_lines(lines.visible, returns.rows, scope.method.labels, horizons)
    chosen = choose(scope, month, lines)
    garment = pl.col("product_key")
    if "sku" in lines.visible and lines.visible["product_key"].has_nulls():
        # Lines of one SKU are alike too, which the analyses must allow for.
        garment = garment.fill_null(key_of(pl.col("sku")))
    facts = labelled.lines.hstack(
        lines.visible.select("order", garment, "channel", order_date="ordered_on")
    ).select(
        *("order", "product_key", "order_date", "channel", "rule", "label", "early_label"),
        *("is_returned", "closes_on"),
        is_pending=pl.col("rule").is_in(PENDING),
        is_unexplained=pl.col("rule").is_in(UNEXPLAINED),
        return_days=(pl.col("returned_on").to_physical() - pl.col("order_date").to_physical()).clip(
            0
        ),
        surveyed=_answers(feedback.rows, lines.visible.height),
    )
    models = by_model(chosen, lines.visible, scope.method)
    return Month(scope, lines, returns, feedback, labelled, chosen, facts, models)


def _answers(feedback: pl.DataFrame, lines: int) -> pl.Expr | pl.Series:
    if feedback.is_empty():
        return pl.lit(None, pl.UInt8)
    answered = feedback.sort("answered_on", "rank", maintain_order=True)
    place = np.full(lines, ABSENT, np.int32)
    place[answered["line"].to_numpy()] = np.arange(answered.height)
    return answered["fit"].gather(positions(place))
