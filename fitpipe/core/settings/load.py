"""Read settings, and say what is wrong with them in the file's own terms."""

import tomllib
from os import PathLike
from pathlib import Path
from typing import Any

from pydantic import ValidationError
from pydantic_core import ErrorDetails

from fitpipe.core.errors import InputError
from fitpipe.core.settings.root import Settings

DEFAULT_FILE = "fitpipe.toml"


def load(path: str | PathLike[str] = DEFAULT_FILE) -> Settings:
    """The settings in a file, or in a folder's `fitpipe.toml`."""
    file = Path(path) / DEFAULT_FILE if Path(path).is_dir() else Path(path)
    try:
        given = tomllib.loads(file.read_text(encoding="utf-8-sig"))
    except OSError as error:
        raise InputError(
            f"{file}: {error.strerror}. Write one with `fitpipe init`, or name one with --config."
        ) from None
    except ValueError as error:
        raise InputError(f"{file}: not valid TOML in UTF-8: {error}") from None
    return validate(given, file.absolute().parent, origin=str(file))


def validate(given: dict[str, Any], folder: Path, origin: str = "settings") -> Settings:
    """Settings from the parsed form of a file in `folder`."""
    if "folder" in given:
        raise InputError(f"{origin}: folder: unknown key. Remove it, or check its spelling.")
    try:
        return Settings.model_validate({**given, "folder": folder}, context={"folder": folder})
    except ValidationError as error:
        problems = dict.fromkeys(_describe(problem) for problem in error.errors())
        raise InputError("\n".join(f"{origin}: {problem}." for problem in problems)) from None


def _describe(problem: ErrorDetails) -> str:
    key = ".".join(str(part) for part in problem["loc"] if part != 0)
    plain = {
        "extra_forbidden": "unknown key. Remove it, or check its spelling",
        "missing": "missing. Add it",
    }
    return f"{key}: {plain.get(problem['type'], problem['msg'].removeprefix('Value error, '))}"
