"""The published run, as the base of a backfill. A backfill must not move the live models."""

from fitpipe.core.errors import InputError
from fitpipe.core.settings import ScoringSettings, Settings
from fitpipe.pipeline.plan import Plan, require_published_plan
from fitpipe.store import Warehouse
from fitpipe.store.published_settings import changed_settings


def published_base(settings: Settings) -> Plan:
    """The published run's plan, which has its rows and its scoring settings."""
    warehouse = Warehouse(settings)
    release, plan = warehouse.require_published(), require_published_plan(warehouse)
    in_plan = {*ScoringSettings.model_fields, "sources"}
    if edited := [name for name in changed_settings(settings, release) if name not in in_plan]:
        raise InputError(
            f"{', '.join(edited)}: edited since the published run, so a backfill would change the "
            "live models' figures. Run `fitpipe run` first."
        )
    return plan
