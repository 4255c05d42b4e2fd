"""Run expectations in Great Expectations, which takes over a second to import."""

import os
import sys
import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from functools import cache
from importlib import import_module
from types import ModuleType
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    import polars as pl

# `success`, `result` and `error`; or only `invalid`, if the expectation could not be built.
Verdict = dict[str, Any]

_lock = threading.Lock()
if hasattr(os, "register_at_fork"):
    # A fork in mid-import would inherit half a library.
    os.register_at_fork(
        before=_lock.acquire, after_in_parent=_lock.release, after_in_child=_lock.release
    )


@cache
def warm_up() -> None:
    """Start the import on a thread, beside the run's own work, and return at once."""

    def load() -> None:
        # Each call to polars or DuckDB would otherwise wait 5 ms to get the interpreter back.
        with _lock:
            interval = sys.getswitchinterval()
            sys.setswitchinterval(0.0001)
            with suppress(Exception):  # `validate` meets it again, and can report it
                _batch_definition()
            sys.setswitchinterval(interval)

    threading.Thread(target=load, name="import great_expectations").start()


def validate(
    frame: "pl.DataFrame",
    expectations: list[dict[str, Any]],
    parameters: dict[str, Any],
    result_format: str,
) -> list[Verdict]:
    """A verdict on each expectation, in their order."""
    with _lock:
        definition = _batch_definition()
        from great_expectations import ExpectationSuite
        from great_expectations.expectations.expectation_configuration import (
            ExpectationConfiguration,
        )

        # One by one, since a suite drops an expectation that it cannot build without an error.
        built = []
        verdicts: dict[int, Verdict] = {}
        for position, given in enumerate(expectations):
            try:
                config = ExpectationConfiguration(**given, meta={"position": position})
                config.process_suite_parameters(parameters)
                built.append(config.to_domain_obj())
            except Exception as error:
                verdicts[position] = {"invalid": str(error.__cause__ or error)}
        batch = definition.get_batch({"dataframe": frame.to_pandas(date_as_object=True)})
        suite = ExpectationSuite(name="gate", expectations=built)
        for result in batch.validate(suite, result_format=result_format).results:
            found = result.to_json_dict()
            verdicts[result.expectation_config.meta["position"]] = {
                "success": bool(result.success),
                "result": found["result"],
                "error": _raised(found["exception_info"]),
            }
    return [verdicts[position] for position in range(len(expectations))]


@cache
def _batch_definition() -> Any:
    with _deferred("scipy.stats"), _deferred("altair"):
        import great_expectations as gx
        from great_expectations.data_context.types import base

    config = base.DataContextConfig(
        store_backend_defaults=base.InMemoryStoreBackendDefaults(init_temp_docs_sites=False),
        progress_bars=base.ProgressBarsConfig(globally=False),
        analytics_enabled=False,
    )
    context = gx.get_context(project_config=config, mode="ephemeral")
    asset = context.data_sources.add_pandas("fitpipe").add_dataframe_asset("frame")
    return asset.add_batch_definition_whole_dataframe("whole")


@contextmanager
def _deferred(name: str) -> Iterator[None]:
    """Meanwhile, importing this module gives a stand-in that imports it on first use. Two that
    only a few statistical expectations need are a third of the library's import time."""

    def withdraw() -> None:
        if sys.modules.get(name) is stand_in:
            sys.modules.pop(name, None)

    def load(attribute: str) -> Any:
        if attribute.startswith("__") and attribute != "__path__":
            raise AttributeError(attribute)
        withdraw()
        return getattr(import_module(name), attribute)

    stand_in = ModuleType(name)
    vars(stand_in)["__getattr__"] = load
    sys.modules.setdefault(name, stand_in)
    try:
        yield
    finally:
        withdraw()


def _raised(info: dict[str, Any]) -> str | None:
    """The exception's message, which comes alone or keyed by the metric that raised it."""
    for each in [info] if "raised_exception" in info else info.values():
        if each["raised_exception"]:
            return str(each["exception_message"])
    return None
