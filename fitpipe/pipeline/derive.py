"""Derive the candidate tables, and the evidence for the gate, from the months' sums."""

from collections import defaultdict
from concurrent.futures import ThreadPoolExecutor
from datetime import date
from functools import cached_property

import polars as pl

from fitpipe.analyses.base import Frames, Span, Totals
from fitpipe.analyses.every import ANALYSES
from fitpipe.core import parallel
from fitpipe.core.database import query
from fitpipe.core.frames import stack
from fitpipe.core.settings import Settings
from fitpipe.core.sheets import SHEETED
from fitpipe.core.tables import tables
from fitpipe.ingest.catalog import BROWSING, NO_MONTH
from fitpipe.matching.accounts import account_shared
from fitpipe.matching.lookups import KINDS
from fitpipe.matching.scope import OUTCOMES
from fitpipe.matching.session_predictions import browsing_months
from fitpipe.metrics.coverage import FATES, described_line_days, unmapped_reasons
from fitpipe.metrics.periods import Rollup, named_segments
from fitpipe.pipeline.part import RECENT
from fitpipe.pipeline.plan import Plan
from fitpipe.pipeline.sheets import Sheet
from fitpipe.publish.releases import Files, merged
from fitpipe.store import Warehouse
from fitpipe.store.files import Bundle, read_rows


