"""The label step: store each month's labelled lines, and each model's predictions for them."""

import logging
from collections.abc import Collection

import polars as pl

from fitpipe.core import parallel
from fitpipe.core.database import query
from fitpipe.core.facts import Fact
from fitpipe.core.tables import tables
from fitpipe.labels import rules_version
from fitpipe.matching.cluster_keys import with_cluster_keys
from fitpipe.matching.lines import load_lines
from fitpipe.matching.memos import Memos
from fitpipe.matching.month_facts import label_month, score_month
from fitpipe.metrics.exposure import advises
from fitpipe.metrics.product_history import label_changes
from fitpipe.pipeline.plan import Month, Plan
from fitpipe.store import Warehouse
from fitpipe.store.parts import Parts

log = logging.getLogger(__name__)


def stale_months(warehouse: Warehouse, plan: Plan) -> list[Month]:
    missing = Parts(warehouse).missing(name for m in plan.months for name in m.partitions())
    return [month for month in plan.months if missing.intersection(month.partitions())]


def label(warehouse: Warehouse, plan: Plan, names: Collection[str] | None = None) -> None:
    """Store the missing partitions of the named months, or of all."""
    months = [m for m in stale_months(warehouse, plan) if names is None or m.name in names]
    scope, parts = plan.scope(warehouse), Parts(warehouse)
    missing = parts.missing(name for month in months for name in month.partitions())
    lookups = Memos(scope).lookups if months else []

    def store(month: Month) -> None:
        lines = load_lines(scope, month.number, lookups)
        if month.labelled_lines in missing:
            fact = label_month(scope, month.number, lines, plan.horizons)
            rows = with_cluster_keys(fact.rows)
            _store_labels(parts, month.labelled_lines, Fact(rows, fact.accounts), plan)
        for model, name in month.predictions.items():
            if name in missing:
                fact = score_month(scope, month.number, lines, model)
                summary = pl.DataFrame({"advises": [advises(fact.rows)]})
                parts.write(name, fact.accounts | {"summary": summary}, predictions=fact.rows)

    for done, _ in enumerate(parallel.each(store, months, plan.catalog.months_at_once()), start=1):
        log.debug("Labelling: month %s of %s", done, len(months))


def _store_labels(parts: Parts, name: str, fact: Fact, plan: Plan) -> None:
    """With the fact go its published columns, and the summaries that other months' counts need."""
    horizons = pl.DataFrame(
        list(plan.horizons.items()), {"channel": pl.String, "horizon": pl.Date}, orient="row"
    )
    line_days = query("summaries/line_days", labelled_lines=fact.rows, horizons=horizons)
    changes, checksums = label_changes(fact.rows)
    published = fact.rows.with_columns(rules_version=pl.lit(rules_version(plan.method.labels)))
    parts.write(
        name,
        fact.accounts | {"line_days": line_days, "product_checksums": checksums},
        product_labels=changes,
        labelled_lines=fact.rows,
        fit_labels=tables()["fit_labels"].conform(published),
    )
