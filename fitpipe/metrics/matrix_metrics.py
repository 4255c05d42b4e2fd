"""Every metric of a confusion matrix, for the pipeline and for `fitpipe matrix` alike."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import polars as pl

from fitpipe.core.classes import CLASSES, MEANINGS
from fitpipe.core.database import query
from fitpipe.core.frames import present
from fitpipe.metrics.dimensions import OVERALL
from fitpipe.metrics.statistics import Floats, critical_values, ratio


@dataclass(frozen=True)
class Measures:
    """The three metric tables, in the order of their matrices and classes."""

    confusion_cells: pl.DataFrame
    class_metrics: pl.DataFrame
    segment_metrics: pl.DataFrame


def measure(
    matrices: pl.DataFrame,
    lines: Floats,
    classes: Sequence[str],
    roles: Sequence[int] | None,
    costs: Sequence[Sequence[float]],
) -> Measures:
    """The metrics of each matrix.

    `matrices` has `misfit_only`, `unexplained_lines` and any columns to put before each result
    row. `lines` is by matrix, actual class and predicted class. If the classes are the three about
    fit, `roles` says which each one is.
    """
    support = lines.sum(2, keepdims=True)
    cells = _rows(
        ("actual_order", "predicted_order"), lines=lines, row_share=ratio(lines, support)
    ).fill_nan(None)
    class_totals = _rows(
        ("class_order",),
        support=support[:, :, 0],
        predicted_lines=lines.sum(1),
        hits=lines.diagonal(axis1=1, axis2=2),
    )
    misfit_only = matrices["misfit_only"].gather(class_totals["matrix"])
    per_class = query("metrics/class_metrics", totals=class_totals.with_columns(misfit_only))
    by_role = [
        (a, p, costs[x][y], MEANINGS[x][y])
        for a, x in enumerate(roles or ())
        for p, y in enumerate(roles or ())
    ]
    schema = {
        "actual_order": pl.UInt16,
        "predicted_order": pl.UInt16,
        "cost": pl.Float64,
        "meaning": pl.String,
    }
    priced = pl.DataFrame(by_role, schema=schema, orient="row")
    places = {name: roles.index(role) if roles else None for role, name in enumerate(CLASSES)}
    numbered = matrices.select("misfit_only", "unexplained_lines").with_row_index("matrix")
    per_segment = query(
        "metrics/segment_metrics",
        {**places, "cost_matrix": costs},
        matrices=numbered.with_columns(lean_z=critical_values(_lean_tests(matrices))),
        counts=cells,
        class_metrics=per_class,
        costs=priced,
    )
    keys = matrices.drop("misfit_only", "unexplained_lines")
    names = pl.Series(classes, dtype=pl.String)

    def keyed(rows: pl.DataFrame, **named: str) -> pl.DataFrame:
        labels = (names.gather(rows[order]).alias(name) for name, order in named.items())
        return keys[rows["matrix"]].with_columns(labels).hstack(rows.drop("matrix"))

    cells = keyed(cells, actual="actual_order", predicted="predicted_order")
    if roles:
        position = cells["actual_order"] * len(classes) + cells["predicted_order"]
        cells = cells.with_columns(priced["meaning"].gather(position))
    return Measures(cells, keyed(per_class, **{"class": "class_order"}), keyed(per_segment))


def _rows(orders: Sequence[str], **arrays: Floats) -> pl.DataFrame:
    """A row for each element of the arrays, whose axes are the matrix and these `orders`."""
    matrix, *places = np.indices(next(iter(arrays.values())).shape, np.uint32)
    named = {name: place.astype(np.uint16) for name, place in zip(orders, places, strict=True)}
    columns: dict[str, Any] = {"matrix": matrix, **named, **arrays}
    return pl.DataFrame({k: v.ravel() for k, v in columns.items()})


def _lean_tests(matrices: pl.DataFrame) -> pl.Series:
    """For each matrix, the segments of its model and period. An overall row stands alone."""
    family = [pl.col("dimension") == OVERALL, *present(matrices, "model", "grain", "period_start")]
    return matrices.select(pl.len().over(family)).to_series()
