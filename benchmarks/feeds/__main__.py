"""Plant faults in returns feeds, run ordinary shops too, and print Markdown tables of the result.

A false fit is a line that came back, is missing from the feed, and would be labelled fit if the
feed were trusted through its newest return. A fault is caught if the run is blocked, or if nine
in ten of its false fits get no label.
"""

import argparse
import logging
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
from polars import col

from benchmarks.feeds import runs
from benchmarks.feeds.shops import FAULTS, ORDINARY, missing_weeks

parser = argparse.ArgumentParser(prog="python -m benchmarks.feeds", description=__doc__)
parser.add_argument("tables", nargs="*", default=["faults", "ordinary", "smallest"])
parser.add_argument("--runs", type=int, default=50, help="of each kind of shop")
parser.add_argument("--whole", action="store_true", help="run the whole pipeline, on files")
parser.add_argument("--seed", type=int, default=1)
arguments = parser.parse_args()
logging.disable(logging.WARNING)


def trials(judge, name, make, daily=None):
    """The mean, over the runs, of each figure that `judge` gives."""
    figures = []
    with TemporaryDirectory() as root:
        for number in range(arguments.runs):
            rng = np.random.default_rng([arguments.seed, number, *name.encode()])
            shop = make(rng, daily or np.exp(rng.uniform(np.log(20), np.log(2000))))
            # Runs on counts share a warehouse, for the verdicts that it remembers.
            folder = Path(root) / str(number * arguments.whole)
            folder.mkdir(exist_ok=True)
            rules, is_blocked = (runs.whole if arguments.whole else runs.counted)(shop, folder)
            figures.append(judge(None if rules is None else closed_lines(shop, rules), is_blocked))
    return np.nanmean(figures, axis=0)


def closed_lines(shop, rules):
    seen = shop.returns.remove("is_broken")
    closed = shop.lines.filter(col("day") <= seen["back"].max() - runs.WAIT).join(rules, on="line")
    is_seen = col("line").is_in(seen["line"].implode())
    return closed.with_columns(is_missing=col("back").is_not_null() & ~is_seen)


def is_prevented(lines, _):
    return lines is not None and ((lines.filter("is_missing")["rule"] == "kept").mean() or 0) <= 0.1


def is_caught(lines, is_blocked):
    return is_prevented(lines, is_blocked) or is_blocked()


def harm(lines, is_blocked):
    held = np.nan if lines is None else (~lines["rule"].is_in(["kept", "reason"])).mean()
    return is_blocked(), held


def row(*cells):
    print("|", " | ".join(c if isinstance(c, str) else f"{c:.1%}" for c in cells), "|", flush=True)


def header(*names):
    print()
    row(*names)
    print("|" + "---|" * len(names))


if "faults" in arguments.tables:
    header("Fault", "Caught")
    for name, make in FAULTS.items():
        row(name, trials(is_caught, name, make))
if "ordinary" in arguments.tables:
    header("Ordinary shop", "Blocked", "Closed lines held back")
    for name, make in ORDINARY.items():
        row(name, *trials(harm, name, make))
if "smallest" in arguments.tables:
    sizes = (20, 200, 2000)
    header("Returns missing", *(f"Prevented at {daily:,} lines a day" for daily in sizes))
    for share, length in ((1, 4), (1, 7), (0.5, 10), (0.5, 21), (0.35, 42), (0.25, 42)):
        name, make = (
            f"{share:.0%} for {length} days",
            partial(missing_weeks, share=share, length=length),
        )
        row(name, *(trials(is_prevented, name, make, daily) for daily in sizes))
