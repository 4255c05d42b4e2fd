"""Choose the one prediction that counts for a model and line."""

from dataclasses import dataclass
from datetime import date, timedelta

import polars as pl
from polars import col, lit

from fitpipe.core.classes import FIT
from fitpipe.core.facts import STANDING
from fitpipe.core.frames import optional, per_value, stack
from fitpipe.core.inputs import PROBABILITIES
from fitpipe.core.settings import ScoringSettings
from fitpipe.labels import area_name, compare_sizes, size_steps
from fitpipe.matching.lines import Lines, join_lines
from fitpipe.matching.outcomes import AFTER_AS_OF, IS_USED, UNMATCHED, USED, deduplicate, row_days
from fitpipe.matching.scope import Scope
from fitpipe.matching.session_predictions import LEAD_TIME, match_browsing

# A prediction made later than this after its order may have seen the outcome.
LATE = timedelta(days=1)
_NAMES_LINE = col("row").is_not_null()
_IS_BEFORE = (col("lead_time") >= timedelta(0)).fill_null(True)
# Of several predictions for a line, the last by these counts.
_PREFERENCE = (
    ~col("is_late"),
    _IS_BEFORE,
    _NAMES_LINE,
    pl.when(_NAMES_LINE).then("updated_at"),
    -col("lead_time").abs(),
    pl.when(_IS_BEFORE).then("predicted_at"),
    "updated_at",
)


@dataclass(frozen=True)
class Chosen:
    """One model's predictions for a month."""

    # One for each line and body area. Besides the source's columns: line_key, standing,
    # recommended_steps, row_key (of a session prediction) and is_advice (`predicted` comes from
    # the recommended size).
    rows: pl.DataFrame
    row_days: pl.DataFrame  # of the rows that name a line
    unmatched: int


def choose(scope: Scope, month: int, lines: Lines, model: str) -> Chosen:
    """Of several, the latest that is not after the order wins."""
    ordered_size = col("size").alias("ordered_size")
    visible = lines.visible.with_columns(ordered_size)
    later = lines.every.filter(~col("is_visible")).with_columns(ordered_size)
    named = join_lines(
        scope.read("predictions", month, model, order_ids=lines.order_ids),
        stack([visible, later]) if later.height else visible,
        *("ordered_on", "ordered_at", "ordered_size"),
    )
    found = stack([named.filter("is_visible"), match_browsing(scope, month, visible, model)])
    if found["body_area"].count():
        found = found.with_columns(per_value(found["body_area"], area_name))
    trained = scope.method.models[model].trained_through if model in scope.method.models else None
    # A model that states its training cannot have seen the outcome.
    is_late = (col("lead_time") < -LATE).fill_null(False) & lit(trained is None)
    found = deduplicate(
        scope,
        found.with_columns(USED, LEAD_TIME).with_columns(is_late=is_late),
        ["line_key", "body_area"],
        latest_by=_PREFERENCE,
        content=col("predicted", "recommended_size", *PROBABILITIES),
    )
    unused = named.filter(col("is_visible").ne_missing(True)).with_columns(
        pl.when(col("line_key").is_null()).then(UNMATCHED).otherwise(AFTER_AS_OF)
    )
    accounted = (
        part.select("row", "source", "predicted_on", "outcome") for part in (found, unused)
    )
    return Chosen(
        _with_standing(found.filter(IS_USED), trained, scope.method),
        row_days(pl.concat(accounted).drop_nulls("row"), "predicted_on"),
        named["line_key"].null_count(),
    )


def _with_standing(
    rows: pl.DataFrame, trained_through: object, method: ScoringSettings
) -> pl.DataFrame:
    predicted, steps = col("predicted"), lit(None, pl.Int8)
    if rows["recommended_size"].count():
        sizes = rows["ordered_size"], rows["recommended_size"], method.labels
        # A smaller size ordered is a prediction of too_small, and a larger one of too_large.
        predicted = predicted.fill_null((compare_sizes(*sizes) + FIT).cast(pl.UInt8))
        steps = lit(size_steps(*sizes))
    last_trained = trained_through if isinstance(trained_through, date) else date.min
    standing = (
        pl.when(col("ordered_on") <= last_trained)
        .then(lit("in_training", STANDING))
        .when("is_late")
        .then(lit("late", STANDING))
        .when(predicted.is_null())
        .then(lit("no_answer", STANDING))
        .otherwise(lit("counts", STANDING))
    )
    return rows.with_columns(
        predicted,
        optional(rows, "row_key", pl.UInt64),
        is_advice=col("predicted").is_null(),
        standing=standing,
        recommended_steps=steps,
    )
