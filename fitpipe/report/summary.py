"""A release in a terminal: what `fitpipe show` prints."""

import re

from rich.console import Console

from fitpipe.report import label_summary, sentences
from fitpipe.report.figures import counted
from fitpipe.report.model_summary import Standing
from fitpipe.report.overview import Overview
from fitpipe.report.terminal import print_lines, print_matrix
from fitpipe.store import Release


def print_summary(
    out: Console, release: Release, grain: str = "all", model: str | None = None
) -> None:
    """Each model, best first, and then what the labels rest on."""
    overview = Overview(release, grain)
    standings = overview.standings if model is None else [overview.standing(model)]
    nothing = label_summary.nothing_to_judge(overview)
    if caveat := nothing or label_summary.no_misfits(overview):
        print_lines(out, f"As of {release.as_of}. {caveat}")
        out.print()
    for standing in standings:
        _print_model(out, overview, standing)
        out.print()
    if model is None:
        answer = overview.answer
        print_lines(out, answer.comparison.verdict if answer.comparison else "")
        print_lines(out, sentences.none_beats_history(answer))
        print_lines(out, *(effect.sentence for effect in answer.effects))
    if not nothing:
        print_lines(
            out, sentences.joined(label_summary.labels(overview), label_summary.noise(overview))
        )
    print_lines(out, label_summary.unused_rows(overview))
    # The other notes limit a reading in ways that the lines above have said.
    needs = (
        row for row in label_summary.notes(overview) if re.search(r"(?i)\bneeds?\b", row["note"])
    )
    print_lines(out, *(f"{row['analysis']}: {row['note']}" for row in needs))
    for row in overview.findings:
        kind = "Accepted" if row["outcome"] == "accepted" else "Warning"
        print_lines(out, *f"{kind}, {row['check_name']}: {row['message']}".splitlines())


def _print_model(out: Console, overview: Overview, standing: Standing) -> None:
    early = sentences.early(standing) if sentences.is_mostly_open(standing) else ""
    is_recent = overview.grain == "recent"
    uncounted = "" if is_recent else sentences.uncounted(standing)
    if not (matrices := standing.headline):
        title = (
            f"{standing.name}: no labelled line {'in the recent period' if is_recent else 'yet'}."
        )
        print_lines(out, sentences.joined(title, uncounted), early)
        return
    lines = counted(matrices.figures["lines"], "labelled line")
    since = f" in the 28 days from {matrices.figures['period_start']}" if is_recent else ""
    title = f"{standing.name}: {lines}{since}, as of {overview.release.as_of}"
    advice = sentences.joined(sentences.basis(standing), sentences.advice(standing))
    print_matrix(out, title, matrices, beside_recall=advice)
    print_lines(out, sentences.history(standing), sentences.sizes(standing))
    print_lines(out, sentences.weakest(standing), sentences.corrected(standing), uncounted, early)
