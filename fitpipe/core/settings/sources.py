"""The `[sources]` section."""

import re
from pathlib import Path
from typing import Annotated, Any, Literal, Self

from pydantic import AfterValidator, BeforeValidator, Field, ValidationInfo, model_validator

from fitpipe.core.inputs import Kind
from fitpipe.core.settings.base import OneOrMore, Section, Zone, as_list
from fitpipe.core.settings.presets import Preset, load_preset

# The names of fitpipe's own sources: a backfill's file, and the start of a stored backfill's.
BACKFILL_FILE, BACKFILL_PREFIX = "backfill", "backfill-"


def _names_its_parts(pattern: str) -> str:
    try:
        groups = set(re.compile(pattern).groupindex)
    except re.error as error:
        raise ValueError(f"not a regular expression: {error}") from None
    if not groups or groups - {"product_id", "size"}:
        raise ValueError("name its groups, as in '(?P<product_id>.+)-(?P<size>[^-]+)'")
    return pattern


def _dotted(given: Any, prefix: str = "") -> Any:
    """Drivers take text under dotted names, which TOML reads as nested tables unless quoted."""
    if not isinstance(given, dict):
        return given
    flat: dict[str, Any] = {}
    for name, value in given.items():
        if isinstance(value, dict):
            flat |= _dotted(value, f"{prefix}{name}.")
        else:
            flat[prefix + name] = str(value).lower() if isinstance(value, int) else value
    return flat


DriverOptions = Annotated[dict[str, str], BeforeValidator(_dotted)]
SkuPattern = Annotated[str, AfterValidator(_names_its_parts)]


class Source(Section):
    """One place that rows of one kind come from."""

    kind: Kind
    name: str = Field(pattern=r"^[\w-]+$")
    path: str | None = None
    # Kept as written, with its ${VARIABLES}, and expanded only to connect.
    uri: str | None = Field(default=None, repr=False, exclude=True)
    connection: str | None = None  # an Airflow connection's id, in place of uri
    options: DriverOptions = Field(default={}, repr=False, exclude=True)
    table: str | None = None
    query: str | None = None
    preset: Preset = Preset()
    columns: dict[str, str] = {}
    values: dict[str, str | bool | int | float] = {}
    id_prefix: str = ""
    timezone: Zone | None = None
    accumulate: bool = False
    encoding: str | None = None
    sheet: str | None = None
    date_order: Literal["dmy", "mdy", "ymd"] | None = None
    sku_pattern: SkuPattern | None = None
    # These two follow from the other sources, unless they are set.
    shopify_ids: bool = False
    product_from_name: bool = True

    @model_validator(mode="after")
    def _has_one_location(self) -> Self:
        if (self.path, self.uri, self.connection).count(None) != 2:
            raise ValueError("give either path, or uri (or connection) with table or query")
        if (self.table is not None) + (self.query is not None) != (self.path is None):
            raise ValueError("uri needs exactly one of table and query, and path takes neither")
        if self.options and self.path is not None:
            raise ValueError("options are for a database's driver, and path takes none")
        return self


Several = Annotated[tuple[Source, ...], OneOrMore]


class Sources(Section):
    """Every source, by kind. Unnamed ones are called `orders`, `orders_2` and so on."""

    orders: Several = Field(min_length=1)
    returns: Several = Field(min_length=1)
    predictions: Several = ()
    products: Several = ()
    customers: Several = ()
    feedback: Several = ()

    @model_validator(mode="before")
    @classmethod
    def _name_each(cls, given: Any, info: ValidationInfo) -> Any:
        def named(kind: str, position: int, source: Any) -> Any:
            name = kind if position == 1 else f"{kind}_{position}"
            if not isinstance(source, dict):
                return source
            return {"name": name, **implied, **source, "kind": kind, "preset": preset(source)}

        def preset(source: dict[str, Any]) -> Preset:
            name, folder = source.get("preset"), (info.context or {}).get("folder", Path())
            return Preset() if name is None else load_preset(name, folder)

        if not isinstance(given, dict):
            return given
        every = [source for sources in given.values() for source in as_list(sources)]
        presets = [preset(source) for source in every if isinstance(source, dict)]
        implied = {
            "shopify_ids": any(preset.shopify_ids for preset in presets),
            "product_from_name": not given.get("products"),
        }
        return {
            kind: [named(kind, n, source) for n, source in enumerate(as_list(sources), start=1)]
            for kind, sources in given.items()
        }

    @model_validator(mode="after")
    def _names_differ(self) -> Self:
        names = [source.name for source in self.every()]
        if repeated := sorted({name for name in names if names.count(name) > 1}):
            raise ValueError(f'two sources are named "{repeated[0]}". Give each its own name')
        if taken := [name for name in names if f"{name}-".startswith(BACKFILL_PREFIX)]:
            raise ValueError(f'the name "{taken[0]}" is kept for backfills. Choose another')
        return self

    def every(self) -> list[Source]:
        """All sources, orders first."""
        return [source for kind in type(self).model_fields for source in getattr(self, kind)]
