"""What recall and precision would be against true fit, and how noisy the label is."""

from collections.abc import Iterator

import numpy as np
import polars as pl
from polars import col

from fitpipe.analyses.base import Frames, Span, Totals
from fitpipe.analyses.outcome_cells import (
    EXCLUDED,
    OUTCOMES,
    beside,
    count_segments,
    for_each,
    noted,
    outcome,
    whole_segments,
)
from fitpipe.analyses.packed import add_up, by_segment, grouped, stacked
from fitpipe.core.classes import ALL, CLASSES
from fitpipe.core.frames import stack
from fitpipe.core.settings import Method
from fitpipe.labels.rules import RETURN_RULES
from fitpipe.metrics.dimensions import SEGMENT
from fitpipe.metrics.scored import Scored
from fitpipe.stats.correction import (
    PRECISION,
    RECALL,
    Corrected,
    double_sample,
    fitting_shares,
    gap_bias,
    stated_range,
)
from fitpipe.stats.shares import Numbers, recalls, with_interval

COUNTS_RECENT = True
NAME = "corrected_metrics"

# The answers, or with stated noise the labelled lines, that a segment needs for a row.
ENOUGH = 100
# With fewer answers than this on a label's lines, a note says why the intervals are wide.
FEW_ANSWERS = 10
# Outcome, predicted, then the surveyed class or UNASKED.
SHAPE, UNASKED = (4, 3, 4), 3
_CLOSED_RULES = ["kept", *(rule.name for rule in RETURN_RULES)]


def count(scored: Scored, settings: Method) -> Frames:
    """Answered lines and excluded returns. The labelled lines are in `confusion_cells` already."""
    is_needed = col("surveyed").is_not_null() | col("label").is_null()
    is_closed = col("rule").is_in(_CLOSED_RULES)
    rows = scored.lines.select(pl.arg_where(is_needed & is_closed)).to_series()
    if rows.is_empty():
        return {}
    lines = scored.lines.select("label", "is_returned", "surveyed")[rows]
    label, answer = lines.select(outcome("label"), "surveyed")
    unpredicted = label * 12 + answer.fill_null(UNASKED)
    cells = {
        model: unpredicted + frame["predicted"].gather(rows) * 4
        for model, frame in scored.models.items()
    }
    return stacked(
        {
            "survey_cells": count_segments(cells, 48, scored.dimensions, rows),
            "survey_answers": count_segments(
                {ALL: label * 3 + answer}, 12, scored.dimensions[:1], rows
            ),
        }
    )


def derive(totals: Totals) -> Frames:
    """`corrected_metrics` and `label_noise`. For later analyses, by model and from feedback:
    `gap_bias`, to take from the miss gap, and `fitting_shares`, for each of the nine cells."""
    answered, ranges = totals.sums("survey_answers", "all"), totals.settings.noise.ranges()
    noise = np.zeros((4, 3)) if answered is None else add_up(answered, (4, 3))
    if noise.sum() < ENOUGH and not ranges:
        return {"label_noise": _label_noise(noise), **noted(NAME, [_lack(noise.sum())])}
    if totals.tables["confusion_cells"].is_empty():
        return {"label_noise": _label_noise(noise), **noted(NAME, ["Needs labelled lines."])}

    rows, notes, surveyed = [], [], {}
    for span in sorted(totals.starts):
        segments = whole_segments(totals, span)
        for model, lines, answers in _counts(totals, span, segments):
            rows += _corrected(segments.with_columns(model=pl.lit(model)), lines, answers, ranges)
            if span == "all":
                notes += _thin(model, lines[0], answers[0], is_stated=bool(ranges))
                if answers[0].sum() >= ENOUGH:
                    surveyed[model] = lines, answers
    biases = [(model, *gap_bias(*counts)) for model, counts in surveyed.items()]
    shares = {model: fitting_shares(answers).ravel() for model, (_, answers) in surveyed.items()}
    schema = {"model": pl.String, "bias": pl.Float64, "variance": pl.Float64}
    return {
        NAME: stack(rows),
        "label_noise": _label_noise(noise),
        "gap_bias": pl.DataFrame(biases, schema, orient="row").drop_nans(),
        "fitting_shares": pl.DataFrame(shares),
        **noted(NAME, notes),
    }


