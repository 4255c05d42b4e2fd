"""The whole of `fitpipe.toml`."""

from pathlib import Path

from pydantic import Field

from fitpipe.core.settings.base import Section, Zone
from fitpipe.core.settings.experiments import Experiment
from fitpipe.core.settings.labels import Labels
from fitpipe.core.settings.noise import Noise
from fitpipe.core.settings.publish import Publish
from fitpipe.core.settings.quality import Quality
from fitpipe.core.settings.scoring import (
    PREDICTION_SEGMENTS,
    RETURN_SEGMENTS,
    USUAL_BANDS,
    USUAL_SEGMENTS,
    Cost,
    Costs,
    Edges,
    Grains,
    Model,
    Segment,
)
from fitpipe.core.settings.sources import Sources


class ScoringSettings(Section):
    """The settings that decide what is counted. They hold no secret, so a run stores them."""

    segments: tuple[Segment, ...] | None = None
    labels: Labels = Labels()
    bands: dict[str, Edges] = {}
    grains: Grains = Grains()
    costs: Costs = Costs()
    models: dict[str, Model] = {}
    experiments: dict[str, Experiment] = {}
    product_history: bool = True

    def segment_columns(self) -> set[str]:
        """The segment columns to look for on order lines, products and customers."""
        named = USUAL_SEGMENTS if self.segments is None else sum(self.segments, ())
        return set(named) - {*RETURN_SEGMENTS, *PREDICTION_SEGMENTS}

    def experiment_columns(self) -> set[str]:
        return {experiment.column for experiment in self.experiments.values()}

    def extra_columns(self) -> list[str]:
        """The category, and each column that settings name, on lines, products and customers."""
        named = self.segment_columns() | self.labels.columns() | self.experiment_columns()
        return sorted({"category", *named})

    def band_edges(self) -> dict[str, tuple[float, ...]]:
        """The numeric segment columns, with the edges of their bands."""
        edges = USUAL_BANDS | self.bands
        return {column: edges[column] for column in sorted(self.segment_columns() & set(edges))}


class Settings(ScoringSettings):
    """Validated settings. Paths in them are relative to `folder`."""

    folder: Path = Field(default=Path(), exclude=True)
    timezone: Zone = "UTC"
    warehouse: str = "warehouse"
    currency: str | None = None
    # What one return costs the shop. Without it no money is shown.
    return_cost: Cost | None = None
    sources: Sources
    noise: Noise = Noise()
    quality: Quality = Quality()
    publish: Publish = Publish()

    def method(self) -> ScoringSettings:
        return ScoringSettings(
            **{name: getattr(self, name) for name in ScoringSettings.model_fields}
        )
