"""A rate over time, as SVG that needs no script. The page's style sheet colours it."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import date
from itertools import groupby
from math import ceil
from typing import Any
from xml.etree.ElementTree import Element, SubElement, tostring

import leather
from markupsafe import Markup

from fitpipe.report.figures import Row

WIDTH, HEIGHT = 360, 240
MOST_TICKS = 4
# With more periods than this, dots would run into each other.
MOST_DOTS = 30


@dataclass(frozen=True)
class Period:
    start: date
    # Whether any of its lines is pending.
    is_open: bool
    # By name: a `rate`, with any `rate_low` and `rate_high`.
    rates: dict[str, Row]


class _Slots(leather.Scale):  # type: ignore[misc]
    """Equal slots for the periods, each with its number at the centre."""

    def __init__(self, slots: int) -> None:
        self._slots = slots

    def contains(self, value: float) -> bool:
        return True

    def project(self, value: float, low: float, high: float) -> float:
        return round(low + (high - low) * (value + 0.5) / self._slots, 1)


class _Banded(leather.Shape):  # type: ignore[misc]
    """A line in its interval, over the open periods. A row is x, y, low, high, is_open."""

    def validate_series(self, series: Any) -> None:
        pass

    def to_svg(self, width: float, height: float, xs: Any, ys: Any, series: Any, _: Any) -> Element:
        def point(x: float, y: float) -> str:
            return f"{xs.project(x, 0, width)},{ys.project(y, height, 0):.1f}"

        def draw(kind: str, points: list[str], tag: str = "polygon") -> None:
            SubElement(group, tag, {"class": kind, "points": " ".join(points)})

        group, rows = Element("g"), [datum.row for datum in series.data()]
        # The page's script finds the period under the pointer by its place in the plot.
        for kind, run in [("plot", rows), *(("open", run) for run in _runs(rows, 4))]:
            left, right = (xs.project(x, 0, width) for x in (run[0][0] - 0.5, run[-1][0] + 0.5))
            draw(kind, [f"{left},0", f"{left},{height}", f"{right},{height}", f"{right},0"])
        for run in _runs([(*row, row[1] is not None) for row in rows], 5):
            wide = run if run[1:] else [(run[0][0] + side, *run[0][1:]) for side in (-0.2, 0.2)]
            draw(
                "band", [point(r[0], r[2]) for r in wide] + [point(r[0], r[3]) for r in wide[::-1]]
            )
            draw("line", [point(*row[:2]) for row in run], "polyline")
            for row in run if len(rows) <= MOST_DOTS or not run[1:] else ():
                draw("dot", [point(*row[:2])] * 2, "polyline")
        return group


def _runs(rows: list[Any], flag: int) -> list[list[Any]]:
    """The stretches of rows that have this column true."""
    return [list(run) for is_set, run in groupby(rows, lambda row: row[flag]) if is_set]


def rate_chart(periods: Sequence[Period], name: str, label: str, is_zoomed: bool) -> Markup:
    """On a scale from 0 to 100%, or zoomed to the highest rate. Empty if no period has one."""
    rows = [
        (at, *(_points(period, name, end) for end in ("", "_low", "_high")), period.is_open)
        for at, period in enumerate(periods)
    ]
    if all(row[1] is None for row in rows):
        return Markup()
    step = ceil(len(periods) / MOST_TICKS)
    style = "%b %Y" if (periods[-1].start - periods[0].start).days > 150 else "%d %b"
    top = 20 * ceil(max(row[3] or 1 for row in rows) / 20) if is_zoomed else 100
    chart = leather.Chart()
    chart.set_x_scale(_Slots(len(periods)))
    chart.add_y_scale(0, top)
    chart.add_x_axis(
        list(range(step // 3, len(periods), step)), lambda at, *_: periods[at].start.strftime(style)
    )
    chart.add_y_axis(list(range(0, top + 1, top // 4)), lambda value, *_: f"{value}%")
    chart.add_series(leather.Series(rows), _Banded())
    svg = Element("svg", {"viewBox": f"0 0 {WIDTH} {HEIGHT}", "role": "img", "aria-label": label})
    svg.append(chart.to_svg_group(WIDTH, HEIGHT))
    return Markup(tostring(svg, encoding="unicode"))


def _points(period: Period, name: str, end: str) -> float | None:
    row = period.rates.get(name, {})
    share = row.get("rate") if row.get(f"rate{end}") is None else row[f"rate{end}"]
    return None if share is None else round(100.0 * share, 2)
