"""Which pairs of models every run compares. `fitpipe compare` counts any other when asked."""

from collections.abc import Collection
from itertools import combinations, pairwise

from fitpipe.core.facts import PRODUCT_HISTORY

MOST_MODELS_FOR_EVERY_PAIR = 6


def compared_pairs(models: Collection[str]) -> list[tuple[str, str]]:
    """Every pair of a few models, or else each with the next by name; and each with the baseline.

    Only names decide, so the pairs hold from day to day, and a new model is in every new pair.
    """
    candidates = sorted(set(models) - {PRODUCT_HISTORY})
    is_few = len(candidates) <= MOST_MODELS_FOR_EVERY_PAIR
    pairs = list(combinations(candidates, 2) if is_few else pairwise(candidates))
    if PRODUCT_HISTORY in models:
        pairs += [(min(m, PRODUCT_HISTORY), max(m, PRODUCT_HISTORY)) for m in candidates]
    return sorted(pairs)
