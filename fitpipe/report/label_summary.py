"""What the labels rest on, in the words that the terminal and the report share."""

import re

from fitpipe.report.figures import Row, column_title, count, counted, percent
from fitpipe.report.overview import Overview
from fitpipe.report.sentences import joined

MAP_REASONS = "Check that the returns source maps reason, comment or exchange_size."
_UNUSED = {
    "rejected": "in rejected_rows",
    "unmatched": "matching no order line",
    "after_as_of": "dated after the as-of date",
}


def labels(overview: Overview) -> str:
    lines = overview.lines
    left_out = {
        "pending": lines(status="pending"),
        "excluded by a rule": lines(status="excluded", is_unexplained=False),
        "returned without an explanation": lines(is_unexplained=True),
    }
    parts = ", ".join(f"{count(amount)} {words}" for words, amount in left_out.items() if amount)
    return joined(
        f"These figures are agreement with a noisy label. Of {count(lines(status='labelled'))} "
        f"labelled lines in all, {count(lines(rule='kept'))} were kept and are read as fit; the "
        "rest come from returns.",
        parts and f"Left out: {parts}.",
    )


def unused_rows(overview: Overview) -> str:
    """The rejected rows, and the returns that are on no line. Empty if there are none."""
    # Where the orders too go past the as-of date, later returns are no sign of a mistyped date.
    runs_on = overview.rows("input_rows", kind="orders", outcome="after_as_of")
    of_returns = _UNUSED.keys() - ({"after_as_of"} if runs_on else set())
    rows = [
        row
        for row in overview.rows("input_rows")
        if row["outcome"] in (of_returns if row["kind"] == "returns" else ["rejected"])
    ]
    parts = ", ".join(
        f"{counted(row['rows'], 'row')} of {row['source']} {_UNUSED[row['outcome']]}"
        for row in rows
    )
    has_returns = any(row["kind"] == "returns" and row["outcome"] != "after_as_of" for row in rows)
    return joined(
        parts and f"Not used: {parts}.",
        "A line whose return is among them may read as kept." if has_returns else "",
    )


def no_misfits(overview: Overview) -> str:
    """Empty unless returns have closed, and none of them gave a label."""
    unexplained = overview.lines(is_unexplained=True)
    if not unexplained or overview.lines(status="labelled") > overview.lines(rule="kept"):
        return ""
    return (
        f"No line is labelled too small or too large, so these figures cannot judge a model. No "
        f"rule explains {counted(unexplained, 'return')}. {MAP_REASONS}"
    )


def trust(overview: Overview) -> str:
    """`labels` in short."""
    labelled, kept = overview.lines(status="labelled"), overview.lines(rule="kept")
    unexplained = overview.lines(is_unexplained=True)
    left_out = f", and {counted(unexplained, 'unexplained return')} could not be used"
    return (
        f"This is agreement with a noisy label: {percent(kept / labelled)} of labels say fit only "
        f"because the garment was kept{left_out if unexplained else ''}."
    )


def noise(overview: Overview) -> str:
    """Empty without survey answers."""
    kept = {row["true_class"]: row for row in overview.rows("label_noise", label="fit")}
    if not kept:
        return ""
    answers = counted(sum(row["answers"] for row in kept.values()), "survey answer")
    return (
        f"By {answers} on kept lines, {percent(kept['too_small']['share'])} of those were too "
        f"small and {percent(kept['too_large']['share'])} too large."
    )


def nothing_to_judge(overview: Overview) -> str:
    """Why no model has a matrix. Empty if one has."""
    if overview.judged:
        return ""
    if overview.selection:
        return "None of these orders has both a label and a prediction that counts."
    if overview.lines(status="labelled"):
        period = " in the recent period" if overview.grain == "recent" else ""
        return f"No model has a prediction that counts for a labelled line{period}."
    horizons = overview.release.manifest["horizons"].values()
    newest = max(filter(None, horizons), default=None)
    feed = f"returns are known up to {newest}" if newest else "no return has been seen"
    return (
        f"Nothing is labelled yet: {count(overview.lines(status='pending'))} of "
        f"{counted(overview.lines(), 'order line')} are pending. A line gets its label once its "
        f"return window and grace days have passed, and {feed}."
    )


def check_title(finding: Row) -> str:
    """Older releases have no titles."""
    return finding.get("title") or column_title(finding["check_name"]).capitalize()


def notes(overview: Overview) -> list[Row]:
    """What the analyses lack. Until a model has a matrix, only early estimates could help."""
    only = {} if overview.judged else {"analysis": "early_estimates"}
    return overview.rows("analysis_notes", **only)


def needs(overview: Overview) -> list[str]:
    """What the analyses that the shop uses are waiting for. Other notes only limit a reading,
    and beside a verdict nobody waits for an early estimate."""
    return [
        f"{column_title(row['analysis']).capitalize()}: {row['note']}"
        for row in notes(overview)
        if not row.get("is_unused")
        and re.search(r"(?i)\bneeds?\b", row["note"])
        and not (overview.judged and row["analysis"] == "early_estimates")
    ]
