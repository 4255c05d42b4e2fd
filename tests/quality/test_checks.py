"""What each built-in check does and does not take for a fault."""

from dataclasses import replace

import polars as pl
import pytest

from fitpipe.core.holds import Hold
from fitpipe.quality.gate import check
from fitpipe.quality.measures import rows_to_remember
from fitpipe.quality.suites import built_in
from tests.quality.evidence import (
    EARLY_RETURNS,
    LOOKUP_DAYS,
    RETURNS,
    day,
    failures,
    settings,
    shop,
)

USUAL = shop()
SMALL, TASTE, UNMAPPED = ("reason", "too_small"), ("taste", None), ("unmapped_reason", None)


def unmatched(kind, days, rows, source=None, by_line=True):
    dates = [None] if days is None else map(day, days)
    return [(source or kind, kind, date, "unmatched", rows, by_line) for date in dates]


def lately(now, before):
    return lambda n: now if n > 227 else before


def since(evidence, edit):
    """The evidence, after a run whose rows differed."""
    return replace(evidence, previous_row_days=edit(evidence.row_days))


def with_earlier(rows, source, days, outcome="used", shift=300):
    earlier = rows.filter(pl.col("day") >= day(300 - days), source=source)
    moved = earlier.with_columns(pl.col("day") - pl.duration(days=shift), outcome=pl.lit(outcome))
    return pl.concat([rows, moved])


def with_model(evidence, other, model="v2"):
    """The evidence, with the other's model as a second one."""
    both = {
        name: pl.concat(
            [evidence.tables[name], other.tables[name].with_columns(model=pl.lit(model))]
        )
        for name in ("prediction_coverage", "confusion_cells")
    }
    return replace(evidence, tables=evidence.tables | both)


def relabelled(rule, **values):
    is_changed = pl.col("rule") == rule
    changes = (
        pl.when(is_changed).then(pl.lit(value)).otherwise(name).alias(name)
        for name, value in values.items()
    )
    return replace(USUAL, line_days=USUAL.line_days.with_columns(changes))


def without_source(evidence, kind):
    rows = {name: getattr(evidence, name).remove(kind=kind) for name in ("read_rows", "row_days")}
    return replace(evidence, **rows)


def with_built_in_model(evidence):
    return with_model(evidence, shop(scored=0.2), "product_history")


def dated_early(count, ordered, returned):
    rows = [("returns", day(ordered), day(returned), count)]
    return replace(USUAL, early_returns=pl.DataFrame(rows, EARLY_RETURNS, orient="row"))


def looked_up(kind, unmatched):
    days = [(kind, day(n), 100, unmatched(n)) for n in range(300)]
    evidence = shop(more_rows=[(kind, kind, None, "used", 50, False)])
    return replace(evidence, lookup_days=pl.DataFrame(days, LOOKUP_DAYS, orient="row"))


def with_fewer_returns(evidence, share):
    fewer = (pl.col("rows") * pl.when(kind="returns").then(share).otherwise(1)).round().cast(int)
    rows = evidence.row_days.with_columns(fewer)
    read = rows.group_by("source", "kind").agg(pl.sum("rows"), ambiguous_rows=0)
    return replace(evidence, row_days=rows, read_rows=read, previous_row_days=evidence.row_days)


