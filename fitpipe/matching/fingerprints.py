"""All that goes into each partition of the facts. Which input changed is why a month is redone."""

from datetime import date

from fitpipe.core.fingerprint import code_version, fingerprint
from fitpipe.ingest.catalog import BROWSING, NO_MONTH
from fitpipe.labels import rules_version
from fitpipe.matching.lines import load_lines
from fitpipe.matching.lookups import KINDS
from fitpipe.matching.memos import Memos
from fitpipe.matching.scope import Scope
from fitpipe.matching.session_predictions import browsing_months

Inputs = dict[str, object]


def visible(scope: Scope, group: str, month: int) -> tuple[str, date | None]:
    """Return the rows' fingerprint and the cut-off date."""
    span = scope.catalog.span(group, month)
    return scope.catalog.digest(group, month), span and min(span[1], scope.as_of)


def line_inputs(memos: Memos, month: int) -> Inputs:
    """What decides a month's order lines, and so goes into both facts."""
    return {
        "orders": visible(memos.scope, "orders", month),
        "products or customers": _consulted(memos, month),
        "fitpipe version": (memos.scope.catalog.code, code_version("label")),
    }


def label_inputs(memos: Memos, month: int) -> Inputs:
    """What else goes into its labelled lines, but for the horizons."""
    scope = memos.scope
    return {
        "returns": visible(scope, "returns", month),
        "feedback": visible(scope, "feedback", month),
        "rules": rules_version(scope.method.labels),
        "columns": scope.method.extra_columns(),
    }


def prediction_inputs(memos: Memos, month: int, model: str) -> Inputs:
    """What else goes into one model's predictions."""
    catalog, method = memos.scope.catalog, memos.scope.method
    return {
        "predictions": [
            catalog.digest("predictions", month),
            *(catalog.digest(BROWSING, one) for one in browsing_months(catalog, month)),
        ],
        "model settings": (method.models.get(model), method.labels.ladders),
    }


def _consulted(memos: Memos, month: int) -> str:
    """Names the products and customers rows that the month's lines use, and no others."""
    scope = memos.scope
    digests = [scope.catalog.digest(kind, NO_MONTH) for kind in KINDS if scope.catalog.months(kind)]
    if not digests:
        return ""

    def compute() -> str:
        keys = load_lines(scope, month, memos.lookups).consulted["row_key"]
        return fingerprint(int(keys.to_numpy().sum()))

    return str(memos.get(compute, "consulted", visible(scope, "orders", month), digests))
