"""Tell which of two exports is newer, from evidence that survives a copy: dates and names."""

import re
from dataclasses import dataclass
from datetime import date
from pathlib import PurePosixPath

from fitpipe.sources.lakes.data_file import commit_of

# 2026-03, 20260331, 2026/03/31, 2026-03-31T0800
_YEAR_FIRST = re.compile(
    r"(?<!\d)(?<!\d\d[-_.]\d\d[-_.])20\d\d[-_./]?(?:0[1-9]|1[0-2])(?:[-_./T: ]?\d\d)*(?!\d)"
)
# 31-03-2026, 3.31.26 and 31032026 do not sort by date.
_YEAR_LAST = re.compile(r"\d[-_.]\d\d?[-_.]\d\d|\d{4}20\d\d")


@dataclass(frozen=True, order=True)
class Export:
    """One file of a source. They sort from the oldest to the newest."""

    # As digits: the later of the date in its name and the latest on its rows, and then each.
    reaches: str
    named_for: str
    latest: str
    # Its name cut into text and numbers, so that _9 comes before _10.
    numbered: tuple[str | int, ...]
    name: str

    @classmethod
    def of(cls, name: str, latest_row: date | None) -> "Export":
        if commit := commit_of(name):
            return cls("", "", "", commit, name)
        named_for = re.sub(r"\D", "", "".join(_YEAR_FIRST.findall(name)[-1:]))
        latest = f"{latest_row:%Y%m%d}" if latest_row else ""
        pieces = re.split(r"([0-9]+)", name.removesuffix(PurePosixPath(name).suffix))
        numbered = tuple(int(piece) if at % 2 else piece for at, piece in enumerate(pieces))
        return cls(max(named_for, latest), named_for, latest, numbered, name)

    def surely_replaces(self, older: "Export") -> bool:
        """Whether there is evidence that this is newer than one that sorts before it.

        Later rows are not enough where the names disagree: a file of corrections has old dates.
        """
        if commit_of(self.name) and self.numbered[0] == older.numbered[0]:
            return self.numbered > older.numbered
        if older.named_for and (self.reaches, self.named_for) > (older.reaches, older.named_for):
            return True
        names = [_YEAR_FIRST.sub("", export.name) for export in (self, older)]
        if any(map(_YEAR_LAST.search, names)):
            return self.latest > older.latest
        is_series = len({re.sub(r"[\W\d_]", "", name) for name in names}) == 1
        is_series &= self.named_for == older.named_for
        return self.numbered > older.numbered and (is_series or self.latest > older.latest)
