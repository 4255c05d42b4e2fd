"""Run fitpipe beside its alternatives, check that they agree, and print a Markdown table."""

import argparse

from benchmarks import matrices, runs, wide
from benchmarks.timing import WORK

SUITES = {
    "runs": runs.main,
    "matrix": matrices.main,
    "wide": wide.main,
    "history": runs.history,
    "month": runs.large_month,
}

parser = argparse.ArgumentParser(prog="python -m benchmarks", description=__doc__)
parser.add_argument("suites", nargs="*", default=["runs", "matrix"], help=", ".join(SUITES))
parser.add_argument("--lines", type=int, default=10_000_000)
parser.add_argument("--repeats", type=int, default=3)
arguments = parser.parse_args()
WORK.mkdir(parents=True, exist_ok=True)
print("| Work | Time and peak memory | Ratios |\n|---|---|---|")
for suite in arguments.suites:
    SUITES[suite](arguments.lines, arguments.repeats)
