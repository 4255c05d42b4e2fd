"""Build one partition of each fact: a month's labelled lines, and one model's predictions."""

import polars as pl
from polars import col, lit

from fitpipe.core.classes import TOO_LARGE, TOO_SMALL, class_name
from fitpipe.core.facts import LABELLED_LINES, PREDICTIONS, Fact, attribute, conform
from fitpipe.core.frames import optional, present, stack
from fitpipe.ingest.catalog import BROWSING, NO_MONTH
from fitpipe.labels import RULES, label_lines
from fitpipe.labels.size_range import with_range_gaps
from fitpipe.matching import accounts
from fitpipe.matching.events import load_feedback, load_returns
from fitpipe.matching.lines import Lines, own_key
from fitpipe.matching.lookups import KINDS
from fitpipe.matching.predictions import choose, in_training
from fitpipe.matching.scope import OUTCOMES, Scope
from fitpipe.matching.scoring import _NO_EVIDENCE, UNEXPLAINED, Horizons, _answers
from fitpipe.matching.session_predictions import browsing_months


def label_month(scope: Scope, month: int, lines: Lines, horizons: Horizons) -> Fact:
    """The month's labelled lines. Accounts: row_days, ambiguous, consulted and unmapped."""
    visible = lines.visible
    returns, feedback = load_returns(scope, month, lines), load_feedback(scope, month, lines)
    labelled = label_lines(visible, returns.rows, scope.method.labels, horizons)
    areas = labelled.areas.group_by("line").agg(
        too_small_areas=col("area").filter(direction=TOO_SMALL),
        too_large_areas=col("area").filter(direction=TOO_LARGE),
    )
    meanings = labelled.reasons.group_by("line").agg(reason_meaning=col("meaning").first())
    rows = (
        visible.select(
            *present(visible, "order_id", "sku", "product_id", "size", "category", "customer_id"),
            *(col(c).alias(attribute(c)) for c in present(visible, *scope.method.extra_columns())),
            "channel",
            line_id=pl.coalesce(present(visible, "line_id", "sku")),
            order_key="order",
            order_date="ordered_on",
        )
        .hstack(labelled.lines)
        .with_row_index("line_key")
        .with_columns(surveyed=_answers(feedback.rows, visible.height))
        .with_columns(
            class_name(col("label", "early_label", "surveyed")),
            status=col("rule").replace_strict({rule.name: rule.status for rule in RULES}),
            is_open=col("rule") == "window_open",
            is_closed=~col("rule").is_in(_NO_EVIDENCE),
            is_unexplained=col("rule").is_in(UNEXPLAINED),
        )
        .join(areas, left_on="line_key", right_on="line", how="left", maintain_order="left")
        .join(meanings, left_on="line_key", right_on="line", how="left", maintain_order="left")
    )
    unmapped = labelled.unmapped.with_columns(visible["order"].gather(labelled.unmapped["line"]))
    return Fact(
        with_range_gaps(conform(rows, LABELLED_LINES), scope.method.labels),
        {
            "row_days": _named(scope, stack([lines.account, returns.account, feedback.account])),
            "ambiguous": _named(scope, lines.ambiguous).group_by("source").agg(pl.sum("rows")),
            "consulted": lines.consulted.select("row_key"),
            "unmapped": unmapped.group_by("reason").agg(
                lines=pl.len(), orders=pl.n_unique("order")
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
    rows = chosen.rows
    if rows.is_empty():
        schema = {"line": pl.UInt32, "predicted": pl.UInt8, "is_late": pl.Boolean}
        rows = pl.DataFrame(schema=schema)
    standing = (
        pl.when(in_training(scope.method, model, lines.visible["ordered_on"].gather(rows["line"])))
        .then(lit("in_training"))
        .when("is_late")
        .then(lit("late"))
        .when(col("predicted").is_null())
        .then(lit("no_answer"))
        .otherwise(lit("counts"))
    )
    rows = rows.with_columns(
        line_key="line", predicted_area=optional(rows, "body_area", pl.String), standing=standing
    )
    counted = rows.filter(col("predicted_area").is_null(), standing="counts")
    keys = own_key(lines.visible).take(counted["line"].to_numpy())
    checksum = str(keys @ (counted["predicted"] + 1).cast(pl.UInt64).to_numpy())
    return Fact(
        conform(rows.with_columns(class_name(col("predicted"))), PREDICTIONS),
        {
            "row_days": _named(scope, chosen.account),
            "unmatched_models": chosen.unmatched,
            "consulted": rows.select(optional(rows, "row_key", pl.UInt64)).drop_nulls().unique(),
            "answers": pl.DataFrame({"model": [model], "checksum": [checksum]}),
        },
    )


def account_shared(scope: Scope, consulted: dict[int, list[pl.DataFrame]]) -> pl.DataFrame:
    """The row_days of products, customers and session predictions, given what each month used."""
    catalog = scope.catalog
    found = [pl.DataFrame(schema=accounts.SCHEMA).cast({"source": pl.String})]
    for group in (BROWSING, *KINDS):
        for month in catalog.months(group):
            used = [
                frame
                for user, frames in consulted.items()
                if month == NO_MONTH or month in browsing_months(catalog, user)
                for frame in frames
            ]
            found.append(accounts.account_shared(scope, group, month, used))
    return _with_outcome_names(stack(found))


def _named(scope: Scope, row_days: pl.DataFrame) -> pl.DataFrame:
    return _with_outcome_names(accounts.with_source_names(scope, row_days))


def _with_outcome_names(row_days: pl.DataFrame) -> pl.DataFrame:
    return row_days.with_columns(pl.Series("outcome", OUTCOMES).gather(row_days["outcome"]))
