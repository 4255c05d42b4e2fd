"""Count a month, and store the result under its fingerprint. A part that exists is done."""

from datetime import date, timedelta

import polars as pl
from pydantic import BaseModel

from fitpipe.analyses.every import ANALYSES
from fitpipe.core.classes import class_name
from fitpipe.core.fingerprint import fingerprint
from fitpipe.core.frames import present, stack
from fitpipe.core.tables import tables
from fitpipe.labels import RULES, rules_version
from fitpipe.matching.accounts import with_source_names
from fitpipe.matching.lines import own_key
from fitpipe.matching.lookups import Lookup
from fitpipe.matching.scope import Scope
from fitpipe.matching.scoring import Horizons, Month, score
from fitpipe.metrics.cells import count_cells
from fitpipe.metrics.coverage import count_fates, count_line_days, count_unmapped
from fitpipe.metrics.periods import RECENT_DAYS
from fitpipe.store import Warehouse
from fitpipe.store.files import Location, write_bundle, write_parquet

RECENT = "recent_"


class Part(BaseModel):
    """One month's work, and all that it depends on."""

    month: int
    name: str
    # A fingerprint of each input. Which of them changed is why a month is restated.
    inputs: dict[str, str]
    recent_start: date | None

    def sums(self, warehouse: Warehouse) -> Location:
        return warehouse.parts / f"{self.name}.zip"

    def labels(self, warehouse: Warehouse) -> Location:
        return warehouse.parts / f"{self.labels_version()}.parquet"

    def labels_version(self) -> str:
        """Changes with the month's labels, and not with its predictions or how it is counted."""
        inputs = (
            "orders",
            "returns",
            "products or customers",
            "horizon",
            "rules",
            "fitpipe version",
        )
        return fingerprint(self.month, [self.inputs[name] for name in inputs])


def build_part(
    scope: Scope,
    part: Part,
    lookups: list[Lookup],
    horizons: Horizons,
    segments: list[tuple[str, ...]],
) -> None:
    month = score(scope, part.month, lookups, horizons)
    if month.facts.height and not (labels := part.labels(scope.warehouse)).exists():
        write_parquet(labels, fit_labels(month))
    write_bundle(part.sums(scope.warehouse), count(month, segments, part.recent_start))


def count(
    month: Month, segments: list[tuple[str, ...]], recent_start: date | None
) -> dict[str, pl.DataFrame]:
    """Every sum that the tables are derived from."""
    accounts = {
        "orders": month.lines.account,
        "returns": month.returns.account,
        "feedback": month.feedback.account,
        "predictions": month.chosen.account,
    }
    browsed = month.chosen.rows.select(present(month.chosen.rows, "row_key")).drop_nulls()
    sums = {
        "row_days": with_source_names(month.scope, stack(accounts.values())),
        "ambiguous": with_source_names(month.scope, month.lines.ambiguous),
        "unmatched_models": month.chosen.unmatched,
        "answers": _answer_sums(month),
        "consulted": stack([month.lines.consulted, browsed.unique()]),
        "line_days": count_line_days(month.facts),
        "fates": count_fates(month.facts, month.models),
        "unmapped": count_unmapped(month.facts, month.labelled.unmapped),
    }
    if month.facts.is_empty():
        return sums
    method, areas = month.scope.method, month.area_scores()
    scored = month.scored(segments)
    sums |= count_cells(scored, areas, segments, method.grains)
    for analysis in ANALYSES:
        sums |= analysis.count(scored, method)
    if recent_start is None:
        return sums
    is_recent = pl.col("order_date").is_between(
        recent_start, recent_start + timedelta(RECENT_DAYS - 1)
    )
    if not (keep := month.facts.select(is_recent).to_series()).any():
        return sums
    scored = month.scored(segments, keep)
    recent = count_cells(
        scored, areas.filter(is_recent) if areas.height else areas, segments, method.grains
    )
    for analysis in ANALYSES:
        recent |= analysis.count(scored, method) if analysis.COUNTS_RECENT else {}
    return sums | {RECENT + name: frame for name, frame in recent.items()}


def _answer_sums(month: Month) -> pl.DataFrame:
    """A checksum of each model's answers, to tell a changed model from changed data."""
    keys = own_key(month.lines.visible)
    sums = [
        str(keys @ (frame["predicted"] + 1).fill_null(0).cast(pl.UInt64).to_numpy())
        for frame in month.models.values()
    ]
    return pl.DataFrame({"model": list(month.models), "checksum": sums})


def fit_labels(month: Month) -> pl.DataFrame:
    lines, labelled = month.lines.visible, month.labelled.lines
    statuses = pl.Series([rule.status for rule in RULES], dtype=pl.String)
    frame = labelled.with_columns(
        lines["order_id"],
        lines.select(pl.coalesce(present(lines, "line_id", "sku"))).to_series().alias("line_id"),
        lines["channel"],
        class_name(pl.col("label")),
        order_date=lines["ordered_on"],
        status=statuses.gather(labelled["rule"].to_physical()),
        rules_version=pl.lit(rules_version(month.scope.method.labels)),
    )
    return tables()["fit_labels"].conform(frame)
