"""Apply the rules to order lines."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from datetime import date

import polars as pl
from polars import col, lit

from fitpipe.core.classes import FIT, TOO_LARGE, TOO_SMALL
from fitpipe.core.holds import Hold, is_held
from fitpipe.core.rows import complete
from fitpipe.core.settings.labels import Labels
from fitpipe.labels.failures import area_directions, failed_area, mentions
from fitpipe.labels.return_evidence import REORDERS, gather_evidence
from fitpipe.labels.returns import parse_returns
from fitpipe.labels.rules import RULES, first_rule, label_by, property_of
from fitpipe.labels.sizes import size_steps
from fitpipe.labels.windows import closing_day, matches

# The rule that would decide if the line's returns were complete, and the one that does.
_EARLY_RULE = first_rule(rule for rule in RULES if not rule.is_open)
_OPEN_RULE = first_rule(rule for rule in RULES if rule.is_open)
_RULE = pl.when(col("open_rule") < col("early_rule")).then("open_rule").otherwise("early_rule")
_IS_LABELLED = col("status") == "labelled"
_EVIDENCE_ON = pl.coalesce(
    pl.when(col("rule") == rule.name).then(rule.evidence_on)
    for rule in RULES
    if rule.evidence_on is not None
)
_RIGHT_SIZE = pl.coalesce(
    pl.when(col("label") == label).then(col(size).cast(pl.String))
    for label, size in {TOO_SMALL: "larger_size", FIT: "size", TOO_LARGE: "smaller_size"}.items()
)
_PROPERTIES = ("status", "is_open", "is_closed", "is_unexplained")


@dataclass(frozen=True)
class Labelled:
    """The outcome for a set of lines."""

    # The lines given, with the columns of LABELLED_LINES that the rules decide. A class is a code.
    lines: pl.DataFrame
    # line_key, area, direction: for the returned lines whose rule scores areas.
    areas: pl.DataFrame
    # line_key, reason: each distinct reason that is in no list.
    unmapped: pl.DataFrame


def label_lines(
    lines: pl.DataFrame,
    returns: pl.DataFrame,
    settings: Labels,
    horizons: Mapping[str, date | None],
    reorders: pl.DataFrame | None = None,
    holds: Sequence[Hold] = (),
) -> Labelled:
    """Label whole orders. Lines have `line_key` and `order_key`, and returns have `line_key`.

    A line's `is_doubtful` says that a return which could not be placed may be its own.
    """
    parsed = parse_returns(returns, settings)
    lines = _with_rule_inputs(lines, parsed.returns, settings, horizons).with_columns(
        is_never_returned=is_held(holds, "never_returned", "ordered_on"),
        is_in_feed_gap=is_held(holds, "feed_gap", "ordered_on"),
    )
    reorders = pl.DataFrame(schema=REORDERS) if reorders is None else reorders
    evidence = gather_evidence(parsed, lines, reorders, settings)
    decided = (
        lines.lazy()
        .join(evidence.lazy(), on="line_key", how="left", maintain_order="left")
        .with_columns(open_rule=_OPEN_RULE, early_rule=_EARLY_RULE)
        .with_columns(rule=_RULE)
        .with_columns(*map(property_of, _PROPERTIES), early_label=label_by(col("early_rule")))
        .with_columns(label=pl.when(_IS_LABELLED).then("early_label"))
        .select(
            *("line_key", "rule", "label", "early_label", *_PROPERTIES),
            *("returned_on", "reason_meaning"),
            known_on=pl.when(_IS_LABELLED).then(pl.max_horizontal("closes_on", _EVIDENCE_ON)),
            right_size=_RIGHT_SIZE,
        )
        .collect()
    )
    outcomes = decided.select("line_key", property_of("scores_areas"), label="early_label")
    named = mentions(parsed).join(outcomes, on="line_key")
    steps = size_steps(lines["size"], decided["right_size"], settings)
    unmapped = parsed.returns.filter(meaning="unmapped").select("line_key", "reason").unique()
    body_area = col("line_key").replace_strict(
        *failed_area(named), default=None, return_dtype=pl.String
    )
    return Labelled(
        lines.with_columns(*decided, right_size_steps=steps, body_area=body_area),
        area_directions(named.filter("scores_areas")),
        unmapped.sort("line_key", "reason"),
    )


def _with_rule_inputs(
    lines: pl.DataFrame,
    returns: pl.DataFrame,
    settings: Labels,
    horizons: Mapping[str, date | None],
) -> pl.DataFrame:
    """Add what the rules need to know of each line, apart from what its returns say."""
    lines = complete(lines, "orders", is_doubtful=pl.Boolean())
    dated = (pl.when(col("channel") == name).then(day) for name, day in horizons.items() if day)
    doubts = [col("is_doubtful")]
    if lines["refunded"].any():
        # A refund that marks every line may be the order's status, and then one return explains it.
        is_explained = (col("refunded").fill_null(False).all() & col("is_returned").any()).over(
            "order_key"
        )
        doubts.append(col("refunded") & ~is_explained)
    not_kept = ("is_returned", "cancelled", "final_sale", "is_doubtful", ~col("shipped"))
    return (
        lines.with_columns(
            is_skipped=pl.any_horizontal(False, *(matches(lines, skip) for skip in settings.skip)),
            closes_on=closing_day(lines, settings),
            horizon=pl.coalesce(*dated, lit(None, pl.Date)),
            is_returned=col("line_key").is_in(returns["line_key"].implode()),
        )
        .with_columns(is_doubtful=pl.any_horizontal(doubts).fill_null(False))
        .with_columns(is_kept=pl.any_horizontal(not_kept).ne_missing(True))
    )
