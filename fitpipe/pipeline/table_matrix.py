"""`fitpipe.matrix`: the metrics of a file or a frame."""

from collections.abc import Sequence
from os import PathLike
from typing import Any

import polars as pl

from fitpipe.analyses.weak_segments import in_rows
from fitpipe.core.errors import InputError
from fitpipe.metrics.matrix import Matrices, matrices_of
from fitpipe.sources.table import read_table
from fitpipe.sources.values import category, spelled_alike


def matrix(
    data: Any,
    actual: str,
    predicted: str,
    *,
    by: str | Sequence[str | Sequence[str]] = (),
    classes: Sequence[object] | None = None,
    positive: object = None,
    weight: str | None = None,
    cluster: str | None = None,
    **reading: str | None,
) -> Matrices:
    """Confusion matrices and their metrics, overall and for each segment.

    `data` is polars, pandas or Arrow data, or a file's path; `encoding`, `sheet` and `decimal` say
    how to read a file. Each entry of `by` is a column, or a pair as `"a+b"` or `("a", "b")`.
    `weight` is a column that says how many lines each row stands for. `cluster` is one, such as a
    product id, whose equal rows are alike: the search for weak segments allows for that.
    """
    asked = [by] if isinstance(by, str) else by
    splits = list(
        dict.fromkeys(tuple(one.split("+") if isinstance(one, str) else one) for one in asked)
    )
    if too_many := [columns for columns in splits if len(columns) > 2]:
        raise InputError(f"--by {'+'.join(too_many[0])}: a segment is one column or a pair.")
    names = list(dict.fromkeys([actual, predicted, *(name for pair in splits for name in pair)]))
    names += [cluster] if cluster and cluster not in names else []
    weights = [weight] if weight else []
    if weight in names:
        raise InputError(f"{weight} cannot be both the weight and a class, segment or cluster.")
    if isinstance(data, str | PathLike):
        table = read_table(data, names, numeric=weights, **reading)
    else:
        table = _from_frame(data, names, weights)
    table = table.with_columns(spelled_alike(table[actual], table[predicted]))
    listed = None if classes is None else [_as_text(name) for name in classes]
    named = None if positive is None else _as_text(positive)
    return matrices_of(table, actual, predicted, splits, listed, named, weight, cluster, in_rows)


def _from_frame(data: Any, names: list[str], weights: list[str]) -> pl.DataFrame:
    try:
        frame = data if isinstance(data, pl.LazyFrame) else pl.DataFrame(data).lazy()
    except TypeError:
        raise InputError("data must be polars, pandas or Arrow data, or a file's path.") from None
    found = frame.collect_schema().names()
    if missing := [name for name in (*names, *weights) if name not in found]:
        raise InputError(f"The data has no column {missing[0]}. Found: {', '.join(found)}.")
    rows = frame.collect()
    try:
        numbers = [rows[name].cast(pl.Float64).fill_nan(None) for name in weights]
    except pl.exceptions.InvalidOperationError:
        raise InputError(f"{weights[0]} must hold numbers, to be the weight.") from None
    return pl.DataFrame([*(_clean(rows[name]) for name in names), *numbers])


def _clean(values: pl.Series) -> pl.Series:
    return category(values.fill_nan(None) if values.dtype.is_float() else values).cast(pl.String)


def _as_text(value: object) -> str:
    return str(_clean(pl.Series([value])).item())
