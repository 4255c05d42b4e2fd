"""The experiments in a terminal: what `fitpipe experiments` prints."""

from rich.console import Console

from fitpipe.report.effects import effects, points
from fitpipe.report.figures import count, percent
from fitpipe.report.terminal import print_lines, print_table
from fitpipe.store import Release

LOST_SALES = (
    "Lost sales cannot be seen: a shopper who was put off leaves no order. Check sales per "
    "visitor in each arm before you call this a gain."
)
NEEDS = (
    "No experiment has closed lines yet. Log `holdout` true for a random share of shoppers who "
    "see no advice, or declare the column of a test under [experiments] in the settings."
)


def print_experiments(out: Console, release: Release) -> None:
    found = effects(release)
    notes = release.scan("analysis_notes").filter(analysis="experiment_results").collect()["note"]
    for name in dict.fromkeys(effect.arm["experiment"] for effect in found):
        own = [effect for effect in found if effect.arm["experiment"] == name]
        print_lines(out, *(effect.sentence for effect in own))
        rows = [
            [
                f"{row['arm']}{' (control)' * row['is_control']}",
                count(row["lines"]),
                percent(row["size_return_rate"]),
                percent(row["return_rate"]),
                points(row, "return_difference"),
            ]
            for row in (own[0].control, *(effect.arm for effect in own))
        ]
        headers = ["arm", "closed lines", "size returns", "all returns", "change in all returns"]
        print_table(out, headers, rows)
    print_lines(out, *notes, LOST_SALES if found else "" if notes.len() else NEEDS)
