"""Check what a backfill asks for, and find the months that it has to score."""

import logging
from datetime import date, timedelta
from typing import Literal

from fitpipe.core.errors import InputError, storage_faults
from fitpipe.core.fingerprint import fingerprint
from fitpipe.core.settings import Settings
from fitpipe.core.settings.scoring import Model
from fitpipe.core.settings.sources import BACKFILL_FILE
from fitpipe.ingest.catalog import BROWSING, Catalog, month_name
from fitpipe.pipeline.backfills import scorer as scoring
from fitpipe.pipeline.backfills.answers import Answers
from fitpipe.pipeline.backfills.job import Job
from fitpipe.pipeline.file_answers import with_only
from fitpipe.pipeline.request import new_id, opened
from fitpipe.pipeline.steps import pull_backfills
from fitpipe.store import Warehouse
from fitpipe.store.backfills import StoredBackfill
from fitpipe.store.files import read_rows, remove

log = logging.getLogger(__name__)


@storage_faults()
def begin(
    settings: Settings,
    model: str,
    first: date,
    last: date,
    trained_through: date | Literal["none"],
    predictions: str | None = None,
    scorer: scoring.Scorer | str | None = None,
) -> tuple[str, list[str]]:
    """Gives the run's id, and the months that `score` has yet to do."""
    if (predictions is None) == (scorer is None) or not (model := model.strip()):
        raise InputError("Give --model, and exactly one of --predictions and --scorer.")
    if first > last:
        raise InputError(f"--from {first} is after --to {last}. Swap them.")
    warehouse = Warehouse(settings)
    identity = scorer and scoring.identity(scoring.resolve(scorer, settings.folder))
    with opened(warehouse):
        base = pull_backfills(settings, new_id())
        if model in base.live_models():
            raise InputError(
                f'"{model}" is a live model, in the predictions sources. Choose another name.'
            )
        if scorer and first <= base.as_of < last:
            log.warning(
                "The scorer's range ends at the published as-of date, %s, and not at %s. Backfill "
                "the rest when a run has reached it.",
                base.as_of,
                last,
            )
            last = base.as_of
        earlier = next((stored for stored in base.backfills if stored.model == model), None)
        _require_same_model(earlier, first, last, trained_through)
        catalog = _with_file(settings, base.catalog, predictions, model)
        start = first if trained_through == "none" else max(first, trained_through + timedelta(1))
        spans = {month: catalog.span("orders", month) for month in catalog.months("orders")}
        # A file's rows for later orders are stored too, and count when a run reaches them.
        base.as_of = base.as_of if scorer else max(last, base.as_of)
        end = min(last, base.as_of)
        months = [
            m for m, span in spans.items() if span and max(span[0], start) <= min(span[1], end)
        ]
        if not months:
            raise InputError(
                f"No order is dated {first} to {last}, after the model's training, in the "
                "published run. Change --from, --to or --trained-through."
            )
        units = [pull.units for pull in catalog.pulls if pull.kind == "predictions"]
        # The same backfill, asked for again before it was stored, finds its finished months.
        generation = fingerprint(
            earlier,
            first,
            last,
            trained_through,
            identity,
            units,
            base.as_of,
            [catalog.digest("orders", m) for m in months],
        )
        target = StoredBackfill(
            model=model,
            trained_through=trained_through,
            first=first,
            last=last,
            generation=generation,
        )
        file_model = predictions and _model_in_file(catalog, predictions, model)
        models = {file_model or model: Model(trained_through=trained_through)}
        base.catalog, base.method = catalog, base.method.model_copy(update={"models": models})
        job = Job(**dict(base), target=target, months=months, file_model=file_model)
        job.save(warehouse)
    if scorer and not Answers(settings, warehouse, job, scorer).still_hold():
        log.info("The scorer's answers have changed since it was interrupted, so it starts afresh")
        remove(target.folder(warehouse))
    return job.run_id, [month_name(month) for month in job.pending(warehouse)]


def _require_same_model(
    earlier: StoredBackfill | None, first: date, last: date, trained: object
) -> None:
    if (
        earlier
        and earlier.trained_through != trained
        and (earlier.first < first or earlier.last > last)
    ):
        raise InputError(
            f'"{earlier.model}" is stored for {earlier.first} to {earlier.last} as trained through '
            f"{earlier.trained_through}. Give that date, replace that whole range, or choose "
            "another name."
        )


def _with_file(settings: Settings, catalog: Catalog, file: str | None, model: str) -> Catalog:
    """As `with_only`, but every row of the file must be usable."""
    warehouse = Warehouse(settings)
    try:
        catalog = with_only(warehouse, settings, catalog, file)
    except InputError:
        # The file need not have a model column. Any other fault in it is raised again.
        catalog = with_only(warehouse, settings, catalog, file, model=model)
    # A stored backfill outlives its file, so no row may be left out of it unnoticed.
    if rejected := [n for p in catalog.pulls if p.source == BACKFILL_FILE for n in p.rejected]:
        row, cause = read_rows(warehouse.rows / rejected[0]).select("row", "cause").row(0)
        raise InputError(f"{file}, row {row}: {cause}. Mend or remove such rows, and run it again.")
    return catalog


def _model_in_file(catalog: Catalog, file: str, model: str) -> str:
    names = sorted({*catalog.names("predictions"), *catalog.names(BROWSING)})
    if model not in names and len(names) != 1:
        raise InputError(
            f'{file}: no predictions of "{model}". Found: {", ".join(names) or "none"}.'
        )
    return model if model in names else names[0]
