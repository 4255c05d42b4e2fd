"""What the terminal summary and the report read from a release."""

from collections.abc import Sequence
from functools import cached_property

import polars as pl
from polars import col

from fitpipe.core.classes import ALL
from fitpipe.core.errors import InputError
from fitpipe.core.facts import PRODUCT_HISTORY
from fitpipe.core.tables import tables
from fitpipe.report.answer import Answer, answer
from fitpipe.report.effects import Effect
from fitpipe.report.figures import Row
from fitpipe.report.model_summary import IS_OVERALL, Standing, read_matrices
from fitpipe.store import Release, Warehouse
from fitpipe.store.files import read_json


class Overview:
    """One period of a release. Tables are filtered as they are scanned, since some are large."""

    def __init__(
        self, release: Release, grain: str = "all", with_segments: bool = False, selection: str = ""
    ) -> None:
        """`selection` says which orders a recounted release is of."""
        self.release, self.grain, self.selection = release, grain, selection
        self._with_segments = with_segments

    def rows(self, table: str, *conditions: pl.Expr, **equal: object) -> list[Row]:
        """Some rows of a table, in the order of its key."""
        rows = self.release.scan(table).filter(True, *conditions, **equal)
        return list(rows.sort(tables()[table].key).collect().iter_rows(named=True))

    @cached_property
    def days(self) -> pl.DataFrame:
        """`label_coverage`."""
        return self.release.scan("label_coverage").collect()

    def lines(self, **which: object) -> int:
        """How many order lines have these values in `label_coverage`."""
        return int(self.days.filter(True, **which)["lines"].sum())

    @cached_property
    def findings(self) -> list[Row]:
        """The quality checks that warned, or that blocked and were accepted. That nothing is
        labelled is no finding here, since it is said first."""
        is_news = (col("outcome") != "passed") & (col("check_name") != "nothing_labelled")
        return self.rows("quality_results", is_news)

    @cached_property
    def answer(self) -> Answer:
        return answer(self.release, self.grain)

    @cached_property
    def returns(self) -> Row | None:
        """The overall row of `return_rates`. None until a line has closed."""
        rows = self.rows("return_rates", IS_OVERALL, col("lines") > 0, grain=self.grain)
        return rows[0] if rows else None

    @cached_property
    def _coverage(self) -> dict[str, Row]:
        """Each model's `prediction_coverage`, added up."""
        days = self.release.scan("prediction_coverage").drop("order_date")
        return {row["model"]: row for row in days.group_by("model").sum().collect().to_dicts()}

    @property
    def judged(self) -> list[str]:
        """The candidates that have a matrix, best first."""
        return [verdict.model for verdict in self.answer.ranking]

    @property
    def candidates(self) -> list[str]:
        """The shop's own models: those that are judged, and then the others."""
        return [*self.judged, *sorted(self._coverage.keys() - {*self.judged, PRODUCT_HISTORY})]

    @property
    def models(self) -> list[str]:
        """The candidates, and then the baseline if it has a matrix."""
        return [*self.candidates, *[PRODUCT_HISTORY] * bool(self.answer.history)]

    def effects_of(self, model: str) -> list[Effect]:
        return [e for e in self.answer.effects if model in (e.arm["experiment"], e.arm["arm"])]

    def standing(self, model: str) -> Standing:
        if model not in self.models:
            raise InputError(
                f"The published run has no model named {model}. "
                f"Found: {', '.join(sorted(self.models)) or 'none'}.\n"
                "Name one of those, or add the model's predictions and run again."
            )
        return self.standings[self.models.index(model)]

    @cached_property
    def standings(self) -> list[Standing]:
        """All about each of `models`. The short summary does without, since this reads much."""
        segments = self._period("segment_metrics", ~IS_OVERALL, col("lines") > 0).group_by("model")
        counts = segments.agg(segment_count=pl.len(), thin_count=pl.sum("is_sparse")).collect()
        counted = counts.rows_by_key("model", named=True, unique=True)
        weak = self.rows("weak_segments", grain=self.grain)
        corrected = self.rows("corrected_metrics", IS_OVERALL, grain=self.grain)
        single: dict[str, Sequence[Row]] = {
            "advice": self.rows("advice_outcomes", IS_OVERALL, grain=self.grain),
            "early": self.rows("early_estimates", grain="open", version=ALL),
            "thresholds": self.rows("decision_thresholds"),
        }
        by_model = {name: {row["model"]: row for row in rows} for name, rows in single.items()}
        matrices = read_matrices(self.release, self.grain, segments=self._with_segments)

        def own(rows: list[Row], model: str, order: str) -> list[Row]:
            return sorted((row for row in rows if row["model"] == model), key=lambda r: r[order])

        return [
            Standing(
                model,
                matrices.get(model),
                weak=own(weak, model, "rank"),
                corrected=own(corrected, model, "class_order"),
                coverage=self._coverage.get(model),
                verdict=self.answer.verdict(model),
                **counted.get(model, {}),
                **{name: rows.get(model) for name, rows in by_model.items()},  # type: ignore[arg-type]
            )
            for model in self.models
        ]

    def _period(self, table: str, *conditions: pl.Expr) -> pl.LazyFrame:
        return self.release.scan(table).filter(*conditions, grain=self.grain)


def blocking_findings(warehouse: Warehouse) -> list[Row]:
    """What stopped the last run. Empty unless it was blocked."""
    findings = read_json(warehouse.blocked) or []
    return [row for row in findings if (row["severity"], row["outcome"]) == ("blocking", "failed")]
