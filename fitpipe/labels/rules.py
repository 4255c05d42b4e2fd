"""The label rules. The first that applies decides.

A rule may test any column of the orders, and those that `apply.py` and `return_evidence.py` add.
A test that gives null does not apply.
"""

from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import Any

import polars as pl
from polars import col, lit

from fitpipe.core.classes import FIT, TOO_LARGE, TOO_SMALL
from fitpipe.core.facts import STATUS

LABELLED, PENDING, EXCLUDED = "labelled", "pending", "excluded"


@dataclass(frozen=True, eq=False)
class Rule:
    """A named test of an order line, and what becomes of a line that meets it."""

    name: str
    description: str
    when: pl.Expr = field(repr=False)
    status: str = LABELLED
    label: pl.Expr | None = field(default=None, repr=False)
    # The day that the evidence for its label appeared, if that can be after the window closed.
    evidence_on: pl.Expr | None = field(default=None, repr=False)
    is_open: bool = False  # the line waits only for its returns to be complete
    is_closed: bool = False  # the line could have come back, and its returns are complete
    is_unexplained: bool = False  # something came back, and nothing says why
    scores_areas: bool = False  # the body areas that its returns name say how it fitted


def _returned(name: str, description: str, when: pl.Expr, **outcome: Any) -> Rule:
    """A rule for a closed line that came back. Unless told otherwise it gives no label."""
    usual: dict[str, Any] = {"status": EXCLUDED, "is_closed": True, "scores_areas": True}
    return Rule(name, description, when, **usual | outcome)


def _pointed(name: str, description: str, evidence: str) -> Rule:
    """A rule that gives a label when one kind of evidence points one way only."""
    small, large = col(f"{evidence}_too_small"), col(f"{evidence}_too_large")
    label = pl.when(small).then(TOO_SMALL).otherwise(TOO_LARGE)
    dated = col(f"{evidence}_on")
    return _returned(
        name, description, small != large, status=LABELLED, label=label, evidence_on=dated
    )


def _unexplained(name: str, description: str, when: pl.Expr) -> Rule:
    return _returned(name, description, when, is_unexplained=True)


RULES = (
    Rule(
        "skipped",
        "It matches labels.skip, or is a gift card or a replacement sent in an exchange.",
        when=col("is_skipped") | col("gift_card") | col("replacement"),
        status=EXCLUDED,
    ),
    Rule(
        "not_delivered",
        "It was cancelled, or a reason says that it never reached the customer.",
        when=col("cancelled") | col("reason_undelivered"),
        status=EXCLUDED,
    ),
    Rule(
        "final_sale",
        "It could not be returned, so keeping it shows nothing.",
        when=col("final_sale"),
        status=EXCLUDED,
    ),
    Rule(
        "never_returned",
        "Its category or channel has next to no returns, far beyond chance.",
        when=col("is_never_returned"),
        status=EXCLUDED,
    ),
    Rule("not_shipped", "It has not been shipped yet.", when=~col("shipped"), status=PENDING),
    Rule(
        "feed_gap",
        "Its returns were due while a feed was silent or plainly short.",
        when=col("is_in_feed_gap"),
        status=PENDING,
    ),
    # Returns are known sooner than keeps, so labelling early would overstate misfit.
    Rule(
        "window_open",
        "Its return window closes after the date through which its channel's returns are complete.",
        when=col("horizon").is_null() | (col("closes_on") > col("horizon")),
        status=PENDING,
        is_open=True,
    ),
    _unexplained(
        "maybe_returned",
        "A return or refund that could not be used or placed may be this line's.",
        when=(col("is_doubtful") | col("is_returned")) & col("has_own_return").ne_missing(True),
    ),
    Rule("kept", "It has no return.", when=~col("is_returned"), label=lit(FIT), is_closed=True),
    _unexplained(
        "conflict",
        "Its reasons and exchanges point both ways.",
        when=(col("reason_too_small") | col("exchange_too_small"))
        & (col("reason_too_large") | col("exchange_too_large")),
    ),
    _pointed("reason", "A reason says too small or too large.", "reason"),
    _pointed("exchange", "It was exchanged for a larger or a smaller size.", "exchange"),
    _returned(
        "faulty",
        "A reason says that it was damaged, the wrong item or late.",
        when=col("reason_faulty"),
        scores_areas=False,
    ),
    _pointed("comment", "The comment states one direction.", "comment"),
    _returned(
        "taste",
        "A reason is a matter of taste, so the fit is unknown.",
        when=col("reason_taste"),
    ),
    _pointed("bracket", "One other size of the product was kept from the order.", "bracket"),
    _pointed("reorder", "The customer soon ordered the next size, and kept it.", "reorder"),
    _unexplained("unmapped_reason", "A reason is in no list.", when=col("reason_unmapped")),
    _unexplained(
        "no_direction",
        "A reason blames fit without a direction, or says that several sizes were ordered.",
        when=col("reason_no_direction"),
    ),
    _unexplained("no_reason", "No reason was given.", when=lit(True)),
)
RULE = pl.Enum([rule.name for rule in RULES])


def first_rule(rules: Iterable[Rule]) -> pl.Expr:
    """The first of these rules that applies, or null."""
    return pl.coalesce(pl.when(rule.when).then(lit(rule.name, RULE)) for rule in rules)


def label_by(decided: pl.Expr) -> pl.Expr:
    """The label that the deciding rule gives, or null."""
    giving = (rule for rule in RULES if rule.label is not None)
    labels = (pl.when(decided == rule.name).then(rule.label) for rule in giving)
    return pl.coalesce(labels).cast(pl.UInt8)


def property_of(name: str) -> pl.Expr:
    """A property of each line's `rule`, such as status or is_open."""
    values = pl.Series(name, [getattr(rule, name) for rule in RULES])
    return lit(values.cast(STATUS) if name == "status" else values).gather(
        col("rule").to_physical()
    )
