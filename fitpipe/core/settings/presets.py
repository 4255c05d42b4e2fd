"""A preset: one TOML file that says how a platform's exports become the input columns."""

import tomllib
from pathlib import Path

from pydantic import Field, ValidationError

from fitpipe.core.inputs import Kind
from fitpipe.core.resources import PACKAGE
from fitpipe.core.settings.base import Section

BUILT_IN = PACKAGE / "sources" / "presets"


class OrderFields(Section):
    """Says that an order's own fields are on its first row alone."""

    order: str
    line_headers: tuple[str, ...]  # how the other headers start


class Export(Section):
    """One report of a platform."""

    kind: Kind
    title: str
    needs: tuple[str, ...] = Field(min_length=1)
    reads: tuple[str, ...] = ()
    # Sets of headers, any one of which tells it from other files, where `needs` cannot.
    signs: tuple[tuple[str, ...], ...] = ()
    order_fields: OrderFields | None = None
    query: str


class Named(Section):
    """How `init` knows a file that has no headers of its own: by a word in its path."""

    kind: Kind
    word: str
    title: str


class Preset(Section):
    """It is part of its source's settings, so an edit to it has the source read again."""

    name: str = ""  # as the settings write it
    export: tuple[Export, ...] = ()
    named: Named | None = None
    shopify_ids: bool = False
    reasons: dict[str, str] = {}
    statuses: dict[str, str] = {}

    def exports(self, kind: Kind) -> list[Export]:
        return [export for export in self.export if export.kind == kind]


def built_in() -> list[str]:
    return sorted(file.stem for file in BUILT_IN.glob("*.toml"))


def load_preset(name: object, folder: Path) -> Preset:
    """A built-in preset by its name, or the user's own by its path from `folder`."""
    if name in built_in():
        file = BUILT_IN / f"{name}.toml"
    elif isinstance(name, str) and name.endswith(".toml"):
        file = folder / name
    else:
        raise ValueError(
            f'no preset "{name}". Use one of {", ".join(built_in())}, or the path of a .toml file'
        )
    try:
        return Preset.model_validate({**tomllib.loads(file.read_text("utf-8-sig")), "name": name})
    except OSError as error:
        raise ValueError(f"preset {name}: {error.strerror}. Correct its path") from None
    except ValidationError as error:
        first = error.errors()[0]
        place = ".".join(map(str, first["loc"]))
        raise ValueError(f"preset {name}: {place}: {first['msg']}") from None
    except ValueError as error:
        raise ValueError(f"preset {name}: not valid TOML in UTF-8: {error}") from None
