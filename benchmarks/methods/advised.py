"""A shop whose shoppers may obey a live model, with the truth that obedience hides."""

import numpy as np
import polars as pl

from benchmarks.methods import planted
from benchmarks.methods.planted import effect
from fitpipe.core.classes import CLASSES

# A garment's ease is standard normal, and one size is this much of it: three lines in four fit.
SIZE_STEP = 2.3
SHOPPERS = ("leave", "change size")


def shop(rng, size, skills, obedience=0.0, shoppers="leave", holdout=0.1, exchanged=0.0):
    """Labelled lines, and each model's predictions. The model called `live` is shown.

    A skill is the correlation of what a model sees with the true ease. Ease and each model's luck
    are partly shared within a product and an order. If any misfits are `exchanged`, which shows
    their right size, the models recommend sizes.
    """
    lines = planted.shop(rng, size)
    order, product = lines["order"].to_numpy(), lines["product"].to_numpy()

    def draw():
        shared = np.sqrt(0.1) * effect(rng, product) + np.sqrt(0.15) * effect(rng, order)
        return shared + np.sqrt(0.75) * rng.standard_normal(size)

    ease = draw()
    right = np.rint(-ease / SIZE_STEP)
    advice = {
        model: np.rint(-skill * (skill * ease + np.sqrt(1 - skill**2) * draw()) / SIZE_STEP)
        for model, skill in skills.items()
    }
    is_held_out = (rng.random(order.max() + 1) < holdout)[order]
    obeys = ~is_held_out & (rng.random(size) < obedience)
    moved = advice.get("live", 0) * obeys
    is_ordered = (moved == 0) | (shoppers != "leave")
    is_known = (right == moved) | (rng.random(size) < exchanged)
    lines = lines.select(
        "order_date",
        order_key="order",
        product_id="product",
        label=_class_of(right - moved),
        right_size_steps=pl.when(pl.Series(is_known)).then(right - moved),
    )
    predictions = {
        model: pl.select(
            predicted=_class_of(steps - moved),
            recommended_steps=pl.Series(steps - moved) if exchanged else None,
            holdout=pl.Series(is_held_out) if model == "live" else None,
        ).filter(is_ordered)
        for model, steps in advice.items()
    }
    return lines.filter(is_ordered), predictions


def _class_of(steps):
    """The fit of the size ordered, where the right one is this many sizes up."""
    return pl.Series(CLASSES).gather((1 - np.sign(steps)).astype(int))
