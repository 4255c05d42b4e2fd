"""Which of two models is better on the lines that both scored?"""

from itertools import combinations

import numpy as np
import polars as pl

from fitpipe.analyses import packed
from fitpipe.analyses.base import Frames, Span, Totals
from fitpipe.analyses.order_mates import OrderMates
from fitpipe.analyses.outcome_cells import noted
from fitpipe.analyses.packed import Counter
from fitpipe.core.classes import CLASSES, FIT
from fitpipe.core.settings import Method
from fitpipe.metrics.dimensions import OVERALL, SEGMENT
from fitpipe.metrics.scored import Scored
from fitpipe.stats import paired
from fitpipe.stats.shares import Numbers, ratio
from fitpipe.stats.significance import LEVEL, Floats, q_values

COUNTS_RECENT = True
TABLE = "model_comparisons"

PAIR = ("model_a", "model_b")
NO_ANSWER, NO_LABEL = len(CLASSES), paired.UNEXPLAINED + 1
# Every line by label and two answers. The joint cells are its corner with no "none".
STATES = (NO_LABEL + 1, NO_ANSWER + 1, NO_ANSWER + 1)
WIDTH, CELLS = int(np.prod(STATES)), paired.LABEL.size
JOINT = np.ravel_multi_index((paired.LABEL, paired.ANSWER_A, paired.ANSWER_B), STATES)


def count(scored: Scored, settings: Method) -> Frames:
    """Joint cells by segment, the lines each model scored, and how an order's lines go together."""
    lines = scored.lines
    unlabelled = NO_LABEL - lines["is_unexplained"].cast(pl.UInt8)
    label = lines["label"].fill_null(unlabelled).to_numpy()
    answers = {
        model: packed.codes(scored.models[model]["predicted"], NO_ANSWER)
        for model in sorted(scored.models)
    }
    keys = pl.concat(dimension.segments.select("segment_key") for dimension in scored.dimensions)
    counters = [Counter.of(dimension, WIDTH) for dimension in scored.dimensions]

    def by_state(a: Numbers | int, b: Numbers | int) -> tuple[Numbers, Numbers]:
        states = (label * STATES[1] + a) * STATES[2] + b
        return states, np.concatenate([counter(states) for counter in counters])

    joints, mated = [], []
    # For each model, its lines by segment, label and answer.
    margins: dict[str, Numbers] = {}
    mates = OrderMates(lines["order"].to_numpy())
    for a, b in combinations(answers, 2):
        states, sums = by_state(answers[a], answers[b])
        joints.append(packed.pack(keys, sums[:, JOINT], model_a=a, model_b=b))
        cube = sums.reshape(-1, *STATES)
        margins |= {m: cube.sum(axis=axis) for m, axis in ((a, 3), (b, 2)) if m not in margins}
        is_shared = (label < len(CLASSES)) & (answers[a] != NO_ANSWER) & (answers[b] != NO_ANSWER)
        shown = [_shown(scored.models[model], is_shared) for model in (a, b)]
        pair = pl.DataFrame([(a, b, *shown)], [*PAIR, "shown_a", "shown_b"], orient="row")
        together = mates.count(states, WIDTH)[np.ix_(JOINT, JOINT)]
        mated.append(pair.with_columns(mates=together.reshape(1, -1)))
    if not margins:
        # Another month may have more models, and their unscored lines include this month's.
        only = next(iter(answers), "")
        margins[only] = by_state(answers.get(only, NO_ANSWER), 0)[1].reshape(-1, *STATES)[..., 0]
    labelled = next(iter(margins.values()))[:, : len(CLASSES)].sum(axis=2)
    of_model = [
        packed.pack(keys, margins[model][:, : len(CLASSES), :NO_ANSWER].sum(axis=2), model=model)
        for model in answers
    ]
    return packed.stacked(
        {
            "compared_cells": joints,
            "compared_mates": mated,
            "compared_scored": of_model,
            "compared_labelled": [packed.pack(keys, labelled)],
        }
    )


def derive(totals: Totals) -> Frames:
    """A row for every pair of models, overall and in each segment where they share a line."""
    found = [frame for span in sorted(totals.starts) for frame in _compare_all(totals, span)]
    if not found:
        return noted(TABLE, ["Needs predictions from two or more models for the same lines."])
    return {TABLE: pl.concat(found)}


