"""The `[costs]`, `[models]`, `[bands]`, `[grains]` and `segments` settings."""

from datetime import date
from itertools import pairwise
from typing import Annotated, Literal

from pydantic import AfterValidator, Field

from fitpipe.core.settings.base import OneOrMore, Section

Cost = Annotated[float, Field(ge=0, allow_inf_nan=False)]
Grain = Literal["all", "recent", "month", "week", "day"]
PRIVATE_COLUMNS = {"customer_id", "session_id", "comment"}


def _publishable(columns: tuple[str, ...]) -> tuple[str, ...]:
    if private := PRIVATE_COLUMNS.intersection(columns):
        raise ValueError(f"{min(private)} is never published, so it cannot be a segment")
    return columns


Segment = Annotated[
    tuple[str, ...], OneOrMore, Field(min_length=1, max_length=2), AfterValidator(_publishable)
]


class WhenTooSmall(Section):
    fit: Cost = 5
    too_large: Cost = 5


class WhenFit(Section):
    too_small: Cost = 1
    too_large: Cost = 1


class WhenTooLarge(Section):
    too_small: Cost = 3
    fit: Cost = 3


class Costs(Section):
    """What each error costs: actual, then predicted."""

    too_small: WhenTooSmall = WhenTooSmall()
    fit: WhenFit = WhenFit()
    too_large: WhenTooLarge = WhenTooLarge()

    def matrix(self) -> list[list[float]]:
        """Rows are actual and columns predicted, in class order."""
        rows = self.model_dump()
        return [[float(row.get(predicted, 0)) for predicted in rows] for row in rows.values()]


class Model(Section):
    """What is known about one model."""

    trained_through: date | Literal["none"] | None = None


class Grains(Section):
    """The periods to publish. `all` and `recent` always are, overall and by segment."""

    overall: tuple[Grain, ...] = ("month", "week", "day")
    segments: tuple[Grain, ...] = ("month",)
    # A dimension with more segments has only `all` and `recent`: its months would be mostly empty.
    max_segments: int = Field(default=1000, ge=1)


def _ascending(edges: tuple[float, ...]) -> tuple[float, ...]:
    if not edges or any(low >= high for low, high in pairwise(edges)):
        raise ValueError("list the edges from low to high, each once")
    return edges


Edges = Annotated[tuple[float, ...], AfterValidator(_ascending)]

# With no `segments` setting, those of these that the data has.
USUAL_SEGMENTS = (
    *("category", "brand", "size", "channel", "body_area", "body_type"),
    *("height_cm", "height_in", "weight_kg", "weight_lbs", "bust_cm", "waist_cm", "hips_cm"),
)
USUAL_BANDS: dict[str, tuple[float, ...]] = {
    "height_cm": (160, 170, 180),
    "height_in": (62, 66, 70),
    "weight_kg": (55, 70, 85, 100),
    "weight_lbs": (120, 150, 180, 220),
    "bust_cm": (85, 95, 105),
    "waist_cm": (70, 80, 90, 100),
    "hips_cm": (90, 100, 110),
}

# Segments that come from the return or the prediction, not from the order line.
RETURN_SEGMENTS = ("body_area",)
PREDICTION_SEGMENTS = ("version", "shown")
