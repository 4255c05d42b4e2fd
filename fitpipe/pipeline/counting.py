"""The count step: store the sums of each month, alone, with each model and with pairs of them."""

import logging
from collections.abc import Collection, Iterable, Iterator, Sequence
from dataclasses import dataclass
from datetime import date, timedelta
from functools import cached_property

import polars as pl
from polars import col

from fitpipe.analyses import every_analysis
from fitpipe.core import parallel
from fitpipe.core.fingerprint import code_version, fingerprint
from fitpipe.core.frames import stack
from fitpipe.ingest.catalog import BROWSING
from fitpipe.metrics import matrices
from fitpipe.metrics.counts import MODEL_COLUMNS, Count
from fitpipe.metrics.dimensions import dimensions_of
from fitpipe.metrics.fact_tables import RECENT_DAYS, Counting, FactTables
from fitpipe.metrics.pairs import compared_pairs
from fitpipe.pipeline.plan import Month, Plan
from fitpipe.store import Warehouse
from fitpipe.store.files import read_json, write_json
from fitpipe.store.parts import Parts

log = logging.getLogger(__name__)

# A query has a fixed cost, so small months are counted together, up to this many lines.
BATCH_LINES = 250_000
# In a run's folder: the parts that it needs besides those in its plan.
PARTS = "parts.list"


@dataclass(frozen=True)
class Sums:
    """One part: the counts of a month that are about no model, one model, or a pair."""

    month: Month
    models: tuple[str, ...]
    name: str


class Facts:
    """A plan's stored facts, once every month has been labelled."""

    def __init__(self, warehouse: Warehouse, plan: Plan) -> None:
        self.plan, self.parts = plan, Parts(warehouse)
        days = self.parts.small((month.labelled_lines for month in plan.months), "line_days")
        self.line_days = stack(
            own.with_columns(month=_first_day(month))
            for month, own in zip(plan.months, days, strict=True)
        )
        spans = self.line_days.group_by("month").agg(
            pl.sum("lines"), first=pl.min("order_date"), last=pl.max("order_date")
        )
        self._spans = spans.rows_by_key("month", named=True, unique=True)
        # Those that have lines.
        self.months = [month for month in plan.months if _first_day(month) in self._spans]
        self.models = sorted({*plan.catalog.names("predictions"), *plan.catalog.names(BROWSING)})

    @cached_property
    def counting(self) -> Counting:
        counts = [*matrices.COUNTS, *(count for each in every_analysis() for count in each.counts)]
        dimensions = dimensions_of(self.plan.segments)
        return Counting(list(dict.fromkeys(counts)), dimensions, self.plan.method, self._recent())

    def _recent(self) -> date | None:
        """The first of the 28 days up to the newest day whose lines are mostly closed."""
        days = self.line_days.group_by("order_date").agg(col("lines", "closed_lines").sum())
        newest = days.filter(2 * col("closed_lines") > col("lines")).select(pl.max("order_date"))
        return None if newest.item() is None else newest.item() - timedelta(RECENT_DAYS - 1)

    def advisors(self, month: Month) -> list[str]:
        summaries = self.parts.small(month.predictions.values(), "summary")
        return [m for m, own in zip(month.predictions, summaries, strict=True) if own["advises"][0]]

    @cached_property
    def sums(self) -> list[Sums]:
        """Every part that the tables are built from."""
        counting, method, found = self.counting, self.plan.method, []
        how = fingerprint(
            *(code_version("count"), counting.statements(), self.plan.segments),
            *(method.band_edges(), method.grains.segments, method.costs, method.experiments),
            [[count.by(each) for each in counting.dimensions] for count in counting.counts],
        )
        pairs, recent = compared_pairs(self.models), counting.recent_start
        for month in self.months:
            span, advisors = self._spans[_first_day(month)], self.advisors(month)
            is_recent = recent and span["first"] - timedelta(RECENT_DAYS) < recent <= span["last"]
            subjects: list[tuple[str, ...]] = [(), *((model,) for model in month.predictions)]
            subjects += [pair for pair in pairs if set(pair) <= set(month.predictions)]
            for models in subjects:
                read = [month.predictions[model] for model in (*models, *advisors)]
                name = fingerprint(how, month.labelled_lines, models, read, is_recent and recent)
                found.append(Sums(month, models, name))
        return found

    def stored(self, count: Count) -> pl.DataFrame:
        """A count's rows from every month."""
        about = len(MODEL_COLUMNS[count.per])
        names = (sums.name for sums in self.sums if len(sums.models) == about)
        return stack(self.parts.small(names, count.query))

    def scored_months(self) -> pl.DataFrame:
        """Each `month` and `model` that has a partition of predictions."""
        rows = [(_first_day(month), model) for month in self.months for model in month.predictions]
        return pl.DataFrame(rows, {"month": pl.Date, "model": pl.String}, orient="row")

    def batches(self, months: Iterable[Month]) -> Iterator[list[Month]]:
        batch: list[Month] = []
        for month in months:
            lines = sum(self._spans[_first_day(one)]["lines"] for one in (*batch, month))
            if batch and lines > BATCH_LINES:
                yield batch
                batch = []
            batch.append(month)
        if batch:
            yield batch

    def load(
        self, counting: Counting, months: Sequence[Month], models: Collection[str]
    ) -> FactTables:
        """These months' lines, with these models' predictions and those of any that advised."""
        unread, lines, offset = counting.unread(), [], 0
        predictions: dict[str, list[pl.DataFrame]] = {}
        for month in months:
            rows = self.parts.scan(month.labelled_lines, "labelled_lines").drop(
                unread, strict=False
            )
            keys = col("^(line|order)_key$") + offset
            lines.append(rows.with_columns(keys, month=_first_day(month)).collect())
            for model in sorted({*models, *self.advisors(month)} & set(month.predictions)):
                rows = self.parts.scan(month.predictions[model], "predictions")
                own = rows.drop(unread, strict=False).with_columns(keys).collect()
                predictions.setdefault(model, []).append(own)
            offset = lines[-1].select(pl.max_horizontal("^(line|order)_key$").max()).item() + 1
        return FactTables(counting, stack(lines), {m: stack(own) for m, own in predictions.items()})