def _shown(answers: pl.DataFrame, is_shared: Numbers) -> int:
    if "shown" not in answers:
        return 0
    return int(np.count_nonzero(answers["shown"].fill_null(False).to_numpy() & is_shared))


def _compare_all(totals: Totals, span: Span) -> list[pl.DataFrame]:
    scored = packed.grouped(totals.sums("compared_scored", span), "model")
    labelled_lines = totals.sums("compared_labelled", span)
    if len(scored) < 2 or labelled_lines is None:
        return []
    # The overall segment comes first.
    segments = totals.segments.sort(pl.col("dimension") != OVERALL, *SEGMENT)
    is_misfit_only = segments["misfit_only"].to_numpy()
    labelled = packed.by_segment(labelled_lines, segments, [len(CLASSES)])
    unscored = {
        model: labelled - packed.by_segment(tally, segments, [len(CLASSES)])
        for (model,), tally in scored.items()
    }
    cells = packed.grouped(totals.sums("compared_cells", span), *PAIR)
    mates = packed.grouped(totals.sums("compared_mates", span), *PAIR)
    costs = np.array(totals.settings.costs.matrix())
    frames = []
    for pair in combinations(unscored, 2):
        lines, mated = np.zeros((segments.height, CELLS)), np.zeros((CELLS, CELLS))
        if pair in cells:
            lines = packed.by_segment(cells[pair], segments, [CELLS])
            mated += mates[pair]["mates"].to_numpy().sum(axis=0).reshape(mated.shape)
        lines[np.ix_(is_misfit_only, ~paired.IS_MISFIT)] = 0
        shared = lines[:, paired.IS_LABELLED].sum(axis=1)
        rows = np.union1d([0], np.flatnonzero(shared))
        joint = paired.Joint(lines[rows], lines[0], mated)
        figures = {"shared_lines": shared[rows], **_figures(joint, costs, is_misfit_only[rows])}
        constants = {"grain": span, "period_start": totals.starts[span]}
        for side, model in zip("ab", pair, strict=True):
            left = unscored[model][rows]
            misfits = left.sum(axis=1) - left[:, FIT]
            shown = mates[pair][f"shown_{side}"].sum() if pair in mates else 0
            constants[f"model_{side}"] = model
            figures |= {
                f"unscored_lines_{side}": misfits + left[:, FIT] * ~is_misfit_only[rows],
                f"unscored_misfits_{side}": misfits,
                f"shown_share_{side}": ratio(np.full(rows.size, shown), shared[0]),
            }
        columns = pl.DataFrame(figures | constants, nan_to_null=True)
        frames.append(segments.select(SEGMENT)[rows].hstack(columns))
    cheaper = pl.when(pl.col("cost_difference") < 0).then("model_a").otherwise("model_b")
    return [pl.concat(frames).with_columns(winner=pl.when(pl.col("q_value") < LEVEL).then(cheaper))]


def _figures(joint: paired.Joint, costs: Floats, is_misfit_only: Numbers) -> dict[str, Floats]:
    """The costs, differences and tests of one pair, whose first segment is the overall one."""
    raw = paired.cost_difference(joint, costs)
    adjusted = paired.adjusted_cost_difference(joint, costs)
    q_value = paired.agreed_p_value(raw, adjusted)
    is_segment = ~is_misfit_only & (np.arange(q_value.size) > 0)
    q_value[is_segment] = q_values(q_value[is_segment])
    shared = joint.lines[:, paired.IS_LABELLED].sum(axis=1)
    figures = {"q_value": np.where(shared > 0, q_value, np.nan)}
    for side, answers in (("a", paired.ANSWER_A), ("b", paired.ANSWER_B)):
        cost = (joint.lines * paired.cell_costs(costs, answers)).sum(axis=1)
        figures[f"cost_{side}"] = ratio(cost, shared)
    figures |= _columns("cost", raw) | _columns("adjusted_cost", adjusted)
    figures = {name: np.where(is_misfit_only, np.nan, values) for name, values in figures.items()}
    for label, name in enumerate(CLASSES):
        figures |= _columns(f"{name}_recall", paired.recall_difference(joint, label))
    return figures


def _columns(name: str, difference: paired.Difference) -> dict[str, Floats]:
    ends = {"": difference.estimate, "_low": difference.low, "_high": difference.high}
    return {f"{name}_difference{end}": values for end, values in ends.items()}
