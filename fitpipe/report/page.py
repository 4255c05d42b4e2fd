"""The report: one HTML file that needs nothing else."""

import re
from base64 import b64encode
from collections.abc import Sequence
from hashlib import sha256
from pathlib import Path
from typing import Any

import polars as pl
from jinja2 import Environment, FileSystemLoader, StrictUndefined
from markupsafe import Markup, escape

from fitpipe.core.classes import ALL
from fitpipe.labels.rules import RULES
from fitpipe.report import figures, label_summary, products, sentences
from fitpipe.report.charts import rate_chart
from fitpipe.report.comparison import compare
from fitpipe.report.experiments import LOST_SALES
from fitpipe.report.headline import came_back, headline
from fitpipe.report.model_summary import IS_OVERALL, Standing
from fitpipe.report.overview import Overview, blocking_findings
from fitpipe.report.page_data import page_data
from fitpipe.report.trends import recall_trends, return_trend
from fitpipe.store import Release, Warehouse
from fitpipe.store.files import Location, writing
from fitpipe.store.ownership import require_replaceable_report

TEMPLATES = Path(__file__).parent / "templates"
SCRIPTS = ("lists.js", "segments.js", "products.js", "charts.js", "address.js")
FILTERS = (
    *(figures.percent, figures.number, figures.count, figures.counted, figures.interval),
    *(figures.segment_title, figures.column_title, figures.spoken, figures.shortened),
    label_summary.check_title,
)
# Together these keep the file under 5 MB. The page says what each of them left out.
MOST_MODELS = 24
MOST_ROWS = 50
MOST_CLASSES = 20
MOST_BYTES = 4_800_000
# Where the script's lists go. Users' text is escaped, and so cannot hold this.
_DATA = "<!--data-->"


def write_release(release: Release, target: Location | None) -> Location:
    warehouse = Warehouse(str(release.folder.parent.parent))
    overview = Overview(release, with_segments=True)
    shown = overview.candidates[:MOST_MODELS] + overview.models[len(overview.candidates) :]
    judged = overview.judged[:MOST_MODELS]
    decided = overview.days.group_by("rule").agg(pl.sum("lines"))
    if (target := target or warehouse.report) == warehouse.report:
        require_replaceable_report(target)
    _write(
        target,
        "release.html",
        [overview.standing(model) for model in shown],
        overview,
        head=headline(overview),
        blocked=blocking_findings(warehouse),
        flagged=products.flagged_products(release),
        has_products=release.scan("product_fit").head(1).collect().height > 0,
        trends=recall_trends(overview),
        return_trend=return_trend(overview),
        return_segments=_return_segments(release),
        comparisons=[compare(release, judged[0], other) for other in judged[1:]],
        rule_lines=dict(decided.rows()),
    )
    return target


def write_table(standing: Standing, target: Location, skipped_rows: int) -> None:
    """The parts that apply to any labelled table."""
    _write(target, "table.html", [standing], None, skipped_rows=skipped_rows)


def _return_segments(release: Release) -> list[figures.Row]:
    """The segments of single columns, those with the most size returns first."""
    is_single = ~IS_OVERALL & (pl.col("subsegment") == ALL)
    rows = release.scan("return_rates").filter(is_single, pl.col("lines") > 0, grain="all")
    for_size = pl.col("too_small_lines") + pl.col("too_large_lines")
    by_column = rows.sort(-for_size, "dimension", "segment").collect()
    return list(by_column.iter_rows(named=True))


def with_code(text: str) -> Markup:
    """A message, in which `this` is the name of a column or a command."""
    return Markup(re.sub("`([^`]+)`", r"<code>\1</code>", str(escape(text))))


def _write(
    target: Location,
    template: str,
    standings: Sequence[Standing],
    overview: Overview | None,
    **values: Any,
) -> None:
    environment = Environment(
        loader=FileSystemLoader(TEMPLATES),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters |= {function.__name__: function for function in (*FILTERS, with_code)}
    script = "".join((TEMPLATES / name).read_text("utf-8") for name in SCRIPTS)
    environment.globals |= values | {
        "standings": standings,
        "overview": overview,
        "say": sentences,
        "label_summary": label_summary,
        "products": products,
        "came_back": came_back,
        "rate_chart": rate_chart,
        "style": Markup((TEMPLATES / "report.css").read_text("utf-8")),
        "script": Markup(script),
        "script_hash": b64encode(sha256(script.encode()).digest()).decode(),
        "RULES": RULES,
        "LOST_SALES": LOST_SALES,
        "MOST_ROWS": MOST_ROWS,
        "MOST_CLASSES": MOST_CLASSES,
    }
    page = environment.get_template(template).render().encode()
    data = page_data(standings, overview.release if overview else None, MOST_BYTES - len(page))
    with writing(target) as stream:
        stream.write(page.replace(_DATA.encode(), data.encode()))
