"""The ways in which tags make a statement about fit, as patterns over the output of `tagged`.

In a rule each name stands for one tag. After a name, `+` means the direction being stated and `-`
the opposite one. Every repeat is bounded, so matching takes time in proportion to the text.
"""

import re

from fitpipe.labels.words import DIRECTIONS

_DIRECTED = {
    **{role: role for role in ("SIZE", "LENGTH", "FEEL", "OTHER", "SAYS")},
    "ADJECTIVE": "(?:SIZE|LENGTH|FEEL)",
    "COMPARATIVE": "MORE(?:_LENGTH)?",
}
_OPEN = {
    "AREA": "AREA_[A-Z]+",
    "WORD": r"[^\x20A-Z]+",  # one that has no tag
    "ANY": r"(?:[^\x20S]|S[^T])[^\x20]*",  # anything but STOP
}

_LINK = "(FILLER|IS|DEGREE|TO)"
_AREAS_BEFORE = f"(AREA ((AND|OR) AT? FILLER? AREA){{0,2}} {_LINK}{{0,4}})"
# A further area must end its clause, or "tight at the waist and legs too long" would take it.
_AREAS_AFTER = (
    "(AT FILLER{0,2} AREA FILLER?"
    " (((AND|OR) AT? FILLER{0,2} AREA FILLER?){1,2} (STOP|AND))? | AREA (STOP|AND))"
)

_STATEMENTS = (
    "SAYS+",  # wouldn't zip
    "NOT (IS|DEGREE){0,2} ADJECTIVE- ENOUGH",  # not long enough
    "NOT (IS|DEGREE){0,2} ENOUGH ADJECTIVE-",  # pas assez long
    "(ME|BODY) DEGREE{0,2} TOO (SIZE-|LENGTH-)",  # I am too short for it
    f"WANT ({_LINK}|WORD|WANT|AT){{0,5}} OTHER-",  # should have sized up
    f"(WANT|EXPECT) ({_LINK}|WANT){{0,5}} COMPARATIVE-",  # wish it were longer
    "OTHER- BETTER",  # a size up would fit
    "(RUNS|FITS)? TOO ADJECTIVE+",  # too small
    "(RUNS|FITS) DEGREE{0,3} (ADJECTIVE+|COMPARATIVE+)",  # runs a bit small
    "(IS|DEGREE) COMPARATIVE+ | COMPARATIVE+ THAN",  # much smaller
    "AT FILLER (ADJECTIVE+|COMPARATIVE+) SIDE",  # on the small side
    "FEEL+",  # tight
)
# "Very small" is about fit at the end of a clause, but not in "a very small mark".
_ADJECTIVE_ALONE = (
    f"({_AREAS_BEFORE} | (IS|DEGREE) TO? | START ((FILLER|WORD){{0,3}} IS)? DEGREE{{0,3}} TO?)"
    f" ADJECTIVE+ ({_AREAS_AFTER}|STOP|AND|OR|AT|DEGREE) | ADJECTIVE+ AT FILLER{{0,2}} AREA"
)

# These look like statements and are not. Matching them uses their words up.
_NOT_ABOUT_FIT = (
    f"(START (FILLER|WORD){{0,2}})? THING ({_LINK}|RUNS){{0,4}} TOO? (ADJECTIVE|COMPARATIVE)",
    "(RUNS|FITS)? TOO? ADJECTIVE THING",  # loose threads
    "TOO ADJECTIVE IS FILLER NOT STOP",  # zu klein ist es nicht
)
_NEGATED = f"({_LINK}|RUNS|WANT|TOO){{0,5}} (AT FILLER)? ANY"
_CANCELLED = (
    f"NOT {_NEGATED} (OR {_NEGATED}){{0,2}}",  # not too tight or too loose
    "(DOUBT|EXPECT) ANY{0,12}",  # worried it would be small
    "INTENDED (FILLER|IS|TO|WANT){0,4} (ADJECTIVE|COMPARATIVE|SAYS|OTHER)",  # meant to be loose
    "(ME|BODY) (WORD{1,3} AND)? (FILLER|DEGREE|AT){0,3} (SIZE|LENGTH|COMPARATIVE)",  # I am short
)


def _pattern(rule: str, direction: str = DIRECTIONS[0]) -> str:
    """The regular expression for a rule."""
    opposite = DIRECTIONS[1 - DIRECTIONS.index(direction)]
    ways = {"+": direction.upper(), "-": opposite.upper(), "": "TOO_[A-Z]+"}

    def tag(found: re.Match[str]) -> str:
        name, way = found.groups()
        text = f"{_DIRECTED[name]}_{ways[way]}" if name in _DIRECTED else _OPEN.get(name, name)
        return rf"(?:\x20{text}\x20)"

    return re.sub("([A-Z]+)([+-]?)", tag, rule.replace("(", "(?:")).replace(" ", "")


_STATEMENT = f"{_AREAS_BEFORE}? ({'|'.join(_STATEMENTS)}) {_AREAS_AFTER}? | {_ADJECTIVE_ALONE}"
STATEMENTS = {direction: _pattern(_STATEMENT, direction) for direction in DIRECTIONS}
# Of the passages that start at one word, the first in this order is taken.
PASSAGE = "|".join(
    [*map(_pattern, _NOT_ABOUT_FIT), *STATEMENTS.values(), *map(_pattern, _CANCELLED)]
)
# In "too tight and long", the "too" covers both.
SHARED_TOO = f"({_pattern('TOO ADJECTIVE (AND|OR)')})({_pattern('ADJECTIVE')})"
# In passing, "it is quite long" may only describe the garment. It counts beside a complaint.
REMARK = "^" + _pattern("(IS|DEGREE|AT FILLER)") + " (?:MORE_)?LENGTH_[A-Z_]+ (?: [A-Z]+ )?$"
