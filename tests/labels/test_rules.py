import random
from datetime import date

import polars as pl
import pytest

from fitpipe.core.classes import FIT, TOO_LARGE, TOO_SMALL
from fitpipe.core.settings.labels import Labels
from fitpipe.labels import RULES, label_lines, rules_version
from tests.labels.shop import first, label, line, march

S, F, L = TOO_SMALL, FIT, TOO_LARGE
RECENT = date(2026, 5, 20)


def swap(size, **columns):
    return {"exchange_size": size, **columns}


def note(comment, reason=None):
    return {"comment": comment, "reason": reason}


# The outcome for the first line.
CASES = {
    "a replacement": ([line("too small", replacement=True)], "skipped", None),
    "a gift card": ([line(gift_card=True)], "skipped", None),
    "skipped before cancelled": ([line(replacement=True, cancelled=True)], "skipped", None),
    "a cancelled line": ([line(cancelled=True, final_sale=True)], "not_delivered", None),
    "undelivered beats misfit": ([line("too small", "NEVER_ARRIVED")], "not_delivered", None),
    "undelivered does not wait": ([line("refused", ordered_on=RECENT)], "not_delivered", None),
    "final sale": ([line(final_sale=True, shipped=False)], "final_sale", None),
    "a pre-order": ([line(shipped=False, ordered_on=RECENT)], "not_shipped", None),
    "an early return still waits": ([line("too small", ordered_on=RECENT)], "window_open", None),
    "a channel with no feed waits": ([line(channel="market")], "window_open", None),
    "a return may be its own": ([line(is_doubtful=True)], "maybe_returned", None),
    "kept": ([line()], "kept", F),
    "null flags are ordinary": (
        [line(shipped=None, cancelled=None), line(shipped=True, cancelled=True)],
        "kept",
        F,
    ),
    "a cancelled return is none": ([line({"reason": "too small", "cancelled": True})], "kept", F),
    "a late return counts": ([line({"reason": "big", "returned_on": RECENT})], "reason", L),
    "reasons both ways": ([line("too small", "too big")], "conflict", None),
    "reason against exchange": ([line(swap("S", reason="small"), size="M")], "conflict", None),
    "exchanges both ways": ([line(swap("S"), swap("L"), size="M")], "conflict", None),
    "two returns, both too small": ([line("too small", "SIZE_TOO_SMALL")], "reason", S),
    "a direction beats damage": ([line("damaged", "too big")], "reason", L),
    "reason before exchange": ([line(swap("L", reason="small"), size="M")], "reason", S),
    "a comment cannot overrule": ([line(note("too big", "too small"))], "reason", S),
    "exchanged for larger": ([line(swap("L", reason="damaged"), size="M")], "exchange", S),
    "exchanged for smaller": ([line(swap("8"), size="10")], "exchange", L),
    "exchanged for the same": ([line(swap("medium"), size="M")], "no_reason", None),
    "exchanged across systems": ([line(swap("EU 40"), size="UK 10")], "no_reason", None),
    "exchanged with no size known": ([line(swap("L"))], "no_reason", None),
    "damage is not misfit": ([line(note("too small", "DAMAGED"))], "faulty", None),
    "a comment beats taste": ([line(note("runs big", "style"))], "comment", L),
    "comments both ways": ([line(note("too big"), note("too small"))], "no_reason", None),
    "taste is never fit": ([line("style", size="M"), line(size="L")], "taste", None),
    "a return that fitted": ([line("true to size")], "taste", None),
    "kept the larger": ([line("???x", size="M"), line(size="L")], "bracket", S),
    "kept the smaller": ([line("Fit", size="M"), line(size="S")], "bracket", L),
    "kept one size twice": (
        [line(None, size="M"), line(size="L"), line(size="Large")],
        "bracket",
        S,
    ),
    "kept two sizes": ([line(None, size="S"), line(size="M"), line(size="L")], "no_reason", None),
    "kept an unknown size too": ([line(None, size="S"), line(size="M"), line()], "no_reason", None),
    "kept the same size": ([line(None, size="M"), line(size="M")], "no_reason", None),
    "kept nothing": ([line(None, size="M"), line(None, size="L")], "no_reason", None),
    "kept another product": (
        [line(None, size="M"), line(size="L", product_id="2")],
        "no_reason",
        None,
    ),
    "kept in another order": (
        [line(None, size="M"), line(size="L", order_key=1)],
        "no_reason",
        None,
    ),
    "unknown products are not one": (
        [line(None, size="M", product_id=None), line(size="L", product_id=None)],
        "no_reason",
        None,
    ),
    "sizes that were never a choice": (
        [
            line(None, size="M"),
            line(size="S"),
            line(size="L", cancelled=True),
            line(size="XL", final_sale=True),
            line(size="XXL", shipped=False),
        ],
        "bracket",
        L,
    ),
    "unmapped before no direction": ([line("Fit", "R17")], "unmapped_reason", None),
    "no direction": ([line("WRONG_SIZE", "OTHER")], "no_direction", None),
    "several sizes ordered": ([line("Ordered multiple")], "no_direction", None),
    "other is no reason": ([line("OTHER")], "no_reason", None),
}