class Candidate:
    """What a plan's parts add up to."""

    def __init__(self, warehouse: Warehouse, plan: Plan) -> None:
        self._warehouse, self._plan = warehouse, plan
        bundles = parallel.each(Bundle, (part.sums(warehouse) for part in plan.parts))
        self._bundles = dict(zip((part.month for part in plan.parts), bundles, strict=True))
        self.line_days = described_line_days(self._stacked("line_days"))

    def _stacked(self, name: str) -> pl.DataFrame:
        frames = (bundle.get(name) for bundle in self._bundles.values())
        return stack(frame for frame in frames if frame.width)

    def _sums(self, name: str, span: Span) -> pl.DataFrame | None:
        frame = self._stacked(_named(name, span))
        return frame if frame.width else None

    @cached_property
    def _sources(self) -> pl.DataFrame:
        sources = self._plan.catalog.sources
        return pl.DataFrame(sources, schema=["source", "kind"], orient="row")

    @cached_property
    def read_rows(self) -> pl.DataFrame:
        rows: dict[str, int] = defaultdict(int)
        for pull in self._plan.catalog.pulls:
            rows[pull.source] += pull.rows
        ambiguous = self._stacked("ambiguous").group_by("source").agg(ambiguous_rows=pl.sum("rows"))
        read = self._sources.with_columns(
            rows=pl.Series([rows[s] for s in self._sources["source"]])
        )
        return read.join(ambiguous, on="source", how="left", maintain_order="left").fill_null(0)

    @cached_property
    def _rejected(self) -> pl.DataFrame:
        rows = (
            read_rows(self._warehouse.rows / file).with_columns(source=pl.lit(pull.source))
            for pull in self._plan.catalog.pulls
            for file in pull.rejected
        )
        table = tables()["rejected_rows"]
        return table.conform(stack(rows).rename({"row": "row_number"}, strict=False)).sort(
            table.key
        )

    @cached_property
    def row_days(self) -> pl.DataFrame:
        """As `Evidence.row_days` has them."""
        catalog, scope = self._plan.catalog, self._plan.scope(self._warehouse)
        users = defaultdict(list)
        for month in self._bundles:
            for browsed in browsing_months(catalog, month):
                users[BROWSING, browsed].append(month)
        for kind in KINDS:
            users[kind, NO_MONTH] = list(self._bundles)

        def shared(rows: tuple[str, int]) -> pl.DataFrame:
            used = [
                self._bundles[month].get("consulted").select("row_key") for month in users[rows]
            ]
            return account_shared(scope, *rows, used).with_columns(by_line=False)

        groups = [(group, month) for group in (BROWSING, *KINDS) for month in catalog.months(group)]
        own = self._stacked("row_days").with_columns(by_line=True)
        numbered = stack([own, *parallel.each(shared, groups)])
        outcomes = pl.Series("outcome", OUTCOMES).gather(numbered["outcome"])
        named = numbered.with_columns(outcomes).join(self._sources, on="source")
        rejected = self._rejected.group_by("source").len("rows").join(self._sources, on="source")
        rejected = rejected.with_columns(
            outcome=pl.lit("rejected"), by_line=~pl.col("kind").is_in(KINDS)
        )
        key = ["source", "kind", "day", "outcome", "by_line"]
        return stack([named, rejected]).group_by(key).agg(pl.sum("rows")).sort(key)

    def unmatched_models(self) -> pl.DataFrame:
        rows = pl.col("rows").cast(pl.Int64).sum()
        return self._stacked("unmatched_models").group_by("model").agg(rows)

    def unmapped(self) -> pl.DataFrame:
        return unmapped_reasons(self._stacked("unmapped"))

    def answer_sums(self) -> dict[str, dict[str, str]]:
        """For each model, a checksum of its answers on each month's orders, by their digest."""
        sums: dict[str, dict[str, str]] = defaultdict(dict)
        for part in self._plan.parts:
            for model, checksum in self._bundles[part.month].get("answers").iter_rows():
                sums[model][part.inputs["orders"]] = checksum
        return sums

    def tables(self, settings: Settings) -> tuple[Frames, Files]:
        """Every table but fit_labels, the gate's results and the history. Of the sheeted tables
        the frames have `all` and `recent`, and the files have the other rows."""
        plan = self._plan
        found = {
            "label_coverage": query("label_coverage", line_days=self.line_days),
            "prediction_coverage": self._prediction_coverage(),
            "unmapped_reasons": self.unmapped(),
            "rejected_rows": self._rejected,
            "input_rows": self.row_days.group_by(
                "source", "kind", "outcome", maintain_order=True
            ).agg(pl.sum("rows")),
        }
        if self.line_days.is_empty():
            return _conformed(found), {}
        first: date = self.line_days["order_date"][0]
        starts: dict[Span, date] = {"all": first}
        if plan.recent_start:
            starts["recent"] = plan.recent_start
        segments = named_segments(self._stacked("segments"), plan.method)
        rollup = Rollup(segments, self.line_days, plan.method)
        with ThreadPoolExecutor(1) as pool:
            sheets = pool.submit(self._sheets, rollup)
            spans = [
                _conformed(rollup.span(span, start, self._stacked(_named("cell_totals", span))))
                for span, start in starts.items()
            ]
            dated, files = sheets.result()
        found = _conformed(found | {name: stack(span[name] for span in spans) for name in SHEETED})
        found["segment_metrics"] = stack([*(span["segment_metrics"] for span in spans), *dated])
        settings = settings.model_copy(update=dict(plan.method))
        totals = Totals(settings, plan.horizons, starts, segments, self._sums, found)
        notes = []
        for analysis in ANALYSES:
            derived = analysis.derive(totals)
            notes.append(derived.pop("analysis_notes", pl.DataFrame()))
            found |= derived
        return _conformed(found | {"analysis_notes": stack(n for n in notes if n.height)}), files

    def _sheets(self, rollup: Rollup) -> tuple[list[pl.DataFrame], Files]:
        def build(sheet: Sheet) -> tuple[pl.DataFrame, Files]:
            return sheet.build(self._warehouse, rollup, lambda m: self._bundles[m].get("cells"))

        built = list(parallel.each(build, self._plan.sheets))
        return [rows for rows, _ in built], merged(*(files for _, files in built))

    def _prediction_coverage(self) -> pl.DataFrame:
        catalog, stated = self._plan.catalog, self._plan.method.models
        names = sorted({*catalog.names("predictions"), *catalog.names(BROWSING)})
        through = (stated[name].trained_through if name in stated else None for name in names)
        models = pl.DataFrame(
            [names, [day if isinstance(day, date) else None for day in through]],
            schema={"model": pl.String, "trained_through": pl.Date},
            orient="col",
        )
        schema = {"order_date": pl.Date, "model": pl.String} | dict.fromkeys(FATES, pl.Int64)
        fates = stack([pl.DataFrame(schema=schema), self._stacked("fates")])
        return query("prediction_coverage", line_days=self.line_days, models=models, fates=fates)


def _named(sums: str, span: Span) -> str:
    return RECENT + sums if span == "recent" else sums


# Tables that come from somewhere other than the sums.
_NOT_DERIVED = ("fit_labels", "quality_results", "runs", "metric_history")


def _conformed(found: Frames) -> Frames:
    return {
        name: table.conform(found.get(name, pl.DataFrame()))
        for name, table in tables().items()
        if name not in _NOT_DERIVED
    }
