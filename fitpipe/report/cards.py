"""A model's segments, worst first, as the data that the page's script draws and searches."""

from collections.abc import Iterator
from math import ceil
from typing import Any

import numpy as np
import polars as pl
from numpy.typing import NDArray

from fitpipe.report.figures import Row, counted, percent, segment_title, segment_values, shortened
from fitpipe.report.model_summary import Grid, MatrixSet, Standing
from fitpipe.report.rivals import SEGMENT

# A card has room for a matrix of this many classes.
MOST_CLASSES = 5


def dimensions_of(standing: Standing) -> list[str]:
    names = standing.matrices.segments["dimension"].slice(1) if standing.matrices else pl.Series()
    return names.unique(maintain_order=True).to_list()


def cards(standing: Standing, rivals: pl.DataFrame | None = None) -> Iterator[list[object]]:
    """Each is [dimension's position, title, values, marks, rows, footer, best model, rivals].
    `rivals` is from `segment_rivals`."""
    matrices = standing.matrices
    assert matrices
    size, segments, dimensions = matrices.size, matrices.segments, dimensions_of(standing)
    grids = matrices.cells["lines"].cast(pl.Float64).to_numpy().reshape(-1, size, size)
    order, flagged = _worst_first(standing, matrices, grids)
    ends = matrices.classes.select("recall", "recall_low", "recall_high").fill_null(np.nan)
    recalls = ends.to_numpy().reshape(-1, size, 3)
    if rivals is not None:
        segments = segments.join(rivals, ["model", *SEGMENT], "left", maintain_order="left")
    for at, row in zip(order, segments[order].iter_rows(named=True), strict=True):
        yield [
            dimensions.index(row["dimension"]),
            shortened(segment_title(row)),
            list(map(shortened, segment_values(row))),
            ["weak"] * bool(flagged[at]) + ["thin"] * row["is_sparse"],
            _rows(grids[at].tolist(), recalls[at].tolist()) if size <= MOST_CLASSES else [],
            _footer(row),
            row.get("best"),
            [list(rival.values()) for rival in row.get("rivals") or ()],
        ]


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
    keys = dict.fromkeys(tuple(row[name] for name in SEGMENT) for row in standing.weak_spots)
    ranks = {key: at for at, key in enumerate(keys)}
    rank = np.array([ranks.get(key, np.inf) for key in matrices.segments.select(SEGMENT).rows()])
    lines = support.sum(axis=1)
    order = np.lexsort((-lines, -excess, rank))
    return order[(order > 0) & (lines[order] > 0)], np.isfinite(rank)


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
