"""The steps that store a historical model's predictions by line. A run's steps then follow."""

from fitpipe.pipeline.backfills.answers import score
from fitpipe.pipeline.backfills.job import Job
from fitpipe.pipeline.backfills.prepare import begin
from fitpipe.pipeline.backfills.storing import remove_model, store

__all__ = ["Job", "begin", "remove_model", "score", "store"]
