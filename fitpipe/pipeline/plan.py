"""Name each partition of the facts after all that goes into it, and so find the stale ones."""

from collections.abc import Iterable
from dataclasses import replace
from datetime import date
from itertools import groupby

from pydantic import BaseModel

from fitpipe.core.errors import InputError
from fitpipe.core.fingerprint import code_version, fingerprint, frame_fingerprint
from fitpipe.core.holds import Hold
from fitpipe.core.settings import ScoringSettings
from fitpipe.core.settings.scoring import PREDICTION_SEGMENTS, RETURN_SEGMENTS, USUAL_SEGMENTS
from fitpipe.ingest.catalog import NO_MONTH, Catalog, month_name
from fitpipe.ingest.refresh import is_usable
from fitpipe.matching.fingerprints import label_inputs, line_inputs, prediction_inputs
from fitpipe.matching.horizons import find_horizons, month_completeness
from fitpipe.matching.memos import Memos
from fitpipe.matching.month_facts import models_of
from fitpipe.matching.reorders import reorders_of
from fitpipe.matching.scope import Horizons, Scope
from fitpipe.pipeline.request import Request
from fitpipe.store import Warehouse


class Month(BaseModel):
    """The names of one order month's partitions."""

    number: int
    labelled_lines: str
    predictions: dict[str, str]  # by model
    # A fingerprint of each input. Which of them changed is why the month is restated.
    inputs: dict[str, str]

    @property
    def name(self) -> str:
        return month_name(self.number)

    @property
    def first_day(self) -> date:
        return date(max(self.number // 12, 1), self.number % 12 + 1, 1)

    def partitions(self) -> list[str]:
        return [self.labelled_lines, *self.predictions.values()]


class Plan(Request):
    """All that a worker needs."""

    code: str
    horizons: Horizons
    holds: list[Hold]
    segments: list[tuple[str, ...]]
    months: list[Month]
    memos: list[str]
    # Each month that differs from the published tables, with why.
    restated: dict[str, list[str]]

    def scope(self, warehouse: Warehouse) -> Scope:
        return replace(super().scope(warehouse), holds=self.holds)

    def describe_restated(self) -> str | None:
        """Such as `2026-01 to 2026-03: rules; 2026-04: returns, horizon`."""
        spans = []
        every = sorted({*self.restated, *(month.name for month in self.months)})
        for why, run in groupby(every, self.restated.get):
            first, *later = run
            if why:
                spans.append(f"{' to '.join([first, *later[-1:]])}: {', '.join(why)}")
        return "; ".join(spans) or None

    def version_of(self, *inputs: str) -> str:
        return fingerprint([[month.inputs.get(name) for name in inputs] for month in self.months])

    def require_same_code(self) -> None:
        if self.code != _code():
            raise InputError(
                "This worker's fitpipe or polars differs from the one that planned the run. "
                "Install the same versions everywhere, and start the run again."
            )


def published_plan(warehouse: Warehouse) -> Plan | None:
    """The plan of the run whose tables are published, if the cache still has it."""
    release = warehouse.published()
    return Plan.find(warehouse, release.run_id) if release else None


def require_published_plan(warehouse: Warehouse) -> Plan:
    """The published run's plan, with all of its rows still in the cache."""
    warehouse.require_published()
    if (plan := published_plan(warehouse)) and is_usable(warehouse, plan.catalog):
        return plan
    raise InputError(
        f"{warehouse.root}: the cache no longer has the published run's rows, as after an upgrade "
        "or an erasure. Run `fitpipe run` first."
    )


def make_plan(warehouse: Warehouse, request: Request) -> Plan:
    memos, catalog = Memos(request.scope(warehouse)), request.catalog
    segments, (horizons, holds) = _segments(catalog, request.method), find_horizons(memos)
    memos = Memos(replace(memos.scope, holds=holds))
    numbers = sorted({NO_MONTH, *catalog.months("orders")})
    months = [_month(memos, number, horizons, segments) for number in numbers]
    published = published_plan(warehouse)
    return Plan(
        **dict(request),
        code=_code(),
        horizons=horizons,
        holds=holds,
        segments=segments,
        months=months,
        memos=sorted(memos.files),
        restated=_restated(months, published.months if published else []),
    )


def _code() -> str:
    return fingerprint([code_version(step) for step in ("pull", "label", "count", "build")])


def _month(memos: Memos, number: int, horizons: Horizons, segments: object) -> Month:
    scope, method = memos.scope, memos.scope.method
    of_lines = line_inputs(memos, number)
    of_labels = label_inputs(memos, number)
    of_labels["horizon"] = month_completeness(scope, horizons, number)
    of_labels["reorders"] = frame_fingerprint(reorders_of(memos, number, horizons))
    of_models = {m: prediction_inputs(memos, number, m) for m in models_of(scope, number)}
    inputs = of_lines | of_labels
    for name in ("predictions", "model settings"):
        inputs[name] = {model: own[name] for model, own in of_models.items()}
    inputs["scoring settings"] = segments, method.band_edges(), method.grains, method.costs
    return Month(
        number=number,
        labelled_lines=fingerprint(number, of_lines, of_labels),
        predictions={m: fingerprint(number, m, of_lines, own) for m, own in of_models.items()},
        inputs={name: fingerprint(value) for name, value in inputs.items()},
    )


def _restated(months: list[Month], published: list[Month]) -> dict[str, list[str]]:
    before = {month.number: month.inputs for month in published}
    after = {month.number: month.inputs for month in months}

    def why(month: int) -> list[str]:
        if month not in before or month not in after:
            return ["new" if month in after else "removed"]
        return [name for name, digest in after[month].items() if before[month].get(name) != digest]

    numbers = sorted({*before, *after} - {NO_MONTH})
    return {month_name(month): reasons for month in numbers if (reasons := why(month))}


def _segments(catalog: Catalog, method: ScoringSettings) -> list[tuple[str, ...]]:
    """The segments asked for, or the usual ones that the data has."""
    kinds = ("orders", "products", "customers")
    found = {
        column for kind in kinds for piece in catalog.partitions(kind) for column in piece.columns
    }
    if catalog.months("orders"):
        _require(method.labels.columns(), found, "labels.skip or labels.windows")
        _require(method.experiment_columns(), found, "experiments")
    if method.segments is None:
        found -= {"channel"} if len(catalog.names("orders")) < 2 else set()
        return [(column,) for column in USUAL_SEGMENTS if column in {*found, *RETURN_SEGMENTS}]
    if catalog.months("orders"):
        _require(method.segment_columns(), found, "segments")
    # The other half of a pair with `version` or `shown` is a dimension in its own right too.
    halves = (
        (column,)
        for pair in method.segments
        if set(pair) & set(PREDICTION_SEGMENTS)
        for column in pair
    )
    return list(dict.fromkeys([*method.segments, *halves]))


def _require(columns: Iterable[str], found: set[str], setting: str) -> None:
    if missing := sorted(set(columns) - found):
        raise InputError(
            f'{setting} names "{missing[0]}", but no orders, products or customers source has '
            f"that column.\nRemove it, or name it in fitpipe.toml: [sources.orders] "
            f'columns = {{ {missing[0]} = "Its Header" }}'
        )
