"""Name each month's part after all that goes into it, and so find the stale ones."""

from collections.abc import Iterable
from datetime import date, timedelta
from itertools import groupby

from fitpipe.core.errors import InputError
from fitpipe.core.fingerprint import fingerprint
from fitpipe.core.settings import Method
from fitpipe.core.settings.scoring import PREDICTION_SEGMENTS, RETURN_SEGMENTS, USUAL_SEGMENTS
from fitpipe.ingest.catalog import BROWSING, NO_MONTH, Catalog, month_name
from fitpipe.labels import rules_version
from fitpipe.matching.scope import Scope
from fitpipe.matching.scoring import Horizons
from fitpipe.matching.session_predictions import browsing_months
from fitpipe.metrics.periods import RECENT_DAYS
from fitpipe.pipeline.part import Part
from fitpipe.pipeline.request import Request
from fitpipe.pipeline.sheets import Sheet, plan_sheets
from fitpipe.pipeline.survey import Survey
from fitpipe.store import Warehouse
from fitpipe.store.files import children


class Plan(Request):
    """All that a worker needs."""

    horizons: Horizons
    recent_start: date | None
    segments: list[tuple[str, ...]]
    parts: list[Part]
    sheets: list[Sheet]
    notes: list[str]
    # Each month that differs from the published tables, with why.
    restated: dict[str, list[str]]

    def stale(self, warehouse: Warehouse) -> list[Part]:
        done = {file.name for file in children(warehouse.parts)}
        return [part for part in self.parts if part.sums(warehouse).name not in done]

    def describe_restated(self) -> str | None:
        """Such as `2026-01 to 2026-03: rules; 2026-04: returns, horizon`."""
        spans = []
        every = sorted({*self.restated, *(month_name(part.month) for part in self.parts)})
        for why, run in groupby(every, self.restated.get):
            first, *later = run
            if why:
                spans.append(f"{' to '.join([first, *later[-1:]])}: {', '.join(why)}")
        return "; ".join(spans) or None

    def version_of(self, *inputs: str) -> str:
        return fingerprint([[part.inputs[name] for name in inputs] for part in self.parts])


def published_plan(warehouse: Warehouse) -> Plan | None:
    """The plan of the run whose tables are published, if the cache still has it."""
    release = warehouse.published()
    return Plan.find(warehouse, release.run_id) if release else None


def make_plan(warehouse: Warehouse, request: Request) -> Plan:
    scope = request.scope(warehouse)
    survey, catalog = Survey(scope), request.catalog
    segments = _segments(catalog, request.method)
    recent_start, published = survey.recent_start(), published_plan(warehouse)
    months = sorted({NO_MONTH, *catalog.months("orders")})
    parts = [_part(scope, survey, month, segments, recent_start) for month in months]
    return Plan(
        **dict(request),
        horizons=survey.horizons,
        recent_start=recent_start,
        segments=segments,
        parts=parts,
        sheets=plan_sheets(catalog, parts, request.as_of),
        notes=sorted(survey.notes),
        restated=_restated(parts, published.parts if published else []),
    )


def _part(
    scope: Scope, survey: Survey, month: int, segments: list[tuple[str, ...]], recent: date | None
) -> Part:
    catalog, method = scope.catalog, scope.method
    span = catalog.span("orders", month)
    if not (span and recent and recent <= span[1] and span[0] < recent + timedelta(RECENT_DAYS)):
        recent = None
    browsed = browsing_months(catalog, month)
    models = {
        *catalog.names("predictions", month),
        *(n for m in browsed for n in catalog.names(BROWSING, m)),
    }
    inputs = {
        "orders": survey.visible("orders", month),
        "returns": survey.visible("returns", month),
        "feedback": survey.visible("feedback", month),
        "products or customers": survey.consulted(month),
        "predictions": [
            catalog.digest("predictions", month),
            *(catalog.digest(BROWSING, m) for m in browsed),
        ],
        "model settings": {name: method.models[name] for name in models & set(method.models)},
        "horizon": survey.felt_horizons(month),
        "recent period": recent,
        "rules": rules_version(method.labels),
        "scoring settings": (segments, method.band_edges(), method.grains, method.costs),
        "fitpipe version": catalog.code,
    }
    digests = {name: fingerprint(value) for name, value in inputs.items()}
    return Part(month=month, name=fingerprint(month, digests), inputs=digests, recent_start=recent)


def _restated(parts: list[Part], published: list[Part]) -> dict[str, list[str]]:
    before = {part.month: part.inputs for part in published}
    after = {part.month: part.inputs for part in parts}

    def why(month: int) -> list[str]:
        if month not in before or month not in after:
            return ["new" if month in after else "removed"]
        return [name for name, digest in after[month].items() if before[month].get(name) != digest]

    months = sorted({*before, *after} - {NO_MONTH})
    return {month_name(month): reasons for month in months if (reasons := why(month))}


def _segments(catalog: Catalog, method: Method) -> list[tuple[str, ...]]:
    """The segments asked for, or the usual ones that the data has."""
    kinds = ("orders", "products", "customers")
    found = {column for kind in kinds for piece in catalog.slices(kind) for column in piece.columns}
    if catalog.months("orders"):
        _require(method.labels.columns(), found, "labels.skip or labels.windows")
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
