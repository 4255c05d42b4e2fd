"""Delete what no reader and no run can still need. The caller holds the warehouse's lock."""

from datetime import timedelta
from itertools import pairwise

from fitpipe.pipeline.built import BUILT
from fitpipe.pipeline.check import staging
from fitpipe.pipeline.counting import parts_in_use
from fitpipe.pipeline.plan import Plan
from fitpipe.pipeline.request import Request, age_of, latest_catalog
from fitpipe.store import Release, Warehouse, cache
from fitpipe.store.files import Location, children, remove
from fitpipe.store.history import Record
from fitpipe.store.ownership import GENERATED, ID, own, remove_release
from fitpipe.store.release import MANIFEST

# A reader may hold a replaced DuckDB file open, and its fit_labels view reads its release.
RELEASES_OUTLIVE_BY = timedelta(days=7)
# An unfinished run may be retried, or cleared in Airflow after a blocked gate is mended.
RUNS_MAY_TAKE = timedelta(days=3)
# Until its tables are built, a run uses parts that it has not written down yet. It is taken to be
# at work for this long, and no part is deleted meanwhile.
RUNS_WORK_FOR = timedelta(hours=6)


def clean_up(warehouse: Warehouse, records: dict[str, Record]) -> None:
    """`records` are those of the runs before the one that has just ended."""
    current = warehouse.published()
    releases = _clean_releases(warehouse, current) if current else []
    # The previous run's cache stays for an `explain` or a backfill that began before the switch.
    published = {release.run_id for release in releases[-2:]}
    finished = {run_id for run_id, record in records.items() if record.outcome != "blocked"}
    rows = {file for pull in latest_catalog(warehouse).pulls for file in pull.files()}
    parts: set[str] = set()
    is_busy = False
    for folder in own(warehouse.runs, ID):
        run_id = folder.name
        is_orphan = not own(folder, r"(request|plan)\.json")
        if run_id in published:
            remove(staging(warehouse, run_id))
        elif run_id in finished or age_of(run_id) > RUNS_MAY_TAKE or is_orphan:
            remove(folder)
            continue
        elif age_of(run_id) < RUNS_WORK_FOR and not (folder / BUILT).exists():
            is_busy = True
        # Whatever the run has written down, a backfill's job included.
        for document in (file for file in children(folder) if file.suffix == ".json"):
            if request := Request.read(document):
                rows.update(file for pull in request.catalog.pulls for file in pull.files())
        if plan := Plan.find(warehouse, run_id):
            parts |= parts_in_use(warehouse, plan)
    _remove_others(warehouse.rows, rows)
    if not is_busy:
        _remove_others(warehouse.parts, parts)
    cache.note_sound(warehouse)


def _remove_others(folder: Location, needed: set[str]) -> None:
    stems = {_stem(name) for name in needed}
    for file in own(folder, GENERATED):
        if _stem(file.name) not in stems:
            remove(file)


def _stem(name: str) -> str:
    """The name that a file shares with its siblings, and with its half-written form."""
    return name.lstrip(".").partition(".")[0]


def _clean_releases(warehouse: Warehouse, current: Release) -> list[Release]:
    """The releases that are left, oldest first."""
    whole = []
    for folder in own(warehouse.releases, ID):
        if (folder / MANIFEST).exists():
            whole.append(Release(folder))
        else:
            remove(folder)
    whole.sort(key=lambda release: (release == current, release.manifest["published_at"]))
    left = []
    for release, successor in pairwise(whole):
        if age_of(successor.folder.name) > RELEASES_OUTLIVE_BY:
            remove_release(release.folder)
        else:
            left.append(release)
    return [*left, current]
