"""Evidence of an invented shop, drawn as counts, without running the pipeline."""

from datetime import date, timedelta
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import polars as pl

from fitpipe.core.evidence import Evidence
from fitpipe.core.settings import validate
from fitpipe.core.tables import tables
from fitpipe.quality.gate import check

FIRST = date(2025, 1, 6)
SOURCES = {kind: {"path": f"{kind}.csv"} for kind in ("orders", "returns", "predictions")}
RETURNS = {("reason", "too_small"): 0.4, ("reason", "too_large"): 0.3, ("taste", None): 0.3}
LINE_DAYS = {
    "order_date": pl.Date,
    **dict.fromkeys(("channel", "rule", "status", "label"), pl.String),
    "is_unexplained": pl.Boolean,
    **dict.fromkeys(("lines", "returned_lines", "late_lines"), pl.Int64),
}
ROW_DAYS = {
    "source": pl.String,
    "kind": pl.String,
    "day": pl.Date,
    "outcome": pl.String,
    "rows": pl.Int64,
    "by_line": pl.Boolean,
}
EARLY_RETURNS = {
    "source": pl.String,
    "order_date": pl.Date,
    "returned_on": pl.Date,
    "returned_lines": pl.Int64,
}
LOOKUP_DAYS = {
    "kind": pl.String,
    "order_date": pl.Date,
    "lines": pl.Int64,
    "unmatched_lines": pl.Int64,
}


def day(number):
    return FIRST + timedelta(days=number)


def shop(days=300, lines=100, rate=0.3, mix=RETURNS, late=0, scored=1, seed=0, more_rows=()):
    """`lines`, `rate`, `mix` and `scored` may be functions of the day's number."""
    random = np.random.default_rng(seed)
    line_days, row_days, coverage = [], list(more_rows), []
    for n in range(days):
        mean, share, reasons, reach = (
            given(n) if callable(given) else given for given in (lines, rate, mix, scored)
        )
        ordered = int(random.poisson(mean))
        if not ordered:
            continue
        returned = int(random.binomial(ordered, share)) if n + 10 < days else 0
        groups = [("window_open", "pending", None, False, ordered, returned, 0)]
        if n + 44 < days:
            groups = [("kept", "labelled", "fit", False, ordered - returned, 0, 0)]
            counts = random.multinomial(returned, list(reasons.values())).tolist()
            for (rule, label), count in zip(reasons, counts, strict=True):
                status = "labelled" if label else "excluded"
                unexplained = rule in ("no_reason", "unmapped_reason")
                groups.append((rule, status, label, unexplained, count, count, int(count * late)))
        line_days += [(day(n), "orders", *group) for group in groups if group[4]]
        labelled = sum(group[4] for group in groups if group[1] == "labelled")
        counted, unlabelled = int(labelled * reach), int((ordered - labelled) * reach)
        unscored = ordered - counted - unlabelled
        coverage.append((day(n), "v1", ordered, labelled, counted, unlabelled, 0, 0, unscored))
        row_days += [
            ("orders", "orders", day(n), "used", ordered, True),
            ("returns", "returns", day(n + 10), "used", returned, True),
            ("predictions", "predictions", day(n), "used", counted + unlabelled, True),
        ]
    return _evidence(
        day(days - 1),
        pl.DataFrame(line_days, LINE_DAYS, orient="row"),
        pl.DataFrame(row_days, ROW_DAYS, orient="row").filter(pl.col("rows") > 0),
        pl.DataFrame(coverage, tables()["prediction_coverage"].schema, orient="row"),
    )


def _evidence(as_of, line_days, row_days, coverage):
    candidates = {name: pl.DataFrame(schema=table.schema) for name, table in tables().items()}
    candidates["prediction_coverage"] = coverage
    candidates["label_coverage"] = line_days.select("order_date", "rule", "lines")
    candidates["confusion_cells"] = coverage.select(
        "model", grain=pl.lit("all"), dimension=pl.lit("all"), lines="counted_lines"
    )
    return Evidence(
        as_of=as_of,
        horizons={"orders": row_days.filter(kind="returns", outcome="used")["day"].max()},
        line_days=line_days,
        read_rows=pl.concat(
            [pl.DataFrame({"source": list(SOURCES), "kind": list(SOURCES)}), row_days],
            how="diagonal",
        )
        .group_by("source", "kind")
        .agg(pl.sum("rows"), ambiguous_rows=0),
        row_days=row_days,
        previous_row_days=None,
        unmatched_models=row_days.filter(
            kind="predictions", outcome="unmatched", by_line=True
        ).select(model=pl.lit("v1"), rows=pl.sum("rows")),
        longest_line_window=0,
        tables=candidates,
        early_returns=pl.DataFrame(schema=EARLY_RETURNS),
        lookup_days=pl.DataFrame(schema=LOOKUP_DAYS),
        holds=(),
        describe_join=lambda _: "",
    )


# The cases share a warehouse, so that rows which they share are judged once.
_FOLDER = TemporaryDirectory()


def settings(folder=Path(_FOLDER.name), **quality):
    return validate({"sources": SOURCES, "quality": quality}, folder)


def failures(evidence, **quality):
    """Each failed check's message, by its name."""
    failed = check(evidence, settings(**quality), ()).filter(outcome="failed")
    return dict(failed.select("check_name", "message").rows())
