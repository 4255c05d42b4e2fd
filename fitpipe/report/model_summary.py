"""How one model stands: its overall matrix, and what the analyses found about it."""

from dataclasses import dataclass, field, replace
from functools import cached_property
from math import sqrt
from operator import mul
from typing import TYPE_CHECKING, Any, Literal, Self

import polars as pl

from fitpipe.core.classes import CLASSES, FIT
from fitpipe.report.figures import Row
from fitpipe.store import Release

if TYPE_CHECKING:
    from fitpipe.report.answer import Verdict

IS_OVERALL = pl.col("dimension") == "all"
METRIC_TABLES = ("confusion_cells", "class_metrics", "segment_metrics")
# How a model did against a baseline.
Outcome = Literal["better", "worse", "unclear", "same"]
_Z = 1.96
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
    # False where shown advice has removed lines, so that the matrix supports no verdict.
    is_fair: bool = True

    def distorted(self) -> Self:
        return replace(self, is_fair=False)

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

    @cached_property
    def constant_costs(self) -> list[float]:
        """The cost per line of always giving each answer."""
        shares = [own["support"] / self.figures["lines"] for own in self.per_class]
        return [sum(map(mul, shares, column)) for column in zip(*self.costs, strict=True)]

    @cached_property
    def best_constant(self) -> int:
        """The cheapest of those answers: fit, in a tie."""
        fit = self.roles.index(FIT) if self.roles else 0
        return min(range(self.size), key=lambda at: (self.constant_costs[at], at != fit))

    @cached_property
    def against_constant(self) -> Outcome:
        """A side is taken only if the gap is beyond chance, and raw and adjusted cost agree."""
        row, gap, squares = self.figures, 0.0, 0.0
        for counts, prices in zip(self.grid, self.costs, strict=True):
            for lines, price in zip(counts, prices, strict=True):
                gap += lines * (price - prices[self.best_constant])
                squares += lines * (price - prices[self.best_constant]) ** 2
        if not squares:
            return "same"
        adjusted = gap
        if row.get("unexplained_lines"):
            adjusted = (row["adjusted_cost_per_line"] or 0) - (
                row["adjusted_baseline_cost_per_line"] or 0
            )
        if abs(gap) <= _Z * sqrt(squares) or gap * adjusted <= 0:
            return "unclear"
        return "better" if gap < 0 else "worse"

    def commonest_errors(self, most: int) -> list[Row]:
        cells = self.cells.head(self.size**2)
        errors = cells.filter(pl.col("actual") != pl.col("predicted"), pl.col("lines") > 0)
        ranked = errors.sort("lines", descending=True, maintain_order=True)
        return list(ranked.head(most).iter_rows(named=True))


def read_matrices(
    release: Release, grain: str, names: tuple[str, ...] = METRIC_TABLES, segments: bool = False
) -> dict[str, MatrixSet]:
    """The matrices of each model that has lines: the overall one, or also its segments'."""
    orders = (("actual_order", "predicted_order"), ("class_order",), ())
    # holdout_cells has only the overall segment, and no columns for it.
    keys = (IS_OVERALL.not_(), "dimension", "segment", "subsegment") if segments else ()
    scans = (release.scan(name).filter(grain=grain) for name in names)
    frames = pl.collect_all(
        rows.filter(segments or "dimension" not in rows.collect_schema() or IS_OVERALL).sort(
            "model", *keys, *order
        )
        for rows, order in zip(scans, orders, strict=True)
    )
    cells, classes, figures = (frame.partition_by("model", as_dict=True) for frame in frames)
    return {
        key[0]: MatrixSet(cells[key], classes[key], own, release.manifest["costs"])
        for key, own in figures.items()
        if own["lines"][0]
    }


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
    verdict: "Verdict | None" = None

    @property
    def weak_spots(self) -> list[Row]:
        """The weak segments that are down to the model. Older releases name no cause."""
        return [row for row in self.weak if row.get("cause") in ("model", None)]

    @property
    def is_advised(self) -> bool:
        """Whether shown advice has distorted the figures that are of all its lines."""
        return self.verdict is not None and self.verdict.basis != "all_lines"

    @property
    def headline(self) -> MatrixSet | None:
        """The overall matrix that the verdict rests on: the holdout's, where advice was shown."""
        return self.verdict.matrices if self.verdict else self.matrices
