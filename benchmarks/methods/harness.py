"""Count and analyse facts in memory, as a run would, so that many trials are cheap."""

from datetime import date
from itertools import islice

import polars as pl

from fitpipe.analyses import analyse
from fitpipe.core.facts import LABELLED_LINES, PREDICTIONS, conform
from fitpipe.core.frames import optional, stack
from fitpipe.core.settings import Settings
from fitpipe.core.tables import tables
from fitpipe.matching.cluster_keys import with_cluster_keys
from fitpipe.metrics import matrices
from fitpipe.metrics.dimensions import dimensions_of
from fitpipe.metrics.fact_tables import Counting, FactTables
from fitpipe.metrics.pairs import compared_pairs
from fitpipe.metrics.totals import Totals

SOURCES = {kind: {"path": "unused"} for kind in ("orders", "returns", "predictions")}
CHANNEL = "orders"


def as_lines(rows):
    """Labelled lines from only the columns that matter. By default each is closed, and is an
    order of its own."""
    label, number = optional(rows, "label", pl.String), pl.int_range(pl.len())
    defaults = {
        "line_key": number,
        "order_key": number,
        "order_id": pl.col("order_key") if "order_key" in rows else number,
        "order_date": pl.lit(date(2026, 3, 2)),
        "channel": pl.lit(CHANNEL),
        "status": pl.when(label.is_null()).then(pl.lit("excluded")).otherwise(pl.lit("labelled")),
        "is_open": pl.lit(False),
        "is_closed": pl.lit(True),
        "is_unexplained": pl.lit(False),
        "is_returned": label.ne_missing("fit"),
    }
    filled = rows.with_columns(**{k: value for k, value in defaults.items() if k not in rows})
    return with_cluster_keys(conform(filled, LABELLED_LINES)).with_columns(
        month=pl.col("order_date").dt.truncate("1mo")
    )


def as_predictions(rows):
    """Predictions from only the columns that matter. By default row n is for line n, and counts."""
    defaults = {"line_key": pl.int_range(pl.len()), "standing": pl.lit("counts")}
    filled = rows.with_columns(**{k: value for k, value in defaults.items() if k not in rows})
    return conform(filled, PREDICTIONS).filter(pl.col("predicted").is_not_null())


def totals_of(
    counts, lines, predictions, horizon=date(2026, 12, 31), recent=None, renamed=(), **settings
):
    """The counts' sums. `predictions` has a frame for each model, and `settings` are as in TOML.
    `renamed` has expressions to apply to the sums while they still have their `month`."""
    given = Settings.model_validate({"sources": SOURCES, "segments": [], **settings})
    lines = as_lines(lines)
    dimensions = dimensions_of(given.segments)
    counting = Counting(list({matrices.SEGMENT_LINES, *counts}), dimensions, given, recent)
    loaded = FactTables(counting, lines, {m: as_predictions(p) for m, p in predictions.items()})
    subjects = [(), *((model,) for model in predictions), *compared_pairs(predictions)]
    counted = [loaded.count(*models) for models in subjects]

    def stored(count):
        found = (own[count].with_columns(renamed).drop("month") for own in counted if count in own)
        return stack(rows for rows in found if rows.height)

    starts = {"all": lines["order_date"].min()} | ({"recent": recent} if recent else {})
    horizons = dict.fromkeys(lines["channel"].unique(), horizon)
    return Totals(given, horizon, horizons, starts, dimensions, stored)


def side_by_side(count, shops, subject, at_once=25, **settings):
    """Totals for many shops at a time, since a query's fixed cost is most of a small shop's. Each
    is moved to a year of its own, which is added to the name in its `subject` column."""
    shops, year = iter(shops), pl.col("month").dt.to_string(" %Y")
    while batch := list(islice(shops, at_once)):
        lines = stack(
            own.with_columns(pl.col("order_date").dt.offset_by(f"{at}y"))
            for at, (own, _) in enumerate(batch)
        )
        predictions = {model: stack(own[model] for _, own in batch) for model in batch[0][1]}
        renamed = pl.col(f"^{subject}$").cast(pl.String) + year
        yield totals_of([count], lines, predictions, renamed=renamed, **settings)


def analysed(analyses, lines, predictions, **options):
    """What the analyses give, with the tables among it as they would be published."""
    counts = [count for analysis in analyses for count in analysis.counts]
    needs_matrices = any(set(each.reads) & set(tables()) for each in analyses)
    totals = totals_of([*counts, *matrices.COUNTS * needs_matrices], lines, predictions, **options)
    days = as_lines(lines).select("order_date", "status")
    found = _conformed(matrices.metric_tables(totals, days)) if needs_matrices else {}
    return _conformed(analyse(analyses, totals, found))


def _conformed(found):
    return {n: tables()[n].conform(rows) if n in tables() else rows for n, rows in found.items()}
