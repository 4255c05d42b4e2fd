"""Compare any two models: from the published table where it has the answer, else from the facts."""

from collections.abc import Mapping
from dataclasses import replace
from datetime import date

from fitpipe.core.errors import InputError
from fitpipe.report.comparison import Comparison, compare, is_compared
from fitpipe.store import Warehouse


def compare_models(
    warehouse: Warehouse,
    first: str,
    second: str,
    grain: str = "all",
    start: date | None = None,
    end: date | None = None,
    segments: Mapping[str, str] | None = None,
) -> Comparison:
    """The verdict on the orders from `start` to `end` that are in all of the `segments`."""
    release = warehouse.require_published()
    models = release.scan("prediction_coverage").select("model").unique().collect()["model"]
    for model in (first, second):
        if model not in models:
            raise InputError(
                f"The published run has no model named {model}. "
                f"Found: {', '.join(models.sort()) or 'none'}.\n"
                "Name two of those, or add the model's predictions and run again."
            )
    if first == second:
        raise InputError(f"{first} is named twice. Name two different models.")
    if not (start or end or segments) and is_compared(release, first, second):
        return compare(release, first, second, grain)
    # Counting needs DuckDB and SciPy, which are slow to import.
    from fitpipe.pipeline.recount import Selection, recount

    selection = Selection(start, end, segments or {})
    result = compare(recount(warehouse, selection, [first, second]), first, second, grain)
    if not str(selection):
        return result
    return replace(result, details=[f"Only these orders count: {selection}.", *result.details])
