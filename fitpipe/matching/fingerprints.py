"""All that goes into each partition of the facts. Which input changed is why a month is redone."""

import polars as pl

from fitpipe.core.fingerprint import code_version, frame_fingerprint
from fitpipe.ingest.catalog import BROWSING, NO_MONTH
from fitpipe.labels import rules_version
from fitpipe.matching.lookups import KINDS, describe
from fitpipe.matching.memos import Memos
from fitpipe.matching.scope import Scope
from fitpipe.matching.session_predictions import browsing_months
from fitpipe.matching.stray_returns import strays_of

Inputs = dict[str, object]


def line_inputs(memos: Memos, month: int) -> Inputs:
    """What decides a month's order lines, and so goes into both facts."""
    return {
        "orders": memos.scope.visible("orders", month),
        "products or customers": _consulted(memos, month),
        "fitpipe version": (memos.scope.catalog.code, code_version("label")),
    }


def return_inputs(scope: Scope, month: int) -> object:
    """What decides a month's returns: its own rows, and the strays that fit its orders."""
    own, strays = scope.visible("returns", month), strays_of(scope, month)
    if strays.is_empty():
        return own
    # A rank or a position moves with other rows, and only their order matters here.
    content = strays.drop("stray_row", "rank").with_row_index()
    return own, frame_fingerprint(content), (strays["returned_on"] <= scope.as_of).sum()


def label_inputs(memos: Memos, month: int) -> Inputs:
    """What else goes into its labelled lines, but for the horizons and the reorders."""
    scope = memos.scope
    return {
        "returns": return_inputs(scope, month),
        "feedback": scope.visible("feedback", month),
        "rules": rules_version(scope.method.labels),
        # A customer's details are pooled only where they are segments.
        "columns": (scope.method.extra_columns(), sorted(scope.method.segment_columns())),
    }


def prediction_inputs(memos: Memos, month: int, model: str) -> Inputs:
    """What else goes into one model's predictions."""
    catalog, method = memos.scope.catalog, memos.scope.method
    browsed = (m for m in browsing_months(catalog, month) if catalog.partitions(BROWSING, m, model))
    return {
        "predictions": [
            catalog.digest("predictions", month, model),
            *(catalog.digest(BROWSING, one, model) for one in browsed),
        ],
        "model settings": (method.models.get(model), method.labels.ladders),
    }


def _consulted(memos: Memos, month: int) -> str:
    """A fingerprint of the products and customers rows that the month's orders name."""
    scope = memos.scope
    shared = [scope.visible(kind, NO_MONTH) for kind in KINDS if scope.catalog.months(kind)]
    if not shared:
        return ""

    def compute() -> pl.DataFrame:
        named = scope.read("orders", month, columns=["sku", "product_id", "customer_id"])
        return pl.DataFrame({"fingerprint": [frame_fingerprint(describe(named, memos.lookups)[1])]})

    inputs = "consulted", scope.catalog.digest("orders", month), shared
    return str(memos.held(f"consulted {month}", lambda: memos.frame(compute, *inputs).item()))
