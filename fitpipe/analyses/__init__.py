"""The analyses that turn counts into decisions. Each is a module here with an `ANALYSIS`."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from functools import cache
from graphlib import TopologicalSorter
from importlib import import_module
from pkgutil import iter_modules

import polars as pl

from fitpipe.core import parallel
from fitpipe.core.facts import Frames
from fitpipe.metrics.counts import Count
from fitpipe.metrics.totals import Totals

NOTES = "analysis_notes"


@dataclass(frozen=True)
class Analysis:
    """`derive` takes the totals and, by keyword, each frame that it `reads`: a metric or coverage
    table, `line_days`, or one that another analysis `gives`. A frame that it leaves out is empty.
    """

    derive: Callable[..., Frames]
    gives: tuple[str, ...]
    counts: tuple[Count, ...] = ()
    reads: tuple[str, ...] = ()


def noted(analysis: str, notes: Sequence[str], is_unused: bool = False) -> Frames:
    """What an analysis lacks, as rows of `analysis_notes`. It is unused if the shop gives it
    nothing at all to work on."""
    schema = {"analysis": pl.String, "note": pl.String, "is_unused": pl.Boolean}
    rows = [(analysis, note, is_unused) for note in notes]
    return {NOTES: pl.DataFrame(rows, schema, orient="row")}


@cache
def every_analysis() -> list[Analysis]:
    modules = (import_module(f"{__name__}.{found.name}") for found in iter_modules(__path__))
    return [module.ANALYSIS for module in modules if hasattr(module, "ANALYSIS")]


def analyse(analyses: Iterable[Analysis], totals: Totals, tables: Frames) -> Frames:
    """The tables, with all that the analyses give. Each runs after those whose frames it reads."""
    every, found, notes = list(analyses), dict(tables), [noted("", [])[NOTES]]
    order = TopologicalSorter(
        {a: [b for b in every if b is not a and set(b.gives) & set(a.reads)] for a in every}
    )

    def derive(analysis: Analysis) -> Frames:
        read = {name: found.get(name, pl.DataFrame()) for name in analysis.reads}
        return analysis.derive(totals, **read)

    order.prepare()
    while ready := order.get_ready():
        for given in list(parallel.each(derive, ready)):
            notes += [given.pop(NOTES)] if NOTES in given else []
            found |= given
        order.done(*ready)
    return found | {NOTES: pl.concat(notes)}
