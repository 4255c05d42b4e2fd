"""How one model stands: its overall matrix, and what the analyses found about it."""

from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import polars as pl

from fitpipe.core.classes import CLASSES
from fitpipe.report.figures import Row

# Rows are actual and columns predicted. Lists, so that `fitpipe show` need not import NumPy.
Grid = list[list[float]]
# The diagonal's names, in the order of CLASSES.
_HITS = ("caught_too_small", "confirmed_fit", "caught_too_large")


@dataclass(frozen=True)
class MatrixSet:
    """The three metric tables of one model and period: the overall matrix, then any segments.
    All three list the matrices in one order, and the classes in theirs."""

    cells: pl.DataFrame
    classes: pl.DataFrame
    segments: pl.DataFrame
    # As `Costs.matrix`. Used only if the classes are the three about fit.
    fit_costs: Grid

    @cached_property
    def size(self) -> int:
        return self.classes.height // self.segments.height

    @cached_property
    def per_class(self) -> list[Row]:
        return list(self.classes.head(self.size).iter_rows(named=True))

    @cached_property
    def names(self) -> list[str]:
        return [row["class"] for row in self.per_class]

    @cached_property
    def figures(self) -> Row:
        return self.segments.row(0, named=True)

    @cached_property
    def grid(self) -> Grid:
        return self._overall("lines")

    @cached_property
    def meanings(self) -> list[list[str]] | None:
        """Each cell's name, if the classes are about fit."""
        return self._overall("meaning") if "meaning" in self.cells else None

    def _overall(self, column: str) -> list[list[Any]]:
        return self.cells[column].head(self.size**2).reshape((self.size, -1)).to_list()

    @cached_property
    def roles(self) -> list[int] | None:
        """Which of CLASSES each class is, since `fitpipe matrix` takes any spelling and order."""
        if self.meanings is None:
            return None
        return [_HITS.index(row[at]) for at, row in enumerate(self.meanings)]

    @cached_property
    def costs(self) -> Grid:
        """Of each cell. Where the classes are not about fit, an error costs 1."""
        if self.roles:
            return [[self.fit_costs[row][column] for column in self.roles] for row in self.roles]
        return [[float(row != column) for column in range(self.size)] for row in range(self.size)]

    @cached_property
    def by_role(self) -> dict[str, Row]:
        """`per_class` by the names in CLASSES; empty if the classes are not about fit."""
        return {CLASSES[role]: self.per_class[at] for at, role in enumerate(self.roles or ())}

    @property
    def is_constant(self) -> bool:
        return sum(row["predicted_lines"] > 0 for row in self.per_class) == 1

    def commonest_errors(self, most: int) -> list[Row]:
        cells = self.cells.head(self.size**2)
        errors = cells.filter(pl.col("actual") != pl.col("predicted"), pl.col("lines") > 0)
        ranked = errors.sort("lines", descending=True, maintain_order=True)
        return list(ranked.head(most).iter_rows(named=True))


@dataclass(frozen=True)
class Standing:
    """Rows are the model's overall ones, from the tables of the same names."""

    name: str
    # None if the model has scored no labelled line.
    matrices: MatrixSet | None
    # Costliest first.
    weak: list[Row] = field(default_factory=list)
    segment_count: int = 0
    thin_count: int = 0
    corrected: list[Row] = field(default_factory=list)
    advice: Row | None = None
    early: Row | None = None
    thresholds: Row | None = None
    # prediction_coverage, added up.
    coverage: Row | None = None
