"""How often weak_segments finds a planted weakness, and how often it flags chance."""

from datetime import timedelta

import numpy as np
import polars as pl

from benchmarks.methods import planted
from benchmarks.methods.planted import MONDAY, answers, by_product, published, report, streams
from fitpipe.analyses.weak_segments import ANALYSIS
from fitpipe.core.classes import FIT, TOO_LARGE, TOO_SMALL

SEGMENTS = (["category"], ["brand"], ["height"], ["category", "height"])


def catalogued(rng, lines):
    return lines.with_columns(
        category=by_product(rng, lines, 30),
        brand=by_product(rng, lines, 200),
        height=planted.names(rng.integers(6, size=lines.height)),
    )


def finds_fall(rng, alike=0.1, ids="product_id", is_even=False):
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
    shift = -0.25 * ((lines["category"] == "weak") & (lines["label"] == TOO_SMALL)).to_numpy()
    found = flagged(lines, {"m": answers(rng, lines, shift=shift, by_product=alike)}, SEGMENTS, ids)
    return "weak" in found.filter(cause="model", **{"class": "too_small"})["segment"]


def finds_large_fall(rng, fall=0.35):
    """Whether a fall in one of eight categories is flagged, when nothing names the products."""
    lines = planted.shop(rng, 40_000)
    lines = lines.with_columns(category=by_product(rng, lines, 8))
    shift = -fall * ((lines["category"] == "000") & (lines["label"] == TOO_SMALL)).to_numpy()
    found = flagged(lines, {"m": answers(rng, lines, shift=shift)}, [["category"]], "none")
    return "000" in found["segment"]


def flags_chance(rng, ids="product_id", segments=SEGMENTS, size=40_000, products=1000, **model):
    """Whether anything is flagged when every segment is a random group of products."""
    lines = catalogued(rng, planted.shop(rng, size, products))
    lines = lines.with_columns(department=by_product(rng, lines, 4))
    return flagged(lines, {"m": answers(rng, lines, **model)}, segments, ids).height > 0


def flags_wholesale(rng):
    """The same when orders have 50 lines and share a height."""
    lines = planted.shop(rng, 40_000, lines_per_order=50)
    order = lines["order"].to_numpy()
    lines = lines.with_columns(height=planted.names(rng.integers(6, size=order[-1] + 1)[order]))
    return flagged(lines, {"m": answers(rng, lines)}, [["height"]]).height > 0


def flags_rentals(rng, lines, models, groups, ids="product_id"):
    """Whether any of the three models is flagged on random groups of the rentals' products."""
    lines = lines.select("order", "product", "label", group=by_product(rng, lines, groups))
    return flagged(lines, models, [["group"]], ids).height > 0


def causes_of_returns(rng, false_reasons=0.0, kept=0.0, size=100_000):
    """The causes given for a category that the model knows as well as any, and whose shoppers blame
    size for a share of the garments that fitted, or keep a share of those that did not."""
    lines = planted.shop(rng, size)
    lines = lines.with_columns(category=by_product(rng, lines, 8))
    models, true = {"m": answers(rng, lines)}, lines["label"].to_numpy()
    chance = np.where(lines["category"] == "000", rng.random(size), 1)
    blamed = np.where(chance < false_reasons, rng.choice([TOO_SMALL, TOO_LARGE], size), FIT)
    label = np.where(true == FIT, blamed, np.where(chance < kept, FIT, true))
    found = flagged(lines.with_columns(label=label.astype(np.uint8)), models, [["category"]])
    return set(found.filter(segment="000")["cause"])


def flagged(lines, models, segments, ids="product_id"):
    """As in a run, where the recent period, here a quarter of the orders, has its own tests."""
    recent = MONDAY + timedelta(days=28)
    lines = lines.with_columns(
        order_date=pl.when(pl.col("order") % 4 == 0).then(recent).otherwise(MONDAY)
    )
    return published(ANALYSIS, lines, models, segments, ids, recent=recent)


def main(runs=20):
    print("Share of runs that flag anything by chance")
    chances = {
        "products explain a tenth": {},
        "products explain half": {"by_product": 0.5},
        "2,000 lines of 60 products": {"size": 2000, "products": 60},
    }
    few = {"four segments of 60 products": {"segments": [["department"]], "products": 60}}
    rentals = planted.rentals() if planted.RENTALS.is_dir() else None
    cases = ("product_id", chances, [20], runs), ("none", chances | few, [20, 100], 2 * runs)
    for ids, shops, groupings, times in cases:
        for name, shop in shops.items():
            report(f"{ids}: {name}", (flags_chance(rng, ids, **shop) for rng in streams(times)))
        for groups in groupings if rentals else ():
            found = (flags_rentals(rng, *rentals, groups, ids) for rng in streams(times))
            report(f"{ids}: rentals, {groups} groups", found)
    stems = "SKUs that end in a size"
    report(stems, (flags_chance(rng, stems) for rng in streams(runs)))
    report("orders of 50 lines", map(flags_wholesale, streams(runs)))
    print("Share of runs that find the planted fall")
    falls = {
        "products explain a tenth of the model's luck": {},
        "products explain three tenths": {"alike": 0.3},
        stems: {"ids": stems},
    }
    for name, shop in falls.items():
        report(name, (finds_fall(rng, **shop) for rng in streams(runs)))
    report("no ids, 35 points in one of eight", map(finds_large_fall, streams(runs)))
    print("Share of runs that put a differing return rate down to that alone")
    for shop in ({"false_reasons": 0.2}, {"kept": 0.7}):
        report(str(shop), (causes_of_returns(rng, **shop) == {"return_rate"} for rng in streams(6)))


if __name__ == "__main__":
    main()
