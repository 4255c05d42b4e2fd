"""Build one partition of each fact: a month's labelled lines, and one model's predictions."""

import polars as pl
from polars import col, lit

from fitpipe.core.classes import RARE, TOO_LARGE, TOO_SMALL
from fitpipe.core.facts import CLASS, LABELLED_LINES, PREDICTIONS, Fact, attribute, conform
from fitpipe.core.frames import optional, stack
from fitpipe.core.rows import internal_name
from fitpipe.ingest.catalog import BROWSING, NO_MONTH
from fitpipe.labels.size_range import with_range_gaps
from fitpipe.matching.events import load_feedback, load_returns
from fitpipe.matching.labelled import apply_rules
from fitpipe.matching.lines import Lines, ambiguous_rows
from fitpipe.matching.lookups import KINDS, shared_row_days
from fitpipe.matching.memos import Memos
from fitpipe.matching.predictions import choose
from fitpipe.matching.reorders import reorders_of
from fitpipe.matching.scope import Horizons, Scope
from fitpipe.matching.session_predictions import browsing_months
from fitpipe.matching.typed_text import is_too_long, pool_typed_text

_ROW_DAYS = {"source": pl.String, "day": pl.Date, "outcome": pl.String, "rows": pl.Int64}


def label_month(scope: Scope, month: int, lines: Lines, horizons: Horizons) -> Fact:
    """The month's labelled lines. Accounts: row_days, ambiguous, consulted and unmapped."""
    returns = load_returns(scope, month, lines)
    reorders = reorders_of(Memos(scope), month, horizons)
    labelled = apply_rules(scope, lines.visible, returns, horizons, reorders)
    rows, row_days = labelled.lines, [lines.row_days(), returns.row_days]
    areas = labelled.areas.group_by("line_key").agg(
        too_small_areas=col("area").filter(direction=TOO_SMALL),
        too_large_areas=col("area").filter(direction=TOO_LARGE),
    )
    if areas.height:
        rows = rows.join(areas, on="line_key", how="left", maintain_order="left")
    if scope.catalog.partitions("feedback", month):
        answers, feedback_days = load_feedback(scope, month, lines)
        answers = answers.with_columns(_class("surveyed"))
        rows = rows.join(answers, on="line_key", how="left", maintain_order="left")
        row_days.append(feedback_days)
    named = {attribute(name): internal_name(name) for name in scope.method.extra_columns()}
    rows = rows.with_columns(
        _class("label"),
        _class("early_label"),
        line_id=pl.coalesce("line_id", "sku"),
        order_date="ordered_on",
        category=optional(rows, "category", pl.String),
        **{name: col(own) for name, own in named.items() if own in rows},
    )
    reason = pl.when(is_too_long(col("reason"))).then(lit(RARE)).otherwise("reason").alias("reason")
    unmapped = labelled.unmapped.join(rows.select("line_key", "order_key"), on="line_key")
    return Fact(
        conform(with_range_gaps(pool_typed_text(scope, rows), scope.method.labels), LABELLED_LINES),
        {
            "row_days": stack(row_days),
            "ambiguous": ambiguous_rows(lines, scope.method.labels),
            "consulted": lines.consulted,
            "unmapped": unmapped.group_by(reason).agg(
                lines=pl.len(), orders=pl.n_unique("order_key")
            ),
        },
    )


def models_of(scope: Scope, month: int) -> list[str]:
    """The models that may have predictions for the month's lines."""
    catalog = scope.catalog
    browsed = (catalog.names(BROWSING, one) for one in browsing_months(catalog, month))
    return sorted(set(catalog.names("predictions", month)).union(*browsed))


def score_month(scope: Scope, month: int, lines: Lines, model: str) -> Fact:
    """One model's predictions. Accounts: row_days, unmatched_models, consulted and answers."""
    chosen = choose(scope, month, lines, model)
    counted = chosen.rows.filter(col("body_area").is_null(), standing="counts")
    # It tells a changed model from changed data, among runs on the same orders.
    checksum = counted.select("line_key", "predicted").hash_rows().to_numpy().sum()
    unmatched = pl.DataFrame({"model": [model], "rows": [chosen.unmatched]})
    return Fact(
        conform(
            chosen.rows.with_columns(_class("predicted"), predicted_area="body_area"), PREDICTIONS
        ),
        {
            "row_days": chosen.row_days,
            "unmatched_models": unmatched.filter(col("rows") > 0),
            "consulted": chosen.rows.select("row_key").drop_nulls().unique(),
            "answers": pl.DataFrame({"model": [model], "checksum": [str(checksum)]}),
        },
    )


def account_shared(scope: Scope, consulted: dict[int, list[pl.DataFrame]]) -> pl.DataFrame:
    """The row_days of products, customers and session predictions, given what each month used."""
    catalog = scope.catalog
    found = [pl.DataFrame(schema=_ROW_DAYS)]
    browsed = {month: browsing_months(catalog, month) for month in consulted}
    for group in (BROWSING, *KINDS):
        for month in catalog.months(group):
            users = (one for one in consulted if month == NO_MONTH or month in browsed[one])
            used = [frame for one in users for frame in consulted[one]]
            for model in catalog.names(group, month) if group == BROWSING else [None]:
                found.append(shared_row_days(scope, group, month, model, used))
    return stack(found)


def _class(name: str) -> pl.Expr:
    """A class's code as the facts hold it."""
    return col(name).cat.to(CLASS)
