"""Bring the cache up to date with the sources, reading only the units that changed."""

from fitpipe.ingest.refresh import refresh

__all__ = ["refresh"]
