"""The metrics of any labelled table, with any number of classes."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import polars as pl
from duckdb import DuckDBPyConnection

from fitpipe.core.classes import CLASSES, FIT, UNKNOWN, class_of
from fitpipe.core.database import connect, load_table, sql
from fitpipe.core.errors import InputError
from fitpipe.core.facts import attribute
from fitpipe.core.frames import per_value
from fitpipe.core.settings.scoring import Costs
from fitpipe.metrics.dimensions import (
    SEGMENT,
    Dimension,
    refuse_too_many,
    segment_columns,
    usual_spellings,
)
from fitpipe.metrics.matrices import CELLS
from fitpipe.metrics.matrix_metrics import measure
from fitpipe.metrics.statistics import lines_array

# Finds weak segments in `scored_lines`, given the dimensions and the cells with their costs.
Search = Callable[[DuckDBPyConnection, list[Dimension], pl.DataFrame], pl.DataFrame]

MOST_CLASSES = 1000
MOST_CELLS = 20_000_000
_COUNTS = ("lines", "support", "predicted_lines", "hits", "tp", "fn", "fp", "tn")
# A plain table has no returns, and only the classes about fit have costs and a direction.
_OF_RETURNS = ("unexplained_lines", "^adjusted_.*$")
_OF_FIT = ("^.*cost_per_line$", "^miss_gap.*$", "^lean.*$", "swap_share")


@dataclass(frozen=True)
class Matrices:
    """The metrics overall and by segment. Rows are actual and columns are predicted."""

    classes: list[str]
    positive: str | None
    skipped_rows: int  # those without a label, a prediction or a weight
    confusion_cells: pl.DataFrame
    class_metrics: pl.DataFrame
    segment_metrics: pl.DataFrame
    weak_segments: pl.DataFrame  # flagged rows only, costliest first

    def to_dict(self) -> dict[str, Any]:
        """What `fitpipe matrix --format json` prints."""
        size = len(self.classes)
        grids = self.confusion_cells["lines"].reshape((-1, size, size)).to_list()
        by_class = self.class_metrics.drop(*SEGMENT, "class", "class_order").to_dicts()
        segments = [
            segment
            | {
                "matrix": grid,
                "per_class": dict(
                    zip(self.classes, by_class[at * size : (at + 1) * size], strict=True)
                ),
            }
            for at, (segment, grid) in enumerate(
                zip(self.segment_metrics.to_dicts(), grids, strict=True)
            )
        ]
        head = {"rows": "actual", "columns": "predicted", "classes": self.classes}
        return head | {
            "positive": self.positive,
            "skipped_rows": self.skipped_rows,
            "segments": segments,
            "weak_segments": self.weak_segments.to_dicts(),
        }


def matrices_of(
    table: pl.DataFrame,
    actual: str,
    predicted: str,
    by: Sequence[Sequence[str]],
    classes: Sequence[str] | None,
    positive: str | None,
    weight: str | None,
    cluster: str | None,
    search: Search,
) -> Matrices:
    """`table` has text in every column but `weight`."""
    dimensions = [Dimension(columns) for columns in dict.fromkeys([(), *map(tuple, by)])]
    rows = table.drop_nulls([actual, predicted, *([weight] if weight else [])])
    if rows.is_empty():
        raise InputError(f"No row has both {actual} and {predicted}, so there is nothing to count.")
    if weight and not (rows[weight].is_finite() & (rows[weight] >= 0)).all():
        raise InputError(
            f"{weight} has a weight below 0, or one that is not finite. Mend that row."
        )
    seen = pl.concat(rows[column].unique().cast(pl.String) for column in (actual, predicted))
    names, numbers = _classes(seen.unique().sort().to_list(), classes, positive)
    if positive is not None and positive not in numbers:
        raise InputError(f'--positive "{positive}" is not a class. Found: {", ".join(names)}.')
    kinds = pl.Enum(names)
    product = pl.col(cluster).cast(pl.String) if cluster else pl.lit(None, pl.String)
    words = {word: names[at] for word, at in numbers.items()}
    lines = rows.select(
        *(_segments(rows[c]).alias(attribute(c)) for c in segment_columns(dimensions)),
        product_key=pl.when(product.is_not_null()).then(product.hash()),
        weight=pl.col(weight) if weight else 1,
        **{
            axis: per_value(rows[name], lambda word: word.replace_strict(words).cast(kinds))
            for axis, name in (("actual", actual), ("predicted", predicted))
        },
    )
    database = connect()
    load_table(database, "labelled_rows", lines)
    database.execute(f"{sql('macros')};{sql('facts/scored_rows')}")
    cells = CELLS.run(database, dimensions).cast(dict.fromkeys(SEGMENT, pl.String))
    place = pl.col("dimension").cast(pl.Enum(dimension.name for dimension in dimensions))
    segments = cells.select(SEGMENT).unique().sort(place, *SEGMENT[1:])
    if segments.height * len(names) ** 2 > MOST_CELLS:
        raise InputError(
            f"{segments.height:,} segments of {len(names):,} classes make more than "
            f"{MOST_CELLS:,} cells. Use fewer or coarser --by columns."
        )
    counts = cells.join(segments.with_row_index("matrix"), on=SEGMENT).with_columns(
        actual_order=pl.col("actual").cast(kinds).to_physical(),
        predicted_order=pl.col("predicted").cast(kinds).to_physical(),
    )
    roles = _roles(names)
    matrices = segments.with_columns(misfit_only=False, unexplained_lines=0.0)
    axes = [(pl.col(f"{axis}_order"), len(names)) for axis in ("actual", "predicted")]
    grids = lines_array(counts, (pl.col("matrix"), segments.height), *axes)
    found = measure(matrices, grids, names, roles, Costs().matrix())
    per_segment = found.segment_metrics.drop(*_OF_RETURNS).drop(*(() if roles else _OF_FIT))
    if positive is not None:
        positive = names[numbers[positive]]
        per_segment = _against_the_rest(
            per_segment, found.class_metrics.filter(pl.col("class") == positive)
        )
    costs = np.array(Costs().matrix())[np.ix_(roles, roles)] if roles else 1 - np.eye(len(names))
    cost = costs[counts["actual_order"].to_numpy(), counts["predicted_order"].to_numpy()]
    weak = search(database, dimensions, counts.with_columns(cost=cost))
    frames = (found.confusion_cells, found.class_metrics, per_segment, weak)
    if (counts["lines"] == counts["lines"].round()).all():
        frames = tuple(
            f.cast(dict.fromkeys(set(_COUNTS) & set(f.columns), pl.Int64)) for f in frames
        )  # type: ignore[assignment]
    return Matrices(names, positive, table.height - rows.height, *frames)


def _spelled(words: Sequence[str]) -> list[int | None]:
    frame = pl.DataFrame({"word": words}, schema={"word": pl.String})
    return frame.select(class_of(pl.col("word"))).to_series().to_list()


def _merged(words: Sequence[str]) -> list[str]:
    """In a table about fit, each spelling of a class as its name. Other words stay as they are."""
    roles = _spelled(words)
    if FIT not in roles:
        return list(words)
    return [
        word if role is None else CLASSES[role] for word, role in zip(words, roles, strict=True)
    ]


def _roles(names: Sequence[str]) -> list[int] | None:
    """Which of the classes about fit each name is, if the names are exactly those three."""
    roles = [role for role in _spelled(names) if role is not None]
    return roles if len(set(roles)) == len(names) == len(CLASSES) else None


def _classes(
    seen: list[str], given: Sequence[str] | None, positive: str | None
) -> tuple[list[str], dict[str, int]]:
    """The classes in order, and the position of each way that they are written."""
    if len(given or seen) > MOST_CLASSES:
        raise InputError(
            f"There are {len(given or seen):,} classes, and the limit is {MOST_CLASSES:,}. "
            "Check that --actual and --predicted name columns of classes, not of ids or scores."
        )
    if given and len(set(given)) < len(given):
        raise InputError("--classes names a class twice. List each once.")
    if given:
        names = list(given)
    elif None not in _spelled(seen):
        names = list(CLASSES)
    elif len(set(merged := _merged(seen))) < len(seen):
        names = [*CLASSES, *(name for name in merged if name not in CLASSES)]
        return names, {
            word: names.index(name)
            for word, name in zip([*seen, *CLASSES], [*merged, *CLASSES], strict=True)
        }
    else:
        values = pl.Series(seen).cast(pl.Float64, strict=False)
        ordered = pl.Series(seen).gather(values.arg_sort()) if not values.has_nulls() else seen
        names = sorted(ordered, key=lambda name: name != positive)
    numbers = {name: number for number, name in enumerate(names)}
    if roles := _roles(names):
        words = [*seen, *([positive] if positive else [])]
        spelled = zip(words, _spelled(words), strict=True)
        numbers |= {word: roles.index(role) for word, role in spelled if role is not None}
    if unknown := [value for value in seen if value not in numbers]:
        raise InputError(f'"{unknown[0]}" is in the data but not in --classes. Add it there.')
    return names, numbers


def _segments(text: pl.Series) -> pl.Series:
    """Each row's segment, as an enum."""
    text = text.fill_null(UNKNOWN)
    values = text.rename("value").value_counts(name="lines")
    refuse_too_many(text.name, values.height)
    values = values.cast({"value": pl.String, "lines": pl.Int64})
    spellings = usual_spellings(values.with_columns(column=pl.lit(text.name)))
    kinds = pl.Enum(values["value"].sort())
    return per_value(text, lambda v: v.replace(spellings["value"], spellings["usual"]).cast(kinds))


def _against_the_rest(segments: pl.DataFrame, positive: pl.DataFrame) -> pl.DataFrame:
    hits, support, called = positive["hits"], positive["support"], positive["predicted_lines"]
    return segments.with_columns(
        *positive.select("recall", "precision", "f1"),
        tp=hits,
        fn=support - hits,
        fp=called - hits,
        tn=pl.col("lines") - support - called + hits,
    )
