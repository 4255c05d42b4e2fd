"""The `[labels]` section."""

from datetime import date
from typing import Annotated, Self

from pydantic import AfterValidator, ConfigDict, Field, model_validator

from fitpipe.core.settings.base import OneOrMore, Section

Days = Annotated[int, Field(ge=0, le=3650)]
Words = Annotated[tuple[str, ...], OneOrMore]


def _each_once(ladder: tuple[tuple[str, ...], ...]) -> tuple[tuple[str, ...], ...]:
    sizes = [size for rung in ladder for size in {"".join(s.casefold().split()) for s in rung}]
    if len(sizes) > len(set(sizes)):
        raise ValueError("a size is on two rungs. List each once, from small to large")
    return ladder


# Sizes from small to large. A rung is one size, or a list of its spellings.
Ladder = Annotated[
    tuple[Annotated[Words, Field(min_length=1)], ...],
    Field(min_length=2),
    AfterValidator(_each_once),
]


def _has_words(phrases: tuple[str, ...]) -> tuple[str, ...]:
    if not all(any(map(str.isalnum, phrase)) for phrase in phrases):
        raise ValueError("every phrase needs a letter or a digit")
    return phrases


Wording = Annotated[Words, AfterValidator(_has_words)]


class Match(Section):
    """Order lines chosen by order date, and by the values of any other columns."""

    model_config = ConfigDict(extra="allow", coerce_numbers_to_str=True)
    __pydantic_extra__: dict[str, Words]

    first: date | None = Field(default=None, alias="from")
    last: date | None = Field(default=None, alias="to")

    @property
    def values(self) -> dict[str, tuple[str, ...]]:
        """The accepted values of each named column."""
        return self.__pydantic_extra__

    @model_validator(mode="after")
    def _picks_some_lines(self) -> Self:
        if not (self.first or self.last or self.values):
            raise ValueError('this would match every line. Add "from", "to" or a column')
        if self.first and self.last and self.first > self.last:
            raise ValueError('"from" is after "to". Swap them')
        return self


class Window(Match):
    """A return window for the matching lines."""

    days: Days


class FewReturns(Section):
    """Where and when few returns are the truth, and no sign of a gap in the feed."""

    model_config = ConfigDict(coerce_numbers_to_str=True)

    source: str | None = None
    channel: str | None = None
    category: str | None = None
    first: date | None = Field(default=None, alias="from")
    last: date | None = Field(default=None, alias="to")

    @property
    def dates(self) -> tuple[date, date]:
        return self.first or date.min, self.last or date.max

    def is_about(self, **subject: str) -> bool:
        """Whether the subject has every name that this entry gives."""
        named = self.model_dump(include={"source", "channel", "category"}, exclude_none=True)
        return named.items() <= subject.items()

    def always_covers(self, **subject: str) -> bool:
        return not (self.first or self.last) and self.is_about(**subject)


class Reasons(Section):
    """The shop's own reason codes, by meaning."""

    model_config = ConfigDict(coerce_numbers_to_str=True)

    too_small: Words = ()
    too_large: Words = ()
    no_direction: Words = ()
    taste: Words = ()
    faulty: Words = ()
    undelivered: Words = ()
    no_reason: Words = ()

    @model_validator(mode="after")
    def _one_meaning_each(self) -> Self:
        meanings: dict[str, str] = {}
        for meaning, codes in self:
            for code in codes:
                first = meanings.setdefault("".join(filter(str.isalnum, code.casefold())), meaning)
                if first != meaning:
                    raise ValueError(f'"{code}" is under both {first} and {meaning}. Keep one')
        return self


class Phrases(Section):
    """The shop's own phrases for reading comments."""

    too_small: Wording = ()
    too_large: Wording = ()
    negation: Wording = ()
    ignore: Wording = ()


class Labels(Section):
    """Everything that decides a line's label."""

    model_config = ConfigDict(coerce_numbers_to_str=True)

    return_window_days: Days = 30
    grace_days: Days = 14
    returns_complete_through: date | None = None
    windows: tuple[Window, ...] = ()
    skip: tuple[Match, ...] = ()
    few_returns: tuple[FewReturns, ...] = ()
    reasons: Reasons = Reasons()
    phrases: Phrases = Phrases()
    ladders: dict[str, Ladder] = Field(default_factory=dict)

    def columns(self) -> set[str]:
        """The order columns that `skip` and `windows` look at."""
        return {column for match in (*self.skip, *self.windows) for column in match.values}
