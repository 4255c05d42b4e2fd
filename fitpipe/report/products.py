"""The products that run small or large, and one product's sizes, weeks and reasons."""

from dataclasses import dataclass

import polars as pl
from polars import col

from fitpipe.core.classes import UNKNOWN
from fitpipe.core.errors import InputError
from fitpipe.labels import RULES
from fitpipe.report.figures import Row, count, percent, spoken
from fitpipe.store import Release

MISFITTING = ("runs_small", "runs_large")
HEADERS = ("product", "category", "flag", "comes back so", "usual", "extra returns", "lines")
_CLOSED = [rule.name for rule in RULES if rule.is_closed]


@dataclass(frozen=True)
class Product:
    """A product's row of `product_fit`, and its closed lines split three ways."""

    fit: Row
    sizes: pl.DataFrame
    weeks: pl.DataFrame
    reasons: pl.DataFrame

    def to_dict(self) -> Row:
        splits = {"sizes": self.sizes, "weeks": self.weeks, "reasons": self.reasons}
        return dict(self.fit) | {name: rows.to_dicts() for name, rows in splits.items()}


def flagged_products(release: Release, every: bool = False) -> pl.DataFrame:
    """Those that run small or large, worst first; and with `every`, the others after them."""
    is_flagged = col("flag").is_in(MISFITTING).fill_null(False)
    rows = release.scan("product_fit").filter(is_flagged | every)
    return rows.sort(~is_flagged, -col("excess_returns"), "product_id", nulls_last=True).collect()


def one_product(release: Release, product_id: str) -> Product:
    fit = release.scan("product_fit").filter(product_id=product_id.strip()).collect()
    if fit.is_empty():
        raise InputError(
            f'No product "{product_id}" has a line to judge it by. `fitpipe products --all` lists '
            "those that do."
        )
    closed = release.scan("fit_labels").filter(
        col("rule").is_in(_CLOSED), product_id=product_id.strip()
    )
    lines = closed.select("size", "order_date", "rule", "label", "body_area").collect()
    label = col("label").fill_null("")
    outcomes = {
        "lines": pl.len(),
        "kept": (label == "fit").sum(),
        "too_small": (label == "too_small").sum(),
        "too_large": (label == "too_large").sum(),
        "other_returns": (label == "").sum(),
    }
    by_number = col("size").cast(pl.Float64, strict=False)
    return Product(
        fit.row(0, named=True),
        lines.group_by(col("size").fill_null(UNKNOWN)).agg(**outcomes).sort(by_number, "size"),
        lines.group_by(week=col("order_date").dt.truncate("1w")).agg(**outcomes).sort("week"),
        lines.filter(label != "fit")
        .group_by("label", "rule", "body_area")
        .agg(lines=pl.len())
        .sort("lines", "label", "rule", "body_area", descending=[True, False, False, False]),
    )


def flag_words(row: Row) -> str:
    """Such as `runs small at the waist (provisional)`."""
    where = f" at the {row['body_area']}" if row["body_area"] else ""
    flag = (row["flag"] or "not known").replace("_", " ")
    return f"{flag}{where}{' (provisional)' * row['is_provisional']}"


def _way(row: Row) -> str:
    """`too_small` or `too_large`. A product without a direction has that of its higher rate."""
    ways = sorted(("too_small", "too_large"), key=lambda way: row[f"{way}_rate"] or 0)
    return str(row["flag"].replace("runs", "too") if row["flag"] in MISFITTING else ways[-1])


def name(row: Row) -> str:
    return str(row["product_id"]) + ("" if row["category"] == UNKNOWN else f" ({row['category']})")


def finding(row: Row) -> str:
    """What is wrong with a flagged product, to follow its name."""
    way = _way(row)
    return (
        f"{flag_words(row)}: {row[f'{way}_rate']:.0%} come back {spoken(way)}, against the usual "
        f"{row[f'usual_{way}_rate']:.0%}."
    )


def table_row(row: Row) -> list[str]:
    """The cells under HEADERS."""
    way = _way(row)
    return [
        *(row["product_id"], row["category"], flag_words(row)),
        *(percent(row[f"{way}_rate"]), percent(row[f"usual_{way}_rate"])),
        *(count(round(row["excess_returns"] or 0)), count(row["lines"])),
    ]
