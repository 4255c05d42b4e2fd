"""`fitpipe.run` and `fitpipe.backfill`: every step, in this process."""

from collections.abc import Collection
from datetime import date
from os import fspath
from pathlib import Path
from typing import Literal

from fitpipe.core.errors import InputError
from fitpipe.core.settings import Settings, validate
from fitpipe.pipeline import backfills, steps
from fitpipe.pipeline import forget as erasing
from fitpipe.pipeline.arguments import File, as_day, place_of, settings_of
from fitpipe.pipeline.backfills.scorer import Scorer
from fitpipe.pipeline.request import resolve_as_of
from fitpipe.pipeline.steps import Result
from fitpipe.quality.validator import warm_up
from fitpipe.store import Warehouse


def run(
    config: File | Settings | None = None,
    *,
    as_of: date | str | None = None,
    accept: str | Collection[str] = (),
    orders: File | None = None,
    returns: File | None = None,
    predictions: File | None = None,
) -> Result:
    """Pull, label, count, check and publish.

    `config` is a settings file, `fitpipe.toml` by default; the files replace it. `as_of` is
    yesterday by default. `accept` names blocking checks to pass this once.
    Raises InputError for bad input or settings, and BlockedError if the gate stops the run.
    """
    files = {"orders": orders, "returns": returns, "predictions": predictions}
    settings = _from_files(files, config) if any(files.values()) else settings_of(config)
    day = None if as_of is None else as_day("as_of", as_of)
    release = Warehouse(settings).published()
    if release is None or release.as_of != resolve_as_of(settings, day):
        warm_up()  # the gate is sure to be needed
    return steps.finish(settings, steps.pull(settings, day, _names(accept)))


def backfill(
    config: File | Settings | None = None,
    *,
    model: str,
    start: date | str,
    end: date | str,
    trained_through: date | str,
    predictions: File | None = None,
    scorer: Scorer | str | None = None,
    accept: str | Collection[str] = (),
) -> Result:
    """Evaluate a historical model on the orders dated `start` to `end`, both included.

    Its answers come from a `predictions` file, or from a `scorer`: a function, or its name as
    `module:function`. `trained_through` is the last order date in its training data, or "none".
    """
    settings = settings_of(config)
    steps.require_usable(settings, _names(accept))
    warm_up()
    trained: date | Literal["none"] = (
        "none"
        if str(trained_through).lower() == "none" and trained_through
        else as_day("trained_through", trained_through)
    )
    file = None if predictions is None else _absolute(predictions)
    run_id, _ = backfills.begin(
        settings, model, as_day("from", start), as_day("to", end), trained, file, scorer
    )
    backfills.score(settings, run_id, scorer=scorer)
    backfills.store(settings, run_id, _names(accept))
    return steps.finish(settings, run_id)


def remove_backfill(
    config: File | Settings | None = None, *, model: str, accept: str | Collection[str] = ()
) -> Result:
    """Delete a backfilled model's predictions, and publish the tables without it."""
    settings = settings_of(config)
    steps.require_usable(settings, _names(accept))
    warm_up()
    return steps.finish(settings, backfills.remove_model(settings, model, _names(accept)))


def forget(
    config: File | Settings | None = None,
    *,
    customers: str | Collection[str] = (),
    orders: str | Collection[str] = (),
) -> erasing.Erased:
    """Erase these customers, with all their orders, and these orders from the warehouse and from
    PostgreSQL. Later runs leave them out of whatever they read."""
    return erasing.forget(place_of(config), _names(customers), _names(orders))


def _from_files(files: dict[str, File | None], config: object) -> Settings:
    if config is not None or not (files["orders"] and files["returns"]):
        raise InputError("Give --orders and --returns, with any --predictions, and no --config.")
    sources = {kind: {"path": fspath(file)} for kind, file in files.items() if file}
    return validate({"sources": sources}, Path.cwd())


def _absolute(file: File) -> str:
    return fspath(file) if "://" in fspath(file) else str(Path(file).absolute())


def _names(given: str | Collection[str]) -> list[str]:
    return [given] if isinstance(given, str) else list(given)
