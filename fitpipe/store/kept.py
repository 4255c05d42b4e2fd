"""What the sources cannot rebuild: run history, backfills, accumulated rows and erasures.

Every document under `kept/` states its format. Whoever changes a format raises FORMAT and
migrates older documents in `read_kept`.
"""

from typing import Any, TypeVar

from pydantic import BaseModel, ValidationError

from fitpipe.core.errors import DamagedError, InputError
from fitpipe.store.files import Location, read_json, write_json

FORMAT = 1
Document = TypeVar("Document", bound=BaseModel)


def write_kept(target: Location, document: dict[str, Any]) -> None:
    write_json(target, {"format": FORMAT, **document})


def read_kept(kind: type[Document], source: Location) -> Document | None:
    """The document, or None if there is none."""
    if (document := read_json(source)) is None:
        return None
    try:
        if (found := document.pop("format")) > FORMAT:
            raise InputError(
                f"{source}: written in format {found}, and this fitpipe reads up to {FORMAT}. "
                "Upgrade fitpipe."
            )
        return kind.model_validate(document)
    except (ValidationError, AttributeError, LookupError, TypeError) as error:
        raise DamagedError.of(source) from error
