"""What the steps of a backfill share."""

from fitpipe.ingest.catalog import month_name
from fitpipe.pipeline.request import Request
from fitpipe.store import Warehouse
from fitpipe.store.backfills import StoredBackfill
from fitpipe.store.files import children


class Job(Request):
    """A backfill under way. Its catalog has the orders, and no predictions but the file's."""

    target: StoredBackfill
    months: list[int]
    file_model: str | None

    def pending(self, warehouse: Warehouse) -> list[int]:
        done = {file.stem for file in children(self.target.folder(warehouse))}
        return [month for month in self.months if month_name(month) not in done]
