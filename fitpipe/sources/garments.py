"""Find a line's size and product in its SKU or its name, where it has no column for them."""

import re
from collections.abc import Callable

import polars as pl

from fitpipe.core.errors import InputError
from fitpipe.core.frames import encoded
from fitpipe.core.inputs import Kind
from fitpipe.core.settings import Source
from fitpipe.labels.size_systems import read_size
from fitpipe.sources import values

# Columns that only serve to fill others. A variant is "M / Black", an item "Tee - M / Black".
NAMES: dict[Kind, tuple[str, ...]] = {
    "orders": ("variant", "item_name"),
    "products": ("variant", "item_name"),
    "returns": ("exchange_variant", "exchange_item_name"),
}

_LONGEST_NAME = 500
_BETWEEN_OPTIONS = re.compile(r" / | \| |, |; | - ")
_OPTION_NAME = re.compile(r"^\w+ ?: ?")
# An option that may be a range, as "3 - 6 Months" is. The match ends where the second end starts.
_RANGE = re.compile(
    r"(?:(?<=[-/|,;:] )|(?<=\())(\w+(?: \w+)?) - (?=(\w+(?: \w+)?)(?:$| [-/|] |[,;)]))"
)
_TIE = "\0"  # stands for the dash in a range while a name is split
_WIDEST_RANGE = 8


def _tied(text: str) -> str:
    def tie(found: re.Match[str]) -> str:
        size = read_size(f"{found[1]} - {found[2]}")
        is_range = size and read_size(found[1]) and read_size(found[2])
        # "501 - 32" is a style and its size.
        if not is_range or (
            "pair" in size and not 0 < size["pair"][1] - size["pair"][0] <= _WIDEST_RANGE
        ):
            return found[0]
        return found[1] + _TIE

    return _RANGE.sub(tie, text.replace(" \u2013 ", " - "))


def size_in(variant: str) -> str | None:
    """The one option that is a size, or two that are a waist and a length."""
    parts = _BETWEEN_OPTIONS.split(_tied(f" / {variant}"))
    options = (_OPTION_NAME.sub("", part.strip()).replace(_TIE, " - ") for part in parts)
    sizes = [option for option in options if option and read_size(option)]
    if len(sizes) == 2 and "pair" in read_size("/".join(sizes)):
        return "/".join(sizes)
    return sizes[0] if len(sizes) == 1 else None


def split_name(name: str) -> tuple[str, str | None]:
    """The product and size in "Tee - M / Black", "Tee (Black, M)" or "Tee, Black, M"."""
    for opening in (" - ", " (", ", "):
        product, found, variant = _tied(name).rpartition(opening)
        if opening == " (" and not variant.endswith(")"):
            continue
        if found and (size := size_in(variant.removesuffix(")") if opening == " (" else variant)):
            return product.replace(_TIE, " - "), size
    return name, None


def described(raw: pl.DataFrame, source: Source) -> pl.DataFrame:
    """The rows with blank sizes and products filled in."""
    found: list[tuple[str, pl.Series]] = []
    if source.sku_pattern and "sku" in raw and source.kind in ("orders", "products"):
        parts = _sku_parts(raw["sku"], source.sku_pattern, source.kind)
        found += [(name, parts[name]) for name in ("product_id", "size") if name in parts]
    names = [name for name in NAMES.get(source.kind, ()) if name in raw]
    size = "exchange_size" if source.kind == "returns" else "size"
    for name in names:
        read = size_in if name.endswith("variant") else lambda text: split_name(text)[1]
        found.append((size, _each(raw[name], read)))
    if "item_name" in names and source.product_from_name:
        found.append(("product_id", _each(raw["item_name"], lambda text: split_name(text)[0])))
    for name, filling in found:
        if name in raw:
            is_blank = values.distinctly(raw[name], pl.Expr.is_null).fill_null(True)
            filling = filling.zip_with(is_blank, values.as_string(raw[name]))
        raw = raw.with_columns(filling.alias(name))
    return raw


def _each(column: pl.Series, read: Callable[[str], str | None]) -> pl.Series:
    distinct, places = encoded(values.distinctly(column, lambda text: text))
    results = [read(text) if len(text) <= _LONGEST_NAME else None for text in distinct]
    return pl.Series(results, dtype=pl.String).gather(places)


def _sku_parts(skus: pl.Series, pattern: str, kind: Kind) -> pl.DataFrame:
    try:
        parts = values.distinctly(skus, lambda sku: sku.str.extract_groups(f"^(?:{pattern})$"))
    except pl.exceptions.PolarsError:
        raise InputError(
            f"[sources.{kind}] sku_pattern: write it without look-around or back-references."
        ) from None
    return parts.struct.unnest()
