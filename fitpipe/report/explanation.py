"""Why each line of an order has its label."""

from collections.abc import Iterator, Mapping
from typing import Any

import polars as pl

from fitpipe.core.classes import CLASSES, MEANINGS
from fitpipe.core.explanation import Explanation
from fitpipe.labels import RULES
from fitpipe.report.figures import counted

Row = Mapping[str, Any]
_UNUSED = {"unmatched": "matching none of its lines", "after_as_of": "dated after that"}


def explanation_lines(order: Explanation) -> Iterator[str]:
    yield f"Order {order.order_id}, as of {order.as_of}"
    for outcome, words in _UNUSED.items():
        if returns := order.return_outcomes.get(outcome):
            yield f"Not used: {counted(returns, 'return')} {words}"
    for line in order.lines.iter_rows(named=True):
        yield ""
        yield _details(
            line, line_id="Line {}", sku="SKU {}", product_id="product {}", size="size {}"
        )
        yield "  " + _details(
            line, ordered_on="Ordered {}", shipped_on="shipped {}", delivered_on="delivered {}"
        )
        horizon = order.horizons[line["channel"]]
        feed = f"are known through {horizon}" if horizon else "have not begun to arrive"
        yield f"  Its window closes {line['closes_on']}, and returns for {line['channel']} {feed}"
        for event in _of(order.returns, line):
            yield "  " + _details(
                event,
                returned_on="Returned {}",
                of_order="with the whole order",
                reason='reason "{}"',
                exchange_size="exchanged for size {}",
                has_comment="with a comment",
                cancelled="cancelled",
            )
        rule = next(rule for rule in RULES if rule.name == line["rule"])
        verdict = rule.status if line["label"] is None else f"labelled {CLASSES[line['label']]}"
        area = f", at {line['body_area']}" if line["body_area"] else ""
        yield f"  Rule {rule.name}: {rule.description.rstrip('.')}. So it is {verdict}{area}"
        if line["right_size"] not in (None, line["size"]):
            yield f"  The right size was {line['right_size']}"
        predictions = sorted(_of(order.predictions, line), key=lambda row: row["model"])
        yield from (f"  {_prediction(row, line['label'])}" for row in predictions)
        if not predictions:
            yield "  No prediction matched"


def _of(rows: pl.DataFrame, line: Row) -> list[dict[str, Any]]:
    return rows.filter(line_key=line["line_key"]).to_dicts() if rows.height else []


def _details(row: Row, **forms: str) -> str:
    given = ((form, row.get(column)) for column, form in forms.items())
    return ", ".join(
        form.format(value) for form, value in given if value is not None and value is not False
    )


def _prediction(row: Row, label: int | None) -> str:
    details = _details(
        row,
        version="version {}",
        predicted_on="made {}",
        body_area="for {}",
        recommended_size="recommended size {}",
        p_too_small="too_small {:.2f}",
        p_fit="fit {:.2f}",
        p_too_large="too_large {:.2f}",
    )
    head = f"Model {row['model']}" + (f" ({details})" if details else "")
    predicted = row["predicted"]
    actual = row.get("area_actual") if row.get("body_area") else label
    if predicted is None:
        return f"{head}: not counted, since that size does not compare with the one ordered"
    if row["standing"] == "in_training":
        fate = "not counted, since the model was trained on this order"
    elif row["standing"] == "late":
        fate = "not counted, since it came after the order and the model states no trained_through"
    elif actual is None:
        fate = "in no cell, since there is no label to compare it with"
    else:
        fate = f"row {CLASSES[actual]}, column {CLASSES[predicted]} ({MEANINGS[actual][predicted]})"
    return f"{head} said {CLASSES[predicted]}: {fate}"
