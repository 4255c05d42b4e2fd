"""The `[quality]` section."""

from typing import Annotated, Any, Literal

from pydantic import Field, model_validator

from fitpipe.core.settings.base import OneOrMore, Section

Share = Annotated[float, Field(ge=0, le=1)]
Frame = Literal[
    "measures",
    "labels",
    "fit_labels",
    "line_days",
    "row_days",
    "read_rows",
    "confusion_cells",
    "class_metrics",
    "segment_metrics",
    "label_coverage",
    "prediction_coverage",
    "unmapped_reasons",
    "rejected_rows",
]


class Quality(Section):
    """The gate's thresholds, and the user's own suites. A share of 1 turns its check off."""

    max_rejected_share: Share = 0.05
    max_ambiguous_share: Share = 0.005
    max_unmapped_share: Share = 0.2
    max_unmatched_returns: Share = 0.1
    max_unmatched_predictions: Share = 0.4
    max_return_drop: Share = 0.65
    max_return_drop_at_gap: Share = 0.25
    max_lost_share: Share = 0.2
    max_lost_returns: Share = 0.02
    max_early_returns: Share = 0.02
    max_unmatched_products: Share = 0.95

    max_silent_days: Annotated[int, Field(ge=0)] = 7
    max_rolled_off_rows: Annotated[int, Field(ge=0)] = 10
    max_reason_shift: Share = 0.15
    max_class_shift: Share = 0.1
    max_unexplained_share: Share = 0.3
    max_late_share: Share = 0.1
    max_unscored_share: Share = 0.5
    max_unjoined_share: Share = 0.5

    # The name of a frame, then the suites to run on it.
    suites: dict[Frame, Annotated[tuple[str, ...], OneOrMore]] = Field(default={})

    @model_validator(mode="before")
    @classmethod
    def _a_stated_loss_covers_returns(cls, given: Any) -> Any:
        if isinstance(given, dict) and "max_lost_share" in given:
            return {"max_lost_returns": given["max_lost_share"]} | given
        return given

    def limits(self) -> dict[str, float]:
        """The thresholds by name, as a suite's `$PARAMETER` gives it."""
        return self.model_dump(exclude={"suites"})
