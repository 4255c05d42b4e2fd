"""Where is a model's recall really worse than elsewhere?"""

from collections.abc import Sequence

import numpy as np
import polars as pl

from fitpipe.analyses import packed
from fitpipe.analyses.base import Frames, Span, Totals
from fitpipe.analyses.order_mates import OrderMates
from fitpipe.analyses.outcome_cells import noted
from fitpipe.analyses.packed import Counter
from fitpipe.analyses.weak_search import THIN, Split, search
from fitpipe.core.classes import CLASSES, FIT, TOO_LARGE, TOO_SMALL, UNKNOWN, class_name
from fitpipe.core.errors import InputError
from fitpipe.core.settings import Method
from fitpipe.core.tables import tables
from fitpipe.metrics.dimensions import OVERALL, SEGMENT, Dimension
from fitpipe.metrics.scored import Scored
from fitpipe.metrics.segments import MOST_VALUES
from fitpipe.stats.shares import Numbers
from fitpipe.stats.shortfall import (
    BUCKETS,
    BY_PRODUCT,
    FINE_BUCKETS,
    LINES,
    fine_bucket,
    order_excess,
    product_correlation,
)
from fitpipe.stats.significance import Floats

COUNTS_RECENT = True
TABLE = "weak_segments"

NONE = len(CLASSES)
# A segment stores its lines by label, answer and product bucket. One more slot takes the others.
STORED = (len(CLASSES), len(CLASSES), 1 + BUCKETS)
UNCOUNTED = int(np.prod(STORED))
# A model stores each class's misses and hits by fine bucket.
FINE = (len(CLASSES), 2, 1 + FINE_BUCKETS)
OUTCOMES = 2 * len(CLASSES)


def count(scored: Scored, settings: Method) -> Frames:
    """Each model's cells by segment and product bucket, and how alike its lines are."""
    dimensions = [dimension for dimension in scored.dimensions if dimension.name != OVERALL]
    if not dimensions or not scored.models:
        return {}
    label = packed.codes(scored.lines["label"], NONE)
    fine, coarse = _buckets(scored.lines["product_key"])
    mates = OrderMates(scored.lines["order"].to_numpy())
    counters = [
        (dimension.segments.select("segment_key"), Counter.of(dimension, UNCOUNTED + 1))
        for dimension in dimensions
    ]
    segments, models = [], []
    for model, answers in scored.models.items():
        predicted = packed.codes(answers["predicted"], NONE)
        # Any label past the last class lands beyond the slots that count.
        actual = np.maximum(label, (predicted == NONE) * np.uint8(NONE))
        slots = np.minimum((actual * NONE + predicted) * np.uint16(STORED[2]) + coarse, UNCOUNTED)
        segments += [counter.tally(keys, slots, model=model) for keys, counter in counters]
        outcome = np.minimum(actual * 2 + (actual == predicted), OUTCOMES)
        together = mates.count(outcome, OUTCOMES + 1)[:OUTCOMES, :OUTCOMES]
        keys = pl.DataFrame({"model": [model], "mates": together.reshape(1, -1)})
        models.append(packed.pack(keys, Counter(outcome, OUTCOMES, FINE[2])(fine)[None]))
    return packed.stacked({"weak_segments": segments, "weak_models": models})


def derive(totals: Totals) -> Frames:
    """The flagged segments, and notes on those that could not be judged."""
    if totals.sums("weak_segments", "all") is None:
        need = "Needs predictions, and a column such as category named in `segments`."
        return noted(TABLE, [need])
    # Returns that name no body area are where false size reasons gather, which no model catches.
    is_no_area = pl.col("misfit_only") & pl.any_horizontal(pl.col(SEGMENT[1:]) == UNKNOWN)
    segments = totals.segments.filter(pl.col("dimension") != OVERALL, ~is_no_area).sort(SEGMENT)
    is_too_fine = pl.len().over("dimension") > MOST_VALUES
    remarks = [
        f"{name} has over {MOST_VALUES:,} segments, and is not searched. Choose a coarser pair."
        for name in segments.filter(is_too_fine)["dimension"].unique(maintain_order=True)
    ]
    segments = segments.filter(~is_too_fine)
    costs = np.array(totals.settings.costs.matrix())
    by_segment, by_model = (
        {span: packed.grouped(totals.sums(name, span), "model") for span in totals.starts}
        for name in ("weak_segments", "weak_models")
    )
    found = []
    for key in by_segment["all"]:
        splits = []
        for span in sorted(span for span in totals.starts if key in by_segment[span]):
            splits += _splits(span, segments, by_segment[span][key], by_model[span][key], costs)
        remarks += _remarks(key[0], [split for split in splits if split.grain == "all"])
        if not (flagged := search(splits)).is_empty():
            start = pl.col("grain").replace_strict(totals.starts, return_dtype=pl.Date)
            named = class_name(pl.col("class"))
            found.append(flagged.with_columns(named, model=pl.lit(key[0]), period_start=start))
    return packed.stacked({TABLE: found}) | noted(TABLE, list(dict.fromkeys(remarks)))


