"""Which lines saw a model's advice, which were held out from all of it, and each line's arms."""

from collections.abc import Iterator, Mapping
from datetime import date

import polars as pl
from polars import col, lit

from fitpipe.core.errors import InputError
from fitpipe.core.facts import attribute
from fitpipe.core.settings.experiments import Experiment

# Without a word on `shown`, a line outside a model's holdout saw its advice.
IS_SHOWN = col("shown").fill_null(~col("holdout")).fill_null(False)
MOST_ARMS = 50
ARMS = pl.Schema(
    {
        "line_key": pl.UInt32(),
        "experiment": pl.String(),
        "arm": pl.String(),
        "is_control": pl.Boolean(),
    }
)


def advises(predictions: pl.DataFrame) -> bool:
    """Whether a model changed what any of these shoppers saw. Such a model is an input to every
    count of its month, and any other only to its own."""
    return bool(predictions.select((IS_SHOWN | col("holdout")).any()).item())


def with_exposure(lines: pl.DataFrame, predictions: Mapping[str, pl.DataFrame]) -> pl.DataFrame:
    """Adds `is_advised`, `is_held_out`, `has_holdout` (of the month) and `is_fair`.

    A line is fair if advice could not have removed or changed it: it was held out, or nobody was
    advised in its month. One that merely saw no advice may have been chosen by what a model said.
    """
    advisors = [rows for rows in predictions.values() if advises(rows)]
    is_advised, is_flagged = (
        pl.any_horizontal(False, *(_has(rows, flag) for rows in advisors))
        for flag in (IS_SHOWN, col("holdout"))
    )
    has_holdout, has_advice = (col(c).any().over("month") for c in ("is_held_out", "is_advised"))
    return (
        lines.with_columns(is_advised=is_advised)
        .with_columns(is_held_out=is_flagged & ~col("is_advised"))
        .with_columns(
            has_holdout=has_holdout, is_fair=col("is_held_out") | ~(has_advice | has_holdout)
        )
    )


def _has(predictions: pl.DataFrame, flag: pl.Expr) -> pl.Expr:
    """Whether a line has a prediction with this flag."""
    return col("line_key").is_in(
        predictions.select(col("line_key").filter(flag)).to_series().implode()
    )


def arms(
    lines: pl.DataFrame, predictions: Mapping[str, pl.DataFrame], declared: Mapping[str, Experiment]
) -> pl.DataFrame:
    """One row for each line and experiment that it is in. The lines have their exposure."""
    advisors = {model: rows for model, rows in sorted(predictions.items()) if advises(rows)}
    if both := sorted(advisors.keys() & declared.keys()):
        raise InputError(
            f"[experiments.{both[0]}] has the name of a live model, whose own holdout is an "
            "experiment of that name.\nRename the experiment."
        )
    days = lines.select("line_key", "month", "order_date", "is_advised", "is_held_out")
    found = [*_holdouts(days, advisors), *_rivals(days, advisors), *_declared(lines, declared)]
    rows = pl.concat([ARMS.to_frame(), *(own.select(ARMS.names()).cast(ARMS) for own in found)])
    return rows.cast({name: pl.Enum(rows[name].unique()) for name in ("experiment", "arm")})


def _holdouts(lines: pl.DataFrame, advisors: Mapping[str, pl.DataFrame]) -> Iterator[pl.DataFrame]:
    """Each model against its own holdout, on the days that it had one. Shoppers count as they
    were assigned, whether or not they came to see the advice: those who do are no random share."""
    for model, rows in advisors.items():
        is_control = _has(rows, col("holdout")) & col("is_held_out")
        is_assigned = _has(rows, IS_SHOWN) | (_has(rows, ~col("holdout")) & ~col("is_advised"))
        own = lines.with_columns(is_control=is_control).filter(col("is_control") | is_assigned)
        held = pl.when("is_control").then("order_date")
        is_during = col("order_date").is_between(held.min().over("month"), held.max().over("month"))
        arm = pl.when("is_control").then(lit("holdout")).otherwise(lit("shown"))
        has_advice = col("is_advised").any().over("month")
        yield own.filter(is_during & has_advice).with_columns(experiment=lit(model), arm=arm)


def _rivals(lines: pl.DataFrame, advisors: Mapping[str, pl.DataFrame]) -> Iterator[pl.DataFrame]:
    """Models that were live side by side for more than a day, each on lines of its own. The first
    by name is the control."""
    if len(advisors) < 2:
        return
    shown = (lines.filter(_has(p, IS_SHOWN)).with_columns(arm=lit(m)) for m, p in advisors.items())
    alone = pl.concat(shown).filter(col("line_key").is_unique())
    day = col("order_date")
    spans = alone.group_by("month", "arm").agg(first=day.min(), last=day.max()).group_by("month")
    together = spans.agg(
        pl.max("first"),
        pl.min("last"),
        experiment=col("arm").sort().str.join(" vs "),
        control=pl.min("arm"),
        models=pl.len(),
    ).filter(col("models") > 1, col("first") < col("last"))
    rows = alone.join(together, on="month").filter(day.is_between("first", "last"))
    yield rows.with_columns(is_control=col("arm") == col("control"))


def _declared(lines: pl.DataFrame, declared: Mapping[str, Experiment]) -> Iterator[pl.DataFrame]:
    for name, experiment in declared.items():
        if attribute(experiment.column) not in lines:
            continue
        during = col("order_date").is_between(
            experiment.start or date.min, experiment.end or date.max
        )
        arm = col(attribute(experiment.column)).cast(pl.String)
        rows = lines.select("line_key", "order_date", arm=arm).filter(during).drop_nulls()
        if (values := rows["arm"].n_unique()) > MOST_ARMS:
            raise InputError(
                f"[experiments.{name}] splits by {experiment.column}, which has {values:,} "
                f"different values, and an experiment may have {MOST_ARMS} arms.\n"
                "Name the column that holds each shopper's arm."
            )
        is_control = col("arm").str.to_lowercase() == experiment.control.lower()
        arm = pl.when(is_control).then(lit(experiment.control)).otherwise("arm")
        yield rows.with_columns(experiment=lit(name), arm=arm, is_control=is_control)