@pytest.mark.parametrize(("lines", "rule", "expected"), CASES.values(), ids=CASES)
def test_first_matching_rule_decides(lines, rule, expected):
    outcome = first(*lines)
    assert (outcome["rule"], outcome["label"]) == (rule, expected)


def test_every_rule_has_a_case():
    # These look beyond one order, and are tested with the matching.
    wider = {"reorder", "feed_gap", "never_returned"}
    assert {rule for _, rule, _ in CASES.values()} == {rule.name for rule in RULES} - wider


def test_only_returns_without_an_explanation_are_unexplained():
    unexplained = [rule.name for rule in RULES if rule.is_unexplained]
    assert unexplained == [
        "maybe_returned",
        "conflict",
        "unmapped_reason",
        "no_direction",
        "no_reason",
    ]


def test_row_order_and_text_type_change_nothing():
    lines = [
        (columns | {"order_key": 2 * case + columns["order_key"]}, returns)
        for case, (given, _, _) in enumerate(CASES.values())
        for columns, returns in given
    ]
    order = random.Random(0).sample(range(len(lines)), len(lines))
    shuffled = [(lines[place][0], lines[place][1][::-1]) for place in order]
    outcome = ("rule", "label", "known_on", "right_size", "body_area")
    found = label(*shuffled, text=pl.Categorical).lines.select(outcome)
    assert found.rows() == label(*lines).lines.select(outcome)[order].rows()


def test_a_refund_for_one_line_and_then_the_whole_order():
    lines = label(line("too small", None), line(None, product_id="2")).lines
    assert lines.select("rule", "label").rows() == [("reason", S), ("no_reason", None)]


def test_early_label_is_the_label_if_the_window_closed_now():
    lines = [line(), line("too big"), line("style"), line(shipped=False), line(final_sale=True)]
    labelled = label(*lines, horizons={"web": None}).lines
    assert labelled["early_label"].to_list() == [F, L, None, None, None]
    assert labelled["label"].count() == 0


def test_returned_on_is_the_first_uncancelled_return():
    days = [{"returned_on": march(day), "cancelled": day == 3} for day in (9, 3, 5)]
    lines = label(line(*days), line()).lines
    assert lines.select("is_returned", "returned_on").rows() == [(True, march(5)), (False, None)]


def test_unmapped_lists_each_reason_of_a_line_once():
    labelled = label(line("style"), line("R2", "R1", "R2", "too small", "OTHER"))
    assert labelled.unmapped.rows() == [(1, "R1"), (1, "R2")]


def test_no_lines_give_no_rows_of_the_usual_types():
    lines = {
        "order_key": pl.UInt32,
        "line_key": pl.UInt32,
        "channel": pl.String,
        "ordered_on": pl.Date,
    }
    returns = {"line_key": pl.UInt32, "returned_on": pl.Date}
    empty = label_lines(pl.DataFrame(schema=lines), pl.DataFrame(schema=returns), Labels(), {})
    usual = label(line("waist too tight"))
    assert empty.lines.is_empty()
    assert (empty.lines["rule", "label"].schema, empty.areas.schema) == (
        usual.lines["rule", "label"].schema,
        usual.areas.schema,
    )


def test_the_version_follows_what_shapes_a_label():
    usual = rules_version(Labels())
    assert rules_version(Labels(returns_complete_through=march(1))) == usual
    changes = [
        {"grace_days": 1},
        {"reasons": {"taste": "x"}},
        {"phrases": {"ignore": "x"}},
        {"ladders": {"own": ["a", "b"]}},
        {"skip": [{"brand": "a"}]},
        {"skip": [{"brand": "b"}]},
    ]
    versions = {usual, *(rules_version(Labels(**change)) for change in changes)}
    assert len(versions) == len(changes) + 1