GAP = Hold(rule="feed_gap", sources=("returns",), first_day=day(9), lines=900)
CASES = {
    "a usual shop": (USUAL, set()),
    "no rows": (shop(days=0), {"no_orders"}),
    "a new shop": (shop(days=30), {"nothing_labelled"}),
    "a shop with one closed day": (
        shop(days=45, lines=2, rate=1, mix={TASTE: 1}),
        {"nothing_labelled"},
    ),
    "nothing explains a line": (shop(rate=1, mix={TASTE: 1}), {"no_labels", "nothing_labelled"}),
    "no prediction": (shop(scored=0), {"no_predictions", "thin_coverage"}),
    "none but the built-in model's": (
        with_built_in_model(shop(scored=0)),
        {"no_predictions", "thin_coverage"},
    ),
    "no predictions source": (
        without_source(
            replace(
                USUAL,
                tables={name: rows.clear() for name, rows in USUAL.tables.items()}
                | {"label_coverage": USUAL.tables["label_coverage"]},
            ),
            "predictions",
        ),
        set(),
    ),
    "the built-in model scores few lines": (with_built_in_model(USUAL), set()),
    "a return labelled fit": (relabelled("reason", label="fit"), {"inconsistent_labels"}),
    "a kept line labelled small": (relabelled("kept", label="too_small"), {"inconsistent_labels"}),
    "a label missing": (relabelled("reason", label=None), {"inconsistent_labels"}),
    "an excluded line labelled": (relabelled("taste", label="too_large"), {"inconsistent_labels"}),
    "few predictions": (shop(scored=0.3), {"thin_coverage"}),
    "a model that began late": (shop(scored=lately(1, 0)), set()),
    "predictions that stopped": (shop(scored=lately(0, 1)), {"stale_feed"}),
    "no returns": (shop(rate=0), {"no_returns"}),
    "a stalled feed": (shop(rate=lambda n: 0.3 * (n < 265)), {"stale_returns"}),
    "a small shop's quiet month": (shop(lines=0.2, rate=lambda n: 0.3 * (n < 265)), set()),
    "a gap": (shop(rate=lambda n: 0.3 * (not 100 < n < 115)), {"return_collapse"}),
    "a small shop's long gap": (
        shop(lines=2, rate=lambda n: 0.3 * (not 60 < n < 180)),
        {"return_collapse"},
    ),
    "returns of pending lines only": (shop(rate=lambda n: 0.3 * (n > 258)), {"return_collapse"}),
    "a season with half the returns": (shop(rate=lambda n: 0.15 if 90 < n < 150 else 0.3), set()),
    "a sale, and then the off-season": (
        shop(
            lines=lambda n: 0 if 120 < n < 200 else 100,
            rate=lambda n: 0.15 if 90 < n < 150 else 0.3,
        ),
        set(),
    ),
    "codes that changed lately": (
        shop(mix=lately({SMALL: 0.5, UNMAPPED: 0.5}, RETURNS)),
        {"unmapped_reasons", "unexplained_returns", "reason_shift"},
    ),
    "more misfits lately": (shop(rate=lately(0.6, 0.3)), {"class_shift"}),
    "many without a reason": (
        shop(mix={SMALL: 0.5, ("no_reason", None): 0.5}),
        {"unexplained_returns"},
    ),
    "many late returns": (shop(late=0.3), {"late_returns"}),
    "returns of earlier orders": (shop(more_rows=unmatched("returns", range(-400, 40), 90)), set()),
    "returns that half join": (
        shop(more_rows=unmatched("returns", range(300), 30)),
        {"unmatched_returns"},
    ),
    "a sixth of the returns misspelt": (
        shop(more_rows=unmatched("returns", range(300), 6)),
        {"unmatched_returns"},
    ),
    "one of two models whose ids mostly do not join": (
        with_model(shop(scored=0.1, more_rows=unmatched("predictions", None, 27_000)), USUAL),
        {"unmatched_predictions", "thin_coverage"},
    ),
    "undated ones, and a second model that began late": (
        with_model(
            shop(more_rows=unmatched("predictions", None, 90_000)), shop(scored=lately(1, 0))
        ),
        set(),
    ),
    "undated ones, and a second model that scores few lines": (
        with_model(shop(more_rows=unmatched("predictions", None, 90_000)), shop(scored=0.1)),
        {"thin_coverage"},
    ),
    "returns of earlier orders, with a long window on the lines": (
        replace(shop(more_rows=unmatched("returns", range(110), 30)), longest_line_window=100),
        set(),
    ),
    "a second feed that never joins": (
        shop(more_rows=unmatched("returns", range(5, 30), 1, "loop")),
        {"unmatched_returns"},
    ),
    "predictions of earlier and later orders": (
        shop(scored=0.6, more_rows=unmatched("predictions", [*range(-300, 0), 300, 301], 900)),
        set(),
    ),
    "undated ones, where every line has one": (
        shop(more_rows=unmatched("predictions", None, 90_000)),
        set(),
    ),
    "undated ones, where lines lack one": (
        shop(scored=0.4, more_rows=unmatched("predictions", None, 18_000)),
        {"unmatched_predictions", "thin_coverage"},
    ),
    "a second model that never joins": (
        shop(more_rows=unmatched("predictions", None, 500, "v2")),
        {"unmatched_predictions"},
    ),
    "browsing": (shop(more_rows=unmatched("predictions", range(300), 900, "web", False)), set()),
    "rows after the as-of date": (
        shop(more_rows=[("returns", "returns", day(400), "after_as_of", 90_000, True)]),
        set(),
    ),
    "many rejected rows": (
        shop(more_rows=[("returns", "returns", None, "rejected", 900, True)]),
        {"rejected_rows"},
    ),
    "two bad rows in a tiny file": (
        shop(
            more_rows=[
                ("p", "products", None, outcome, 2, False) for outcome in ("used", "rejected")
            ]
        ),
        set(),
    ),
    "lines that share a key": (
        replace(USUAL, read_rows=USUAL.read_rows.with_columns(ambiguous_rows=600)),
        {"ambiguous_lines"},
    ),
    "a few edited orders": (
        replace(USUAL, read_rows=USUAL.read_rows.with_columns(ambiguous_rows=30)),
        set(),
    ),
    "a row lost on the way": (
        replace(USUAL, read_rows=USUAL.read_rows.with_columns(pl.col("rows") + 1)),
        {"reconciliation"},
    ),
    "a doubled line": (
        replace(USUAL, line_days=pl.concat([USUAL.line_days, USUAL.line_days.head(1)])),
        {"reconciliation"},
    ),
    "an export that rolled a day": (
        since(USUAL, lambda rows: with_earlier(rows, "orders", 1)),
        {"rolling_export"},
    ),
    "an export that rolled far, and grew as much": (
        since(
            USUAL, lambda rows: with_earlier(rows, "orders", 99).filter(pl.col("day") < day(200))
        ),
        {"lost_history", "rolling_export"},
    ),
    "a recent week's file gone": (
        since(
            shop(rate=lambda n: 0.3 * (not 275 < n < 283)),
            lambda rows: shop().row_days.update(rows, on=["source", "day"]),
        ),
        {"vanished_days"},
    ),
    "a file of duplicates removed": (
        since(USUAL, lambda rows: with_earlier(rows, "orders", 300, "duplicate", 0)),
        set(),
    ),
    "a last run at a later date": (
        since(USUAL, lambda rows: with_earlier(rows, "orders", 300, shift=-300)),
        set(),
    ),
    "a source renamed with all its rows": (
        since(USUAL, lambda rows: rows.with_columns(pl.col("source") + "_old")),
        set(),
    ),
    "a returns file cut short": (with_fewer_returns(USUAL, 0.9), {"lost_history"}),
    "return ids that broke lately": (
        shop(more_rows=unmatched("returns", range(280, 300), 15)),
        {"unmatched_returns"},
    ),
    "prediction ids that broke in March": (
        shop(scored=lambda n: n < 60, more_rows=unmatched("predictions", range(60, 300), 100)),
        {"unmatched_predictions"},
    ),
    "undated ones that did": (
        shop(scored=lambda n: n < 60, more_rows=unmatched("predictions", None, 24_000)),
        {"unmatched_predictions", "stale_feed"},
    ),
    "prediction ids that broke lately": (
        shop(scored=lambda n: n < 280, more_rows=unmatched("predictions", range(280, 300), 100)),
        {"unmatched_predictions"},
    ),
    "products that never join": (looked_up("products", lambda n: 100), {"unmatched_products"}),
    "products that stopped joining": (looked_up("products", lately(90, 0)), {"unmatched_products"}),
    "a few unknown products": (looked_up("products", lambda n: 20), set()),
    "customers that never join": (looked_up("customers", lambda n: 100), {"unmatched_customers"}),
    "answers that never join": (
        shop(more_rows=unmatched("feedback", range(300), 1)),
        {"unmatched_feedback"},
    ),
    "many returns before their orders": (dated_early(900, 200, 20), {"early_returns"}),
    "a few, with day and month swapped": (dated_early(3, 55, 34), {"early_returns"}),
    "returns a time zone early": (dated_early(900, 200, 199), set()),
    "lines that wait for a gap": (replace(USUAL, holds=[GAP]), {"feed_gap"}),
    "lines that never come back": (
        replace(USUAL, holds=[Hold(rule="never_returned", category="jeans", lines=900)]),
        {"never_returned"},
    ),
    "a source removed": (
        since(USUAL, lambda rows: pl.concat([rows, rows.with_columns(pl.col("source") + "_2")])),
        {"lost_history"},
    ),
}


