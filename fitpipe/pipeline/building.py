"""The build step: derive the tables, and the evidence for the gate, from the stored sums."""

from collections import Counter
from datetime import date
from functools import cached_property

import polars as pl
from polars import col

from fitpipe.analyses import analyse, every_analysis
from fitpipe.core.classes import RARE
from fitpipe.core.database import query
from fitpipe.core.facts import Frames
from fitpipe.core.fingerprint import code_version, fingerprint
from fitpipe.core.frames import stack
from fitpipe.core.settings import Settings
from fitpipe.core.tables import tables
from fitpipe.matching.daily_counts import daily_counts
from fitpipe.matching.lookups import KINDS
from fitpipe.matching.memos import Memos
from fitpipe.matching.month_facts import account_shared
from fitpipe.metrics.matrices import PREDICTION_DAYS, metric_tables
from fitpipe.metrics.totals import Span, Totals
from fitpipe.pipeline.built import NOT_BUILT, Built
from fitpipe.pipeline.counting import reserve
from fitpipe.pipeline.plan import Plan
from fitpipe.pipeline.stored_facts import Facts
from fitpipe.store import Warehouse
from fitpipe.store.files import read_rows

# A reason given on fewer orders may be something a customer typed.
FEWEST_ORDERS_TO_PUBLISH = 5


