"""Results that draw themselves in a notebook, in the commands' words. Users' text stays text."""

from collections.abc import Callable, Iterator
from html import escape
from io import StringIO

import polars as pl
from rich.console import Console

from fitpipe.core.explanation import Explanation
from fitpipe.report.comparison import Comparison
from fitpipe.report.effects import Effect, effects
from fitpipe.report.experiments import print_experiments
from fitpipe.report.explanation import explanation_lines
from fitpipe.report.figures import printable
from fitpipe.report.products import HEADERS, Product, table_row
from fitpipe.report.summary import print_summary
from fitpipe.report.terminal import console, print_lines, print_table
from fitpipe.store import Release


def printed(write: Callable[[Console], None]) -> str:
    """What a command would print, as plain text wherever this runs."""
    write(console(file=(text := StringIO()), force_jupyter=False, color_system=None))
    return text.getvalue().rstrip()


def as_html(text: str) -> str:
    return f'<pre style="white-space: pre-wrap">{escape(text)}</pre>'


def summary_html(release: Release) -> str:
    return as_html(printed(lambda out: print_summary(out, release)))


class Drawn:
    """Text, then any frames."""

    def _print(self, out: Console) -> None:
        raise NotImplementedError

    def _frames(self) -> Iterator[pl.DataFrame]:
        yield from ()

    def __repr__(self) -> str:
        return "\n".join([printed(self._print), *map(str, self._frames())])

    def _repr_html_(self) -> str:
        return as_html(printed(self._print)) + "".join(f._repr_html_() for f in self._frames())


class DrawnComparison(Drawn, Comparison):
    def _print(self, out: Console) -> None:
        print_lines(out, self.verdict, *(f"- {detail}" for detail in self.details))


class DrawnExplanation(Drawn, Explanation):
    def _print(self, out: Console) -> None:
        out.print(*map(printable, explanation_lines(self)), sep="\n")


class DrawnProduct(Drawn, Product):
    def _print(self, out: Console) -> None:
        print_table(out, HEADERS, [table_row(self.fit)], text_columns=3)

    def _frames(self) -> Iterator[pl.DataFrame]:
        yield from (self.sizes, self.weeks, self.reasons)


class DrawnEffects(Drawn, list[Effect]):
    def __init__(self, release: Release) -> None:
        super().__init__(effects(release))
        self._release = release

    def _print(self, out: Console) -> None:
        print_experiments(out, self._release)