def count(warehouse: Warehouse, plan: Plan, names: Collection[str] | None = None) -> None:
    """Store the missing sums of the named months, or of all."""
    facts = Facts(warehouse, plan)
    reserve(warehouse, plan, facts)
    missing = facts.parts.missing(sums.name for sums in facts.sums)
    due = [s for s in facts.sums if s.name in missing and (names is None or s.month.name in names)]

    def store(months: list[Month]) -> None:
        own = [sums for sums in due if sums.month.number in {month.number for month in months}]
        loaded = facts.load(facts.counting, months, {m for sums in own for m in sums.models})
        for models in dict.fromkeys(sums.models for sums in own):
            by_month = {
                each.query: rows.partition_by("month", as_dict=True, include_key=False)
                for each, rows in loaded.count(*models).items()
            }
            for sums in (sums for sums in own if sums.models == models):
                key = (_first_day(sums.month),)
                frames = {name: rows[key] for name, rows in by_month.items() if key in rows}
                facts.parts.write(sums.name, frames)

    batches = list(facts.batches({sums.month.number: sums.month for sums in due}.values()))
    for done, _ in enumerate(parallel.each(store, batches, plan.catalog.months_at_once()), 1):
        log.debug("Counting: batch %s of %s", done, len(batches))


def reserve(warehouse: Warehouse, plan: Plan, facts: Facts, *others: str) -> None:
    """Write down the parts that the run needs, so that no clean-up takes them."""
    write_json(warehouse.runs / plan.run_id / PARTS, [*(s.name for s in facts.sums), *others])


def parts_in_use(warehouse: Warehouse, plan: Plan) -> set[str]:
    reserved = read_json(warehouse.runs / plan.run_id / PARTS) or ()
    return {*plan.memos, *reserved, *(name for m in plan.months for name in m.partitions())}


def _first_day(month: Month) -> date:
    return date(max(month.number // 12, 1), month.number % 12 + 1, 1)