class Build:
    """What a plan's parts add up to. It is itself stored as a part."""

    def __init__(self, warehouse: Warehouse, plan: Plan, settings: Settings) -> None:
        self._warehouse, self._plan = warehouse, plan
        self._settings = settings.model_copy(update=dict(plan.method))
        self.facts = Facts(warehouse, plan)

    @cached_property
    def name(self) -> str:
        plan = self._plan
        return fingerprint(
            *(code_version("build"), [sums.name for sums in self.facts.sums], plan.months),
            # A run lists the pulls that it adds last, and the next lists them by source.
            sorted(map(fingerprint, plan.catalog.pulls)),
            *(plan.catalog.code, plan.catalog.sources, plan.horizons, plan.as_of),
            self._settings.model_dump(exclude={"sources", "quality", "publish", "warehouse"}),
        )

    def store(self) -> None:
        facts = self.facts
        reserve(self._warehouse, self._plan, facts, self.name)
        if not facts.parts.has(self.name):
            facts.parts.write(self.name, self.evidence(), **self.tables())
        Built(self._warehouse, self._plan, self.name, facts.counting.recent_start).save()

    def tables(self) -> Frames:
        """Every table but those NOT_BUILT."""
        by_outcome = self._row_days.group_by("source", "kind", "outcome", maintain_order=True)
        found = {
            "label_coverage": query("metrics/label_coverage", line_days=self._line_days),
            "prediction_coverage": self._prediction_coverage(),
            "unmapped_reasons": self.unmapped_reasons(),
            "rejected_rows": self._rejected,
            "input_rows": by_outcome.agg(pl.sum("rows")),
        }
        if self._line_days.height:
            found = _conformed(found | metric_tables(self.totals, self._line_days))
            found = analyse(every_analysis(), self.totals, found | {"line_days": self._line_days})
        return _conformed(found)

    def evidence(self) -> Frames:
        """The small frames that the check step needs besides the tables."""
        answers = (
            frame.with_columns(orders=pl.lit(month.inputs["orders"]))
            for month in self._plan.months
            for frame in self.facts.parts.small(month.predictions.values(), "answers")
        )
        unmatched = pl.DataFrame(schema={"model": pl.String, "rows": pl.Int64})
        unmatched = stack([unmatched, self._accounts("unmatched_models")])
        return {
            "line_days": self._line_days,
            "read_rows": self._read_rows(),
            "row_days": self._row_days,
            "unmatched_models": unmatched.group_by("model").agg(pl.sum("rows")),
            "answers": stack(answers),
            **daily_counts(Memos(self._plan.scope(self._warehouse))).evidence(),
        }

    @cached_property
    def totals(self) -> Totals:
        plan, counting = self._plan, self.facts.counting
        starts: dict[Span, date] = {"all": self._line_days["order_date"][0]}
        if counting.recent_start:
            starts["recent"] = counting.recent_start
        dimensions, stored = counting.dimensions, self.facts.stored
        return Totals(self._settings, plan.as_of, plan.horizons, starts, dimensions, stored)

    def unmapped_reasons(self) -> pl.DataFrame:
        """Reasons by volume, with the rare ones pooled."""
        lines, is_common = col("lines").sum(), col("orders") >= FEWEST_ORDERS_TO_PUBLISH
        reasons = self._accounts("unmapped").group_by("reason").agg(lines, pl.sum("orders"))
        pooled = reasons.group_by(pl.when(is_common).then("reason").otherwise(pl.lit(RARE)))
        return pooled.agg(lines).sort("lines", "reason", descending=[True, False])

    def _accounts(self, frame: str) -> pl.DataFrame:
        names = (name for month in self._plan.months for name in month.partitions())
        return stack(self.facts.parts.small(names, frame))

    @cached_property
    def _line_days(self) -> pl.DataFrame:
        key = ["order_date", "channel", "rule", "status", "label", "is_unexplained"]
        return self.facts.line_days.group_by(key).agg(col("^.*lines$").sum()).sort(key)

    @cached_property
    def _sources(self) -> pl.DataFrame:
        return pl.DataFrame(self._plan.catalog.sources, schema=["source", "kind"], orient="row")

    def _read_rows(self) -> pl.DataFrame:
        rows: Counter[str] = Counter()
        for pull in self._plan.catalog.pulls:
            rows[pull.source] += pull.rows
        ambiguous = (
            self._accounts("ambiguous").group_by("source").agg(ambiguous_rows=pl.sum("rows"))
        )
        read = self._sources.with_columns(rows=col("source").replace_strict(rows, default=0))
        return read.join(ambiguous, on="source", how="left", maintain_order="left").fill_null(0)

    @cached_property
    def _rejected(self) -> pl.DataFrame:
        rows = stack(
            read_rows(self._warehouse.rows / file).with_columns(source=pl.lit(pull.source))
            for pull in self._plan.catalog.pulls
            for file in pull.rejected
        )
        table = tables()["rejected_rows"]
        return table.conform(rows.rename({"row": "row_number"}, strict=False)).sort(table.key)

    @cached_property
    def _row_days(self) -> pl.DataFrame:
        consulted = {
            month.number: self.facts.parts.small(month.partitions(), "consulted")
            for month in self._plan.months
        }
        shared = account_shared(self._plan.scope(self._warehouse), consulted)
        rejected = self._rejected.group_by("source").len("rows")
        rows = stack(
            [
                self._accounts("row_days").with_columns(by_line=True),
                shared.with_columns(by_line=False),
                rejected.with_columns(outcome=pl.lit("rejected")),
            ]
        ).join(self._sources, on="source")
        key = ["source", "kind", "day", "outcome", "by_line"]
        rows = rows.with_columns(col("by_line").fill_null(~col("kind").is_in(KINDS)))
        return rows.group_by(key).agg(pl.sum("rows")).sort(key)

    def _prediction_coverage(self) -> pl.DataFrame:
        if (days := self.facts.stored(PREDICTION_DAYS)).is_empty():
            fates = ("counted_lines", "unlabelled_lines", "late_lines", "unscored_lines")
            schema = {"order_date": pl.Date, "model": pl.String} | dict.fromkeys(fates, pl.Int64)
            days = pl.DataFrame(schema=schema)
        return query(
            "metrics/prediction_coverage",
            line_days=self.facts.line_days,
            models=self._models(),
            scored_months=self.facts.scored_months(),
            prediction_days=PREDICTION_DAYS.add_up(days),
        )

    def _models(self) -> pl.DataFrame:
        stated = {name: model.trained_through for name, model in self._plan.method.models.items()}
        rows = [
            (name, through if isinstance(through := stated.get(name), date) else None)
            for name in self.facts.models
        ]
        return pl.DataFrame(rows, {"model": pl.String, "trained_through": pl.Date}, orient="row")


def _conformed(found: Frames) -> Frames:
    return {
        name: table.conform(found.get(name, pl.DataFrame()))
        for name, table in tables().items()
        if name not in NOT_BUILT
    }
