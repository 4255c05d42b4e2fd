"""A model's segments, worst first, as the data that the page's script draws and searches."""

import json
from dataclasses import dataclass
from math import ceil
from typing import Any

import numpy as np
import polars as pl
from markupsafe import Markup
from numpy.typing import NDArray

from fitpipe.report.figures import Row, counted, percent, segment_values
from fitpipe.report.model_summary import Grid, MatrixSet, Standing

# A card has room for a matrix of this many classes.
MOST_CLASSES = 5
LONGEST_NAME = 100
_KEY = ("dimension", "segment", "subsegment")


@dataclass(frozen=True)
class Cards:
    # A list of [dimension's position, name, marks, rows, footer], safe inside a script element.
    json: Markup
    dimensions: list[str]
    left_out: int


def cards(standing: Standing, most_bytes: int) -> Cards:
    """As many as fit in `most_bytes`."""
    matrices = standing.matrices
    assert matrices
    size = matrices.size
    grids = matrices.cells["lines"].cast(pl.Float64).to_numpy().reshape(-1, size, size)
    order, flagged = _worst_first(standing, matrices, grids)
    dimensions = matrices.segments["dimension"].slice(1).unique(maintain_order=True).to_list()
    ends = matrices.classes.select("recall", "recall_low", "recall_high").fill_null(np.nan)
    recalls = ends.to_numpy().reshape(-1, size, 3)
    # No card is shorter than 50 bytes, so the rest could never fit.
    chosen = order[: most_bytes // 50]
    texts, used = [], 0
    for at, row in zip(chosen, matrices.segments[chosen].iter_rows(named=True), strict=True):
        marks = ["weak"] * bool(flagged[at]) + ["thin"] * row["is_sparse"]
        rows = _rows(grids[at].tolist(), recalls[at].tolist()) if size <= MOST_CLASSES else []
        card = [dimensions.index(row["dimension"]), _name(row), marks, rows, _footer(row)]
        text = json.dumps(card, separators=(",", ":")).replace("<", r"\u003c")
        used += len(text) + 1
        if used > most_bytes:
            break
        texts.append(text)
    return Cards(Markup(f"[{','.join(texts)}]"), dimensions, len(order) - len(texts))


def _worst_first(
    standing: Standing, matrices: MatrixSet, grids: NDArray[Any]
) -> tuple[NDArray[Any], NDArray[Any]]:
    """The positions of the segments that have lines, and which of all are flagged as weak.

    The flagged lead. The rest follow by what their errors cost above the overall error rates, so
    that neither a thin segment's bad luck nor a high return rate puts a segment first.
    """
    support, cost = grids.sum(axis=2), (grids * matrices.costs).sum(axis=2)
    usual = np.divide(cost[0], support[0], out=np.zeros(matrices.size), where=support[0] > 0)
    excess = (cost - support * usual).sum(axis=1).round(6)
    keys = dict.fromkeys(tuple(row[name] for name in _KEY) for row in standing.weak_spots)
    ranks = {key: at for at, key in enumerate(keys)}
    rank = np.array([ranks.get(key, np.inf) for key in matrices.segments.select(_KEY).rows()])
    lines = support.sum(axis=1)
    order = np.lexsort((-lines, -excess, rank))
    return order[(order > 0) & (lines[order] > 0)], np.isfinite(rank)


def _name(row: Row) -> str:
    name = ", ".join(segment_values(row))
    return name if len(name) <= LONGEST_NAME else f"{name[:LONGEST_NAME]}…"


def _rows(grid: Grid, recalls: list[list[float]]) -> list[list[object]]:
    """Each class's counts, and then its recall and the ends of its interval in whole points."""
    return [
        [
            *(int(lines) if lines.is_integer() else round(lines, 2) for lines in row),
            *((percent(recall), int(100 * low), ceil(100 * high - 1e-9)) if any(row) else ()),
        ]
        for row, (recall, low, high) in zip(grid, recalls, strict=True)
    ]


def _footer(row: Row) -> list[str]:
    """Lines, then accuracy and its baseline where the segment has them."""
    rates = () if row["accuracy"] is None else (row["accuracy"], row["baseline_accuracy"])
    return [counted(row["lines"], "line"), *map(percent, rates)]
