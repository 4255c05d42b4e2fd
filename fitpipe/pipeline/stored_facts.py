"""A plan's stored facts, and the names of the sums that are counted from them."""

from collections.abc import Collection, Iterable, Iterator, Sequence
from dataclasses import dataclass
from datetime import date, timedelta
from functools import cached_property
from itertools import groupby

import polars as pl
from polars import col

from fitpipe.analyses import every_analysis
from fitpipe.core.database import sql
from fitpipe.core.facts import PRODUCT_HISTORY
from fitpipe.core.fingerprint import code_version, fingerprint
from fitpipe.core.frames import stack
from fitpipe.ingest.catalog import BROWSING
from fitpipe.metrics import matrices, product_history
from fitpipe.metrics.counts import MODEL_COLUMNS, Count
from fitpipe.metrics.dimensions import dimensions_of
from fitpipe.metrics.fact_tables import RECENT_DAYS, Counting, FactTables
from fitpipe.metrics.pairs import compared_pairs
from fitpipe.pipeline.plan import Month, Plan
from fitpipe.store import Warehouse
from fitpipe.store.parts import Parts

# A query has a fixed cost, so small months are counted together, up to this many lines.
BATCH_LINES = 250_000
# The newest months, which returns and closing windows change from day to day.
LIVE_MONTHS = 4
# The parts that are added up together: a year of two models. More would only take more memory.
AT_ONCE = 24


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
            own.with_columns(month=month.first_day)
            for month, own in zip(plan.months, days, strict=True)
        )
        spans = self.line_days.group_by("month").agg(
            pl.sum("lines"), first=pl.min("order_date"), last=pl.max("order_date")
        )
        self._spans = spans.rows_by_key("month", named=True, unique=True)
        # Those that have lines.
        self.months = [month for month in plan.months if month.first_day in self._spans]
        given = {*plan.catalog.names("predictions"), *plan.catalog.names(BROWSING)}
        is_wanted = plan.method.product_history and PRODUCT_HISTORY not in given
        self._histories = self._name_histories() if is_wanted else {}
        self.models = sorted(given | {PRODUCT_HISTORY} if self._histories else given)

    def _name_histories(self) -> dict[int, str]:
        """The part with product_history's answers, for each month before which anything was known.
        It is named after what was known, so later events leave it as it is."""
        names = (month.labelled_lines for month in self.months)
        if (known := stack(self.parts.small(names, "product_checksums"))).is_empty():
            return {}
        statements = sql("macros"), sql("metrics/product_history")
        how = code_version("label"), statements, self.plan.method.costs
        changes = known.group_by("known_in").agg(col("checksum").sort()).sort("known_in").rows()
        digests = [(known_in, fingerprint(checksums)) for known_in, checksums in changes]
        return {
            month.number: fingerprint(how, month.number, before)
            for month in self.months
            if (before := [digest for known_in, digest in digests if known_in < month.first_day])
        }

    @cached_property
    def _product_labels(self) -> pl.DataFrame:
        scans = (self.parts.scan(month.labelled_lines, "product_labels") for month in self.months)
        return pl.concat(scans).collect()

    def models_of(self, month: Month) -> dict[str, str]:
        """The models that answer for the month, each with the part that holds its answers."""
        history = self._histories.get(month.number)
        return month.predictions | ({PRODUCT_HISTORY: history} if history else {})

    def lines(self, month: Month) -> pl.LazyFrame:
        return self.parts.scan(month.labelled_lines, "labelled_lines")

    def predictions(self, month: Month, model: str) -> pl.LazyFrame:
        name = self.models_of(month)[model]
        if model in month.predictions:
            return self.parts.scan(name, "predictions")
        if not self.parts.has(name):
            costs = self.plan.method.costs
            answers = product_history.answers_for(month.first_day, self._product_labels, costs)
            self.parts.write(name, {"answers": answers})
        return product_history.predict(
            self.lines(month), *self.parts.small([name], "answers")
        ).lazy()

    def derived_parts(self) -> list[str]:
        """The parts that a run needs besides those in its plan."""
        years = (name for count in self.counting.counts for name in self._years(count))
        return [*self._histories.values(), *(sums.name for sums in self.sums), *years]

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
            [
                (each.per, each.measures, each.candidates_only, each.needs)
                for each in counting.counts
            ],
        )
        pairs, recent = compared_pairs(self.models), counting.recent_start
        for month in self.months:
            span, advisors = self._spans[month.first_day], self.advisors(month)
            is_recent = recent and span["first"] - timedelta(RECENT_DAYS) < recent <= span["last"]
            answering = self.models_of(month)
            subjects: list[tuple[str, ...]] = [(), *((model,) for model in answering)]
            subjects += [pair for pair in pairs if set(pair) <= set(answering)]
            for models in subjects:
                read = [answering[model] for model in (*models, *advisors)]
                name = fingerprint(how, month.labelled_lines, models, read, is_recent and recent)
                found.append(Sums(month, models, name))
        return found

    def stored(self, count: Count) -> pl.DataFrame:
        """A count's rows from every month. A key may repeat."""
        frames = self.parts.small(self._names(count, self.months[-LIVE_MONTHS:]), count.query)
        for name, members in self._years(count).items():
            if not self.parts.has(name):
                groups = (members[at : at + AT_ONCE] for at in range(0, len(members), AT_ONCE))
                found = (stack(self.parts.small(group, count.query)) for group in groups)
                rows = stack(count.add_up(own) for own in found if own.height)
                self.parts.write(name, {count.query: rows})
            frames += self.parts.small([name], count.query)
        return stack(frames)

    def _years(self, count: Count) -> dict[str, list[str]]:
        """The older months seldom change, so each year's total is a part too. Gives its members."""
        years = groupby(self.months[:-LIVE_MONTHS], lambda month: month.first_day.year)
        members = (self._names(count, list(months)) for _, months in years)
        return {fingerprint(count.query, names): names for names in members}

    def _names(self, count: Count, months: Sequence[Month]) -> list[str]:
        about, numbers = len(MODEL_COLUMNS[count.per]), {month.number for month in months}
        own = (s for s in self.sums if len(s.models) == about and s.month.number in numbers)
        return [s.name for s in sorted(own, key=lambda s: s.models)]

    def scored_months(self) -> pl.DataFrame:
        """Each `month` and `model` that has a partition of predictions."""
        rows = [
            (month.first_day, model) for month in self.months for model in self.models_of(month)
        ]
        return pl.DataFrame(rows, {"month": pl.Date, "model": pl.String}, orient="row")

    def batches(self, months: Iterable[Month]) -> Iterator[list[Month]]:
        batch: list[Month] = []
        for month in months:
            lines = sum(self._spans[one.first_day]["lines"] for one in (*batch, month))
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
            rows = self.lines(month).drop(unread, strict=False)
            keys = col("line_key") + offset
            lines.append(rows.with_columns(keys, month=month.first_day).collect())
            for model in sorted({*models, *self.advisors(month)} & set(self.models_of(month))):
                rows = self.predictions(month, model)
                own = rows.drop(unread, strict=False).with_columns(keys).collect()
                predictions.setdefault(model, []).append(own)
            offset = lines[-1].select(pl.max("line_key")).item() + 1
        return FactTables(counting, stack(lines), {m: stack(own) for m, own in predictions.items()})
