"""Choose the one prediction that counts for each model and line."""

from dataclasses import dataclass
from datetime import date, timedelta

import numpy as np
import polars as pl

from fitpipe.core.classes import FIT
from fitpipe.core.frames import encoded, optional, per_value, present, stack, winners
from fitpipe.core.inputs import PROBABILITIES
from fitpipe.core.keys import ABSENT, Array, KeyIndex, positions
from fitpipe.core.settings import Method
from fitpipe.labels import area_name, compare_sizes
from fitpipe.matching.accounts import account
from fitpipe.matching.events import outcomes_of
from fitpipe.matching.lines import Lines
from fitpipe.matching.scope import DUPLICATE, UNMATCHED, USED, Scope
from fitpipe.matching.session_predictions import lead_time, match_browsing

# A prediction made later than this after its order may have seen the outcome.
LATE = timedelta(days=1)
_DETAILS = (*PROBABILITIES, "version", "shown", "holdout")


@dataclass(frozen=True)
class Chosen:
    """A row for each model, line and body area that has a prediction.

    Besides the source's columns: `line`, `model_number` (a position in `models`), `predicted`
    (null if a recommended size does not compare with the size ordered), `is_advice` (it comes
    from a recommended size) and `is_late`.
    """

    rows: pl.DataFrame
    models: list[str]
    account: pl.DataFrame
    unmatched: pl.DataFrame  # model and rows: the line-keyed rows that found no line


def choose(scope: Scope, month: int, lines: Lines, model: str | None = None) -> Chosen:
    """Of several, the latest that is not after the order wins."""
    keyed = scope.read("predictions", month, without=["order_key"])
    keyed = keyed.filter(model=model) if model and keyed.height else keyed
    rows, line = lines.match(keyed) if keyed.height else (np.empty(0, int), np.empty(0, int))
    outcomes = outcomes_of(keyed.height, rows, line, lines)
    strays = keyed.select(optional(keyed, "model", pl.String)).filter(outcomes == UNMATCHED)
    unmatched = strays.group_by(pl.col("model").cast(pl.String)).len("rows")
    seen = line < lines.visible.height
    rows, line = (rows, line) if seen.all() else (rows[seen], line[seen])
    in_order = len(rows) == keyed.height and bool((np.diff(rows) == 1).all())
    found = keyed if in_order else keyed[rows]
    found = (
        found.with_columns(line=pl.Series(line).cast(pl.UInt32)) if len(rows) else pl.DataFrame()
    )
    if "predicted_on" in found:
        found = found.with_columns(lead_time(found, lines.visible))
    found = stack([found, match_browsing(scope, month, lines.visible)])
    found = found.filter(model=model) if model and found.height else found
    if found.is_empty():
        return Chosen(found, [], account(keyed, "predictions", outcomes), unmatched)
    names, places = encoded(found["model"])
    models = names.sort().to_list()
    found = found.with_columns(model_number=names.arg_sort().arg_sort().gather(places))
    found = _with_answers(found, lines.visible, scope.method)
    won = winners(found, _contests(found, lines.visible.height), *_preference(found))
    if not won.all():
        outcomes[rows] = DUPLICATE
        outcomes[rows[won[: len(rows)]]] = USED
        found = found.filter(won)
    return Chosen(found, models, account(keyed, "predictions", outcomes), unmatched)


def _with_answers(found: pl.DataFrame, lines: pl.DataFrame, method: Method) -> pl.DataFrame:
    predicted = optional(found, "predicted", pl.UInt8)
    is_advice = predicted.is_null()
    if "recommended_size" in found and "size" in lines:
        # A smaller size ordered is a prediction of too_small, and a larger one of too_large.
        ordered = lines["size"].gather(found["line"])
        step = compare_sizes(ordered, found["recommended_size"], method.labels)
        predicted = predicted.fill_null((step + FIT).cast(pl.UInt8))
    if "body_area" in found:
        found = found.with_columns(per_value(found["body_area"], area_name))
    vouched = [name for name, model in method.models.items() if model.trained_through]
    is_late = pl.lit(False)
    if "lead" in found:
        is_late = (pl.col("lead") < -LATE).fill_null(False) & ~pl.col("model").is_in(vouched)
    return found.with_columns(predicted, is_late=is_late, is_advice=is_advice)


def _contests(found: pl.DataFrame, lines: int) -> Array:
    """Numbers the groups of rows from which one is chosen."""
    slots = (found["model_number"].cast(pl.Int64) * lines + found["line"]).to_numpy()
    if "body_area" not in found:
        return slots
    return KeyIndex(slots.view(np.uint64) ^ found["body_area"].hash().to_numpy()).groups


def _preference(found: pl.DataFrame) -> list[pl.Expr | str]:
    moment = pl.Datetime("us")
    lead, version = (
        optional(found, "lead", pl.Duration("us")),
        optional(found, "updated_at", moment),
    )
    names_line = optional(found, "row_key", pl.UInt64).is_null()
    is_before = (lead >= timedelta(0)).fill_null(True)
    made = pl.when(is_before).then(optional(found, "predicted_at", moment))
    corrected = pl.when(names_line).then(version)
    return [
        ~pl.col("is_late"),
        is_before,
        names_line,
        corrected,
        -lead.abs(),
        made,
        version,
        "rank",
    ]


def by_model(chosen: Chosen, lines: pl.DataFrame, method: Method) -> dict[str, pl.DataFrame]:
    """Each model's whole-garment predictions, row for row with the lines. `predicted` is null
    where none counts, and `is_late` says where that is why."""
    if not chosen.models:
        return {}
    rows = chosen.rows
    if "body_area" in rows:
        rows = rows.filter(pl.col("body_area").is_null())
    places = np.full((len(chosen.models), lines.height), ABSENT, np.int32)
    places[rows["model_number"].to_numpy(), rows["line"].to_numpy()] = np.arange(rows.height)
    rows = rows.select("predicted", "is_late", *present(rows, *_DETAILS)).rechunk()
    aligned = {}
    for model, place in zip(chosen.models, places, strict=True):
        own = rows.select(pl.all().gather(positions(place)))
        given = [name for name in present(own, *_DETAILS) if own[name].null_count() < own.height]
        counts = ~pl.col("is_late") & ~in_training(method, model, lines["ordered_on"])
        aligned[model] = own.select(pl.when(counts).then(pl.col("predicted", *given)), "is_late")
    return aligned


def in_training(method: Method, model: str, days: pl.Series) -> pl.Series:
    """Which order dates the model was trained on."""
    through = method.models[model].trained_through if model in method.models else None
    return days <= (through if isinstance(through, date) else date.min)