@pytest.mark.parametrize(("evidence", "failed"), CASES.values(), ids=CASES)
def test_the_right_checks_fail(evidence, failed):
    assert set(failures(evidence)) == failed


def test_every_check_fails_in_some_case():
    checks = {expectation.check for expectation in built_in()}
    assert checks == {name for _, failed in CASES.values() for name in failed}


@pytest.mark.parametrize("lines", [0.2, 1, 5])
def test_chance_blocks_no_small_shop(lines):
    for seed in range(3):
        evidence = shop(
            days=900, lines=lines, rate=0.1, mix={SMALL: 0.85, UNMAPPED: 0.15}, seed=seed
        )
        assert not failures(evidence)


def test_small_losses_of_returns_add_up_until_accepted():
    def after(last, share, accepted=()):
        evidence = with_fewer_returns(USUAL, share)
        return replace(evidence, previous_row_days=rows_to_remember(last, accepted))

    first = with_fewer_returns(USUAL, 0.94)
    assert not failures(first, max_lost_share=0.1)
    assert "lost_history" in failures(after(first, 0.88), max_lost_share=0.1)
    assert not failures(after(first, 0.88, ["lost_history"]), max_lost_share=0.1)


def test_a_threshold_can_be_changed():
    evidence = shop(late=0.3)
    assert "quality.max_late_share" in failures(evidence)["late_returns"]
    assert not failures(evidence, max_late_share=0.4)


def test_accept_passes_one_check_and_keeps_its_finding():
    results = check(shop(scored=0, mix={UNMAPPED: 1}), settings(), ["unmapped_reasons"])
    blocking = results.filter(pl.col("outcome") != "passed", severity="blocking")
    assert blocking.select("check_name", "subject", "outcome", "observed", "threshold").rows() == [
        ("no_predictions", "(all)", "failed", 0, 1),
        ("unmapped_reasons", "orders", "accepted", 1, 0.2),
    ]
    assert results.select("check_name", "subject").is_unique().all()
