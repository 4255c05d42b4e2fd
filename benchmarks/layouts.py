"""Whether `fitpipe init` and then `fitpipe run` work, unedited, on each layout in layouts.toml.

    python benchmarks/layouts.py [NAME]...

One invented shop is written in each layout. A layout works if the run publishes the right number
of each label. A named layout's output is shown.
"""

import csv
import random
import re
import sys
import tempfile
import tomllib
from collections import Counter
from datetime import date, timedelta
from pathlib import Path
from typing import Any

import polars as pl
from click.testing import CliRunner

import fitpipe
from fitpipe.cli import main
from fitpipe.core.errors import FitpipeError

LINES, DAYS, OPEN_DAYS = 1500, 240, 60
START = date(2026, 1, 1)
SIZES = ("XS", "S", "M", "L", "XL")
REASONS = ("Size too small", "Size too big", "Product was defective")
HEADINGS = ("Size and fit issues", "Size and fit issues", "Quality issues")
LABELS = ("too_small", "too_large", None)


def shop(layout: dict[str, Any]) -> list[dict[str, Any]]:
    draw, lines = random.Random(0), []
    per_order, reasons = layout.get("lines_per_order", 1), layout.get("reasons", REASONS)
    for n in range(LINES):
        order, line = divmod(n, per_order)
        ordered = START + timedelta(order * per_order * DAYS // LINES)
        style, size, why = 10 + n % 37, draw.randrange(len(SIZES)), draw.randrange(12)
        cells = {"n": n + 1, "order": 10_001 + order, "line": line + 1, "customer": 1 + order % 900}
        cells |= {"style": style, "size": SIZES[size], "variant": f"{style}{size}00"}
        cells |= {"ordered": ordered, "delivered": ordered + timedelta(3), "label": "fit"}
        if why < len(LABELS):
            cells |= {
                "returned": ordered + timedelta(draw.randint(5, 20)),
                "heading": HEADINGS[why],
            }
            cells |= {"rma": n + 1, "reason": reasons and reasons[why]}
            cells["label"] = LABELS[why] if reasons else None
        lines.append(cells)
    return lines


def write(folder: Path, layout: dict[str, Any], lines: list[dict[str, Any]]) -> None:
    tables = (lines, [line for line in lines if "returned" in line])
    for (name, text), rows in zip(layout["files"].items(), tables, strict=False):
        cells = (cell.partition(":") for cell in re.split(r" \| |\n", text))
        formats = {header: form.strip() for header, _, form in cells}
        with (folder / name).open("w", newline="", encoding="utf-8") as file:
            file.write(layout.get("title", {}).get(name, ""))
            out = csv.writer(file, delimiter=layout.get("separator", ","))
            out.writerow(formats)
            out.writerows([cell(form, row) for form in formats.values()] for row in rows)


def cell(form: str, row: dict[str, Any]) -> str:
    is_blank = form.startswith("?") and "returned" not in row
    return "" if is_blank else form.removeprefix("?").format(**row)


def verdict(folder: Path, layout: dict[str, Any], *, is_shown: bool) -> str:
    lines = shop(layout)
    write(folder, layout, lines)
    written = CliRunner().invoke(main, ["init", str(folder)], catch_exceptions=False)
    print(written.output * is_shown, end="")
    try:
        labels = fitpipe.run(folder, as_of=START + timedelta(DAYS)).table("fit_labels")
    except FitpipeError as error:
        return str(error)
    closed = START + timedelta(DAYS - OPEN_DAYS)
    expected = Counter(line["label"] for line in lines if line["ordered"] < closed)
    found = Counter(labels.filter(pl.col("order_date") < closed)["label"])
    return "works" if found == expected else f"{dict(found)}, and not {dict(expected)}"


if __name__ == "__main__":
    layouts = tomllib.loads(Path(__file__).with_suffix(".toml").read_text("utf-8"))
    for name in sys.argv[1:] or layouts:
        with tempfile.TemporaryDirectory() as folder:
            print(f"{name}: {verdict(Path(folder), layouts[name], is_shown=len(sys.argv) > 1)}")
