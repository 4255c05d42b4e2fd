"""The report: one HTML file that needs nothing else."""

from base64 import b64encode
from collections.abc import Sequence
from hashlib import sha256
from pathlib import Path
from typing import Any

import polars as pl
from jinja2 import Environment, FileSystemLoader, StrictUndefined
from markupsafe import Markup

from fitpipe.labels.rules import RULES
from fitpipe.report import figures, label_summary, sentences
from fitpipe.report.cards import cards
from fitpipe.report.charts import recall_chart
from fitpipe.report.comparison import compare
from fitpipe.report.model_summary import Standing
from fitpipe.report.overview import Overview, blocking_findings
from fitpipe.report.trends import trends
from fitpipe.store import Release, Warehouse
from fitpipe.store.files import Location, writing
from fitpipe.store.ownership import require_replaceable_report

TEMPLATES = Path(__file__).parent / "templates"
# Together these keep the file under 5 MB. The page says what each of them left out.
MOST_MODELS = 12
MOST_ROWS = 50
MOST_CLASSES = 20
CARD_BYTES = 3_500_000


def write_release(release: Release, target: Location | None) -> Location:
    warehouse = Warehouse(str(release.folder.parent.parent))
    overview = Overview(release, with_segments=True)
    standings = overview.standings[:MOST_MODELS]
    judged = overview.judged[:MOST_MODELS]
    decided = overview.days.group_by("rule").agg(pl.sum("lines"))
    if (target := target or warehouse.report) == warehouse.report:
        require_replaceable_report(target)
    _write(
        target,
        "release.html",
        standings,
        overview=overview,
        label_summary=label_summary,
        blocked=blocking_findings(warehouse),
        trends=trends(overview),
        recall_chart=recall_chart,
        comparisons=[compare(release, judged[0], other) for other in judged[1:]],
        rules=RULES,
        rule_lines=dict(decided.rows()),
    )
    return target


def write_table(standing: Standing, target: Location, skipped_rows: int) -> None:
    """The parts that apply to any labelled table."""
    _write(target, "table.html", [standing], overview=None, skipped_rows=skipped_rows)


def _write(target: Location, template: str, standings: Sequence[Standing], **values: Any) -> None:
    environment = Environment(
        loader=FileSystemLoader(TEMPLATES),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    for name in ("percent", "number", "count", "counted", "interval", "segment_name", "spoken"):
        environment.filters[name] = getattr(figures, name)
    style, script = ((TEMPLATES / name).read_text("utf-8") for name in ("report.css", "report.js"))
    environment.globals |= values | {
        "standings": standings,
        "say": sentences,
        "cards": {
            standing.name: cards(standing, CARD_BYTES // len(standings))
            for standing in standings
            if standing.matrices
        },
        "style": Markup(style),
        "script": Markup(script),
        "script_hash": b64encode(sha256(script.encode()).digest()).decode(),
        "MOST_ROWS": MOST_ROWS,
        "MOST_CLASSES": MOST_CLASSES,
    }
    page = environment.get_template(template).render()
    with writing(target) as stream:
        stream.write(page.encode())
