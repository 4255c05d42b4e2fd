"""The `[experiments]` settings."""

from datetime import date
from typing import Annotated, Self

from pydantic import AfterValidator, BeforeValidator, model_validator

from fitpipe.core.settings.base import Section
from fitpipe.core.settings.scoring import PREDICTION_SEGMENTS, PRIVATE_COLUMNS, RETURN_SEGMENTS


def _holds_arms(column: str) -> str:
    if column in PRIVATE_COLUMNS:
        raise ValueError(f"{column} is never published, so it cannot name an arm")
    if column in (*PREDICTION_SEGMENTS, *RETURN_SEGMENTS):
        raise ValueError(f"name a column of the orders or the customers, which {column} is not")
    return column


def _as_text(value: object) -> object:
    """An arm called 0 or false need not be quoted."""
    return str(value).lower() if isinstance(value, int) else value


class Experiment(Section):
    """A test whose arms are the values of a column. Orders outside its dates are left out."""

    column: Annotated[str, AfterValidator(_holds_arms)]
    control: Annotated[str, BeforeValidator(_as_text)]
    start: date | None = None
    end: date | None = None

    @model_validator(mode="after")
    def _in_order(self) -> Self:
        if self.start and self.end and self.end < self.start:
            raise ValueError("end is before start")
        return self
