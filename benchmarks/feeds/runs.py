"""Two ways to run a shop: the whole pipeline on files, or its detector and gate on daily counts.

Each gives the `line` and `rule` of every order line, and a function that says whether the gate
blocks the run. The gate is most of the time, and a fault that is prevented need not ask it.
"""

from datetime import timedelta
from unittest.mock import patch

import polars as pl
from polars import col, lit

import fitpipe
from benchmarks.feeds.shops import MONDAY
from fitpipe.core.evidence import Evidence
from fitpipe.core.holds import is_held
from fitpipe.core.rows import complete
from fitpipe.core.settings import validate
from fitpipe.core.tables import tables
from fitpipe.labels import RULES
from fitpipe.matching.completeness import judge
from fitpipe.matching.daily_counts import DailyCounts, count_days
from fitpipe.quality import gate

# The default return window with its grace.
WAIT = 44
BLOCKING = [each for each in gate.built_in() if each.is_blocking]


def _date(number):
    return lit(MONDAY) + pl.duration(days=number)


def _settings(shop, folder):
    names = shop.returns["source"].unique().sort()
    sources = {kind: {"path": f"{kind}.csv"} for kind in ("orders", "predictions")}
    sources["returns"] = [{"name": name, "path": f"{name}.csv"} for name in names]
    return validate({"sources": sources, "segments": []}, folder)


def whole(shop, folder):
    settings, ids = _settings(shop, folder), {"order_id": "line", "line_id": 1}
    shop.lines.select("category", ordered_at=_date("day"), **ids).write_csv(folder / "orders.csv")
    answers = shop.lines.select(model=lit("m"), predicted=lit("fit"), **ids)
    answers.write_csv(folder / "predictions.csv")

    def run(returns, day):
        for (name,), rows in returns.group_by("source"):
            rows.select(
                order_id=pl.when("is_broken").then(pl.format("R{}", "line")).otherwise("line"),
                line_id=1,
                returned_at=_date("back"),
                reason=lit("too small"),
            ).write_csv(folder / f"{name}.csv")
        return fitpipe.run(settings, as_of=MONDAY + timedelta(day))

    if shop.earlier_returns is not None:
        run(shop.earlier_returns, shop.days - 8)
    try:
        labels = run(shop.returns, shop.days - 1).table("fit_labels")
    except fitpipe.BlockedError:
        return None, lambda: True
    return labels.select("rule", line=col("order_id").cast(pl.UInt32)), lambda: False


def counted(shop, folder):
    settings = _settings(shop, folder)
    lines = shop.lines.with_columns(
        line_key="line",
        ordered_on=_date("day"),
        channel=lit("orders"),
        has_product=False,
        has_customer=False,
    )
    returns = shop.returns.remove("is_broken").select(
        "source", line_key="line", returned_on=_date("back"), channel=lit("orders")
    )
    days = count_days(complete(lines, "orders"), complete(returns, "returns"), settings.labels)
    counts, newest = DailyCounts.of(days), {"orders": returns["returned_on"].max()}
    horizons, holds = judge(counts.order_days, counts.return_days, newest, settings.labels)
    lines = lines.with_columns(is_returned=col("line").is_in(returns["line_key"].implode()))
    tests = {rule: is_held(holds, rule, "ordered_on") for rule in ("never_returned", "feed_gap")}
    tests["window_open"] = col("ordered_on") > horizons["orders"] - timedelta(WAIT)
    tests |= {"reason": col("is_returned"), "kept": lit(True)}
    lines = lines.with_columns(rule=pl.coalesce(pl.when(tests[r]).then(lit(r)) for r in tests))
    line_days, row_days = _line_days(lines), _row_days(lines, shop.returns)
    earlier = shop.earlier_returns
    evidence = Evidence(
        as_of=MONDAY + timedelta(shop.days - 1),
        horizons=horizons,
        holds=holds,
        line_days=line_days,
        row_days=row_days,
        previous_row_days=None if earlier is None else _row_days(lines, earlier),
        read_rows=row_days.group_by("source", "kind").agg(pl.sum("rows"), ambiguous_rows=0),
        unmatched_models=pl.DataFrame(schema={"model": pl.String, "rows": pl.Int64}),
        longest_line_window=0,
        tables={name: pl.DataFrame(schema=table.schema) for name, table in tables().items()}
        | {"label_coverage": line_days},
        describe_join=lambda _: "",
        **counts.evidence(),
    )

    def is_blocked():
        with patch.object(gate, "built_in", lambda: BLOCKING):
            return "failed" in gate.check(evidence, settings, ())["outcome"]

    return lines.select("line", "rule"), is_blocked


def _line_days(lines):
    days = lines.group_by("channel", "rule", order_date="ordered_on")
    return (
        days.agg(lines=pl.len(), returned_lines=pl.sum("is_returned"))
        .with_columns(
            status=col("rule").replace_strict({rule.name: rule.status for rule in RULES}),
            label=col("rule").replace_strict({"kept": "fit", "reason": "too_small"}, default=None),
            is_unexplained=False,
            late_lines=0,
        )
        .cast({pl.UInt32: pl.Int64})
    )


def _row_days(lines, returns):
    outcome = pl.when("is_broken").then(lit("unmatched")).otherwise(lit("used"))
    rows = [
        lines.select(
            source=lit("orders"), kind=lit("orders"), day="ordered_on", outcome=lit("used")
        ),
        returns.select("source", kind=lit("returns"), day=_date("back"), outcome=outcome),
    ]
    return pl.concat(rows).group_by(pl.all()).agg(rows=pl.len().cast(pl.Int64), by_line=True)