def _counts(
    totals: Totals, span: Span, segments: pl.DataFrame
) -> Iterator[tuple[str, Numbers, Numbers]]:
    """Each model's lines and answers, as `fitpipe.stats.correction` takes them."""
    labelled = totals.tables["confusion_cells"].filter(grain=span)
    labelled = labelled.join(segments.with_row_index(), on=SEGMENT).with_columns(
        col("actual", "predicted").cast(pl.Enum(CLASSES)).to_physical()
    )
    tallies = grouped(totals.sums("survey_cells", span), "model")
    for model, own in grouped(labelled, "model").items():
        cells = np.zeros((segments.height, *SHAPE))
        if model in tallies:
            cells = by_segment(tallies[model], segments, SHAPE)
        lines = cells.sum(-1)
        lines[tuple(own.select("index", "actual", "predicted").to_numpy().T)] = own["lines"]
        yield model[0], lines, cells[..., :UNASKED]


def _corrected(
    segments: pl.DataFrame, lines: Numbers, answers: Numbers, ranges: list[tuple[float, ...]] | None
) -> list[pl.DataFrame]:
    """One model's rows: from feedback where there is enough, and elsewhere from stated rates."""
    asked = answers.sum((1, 2, 3))

    def rows(method: str, chosen: Numbers, corrected: Corrected) -> pl.DataFrame:
        figures = {"raw_recall": recalls(lines[chosen, :EXCLUDED])}
        for name, axis in (("recall", RECALL), ("precision", PRECISION)):
            figures[name] = corrected.rate[:, axis]
            figures[f"{name}_low"] = corrected.low[:, axis]
            figures[f"{name}_high"] = corrected.high[:, axis]
        keys = segments.with_columns(method=pl.lit(method), answers=asked).filter(chosen)
        return beside(for_each(keys, "class", "class_order"), figures)

    found, is_asked = [], asked >= ENOUGH
    if is_asked.any():
        found.append(rows("feedback", is_asked, double_sample(lines[is_asked], answers[is_asked])))
    is_left = ~is_asked & (lines[:, :EXCLUDED].sum((1, 2)) >= ENOUGH)
    if ranges and is_left.any():
        found.append(rows("stated_noise", is_left, stated_range(lines[is_left], ranges)))
    return found


def _label_noise(noise: Numbers) -> pl.DataFrame:
    labels = pl.DataFrame({"label": OUTCOMES, "label_order": range(len(OUTCOMES))})
    shares = with_interval("share", noise, noise.sum(1, keepdims=True))
    rows = beside(for_each(labels, "true_class", "true_order"), {"answers": noise, **shares})
    return rows.drop_nulls("share")


def _lack(answers: float, lines: str = "closed lines") -> str:
    return (
        f"Figures against true fit need {ENOUGH} survey answers on {lines}, and there are "
        f"{answers:.0f}. Give answers in [sources.feedback], or state noise rates in [noise]."
    )


def _thin(model: str, lines: Numbers, answers: Numbers, is_stated: bool) -> list[str]:
    """Notes on one model's overall counts."""
    if answers.sum() >= ENOUGH:
        asked = zip(OUTCOMES, lines.sum(1), answers.sum((1, 2)), strict=True)
        return [
            f"{model}: the survey reached {reached:.0f} of the {held:,.0f} {label} lines, so "
            "intervals are wide. Ask about kept and returned lines alike."
            for label, held, reached in asked
            if reached < FEW_ANSWERS and held >= ENOUGH
        ]
    if not is_stated:
        return [_lack(answers.sum(), f"closed lines that {model} scored")]
    if lines[:EXCLUDED].sum() < ENOUGH:
        return [f"{model}: correcting by stated noise rates needs {ENOUGH} labelled lines."]
    return []
