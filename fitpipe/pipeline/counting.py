"""The count step: store the sums of each month, alone, with each model and with pairs of them."""

import logging
from collections.abc import Collection

from fitpipe.core import parallel
from fitpipe.pipeline.plan import Month, Plan
from fitpipe.pipeline.stored_facts import Facts
from fitpipe.store import Warehouse
from fitpipe.store.files import read_json, write_json

log = logging.getLogger(__name__)

# In a run's folder: the parts that it needs besides those in its plan.
PARTS = "parts.list"


def count(warehouse: Warehouse, plan: Plan, names: Collection[str] | None = None) -> None:
    """Store the missing sums of the named months, or of all."""
    facts = Facts(warehouse, plan)
    reserve(warehouse, plan, facts)
    missing = facts.parts.missing(sums.name for sums in facts.sums)
    due = [s for s in facts.sums if s.name in missing and (names is None or s.month.name in names)]

    def store(months: list[Month]) -> None:
        own = [sums for sums in due if sums.month.number in {month.number for month in months}]
        loaded = facts.load(facts.counting, months, {m for sums in own for m in sums.models})
        for models in dict.fromkeys(sums.models for sums in own):
            by_month = {
                each.query: rows.partition_by("month", as_dict=True, include_key=False)
                for each, rows in loaded.count(*models).items()
            }
            for sums in (sums for sums in own if sums.models == models):
                key = (sums.month.first_day,)
                frames = {name: rows[key] for name, rows in by_month.items() if key in rows}
                facts.parts.write(sums.name, frames)

    batches = list(facts.batches({sums.month.number: sums.month for sums in due}.values()))
    for done, _ in enumerate(parallel.each(store, batches, plan.catalog.months_at_once()), 1):
        log.debug("Counting: batch %s of %s", done, len(batches))


def reserve(warehouse: Warehouse, plan: Plan, facts: Facts, *others: str) -> None:
    """Write down the parts that the run needs, so that no clean-up takes them."""
    write_json(warehouse.runs / plan.run_id / PARTS, [*facts.derived_parts(), *others])


def parts_in_use(warehouse: Warehouse, plan: Plan) -> set[str]:
    reserved = read_json(warehouse.runs / plan.run_id / PARTS) or ()
    return {*plan.memos, *reserved, *(name for m in plan.months for name in m.partitions())}
