"""Say in plain words what each arm of an experiment did to returns."""

from dataclasses import dataclass

from fitpipe.report.figures import Row, percent
from fitpipe.report.model_summary import IS_OVERALL
from fitpipe.store import Release


@dataclass(frozen=True)
class Effect:
    """One arm beside its control: their overall rows of experiment_results."""

    arm: Row
    control: Row

    @property
    def verdict(self) -> str | None:
        """`fewer_size_returns`, `more_size_returns`, `unclear`, or None if it is withheld."""
        return self.arm["verdict"]  # type: ignore[no-any-return]

    @property
    def sentence(self) -> str:
        return self._words(with_intervals=True)

    @property
    def brief(self) -> str:
        """`sentence` without its intervals."""
        return self._words(with_intervals=False)

    def _words(self, with_intervals: bool) -> str:
        arm, control = self.arm, self.control
        subject, other = f"{arm['experiment']}: {arm['arm']}", control["arm"]
        if (arm["arm"], other) == ("shown", "holdout"):
            subject, other = f"Showing {arm['experiment']}'s advice", "the holdout"
        if self.verdict is None:
            return (
                f"{subject} gets no verdict. Its lines differ from those of {other} in "
                f"{arm['unbalanced_by']} far beyond chance, so the arms are not random. Assign "
                "shoppers at random, in fixed shares, over the same days."
            )
        change = {
            "fewer_size_returns": "cut size returns",
            "more_size_returns": "raised size returns",
            "unclear": "made no clear difference to size returns",
        }
        gap = f", a difference of {points(arm, 'size_return_difference')}" * with_intervals
        if other == "the holdout" and not with_intervals:
            other = "a random group that saw none"
        return (
            f"{subject} {change[self.verdict]}: {percent(arm['size_return_rate'])} of lines "
            f"against {percent(control['size_return_rate'])} in {other}{gap}."
            f"{self._amount(with_intervals)}"
        )

    def _amount(self, with_intervals: bool) -> str:
        row = self.arm
        if self.verdict == "unclear":
            return ""
        ends = sorted(abs(row[f"returns_avoided_{end}"]) for end in ("low", "high"))
        way, money = ("avoided", "saving") if row["returns_avoided"] > 0 else ("added", "costing")
        worth = ""
        if row["saving"] is not None:
            worth = f", {money} {abs(row['saving']):,.0f} {row['currency'] or ''}".rstrip()
        span = f" ({ends[0]:,.0f} to {ends[1]:,.0f})" * with_intervals
        return f" That is about {abs(row['returns_avoided']):,.0f} returns {way}{span}{worth}."


def effects(release: Release) -> list[Effect]:
    """One for each arm that has a control."""
    rows = release.scan("experiment_results").filter(IS_OVERALL).sort("experiment", "arm")
    arms = rows.collect().to_dicts()
    controls = {row["experiment"]: row for row in arms if row["is_control"]}
    return [
        Effect(row, controls[row["experiment"]])
        for row in arms
        if not row["is_control"] and row["experiment"] in controls
    ]


def points(row: Row, name: str) -> str:
    """A difference of two rates, with its interval."""
    if row[name] is None:
        return ""
    value, low, high = (100 * row[name + end] for end in ("", "_low", "_high"))
    return f"{value:+z.1f} points ({low:+z.1f} to {high:+z.1f})"