def in_rows(
    dimensions: Sequence[Dimension],
    actual: Numbers,
    predicted: Numbers,
    names: Sequence[str],
    *,
    clusters: pl.Series | None = None,
    weights: Floats | None = None,
    costs: Floats | None = None,
) -> pl.DataFrame:
    """The weak segments of any labelled rows, whose classes are positions in `names`.

    Rows with equal `clusters` may be alike. A weight is a number of rows. By default an error
    costs 1.
    """
    classes, is_hit = len(names), actual == predicted
    costs = 1 - np.eye(classes) if costs is None else costs
    cell = actual.astype(np.min_scalar_type(classes**2)) * classes + predicted
    likeness, bucketed = np.zeros((classes, 2)), None
    if clusters is not None:
        keys = pl.when(clusters.is_not_null()).then(clusters.cast(pl.String).hash())
        fine, coarse = _buckets(pl.select(keys).to_series())
        outcome = actual.astype(np.intp) * 2 + is_hit
        sums = Counter(outcome, classes * 2, FINE[2])(fine, weights).reshape(classes, 2, -1)
        likeness[:, BY_PRODUCT] = _correlation(sums)
        bucketed = outcome * (1 + BUCKETS) + coarse
    splits = []
    for dimension in (each for each in dimensions if each.segments.height > 1):
        cells = Counter.of(dimension, classes**2)(cell, weights)
        sums = _totals(cells.reshape(-1, classes, classes), costs)
        if bucketed is not None:
            _refuse_too_fine(dimension, classes)
            buckets = Counter.of(dimension, classes * 2 * (1 + BUCKETS))(bucketed, weights)
            sums = np.concatenate([sums, buckets.reshape(len(sums), classes, -1)], axis=-1)
        splits.append(Split("all", dimension.segments, sums, likeness))
    schema = tables()[TABLE].schema | {"support": pl.Float64()}
    empty = pl.DataFrame(schema=schema).drop("model", "grain", "period_start")
    if (found := search(splits)).is_empty():
        return empty
    named = found.with_columns(pl.Series("class", names).gather(found["class"]))
    return named.select(empty.columns).cast(empty.schema)


def _refuse_too_fine(dimension: Dimension, classes: int) -> None:
    most = MOST_VALUES * len(CLASSES) // classes
    if dimension.segments.height > most:
        raise InputError(
            f"{dimension.name} has {dimension.segments.height:,} segments, and with --cluster "
            f"{classes:,} classes allow {most:,}. Choose a coarser --by."
        )


def _buckets(keys: pl.Series) -> tuple[Numbers, Numbers]:
    """Each line's fine and coarse bucket, from 1. Both are 0 without a key."""
    fine, has_key = fine_bucket(packed.codes(keys, 0)), keys.is_not_null().to_numpy()
    return (fine + 1) * has_key, ((fine & (BUCKETS - 1)) + 1) * has_key


def _correlation(fine: Floats) -> Floats:
    return product_correlation(fine[:, 0, 1:], fine[:, 1, 1:])


def _totals(cells: Numbers, costs: Floats) -> Floats:
    """Lines, hits and cost, for each row of each matrix."""
    hits = cells.diagonal(axis1=1, axis2=2)
    return np.stack([cells.sum(axis=-1), hits, (cells * costs).sum(axis=-1)], axis=-1)


def _splits(
    span: Span, segments: pl.DataFrame, tally: pl.DataFrame, of_model: pl.DataFrame, costs: Floats
) -> list[Split]:
    stored = packed.by_segment(tally, segments, [UNCOUNTED + 1])[:, :-1].reshape(-1, *STORED)
    stored[segments["misfit_only"].to_numpy(), FIT] = 0
    totals, each = _totals(stored.sum(axis=-1), costs), np.arange(len(CLASSES))
    hits = stored[:, each, each]
    sums = np.concatenate([totals, stored.sum(axis=2) - hits, hits], axis=-1)

    fine = packed.add_up(of_model, FINE)
    mates = of_model["mates"].to_numpy().sum(axis=0).reshape(FINE[:2] * 2)[each, :, each]
    likeness = np.column_stack([_correlation(fine), order_excess(mates, fine.sum(axis=-1))])
    is_hidden = bool(fine[..., 0].sum() > fine.sum() / 2)
    return [
        Split(span, segments[rows], sums[rows], likeness, is_hidden)
        for rows in packed.each_dimension(segments)
    ]


def _remarks(model: str, splits: list[Split]) -> list[str]:
    remarks = []
    if any(split.has_hidden_products for split in splits):
        remarks.append(
            "Needs product_id on order lines or products. Without it a segment is flagged only if "
            "it stands out from the others, and with few segments a few odd products can flag one."
        )
    lines = np.vstack([np.zeros((0, NONE)), *(split.sums[..., LINES] for split in splits)])
    lines = lines[lines.any(axis=1)]
    if thin := np.count_nonzero(lines[:, [TOO_SMALL, TOO_LARGE]].min(axis=1) < THIN):
        remarks.append(
            f"For {model}, {thin:,} of {len(lines):,} segments have under {THIN} too-small or "
            "too-large lines. One that is not flagged is not thereby shown to be fine."
        )
    return remarks
