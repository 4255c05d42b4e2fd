"""Say in plain words which of two models is better."""

from dataclasses import dataclass, field
from typing import Any

import polars as pl

from fitpipe.core.tables import tables
from fitpipe.report.figures import segment_title
from fitpipe.store.release import Release

Row = dict[str, Any]

SEGMENTS_NAMED = 3
RECALLS = {
    "too_small": "catches {} too-small garments",
    "too_large": "catches {} too-large garments",
    "fit": "passes {} garments that fit",
}
UNSCORED = {
    "training_lines": "in its training period",
    "late_lines": "predicted too late to count",
    "unscored_lines": "with no prediction",
}


@dataclass(frozen=True)
class Comparison:
    """`first` against `second`. The text is plain: escape it for a page."""

    first: str
    second: str
    # The winner or why there is none, with the costs.
    verdict: str
    details: list[str]
    winner: str | None = None
    # `all_lines`, `holdout` or `right_size`. None where no fair comparison exists.
    basis: str | None = None
    # The most that `first` may cost above `second` for each line: the higher end of the raw and
    # adjusted intervals. None without a basis.
    worst_case: float | None = None
    # The overall row of model_comparisons, with `first` as model a. Empty if they share no line.
    figures: Row = field(default_factory=dict)


def is_compared(release: Release, first: str, second: str) -> bool:
    """Whether the release has this pair. With many models it has only some."""
    return _pair(release, first, second).head(1).collect().height > 0


def compare(
    release: Release, first: str, second: str, grain: str = "all", by_segment: bool = True
) -> Comparison:
    """The published verdict on two models, in the `all` or the `recent` period."""
    coverage = release.scan("prediction_coverage").filter(pl.col("model").is_in([first, second]))
    left_out = coverage.group_by("model").agg(pl.sum(*UNSCORED)).collect().to_dicts()
    left_out.sort(key=lambda row: row["model"] != first)
    reasons = list(filter(None, map(_reasons, left_out)))
    rows = _facing(release, first, second, grain, by_segment)
    overall = next(rows.filter(dimension="all").iter_rows(named=True), None)
    if overall is None and _has_other_pairs(release, grain):
        verdict = (
            f"No verdict yet: with this many models, a run does not compare {first} and {second}. "
            "`fitpipe compare` does."
        )
        return Comparison(first, second, verdict, [])
    if overall is None or not overall["shared_lines"]:
        where = " in the recent period" * (grain == "recent")
        if release.scan("holdout_metrics").head(1).collect().height:
            where += " that advice could not reach"
        verdict = f"No verdict: {first} and {second} have scored no labelled line in common{where}."
        return Comparison(first, second, verdict, reasons)
    if not (basis := overall["basis"]):
        return Comparison(first, second, _withheld(overall), [], figures=overall)
    cost = "cost" if overall["size_cost_difference"] is None else "size_cost"
    details = [
        *_sizes(overall),
        *_adjustment(overall, cost),
        *(_recall(overall, name) for name in RECALLS),
        *_segments(rows.filter(pl.col("dimension") != "all"), first, second, cost),
        *(_unscored(overall, side) for side in "ab"),
        *(reasons if grain == "all" else ()),
    ]
    ends = overall[f"{cost}_difference_high"], overall[f"adjusted_{cost}_difference_high"]
    worst = None if None in ends else max(ends)
    verdict = _verdict(overall, cost)
    return Comparison(first, second, verdict, details, overall["winner"], basis, worst, overall)


def _pair(release: Release, first: str, second: str) -> pl.LazyFrame:
    a, b = sorted((first, second))
    return release.scan("model_comparisons").filter(model_a=a, model_b=b)


def _has_other_pairs(release: Release, grain: str) -> bool:
    return release.scan("model_comparisons").filter(grain=grain).head(1).collect().height > 0


def _facing(
    release: Release, first: str, second: str, grain: str, by_segment: bool
) -> pl.DataFrame:
    """The pair's rows, turned so that `first` is model a."""
    is_wanted = by_segment or pl.col("dimension") == "all"
    rows = _pair(release, first, second).filter(is_wanted, grain=grain).collect()
    if "basis" not in rows:
        # The first release's table is of all lines, which is fair only where nobody saw advice.
        is_advised = release.scan("advice_outcomes").head(1).collect().height
        rows = pl.concat([tables()["model_comparisons"].schema.to_frame(), rows], how="diagonal")
        rows = rows if is_advised else rows.with_columns(basis=pl.lit("all_lines"))
    if first < second:
        return rows
    mirror = {"_a": "_b", "_b": "_a", "_low": "_high", "_high": "_low"}
    names = {
        name: name.removesuffix(end) + other
        for name in rows.columns
        for end, other in mirror.items()
        if name.endswith(end)
    }
    return rows.rename(names).with_columns(-pl.col("^.*_difference.*$") + 0.0)


def _interval(row: Row, name: str, scale: float = 1, style: str = "+.3f") -> str:
    value, low, high = (scale * row[name + end] for end in ("", "_low", "_high"))
    return f"{value:{style}} (95% interval {low:{style}} to {high:{style}})"


