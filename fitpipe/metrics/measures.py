"""Every metric of a confusion matrix, for the pipeline and for `fitpipe matrix` alike."""

from collections.abc import Sequence
from dataclasses import dataclass

import polars as pl

from fitpipe.core import parallel
from fitpipe.core.classes import CLASSES, MEANINGS
from fitpipe.core.database import query
from fitpipe.core.frames import present
from fitpipe.metrics.dimensions import OVERALL
from fitpipe.metrics.statistics import critical_values


@dataclass(frozen=True)
class Measures:
    """The three metric tables, in the order of their matrices and classes."""

    confusion_cells: pl.DataFrame
    class_metrics: pl.DataFrame
    segment_metrics: pl.DataFrame


def measure(
    matrices: pl.DataFrame,
    counts: pl.DataFrame,
    classes: Sequence[str],
    roles: Sequence[int] | None,
    costs: Sequence[Sequence[float]],
) -> Measures:
    """The metrics of each matrix.

    `matrices` has `misfit_only`, `unexplained_lines` and any columns to put before each result
    row. `counts` has `matrix` (a position in `matrices`), `actual_order`, `predicted_order` and
    `lines`. If the classes are the three about fit, `roles` says which each one is.
    """
    size = len(classes)
    numbered = matrices.select("misfit_only", "unexplained_lines").with_row_index("matrix")
    numbered = numbered.with_columns(lean_z=critical_values(_lean_tests(matrices)))
    frames = {
        "matrices": numbered,
        "counts": counts.sort("matrix", "actual_order", "predicted_order"),
        "classes": pl.DataFrame({"class_order": range(size)}, schema={"class_order": pl.UInt16}),
    }
    per_class = query("metrics/class_metrics", None, **frames)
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
    parameters = {**places, "cost_matrix": costs}
    cells, per_segment = parallel.each(
        lambda call: query(call[0], call[1], **frames, class_metrics=per_class, costs=priced),
        [("metrics/confusion_cells", None), ("metrics/segment_metrics", parameters)],
    )
    keys = matrices.drop("misfit_only", "unexplained_lines")
    names = pl.Series(classes, dtype=pl.String)

    def keyed(rows: pl.DataFrame, **named: str) -> pl.DataFrame:
        labels = (names.gather(rows[order]).alias(name) for name, order in named.items())
        return keys[rows["matrix"]].with_columns(labels).hstack(rows.drop("matrix"))

    cells = keyed(cells, actual="actual_order", predicted="predicted_order")
    if roles:
        position = cells["actual_order"] * size + cells["predicted_order"]
        cells = cells.with_columns(priced["meaning"].gather(position))
    return Measures(cells, keyed(per_class, **{"class": "class_order"}), keyed(per_segment))


def _lean_tests(matrices: pl.DataFrame) -> pl.Series:
    """For each matrix, the segments of its model and period. An overall row stands alone."""
    family = [pl.col("dimension") == OVERALL, *present(matrices, "model", "grain", "period_start")]
    return matrices.select(pl.len().over(family)).to_series()
