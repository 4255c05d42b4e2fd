"""The settings in `fitpipe.toml`, a module for each section."""

from fitpipe.core.settings.load import load, validate
from fitpipe.core.settings.root import ScoringSettings, Settings
from fitpipe.core.settings.sources import Source

__all__ = ["ScoringSettings", "Settings", "Source", "load", "validate"]
