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


def trials(name, make, daily=None):
    """For each run: whether it was blocked, the share of closed lines held back, and whether its
    false fits were prevented."""
    for number in range(arguments.runs):
        rng = np.random.default_rng([arguments.seed, number, *name.encode()])
        shop = make(rng, daily or np.exp(rng.uniform(np.log(20), np.log(2000))))
        with TemporaryDirectory() as folder:
            rules = (runs.whole if arguments.whole else runs.counted)(shop, Path(folder))
        if rules is None:
            yield True, np.nan, True
            continue
        seen = shop.returns.remove("is_broken")
        closed = shop.lines.filter(col("day") <= seen["back"].max() - runs.WAIT).join(
            rules, on="line"
        )
        unseen = closed.drop_nulls().join(seen, on="line", how="anti")
        is_held = ~closed["rule"].is_in(["kept", "reason"])
        yield False, is_held.mean(), (unseen["rule"] == "kept").sum() <= unseen.height / 10


def shares(*trial):
    return np.ma.masked_invalid(np.array(list(trials(*trial)), float)).mean(axis=0)


def row(*cells):
    print("|", " | ".join(c if isinstance(c, str) else f"{c:.1%}" for c in cells), "|", flush=True)


def header(*names):
    print()
    row(*names)
    print("|" + "---|" * len(names))


if "faults" in arguments.tables:
    header("Fault", "Caught", "By a block")
    for name, make in FAULTS.items():
        blocked, _, caught = shares(name, make)
        row(name, caught, blocked)
if "ordinary" in arguments.tables:
    header("Ordinary shop", "Blocked", "Closed lines held back")
    for name, make in ORDINARY.items():
        row(name, *shares(name, make)[:2])
if "smallest" in arguments.tables:
    sizes = (20, 200, 2000)
    header("Returns missing", *(f"Caught at {daily:,} lines a day" for daily in sizes))
    for share, length in ((1, 4), (1, 7), (0.5, 10), (0.5, 21), (0.35, 42), (0.25, 42)):
        name, make = (
            f"{share:.0%} for {length} days",
            partial(missing_weeks, share=share, length=length),
        )
        row(name, *(shares(name, make, daily)[2] for daily in sizes))
