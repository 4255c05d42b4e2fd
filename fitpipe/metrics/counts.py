"""A count is a query over the facts whose sums add up across months."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Literal

import polars as pl
from duckdb import DuckDBPyConnection

from fitpipe.core.database import quoted, sql
from fitpipe.core.facts import attribute
from fitpipe.metrics.dimensions import Dimension, named, segment_columns

# The columns that name the model or models that a count is about.
MODEL_COLUMNS = {"line": (), "model": ("model",), "pair": ("model_a", "model_b")}


def whole_garments(dimension: Dimension) -> bool:
    """The dimensions that have all three rows of the matrix, and are alike for every model."""
    return not dimension.misfit_only and not dimension.of_prediction


@dataclass(frozen=True)
class Count:
    """A file under `sql/`. It selects `month`, any keys, and the `measures`, which are integers.

    It is run once on `labelled_lines`, or for each model on `scored_lines`, or for each pair of
    models on `paired_lines`: see `sql/facts/`. One with `grouping sets ({{ dimensions }})`
    that selects `{{ segment_columns }}` gets dimension, segment and subsegment for those columns.
    """

    query: str
    per: Literal["line", "model", "pair"] = "model"
    measures: tuple[str, ...] = ("lines",)
    # Which of the run's dimensions it is split by.
    by: Callable[[Dimension], bool] = whole_garments
    # Whether it leaves out the built-in baseline model.
    candidates_only: bool = False
    # Optional columns of the predictions. It is not run for a model that gives none of them.
    needs: tuple[str, ...] = ()

    def run(self, database: DuckDBPyConnection, dimensions: Sequence[Dimension]) -> pl.DataFrame:
        statement, own = sql(self.query), [each for each in dimensions if self.by(each)]
        is_by_segment = "{{ dimensions }}" in statement
        # Two orders of one pair are one grouping set.
        sets = dict.fromkeys(_listed(sorted(each.columns)) for each in own)
        if not sets:
            statement = statement.replace("sets ({{ dimensions }})", "sets (())")
        statement = statement.replace("{{ dimensions }}", ", ".join(f"({one})" for one in sets))
        columns = _listed(segment_columns(own))
        statement = statement.replace("{{ segment_columns }},", columns and f"{columns},")
        rows = pl.DataFrame(database.sql(statement))
        return named(rows, own) if is_by_segment else rows

    def add_up(self, rows: pl.DataFrame) -> pl.DataFrame:
        """One row for each key."""
        keys = rows.drop(self.measures).columns
        totals = pl.col(self.measures).sum()
        return rows.group_by(keys).agg(totals) if keys else rows.select(totals)


def _listed(columns: Sequence[str]) -> str:
    return ", ".join(quoted(attribute(column)) for column in columns)
