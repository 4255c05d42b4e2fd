"""The published run, as the base of a backfill. A backfill must not move the live models."""

from fitpipe.core.errors import InputError
from fitpipe.core.settings import ScoringSettings, Settings
from fitpipe.ingest.refresh import is_usable
from fitpipe.pipeline.plan import Plan, published_plan
from fitpipe.store import Warehouse
from fitpipe.store.published_settings import changed_settings

_REMEDY = "Run `fitpipe run` first."


def published_base(settings: Settings) -> Plan:
    """The published run's plan, which has its rows and its scoring settings."""
    warehouse = Warehouse(settings)
    release, plan = warehouse.require_published(), published_plan(warehouse)
    if not plan or not is_usable(warehouse, plan.catalog):
        raise InputError(
            f"{warehouse.root}: the cache no longer has the published run's rows, as after an "
            f"upgrade or an erasure. {_REMEDY}"
        )
    in_plan = {*ScoringSettings.model_fields, "sources"}
    if edited := [name for name in changed_settings(settings, release) if name not in in_plan]:
        raise InputError(
            f"{', '.join(edited)}: edited since the published run, so a backfill would change the "
            f"live models' figures. {_REMEDY}"
        )
    return plan