def _verdict(row: Row, cost: str) -> str:
    a, b, winner = row["model_a"], row["model_b"], row["winner"]
    if winner:
        opening = f"{winner} is better than {b if winner == a else a}."
    elif row[f"{cost}_difference_low"] > 0 or row[f"{cost}_difference_high"] < 0:
        opening = "No clear winner: the gap does not hold once unexplained returns are counted."
    else:
        opening = "No clear winner: the gap is within chance."
    is_holdout = row["basis"] == "holdout"
    lines = f"{row['shared_lines']:,} labelled lines{' of the holdout' * is_holdout}"
    costs = f"{a} costs {row['cost_a']:.3f} points a line and {b} {row['cost_b']:.3f}"
    gap = _interval(row, f"{cost}_difference")
    if cost == "cost":
        costs += f", a difference of {gap}"
    else:
        costs += f" by direction. Counting a wrong size as a miss, the difference is {gap}"
    is_short = is_holdout and not winner and (row["lines_needed"] or 0) > row["shared_lines"]
    return f"{opening} On the {lines} that both scored, {costs}.{_needed(row) if is_short else ''}"


def _withheld(row: Row) -> str:
    if row["q_value"] is not None:
        return "No verdict: an earlier fitpipe compared these on lines that saw advice. Run again."
    shown = [row[f"model_{side}"] for side in "ab" if row[f"shown_share_{side}"]]
    whose = " and ".join(f"{model}'s" for model in shown) or "another model's"
    return (
        f"No verdict on {row['model_a']} and {row['model_b']}: {whose} advice was shown and there "
        "is no holdout. A warning that is obeyed leaves no order, so these lines can make the "
        "worse model look better. Show a random share of shoppers no advice, and log their "
        f"predictions with `holdout` true.{_needed(row)}"
    )


def _needed(row: Row) -> str:
    if not row["lines_needed"]:
        return ""
    return (
        f" A holdout of at least {row['lines_needed']:,} labelled lines would decide a gap of a "
        "tenth of the cost."
    )


def _sizes(row: Row) -> list[str]:
    if row["size_cost_difference"] is None:
        return []
    return [
        f"Of the {row['sized_misfits']:,} misfits whose right size is known, {row['model_a']} "
        f"named it for {row['right_size_share_a']:.0%} and {row['model_b']} for "
        f"{row['right_size_share_b']:.0%}."
    ]


def _adjustment(row: Row, cost: str) -> list[str]:
    adjusted = row[f"adjusted_{cost}_difference"]
    if adjusted is None:
        return ["No return on these lines is explained, so the cost of missed misfits is unknown."]
    if abs(adjusted - row[f"{cost}_difference"]) < 0.0005:
        return []
    interval = _interval(row, f"adjusted_{cost}_difference")
    return [f"With unexplained returns shared out, the difference is {interval}."]


def _recall(row: Row, name: str) -> str:
    column, label = f"{name}_recall_difference", name.replace("_", "-")
    if row[column] is None:
        return f"No shared line is labelled {label}."
    points = f"{label} recall differs by {_interval(row, column, 100, '+.1f')} points"
    if row[f"{column}_low"] <= 0 <= row[f"{column}_high"]:
        return f"Neither clearly {RECALLS[name].format('more')}: {points}."
    direction = "more" if row[column] > 0 else "fewer"
    return f"{row['model_a']} {RECALLS[name].format(direction)}: {points}."


def _segments(rows: pl.DataFrame, first: str, second: str, cost: str) -> list[str]:
    judged = rows.with_columns(gap=pl.col(f"{cost}_difference").abs()).drop_nulls("gap")
    saving = pl.col("gap") * pl.col("shared_lines")
    sentences = []
    for model in (first, second):
        won = judged.filter(winner=model).sort(-saving, "dimension", "segment", "subsegment")
        if won.height:
            named = "; ".join(map(_segment, won.head(SEGMENTS_NAMED).iter_rows(named=True)))
            most = ", most of all" if won.height > SEGMENTS_NAMED else ""
            count = f"{won.height:,} of {judged.height:,} segments"
            sentences.append(f"{model} is better in {count}{most}: {named}.")
    if judged.height and not sentences:
        return [f"None of the {judged.height:,} segments has a clear winner."]
    return sentences


def _segment(row: Row) -> str:
    return f"{segment_title(row)} (by {row['gap']:.3f} points a line)"


def _unscored(row: Row, side: str) -> str:
    model, lines = row[f"model_{side}"], row[f"unscored_lines_{side}"]
    if not lines:
        return f"{model} scored every labelled line."
    misfits = row[f"unscored_misfits_{side}"] / lines
    return (
        f"{model} is not judged on {lines:,} labelled lines ({misfits:.0%} of them misfits): it "
        "was trained on them, or has no prediction that counts."
    )


def _reasons(coverage: Row) -> str:
    counts = [f"{coverage[name]:,} {words}" for name, words in UNSCORED.items() if coverage[name]]
    return f"Of all order lines, {coverage['model']} has {', '.join(counts)}." if counts else ""
