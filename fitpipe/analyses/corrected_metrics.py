"""What recall and precision would be against true fit, and how noisy the label is."""

import numpy as np
import polars as pl
from polars import col

from fitpipe.analyses import Analysis, correction, noted
from fitpipe.core.classes import CLASSES
from fitpipe.core.database import query
from fitpipe.core.facts import PRODUCT_HISTORY, Frames
from fitpipe.core.frames import stack
from fitpipe.metrics.counts import Count, whole_garments
from fitpipe.metrics.dimensions import OVERALL, SEGMENT
from fitpipe.metrics.statistics import Floats, class_position, lines_array
from fitpipe.metrics.totals import Totals

TABLE = "corrected_metrics"
CELLS = Count("analyses/survey_cells", candidates_only=True)
ANSWERS = Count("analyses/survey_answers", per="line", measures=("answers",))
MATRIX = ("model", "grain", "period_start", *SEGMENT)
LABELS = (*CLASSES, "excluded")
# The answers, or with stated noise the labelled lines, that a segment needs for a row.
ENOUGH = 100
# With fewer answers than this on a label's lines, a note says why the intervals are wide.
FEW_ANSWERS = 10


def derive(totals: Totals, confusion_cells: pl.DataFrame, class_metrics: pl.DataFrame) -> Frames:
    """Besides the tables, for each model with enough answers: its `gap_bias`, to take from the miss
    gap, and its `fitting_shares`, the share of each cell's lines that truly fitted."""
    found, answered, ranges = {}, 0, totals.settings.noise.ranges()
    if not (survey := totals.sums(ANSWERS)).is_empty():
        found["label_noise"] = query("analyses/label_noise", survey_answers=survey)
        answered = int(survey["answers"].sum())
    if answered < ENOUGH and not ranges:
        return found | noted(TABLE, [_lack(answered)], is_unused=not answered)
    if (labelled := _candidates(totals, confusion_cells)).is_empty():
        return found | noted(TABLE, ["Needs a model's labelled lines."], is_unused=True)

    # Each model's and span's overall segment comes first, since its others lean on it.
    matrices = labelled.select(MATRIX).unique().sort(col("dimension") != OVERALL, *MATRIX)
    matrices = matrices.with_row_index("matrix")
    lines, answers = _arrays(matrices, labelled, totals.by_span(CELLS))
    asked = answers.sum((1, 2, 3))
    method = pl.when(col("answers") >= ENOUGH).then(pl.lit("feedback"))
    matrices = matrices.with_columns(answers=asked, lines=lines[:, :3].sum((1, 2)))
    matrices = matrices.with_columns(method=method.otherwise(pl.lit("stated_noise")))

    estimates, notes, biases, shares = [], [], [], []
    for (model, grain), own in sorted(matrices.partition_by(MATRIX[:2], as_dict=True).items()):
        overall, at = own["matrix"][0], own.filter(method="feedback")["matrix"].to_numpy()
        if at.size:
            estimates += [_estimate(at, 0, correction.double_sample(lines[at], answers[at]))]
        if grain == "all":
            notes += _thin(model, lines[overall], answers[overall], is_stated=bool(ranges))
        if grain == "all" and at.size:
            biases += [(model, *correction.gap_bias(lines[overall], answers[overall]))]
            fitting = np.ndenumerate(correction.fitting_shares(answers[overall]))
            shares += [(model, CLASSES[a], CLASSES[p], share) for (a, p), share in fitting]
    at = matrices.filter(col("lines") >= ENOUGH, method="stated_noise")["matrix"].to_numpy()
    if ranges and at.size:
        stated = correction.stated_ranges(lines[at], ranges)
        estimates += [_estimate(at, number, rates) for number, rates in enumerate(stated)]
    if estimates:
        raw = _candidates(totals, class_metrics).select(*MATRIX, "class", "class_order", "recall")
        frames = {"estimates": stack(estimates), "matrices": matrices, "class_metrics": raw}
        found[TABLE] = query("analyses/corrected_metrics", None, **frames)
    if biases:
        names = ["model", "actual", "predicted", "fitting_share"]
        found["fitting_shares"] = pl.DataFrame(shares, names, orient="row")
        names = ["model", "bias", "variance"]
        found["gap_bias"] = pl.DataFrame(biases, names, orient="row").drop_nans()
    return found | noted(TABLE, notes)


def _candidates(totals: Totals, metrics: pl.DataFrame) -> pl.DataFrame:
    """The rows of a metric table that can be corrected."""
    if metrics.is_empty():
        return metrics
    whole = [dimension.name for dimension in totals.dimensions if whole_garments(dimension)]
    return metrics.filter(
        col("grain").is_in(list(totals.starts)),
        col("dimension").is_in(whole),
        col("model") != PRODUCT_HISTORY,
    )


def _arrays(
    matrices: pl.DataFrame, labelled: pl.DataFrame, surveyed: pl.DataFrame
) -> tuple[Floats, Floats]:
    """The lines and the answers, as `correction` takes them."""

    def summed(rows: pl.DataFrame, *more: tuple[pl.Expr, int]) -> Floats:
        rows = rows.cast(matrices.select(MATRIX).schema).join(matrices, on=MATRIX)
        cell = (class_position("actual"), 4), (class_position("predicted"), 3)
        return lines_array(rows, (col("matrix"), matrices.height), *cell, *more)

    lines, answers = summed(labelled), np.zeros((matrices.height, 4, 3, 4))
    if not surveyed.is_empty():
        answers = summed(surveyed, (class_position("surveyed"), 4))
    lines[:, 3] = answers[:, 3].sum(-1)
    return lines, answers[..., :3]


def _estimate(matrices: Floats, number: int, corrected: correction.Corrected) -> pl.DataFrame:
    columns = {"matrix": matrices.repeat(3), "class_order": np.tile(range(3), matrices.size)}
    for axis, name in enumerate(("recall", "precision")):
        columns[name] = corrected.rate[:, axis].ravel()
        columns[f"{name}_trials"] = corrected.trials[:, axis].ravel()
    return pl.DataFrame(columns, nan_to_null=True).with_columns(estimate=number)


def _lack(answers: float, lines: str = "closed lines") -> str:
    return (
        f"Figures against true fit need {ENOUGH} survey answers on {lines}, and there are "
        f"{answers:.0f}. Give answers in [sources.feedback], or state noise rates in [noise]."
    )


def _thin(model: str, lines: Floats, answers: Floats, is_stated: bool) -> list[str]:
    """Notes on one model's overall counts."""
    if answers.sum() >= ENOUGH:
        asked = zip(LABELS, lines.sum(1), answers.sum((1, 2)), strict=True)
        return [
            f"{model}: the survey reached {reached:.0f} of the {held:,.0f} {label} lines, so "
            "intervals are wide. Ask about kept and returned lines alike."
            for label, held, reached in asked
            if reached < FEW_ANSWERS and held >= ENOUGH
        ]
    if not is_stated:
        return [_lack(answers.sum(), f"closed lines that {model} scored")]
    if lines[:3].sum() < ENOUGH:
        return [f"{model}: correcting by stated noise rates needs {ENOUGH} labelled lines."]
    return []


ANALYSIS = Analysis(
    derive,
    gives=(TABLE, "label_noise", "gap_bias", "fitting_shares"),
    counts=(CELLS, ANSWERS),
    reads=("confusion_cells", "class_metrics"),
)
