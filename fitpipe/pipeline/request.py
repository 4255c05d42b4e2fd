"""The first step of a run: pull the sources, and write down what was asked."""

from collections.abc import Collection, Iterator
from contextlib import contextmanager
from datetime import UTC, date, datetime, timedelta
from typing import Literal, Self
from uuid import uuid4
from zoneinfo import ZoneInfo

from pydantic import BaseModel

from fitpipe.core.errors import InputError
from fitpipe.core.settings import ScoringSettings, Settings
from fitpipe.core.settings.scoring import Model
from fitpipe.core.settings.sources import BACKFILL_PREFIX
from fitpipe.ingest import refresh
from fitpipe.ingest.catalog import BROWSING, Catalog
from fitpipe.matching.scope import Scope
from fitpipe.pipeline import erasure
from fitpipe.pipeline.file_answers import match_early_rows
from fitpipe.store import Warehouse, cache
from fitpipe.store.backfills import StoredBackfill, stored_backfills
from fitpipe.store.files import Location, write_json
from fitpipe.store.ownership import require_own_places
from fitpipe.store.published_settings import settings_digests

_STAMP = "%Y%m%dT%H%M%S"


class Request(BaseModel):
    """What was asked of a run, and what it pulled. It holds no secret."""

    run_id: str
    command: Literal["run", "backfill"]
    started_at: datetime
    pulled_at: datetime
    as_of: date
    accept: list[str]
    method: ScoringSettings
    catalog: Catalog
    # The stored backfills that it includes, and for a backfill the run that it builds on.
    backfills: list[StoredBackfill]
    builds_on: str | None = None
    settings: dict[str, str] = {}  # as `settings_digests` gives them

    def scope(self, warehouse: Warehouse) -> Scope:
        return Scope(warehouse, self.catalog, self.method, self.as_of)

    def save(self, warehouse: Warehouse) -> None:
        file = warehouse.runs / self.run_id / f"{type(self).__name__.lower()}.json"
        write_json(file, self.model_dump(mode="json"))

    @classmethod
    def find(cls, warehouse: Warehouse, run_id: str) -> Self | None:
        return cls.read(warehouse.runs / run_id / f"{cls.__name__.lower()}.json")

    @classmethod
    def read(cls, file: Location) -> Self | None:
        """The document, if the cache has it in a form that this code reads."""
        try:
            return cls.model_validate_json(file.read_bytes())
        except (FileNotFoundError, ValueError):
            return None

    @classmethod
    def load(cls, warehouse: Warehouse, run_id: str) -> Self:
        if found := cls.find(warehouse, run_id):
            return found
        raise InputError(f"{warehouse.root}: the cache no longer has run {run_id}. Start it again.")

    def live_models(self) -> set[str]:
        """The models in the predictions sources."""
        live = (p for p in self.catalog.pulls if not p.source.startswith(BACKFILL_PREFIX))
        groups = ("predictions", BROWSING)
        return {name for p in live for s in p.partitions if s.group in groups for name in s.names}


def now() -> datetime:
    return datetime.now(UTC)


def new_id() -> str:
    """A name that sorts by the time it was made."""
    return f"{now():{_STAMP}}-{uuid4().hex[:8]}"


def age_of(made_id: str) -> timedelta:
    return now() - datetime.strptime(made_id.partition("-")[0], _STAMP).replace(tzinfo=UTC)


def resolve_as_of(settings: Settings, as_of: date | None) -> date:
    """Yesterday in the shop's zone, unless given."""
    today = now().astimezone(ZoneInfo(settings.timezone)).date()
    if as_of and as_of > today:
        raise InputError(
            f"The as-of date {as_of} is in the future, and no daily run could replace its tables "
            f"until then. Use {today} or earlier."
        )
    return as_of or today - timedelta(days=1)


@contextmanager
def opened(warehouse: Warehouse) -> Iterator[None]:
    """Hold the lock of a warehouse that is fit to write to."""
    require_own_places(warehouse)
    with warehouse.lock():
        warehouse.make_private()
        erasure.finish(warehouse)
        cache.drop_if_damaged(warehouse)
        yield


def ingest(
    settings: Settings,
    run_id: str,
    as_of: date,
    accept: Collection[str],
    base: Request | None = None,
    is_trial: bool = False,
) -> Request:
    """Pull every source; or with `base`, only the stored backfills, to add to that run's rows.
    A trial leaves nothing that a later run would see."""
    warehouse, started_at = Warehouse(settings), now()
    with opened(warehouse):
        if is_trial:
            warehouse.try_out(run_id)
        backfills = stored_backfills(warehouse)
        method = base.method if base else settings.method()
        if base:
            catalog = _with_backfills(warehouse, settings, base.catalog, backfills)
        else:
            sources = [*settings.sources.every(), *(b.source(warehouse) for b in backfills)]
            catalog = refresh(warehouse, settings, sources, latest_catalog(warehouse))
            due = [] if is_trial else backfills
            if sum(match_early_rows(warehouse, settings, catalog, method, b) for b in due):
                catalog = _with_backfills(warehouse, settings, catalog, backfills)
        write_json(warehouse.catalog, catalog.model_dump(mode="json"))
        trained = {b.model: Model(trained_through=b.trained_through) for b in backfills}
        request = Request(
            run_id=run_id,
            command="run",
            started_at=started_at,
            pulled_at=now(),
            as_of=as_of,
            accept=list(accept),
            method=method.model_copy(update={"models": method.models | trained}),
            catalog=catalog,
            backfills=backfills,
            settings=base.settings if base else settings_digests(settings),
        )
        request.save(warehouse)
    if both := sorted(request.live_models() & set(trained)):
        raise InputError(
            f'"{both[0]}" is both a backfilled model and one in the predictions sources. '
            f"Rename the live one, or run: fitpipe backfill --model {both[0]} --remove"
        )
    return request


def _with_backfills(
    warehouse: Warehouse, settings: Settings, catalog: Catalog, backfills: list[StoredBackfill]
) -> Catalog:
    """The catalog with the stored backfills as they are now."""
    live = [name for name, _ in catalog.sources if not name.startswith(BACKFILL_PREFIX)]
    sources = [backfill.source(warehouse) for backfill in backfills]
    return refresh(warehouse, settings, sources, catalog, untouched=live)


def latest_catalog(warehouse: Warehouse) -> Catalog:
    try:
        return Catalog.model_validate_json(warehouse.catalog.read_bytes())
    except (FileNotFoundError, ValueError):
        return Catalog()
