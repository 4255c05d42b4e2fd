from datetime import date
from pathlib import Path

import polars as pl
from click.testing import CliRunner

import fitpipe
from fitpipe.cli import main
from fitpipe.core.classes import CLASSES
from fitpipe.report.matrices import standing_of

DOCS = Path(__file__).parents[2] / "docs"
END = date(2026, 12, 31)
BRANDS = {"brand 01": "</script><script>alert(1)</script>", "brand 02": '[red] & <b>"O\'Neil"'}


def cli(*arguments):
    return CliRunner().invoke(main, list(map(str, arguments)), catch_exceptions=False)


def folder_of(result):
    """Where a run's settings are."""
    return result.release.folder.parents[2]


def overall(result, table, model, grain="all"):
    return result.table(table).filter(model=model, grain=grain, dimension="all")


def weighted(grid, classes=CLASSES, **columns):
    """A matrix as a labelled table with a weight `n`."""
    return pl.DataFrame(
        {"actual": actual, "predicted": predicted, "n": float(lines), **columns}
        for actual, row in zip(classes, grid, strict=True)
        for predicted, lines in zip(classes, row, strict=True)
    )


def standing(table, **options):
    found = fitpipe.matrix(table, "actual", "predicted", weight="n", **options)
    frames = found.confusion_cells, found.class_metrics, found.segment_metrics
    return standing_of("table", *frames, found.weak_segments)


def texts(page, selector):
    return [" ".join(text.split()) for text in page.locator(selector).all_text_contents()]


def pick(page, model):
    page.locator("#picker select").select_option(model)


def table_report(folder, rows, *options):
    data, file = folder / "table.csv", folder / "table.html"
    pl.DataFrame(rows).write_csv(data)
    result = cli("matrix", data, "--actual", "a", "--predicted", "p", "--report", file, *options)
    assert result.exit_code == 0
    return file
