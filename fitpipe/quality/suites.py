"""Read the built-in suites and the user's own, without importing Great Expectations."""

from collections.abc import Collection
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal

from pydantic import BaseModel, ConfigDict, Field, ValidationError

from fitpipe.core.errors import InputError
from fitpipe.core.resources import bundled
from fitpipe.core.settings import Settings


class Expectation(BaseModel):
    """One entry of a suite file, in the library's own format."""

    model_config = ConfigDict(extra="forbid")

    type: str
    kwargs: dict[str, Any] = {}
    severity: Literal["critical", "warning", "info"] = "critical"
    description: str | None = None
    meta: dict[str, Any] | None = None
    id: Any = None
    notes: Any = None
    rendered_content: Any = None

    @property
    def is_blocking(self) -> bool:
        return self.severity == "critical"


class BuiltIn(Expectation):
    """A row-level expectation on the rows of one query. Its `meta` has the `query` under
    `sql/quality`, a `title`, a `message` to fill from a failing row, and the name of its `check`
    if that is not the query's."""

    meta: dict[str, str]

    @property
    def query(self) -> str:
        return self.meta["query"]

    @property
    def check(self) -> str:
        return self.meta.get("check", self.query)

    @property
    def column(self) -> str:
        return str(self.kwargs["column"])


class SuiteFile(BaseModel):
    name: str = Field(min_length=1)
    expectations: list[Expectation] = Field(min_length=1)


@dataclass(frozen=True)
class UserSuite:
    """A suite from the settings. Its name is the name of its check."""

    name: str
    path: str
    frame: str
    expectations: list[Expectation]


def _read(file: Path, shown: str) -> SuiteFile:
    try:
        return SuiteFile.model_validate_json(file.read_text(encoding="utf-8-sig"))
    except OSError as error:
        raise InputError(f"{shown}: {error.strerror}. Correct it in [quality.suites].") from None
    except ValidationError as error:
        first = error.errors()[0]
        problem = ": ".join(filter(None, [".".join(map(str, first["loc"])), first["msg"]]))
    except UnicodeError:
        problem = "it is not UTF-8"
    raise InputError(
        f"{shown}: not a Great Expectations suite: {problem}. Write JSON with a name and a list "
        "of expectations, each with its type and kwargs."
    )


def built_in() -> list[BuiltIn]:
    """Every expectation under `expectations/`, the blocking ones first."""
    files = sorted(bundled("expectations").glob("*.json"))
    if not files:
        raise InputError(f"{bundled('expectations')}: no suites here. Install fitpipe again.")
    return [BuiltIn(**dict(each)) for file in files for each in _read(file, str(file)).expectations]


def user_suites(settings: Settings) -> list[UserSuite]:
    """The suites that `[quality.suites]` names."""
    suites = []
    taken = {expectation.check for expectation in built_in()}
    for frame, paths in settings.quality.suites.items():
        for path in paths:
            suite = _read(settings.folder / Path(path).expanduser(), path)
            if suite.name in taken:
                raise InputError(
                    f'{path}: another check is named "{suite.name}". Rename the suite.'
                )
            taken.add(suite.name)
            suites.append(UserSuite(suite.name, path, frame, suite.expectations))
    return suites


def validate_accept(settings: Settings, accept: Collection[str]) -> None:
    """Refuse a suite that cannot be read, or a name that is no check's."""
    names = {each.check for each in built_in()} | {suite.name for suite in user_suites(settings)}
    if unknown := sorted(set(accept) - names):
        raise InputError(
            f'--accept: no check is named "{unknown[0]}". Use one of: {", ".join(sorted(names))}.'
        )
