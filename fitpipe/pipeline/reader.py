"""`fitpipe.open`: the published release from Python, without a run.

Each method imports what it needs, so that opening waits for neither DuckDB nor SciPy."""

import logging
from collections.abc import Mapping
from datetime import date
from typing import TYPE_CHECKING, Literal, overload

import polars as pl

from fitpipe.core.errors import InputError, storage_faults
from fitpipe.core.settings import Settings
from fitpipe.pipeline.arguments import File, as_day, place_of
from fitpipe.report.overview import blocking_findings
from fitpipe.store import Release, Warehouse
from fitpipe.store.published_settings import changed_settings
from fitpipe.store.release import MANIFEST

if TYPE_CHECKING:
    from fitpipe.core.explanation import Explanation
    from fitpipe.publish.queries import Parameters
    from fitpipe.report.comparison import Comparison
    from fitpipe.report.effects import Effect
    from fitpipe.report.products import Product

log = logging.getLogger(__name__)


@storage_faults()
def open(config: File | Settings | None = None) -> "Reader":
    """The release that is published now. `config` is a settings file or its folder."""
    place = place_of(config)
    warehouse = Warehouse(place)
    if checks := [row["check_name"] for row in blocking_findings(warehouse)]:
        log.warning(
            "The quality gate blocked the last run (%s), so it published nothing. `fitpipe show` "
            "says why.",
            ", ".join(checks),
        )
    release = warehouse.require_published()
    if isinstance(place, Settings) and (names := changed_settings(place, release)):
        log.warning("These tables are by earlier settings for: %s.", ", ".join(names))
    return Reader(warehouse, release)


class Reader:
    """One run's results, whatever is published later. It keeps no file open."""

    def __init__(self, warehouse: Warehouse, release: Release) -> None:
        self._warehouse, self._release = warehouse, release
        self.run_id, self.as_of = release.run_id, release.as_of

    def table(self, name: str) -> pl.DataFrame:
        """A published table or view."""
        from fitpipe.publish.queries import read_table

        return read_table(self._stored(), name)

    def sql(self, query: str, parameters: "Parameters" = None) -> pl.DataFrame:
        """One DuckDB select over the tables and views, with values for any `?` or `$name`."""
        from fitpipe.publish.queries import read_query

        return read_query(self._stored(), query, parameters)

    @storage_faults()
    def compare(
        self,
        first: str,
        second: str,
        *,
        grain: Literal["all", "recent"] = "all",
        start: date | str | None = None,
        end: date | str | None = None,
        segments: Mapping[str, str] | None = None,
    ) -> "Comparison":
        """Whether `first` is better than `second`, on the lines that both scored."""
        from fitpipe.pipeline.comparing import compare_models
        from fitpipe.report.notebook import DrawnComparison

        if grain not in ("all", "recent"):
            raise InputError(f'grain: "{grain}" is no period to compare in. Give all or recent.')
        days = _day("start", start), _day("end", end)
        found = compare_models(self._current(), first, second, grain, *days, segments)
        return DrawnComparison(**vars(found))

    @storage_faults()
    def explain(self, order_id: str | int) -> "Explanation":
        """Why each line of an order has its label, and which cell it fell in."""
        from fitpipe.pipeline.explain import explain
        from fitpipe.report.notebook import DrawnExplanation

        return DrawnExplanation(**vars(explain(self._current(), str(order_id))))

    @overload
    def products(self, *, all: bool = False) -> pl.DataFrame: ...

    @overload
    def products(self, product_id: str | int) -> "Product": ...

    @storage_faults()
    def products(
        self, product_id: str | int | None = None, *, all: bool = False
    ) -> "pl.DataFrame | Product":
        """Those that run small or large, worst first; or one product's sizes, weeks and reasons."""
        from fitpipe.report.notebook import DrawnProduct
        from fitpipe.report.products import flagged_products, one_product

        if product_id is None:
            return flagged_products(self._stored(), all)
        return DrawnProduct(**vars(one_product(self._stored(), str(product_id))))

    @storage_faults()
    def experiments(self) -> "list[Effect]":
        """What showing advice did to returns: each arm beside its control."""
        from fitpipe.report.notebook import DrawnEffects

        return DrawnEffects(self._stored())

    def export(
        self, file: File, *, known_by: date | str | None = None, overwrite: bool = False
    ) -> int:
        """Write the labelled lines to a Parquet or CSV file, and give their number."""
        from fitpipe.pipeline.export import export

        return export(self._current(), file, _day("known_by", known_by), overwrite)

    def __repr__(self) -> str:
        return f"<fitpipe run {self.run_id}, as of {self.as_of}>"

    def _repr_html_(self) -> str:
        from fitpipe.report.notebook import summary_html

        return summary_html(self._stored())

    @storage_faults()
    def _stored(self) -> Release:
        if not (self._release.folder / MANIFEST).exists():
            raise InputError(f"The tables of run {self.run_id} are gone. Call fitpipe.open again.")
        return self._release

    @storage_faults()
    def _current(self) -> Warehouse:
        """For what reads the cache, which serves only the published run."""
        if self._warehouse.require_published() != self._release:
            raise InputError(
                f"Other tables were published after run {self.run_id} was opened. Call "
                "fitpipe.open again."
            )
        return self._warehouse


def _day(name: str, given: date | str | None) -> date | None:
    return None if given is None else as_day(name, given)
