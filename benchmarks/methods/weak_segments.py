"""How often weak_segments finds a planted weakness, and how often it flags chance."""

import numpy as np
import polars as pl

from benchmarks.methods import planted
from benchmarks.methods.known_truth import part
from benchmarks.methods.planted import answers, by_product, published, report, scored, streams
from fitpipe.analyses import weak_segments
from fitpipe.core.classes import TOO_SMALL

SEGMENTS = (["category"], ["brand"], ["height"], ["category", "height"])


def catalogued(rng, lines):
    return lines.with_columns(
        category=by_product(rng, lines, 30),
        brand=by_product(rng, lines, 200),
        height=planted.names(rng.integers(6, size=lines.height)),
    )


def finds_fall(rng, alike=0.1, has_products=True, is_even=False):
    """Whether a 25-point fall on 200 too-small lines of 40 products is flagged."""
    lines = catalogued(rng, planted.shop(rng, 40_000))
    weak = catalogued(rng, planted.shop(rng, 1700, products=40))
    product = pl.int_range(pl.len()) % 40 if is_even else pl.col("product")
    weak = weak.with_columns(
        (product + 1000).alias("product"),
        pl.col("order") + lines.height,
        label=pl.Series(np.repeat([0, 1, 2], [200, 1300, 200]), dtype=pl.UInt8).shuffle(1),
        category=pl.lit("weak"),
    )
    lines = pl.concat([lines, weak])
    fall = -0.25 * ((lines["category"] == "weak") & (lines["label"] == TOO_SMALL)).to_numpy()
    models = {"m": answers(rng, lines, shift=fall, by_product=alike)}
    found = _in_both_periods(scored(_keyed(lines, has_products), models, SEGMENTS))
    return "weak" in found.filter(**{"class": "too_small"})["segment"]


def flags_chance(rng, has_products=True, segments=SEGMENTS, size=40_000, products=1000, **model):
    """Whether anything is flagged when every segment is a random group of products."""
    lines = catalogued(rng, planted.shop(rng, size, products))
    lines = lines.with_columns(department=by_product(rng, lines, 4))
    models = {"m": answers(rng, lines, **model)}
    return _in_both_periods(scored(_keyed(lines, has_products), models, segments)).height > 0


def flags_wholesale(rng):
    """The same when orders have 50 lines and share a height, which breaks an assumption."""
    lines = planted.shop(rng, 40_000, lines_per_order=50)
    order = lines["order"].to_numpy()
    lines = lines.with_columns(height=planted.names(rng.integers(6, size=order[-1] + 1)[order]))
    month = scored(lines, {"m": answers(rng, lines)}, [["height"]])
    return published(weak_segments, month).height > 0


def flags_rentals(rng, lines, models, groups, has_products=True):
    """Whether any of the three models is flagged on random groups of the rentals' products."""
    lines = _keyed(lines.with_columns(group=by_product(rng, lines, groups)), has_products)
    return _in_both_periods(scored(lines, models, [["group"]])).height > 0


def _in_both_periods(shop):
    """As in a run, where the recent period takes its share of the error rate."""
    recent = part(shop, (shop.lines["order"] % 4 == 0).arg_true())
    return published(weak_segments, shop, recent=recent)


def _keyed(lines, has_products):
    return lines if has_products else lines.with_columns(product_key=pl.lit(None, pl.UInt64))


def main():
    print("Share of runs that find the planted fall")
    falls = {
        "products explain a tenth of the model's luck": {},
        "the same, and the 40 sell equally": {"is_even": True},
        "products explain three tenths": {"alike": 0.3},
        "no product_id": {"has_products": False},
        "no product_id, and products do not matter": {"has_products": False, "alike": 0},
    }
    for name, shop in falls.items():
        report(name, (finds_fall(rng, **shop) for rng in streams(200)))
    print("Share of runs that flag anything by chance")
    chances = {
        "products explain a tenth": {},
        "products explain half": {"by_product": 0.5},
        "recalls of 5% and 98%": {"recalls": (0.05, 0.98, 0.05), "by_product": 0.3},
        "2,000 lines of 60 products": {"size": 2000, "products": 60},
        "no product_id": {"has_products": False},
        "no product_id, four segments": {"has_products": False, "segments": [["department"]]},
    }
    for name, shop in chances.items():
        report(name, (flags_chance(rng, **shop) for rng in streams(150)))
    report("orders of 50 lines", map(flags_wholesale, streams(200)))
    if planted.RENTALS.is_dir():
        lines, models = planted.rentals()
        rentals = lines.select("order", "product", "label"), models
        for groups in (5, 20, 100, 400):
            runs = (flags_rentals(rng, *rentals, groups) for rng in streams(150))
            report(f"rentals, {groups} groups", runs)
        runs = (flags_rentals(rng, *rentals, 20, has_products=False) for rng in streams(100))
        report("rentals, 20 groups, no product_id", runs)


if __name__ == "__main__":
    main()
