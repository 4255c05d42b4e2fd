"""Write the labelled lines out for training, as they were known on a date."""

from collections.abc import Iterator
from contextlib import contextmanager
from datetime import date
from os import PathLike
from pathlib import Path

import polars as pl
from polars import col

from fitpipe.core.errors import InputError, storage_faults
from fitpipe.core.facts import attribute
from fitpipe.core.inputs import PROBABILITIES
from fitpipe.core.spreadsheets import without_formulas
from fitpipe.pipeline import labelling
from fitpipe.pipeline.plan import Month, make_plan, require_published_plan
from fitpipe.pipeline.request import Request, new_id
from fitpipe.pipeline.stored_facts import Facts
from fitpipe.store import Warehouse
from fitpipe.store.files import remove, writing

COLUMNS = (
    *("order_id", "line_id", "order_date", "channel", "customer_id", "product_id", "sku", "size"),
    *("category", "label", "rule", "body_area", "right_size", "known_on"),
)
ANSWERS = ("predicted", *PROBABILITIES, "recommended_size", "version", "shown", "holdout")


@storage_faults()
def export(
    warehouse: Warehouse,
    file: str | PathLike[str],
    known_by: date | None = None,
    overwrite: bool = False,
) -> int:
    """Write one row for each labelled line, and give their number."""
    target = _usable_target(warehouse, Path(file).expanduser().absolute(), overwrite)
    with _facts_as_of(warehouse, known_by) as facts:
        if not facts.months:
            raise InputError(f"No order is dated by {facts.plan.as_of}. Give a later --known-by.")
        months = [_labelled(facts, month) for month in facts.months]
        rows = pl.concat(months, how="diagonal_relaxed").cast({pl.Enum: pl.String})
        with writing(target) as stream:
            if target.suffix.lower() == ".csv":
                rows.with_columns(without_formulas()).sink_csv(stream)
            else:
                rows.sink_parquet(stream)
        return int(facts.line_days.filter(status="labelled")["lines"].sum())


def _usable_target(warehouse: Warehouse, target: Path, overwrite: bool) -> Path:
    if target.suffix.lower() not in (".parquet", ".csv"):
        raise InputError(f"{target}: name a file that ends in .parquet or .csv.")
    if isinstance(warehouse.root, Path) and warehouse.root.resolve() in target.resolve().parents:
        raise InputError(
            f"{target} is inside the warehouse, which others read, and an export has customer "
            "ids. Name a file elsewhere."
        )
    if target.exists() and not overwrite:
        raise InputError(f"{target} exists. Name another file, or give --overwrite.")
    return target


@contextmanager
def _facts_as_of(warehouse: Warehouse, day: date | None) -> Iterator[Facts]:
    """The published run's rows, labelled by its settings as a run as of that day would."""
    release, published = warehouse.require_published(), require_published_plan(warehouse)
    if day and day > release.as_of:
        raise InputError(
            f"--known-by {day} is after the published date, {release.as_of}. Give that date or an "
            "earlier one, or run `fitpipe run` first."
        )
    asked = {name: getattr(published, name) for name in Request.model_fields}
    request = Request.model_validate(asked | {"run_id": new_id(), "as_of": day or release.as_of})
    try:
        # Under the lock, so that a clean-up either spares what it uses or has already ended.
        with warehouse.lock():
            request.save(warehouse)
        plan = make_plan(warehouse, request)
        plan.save(warehouse)
        labelling.label(warehouse, plan)
        yield Facts(warehouse, plan)
    finally:
        remove(warehouse.runs / request.run_id)


def _labelled(facts: Facts, month: Month) -> pl.LazyFrame:
    lines = facts.lines(month).filter(status="labelled")
    own = sorted(facts.plan.method.segment_columns() - set(COLUMNS))
    given = [name for name in own if attribute(name) in lines.collect_schema()]
    rows = lines.select("line_key", *COLUMNS, *(col(attribute(name)).alias(name) for name in given))
    for model in sorted(facts.models_of(month)):
        answers = facts.predictions(month, model).filter(col("predicted_area").is_null())
        counted = answers.filter(standing="counts").select("line_key", *ANSWERS)
        has_values = counted.select(col(ANSWERS).is_not_null().any()).collect().row(0, named=True)
        named = (col(name).alias(f"{model}.{name}") for name in ANSWERS if has_values[name])
        rows = rows.join(
            counted.select("line_key", *named), on="line_key", how="left", maintain_order="left"
        )
    return rows.drop("line_key")
