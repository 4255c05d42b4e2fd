"""How far apart two places in one size system are.

Only the two sizes are consulted, never the rest of the catalogue, so that a line's label does not
depend on which other lines a run happens to see.
"""

from typing import NamedTuple, Self

from fitpipe.labels.size_systems import Place

# Sizes this many whole sizes apart are for two people: S and XL, 8 and 14, 3 years and 6.
FAR_APART = 3
# Bare numbers this far apart, one at least twice the other, are in two systems: 10 and 38.
OTHER_SYSTEM_GAP = 19
# Children's shoes run up to 13½ and start again at 1.
LAST_CHILD_SHOE = 13.5
WRAPPED_GAP = 9


class Gap(NamedTuple):
    """The distance between two sizes."""

    steps: float
    is_far: bool

    @classmethod
    def of(cls, whole_sizes: float, step: float = 1) -> Self:
        """A gap of so many whole sizes, in a range with a size at every `step` of them."""
        return cls(whole_sizes / step, whole_sizes >= FAR_APART)


def is_comparable(system: str, first: Place, second: Place) -> bool:
    """Whether the order of the two numbers is surely the order of the sizes."""
    low, high = sorted((first[0], second[0]))
    if system in ("number", "pair", "bra") and high - low >= OTHER_SYSTEM_GAP and high >= 2 * low:
        return False
    may_wrap = low >= 1 and high <= LAST_CHILD_SHOE and high - low >= WRAPPED_GAP
    return not ("number" in system and may_wrap)


def gap_between(system: str, first: Place, second: Place) -> Gap:
    """The gap in the measure that differs most. Cuts such as petite and long are left out."""
    kind = system.split()[-1]
    if kind == "letter":
        return Gap.of(abs(_middle(first) - _middle(second)))
    if kind == "youth":
        return Gap.of(abs(first[0] - second[0]))
    if kind == "age":
        return _ages(first, second)
    gaps = [_numbers(first[0], second[0])]
    if kind == "pair":
        gaps.append(_numbers(first[1], second[1]))
    if kind == "bra":
        gaps.append(Gap.of(abs(_middle(first[1:]) - _middle(second[1:]))))
    return Gap(max(gap.steps for gap in gaps), any(gap.is_far for gap in gaps))


def _middle(place: Place) -> float:
    return (place[0] + place[1]) / 2


def _numbers(first: float, second: float) -> Gap:
    low, high = sorted((first, second))
    gap = high - low
    if low % 1 or high % 1:  # shoes, in halves or in two thirds
        return Gap.of(gap, 0.5 if gap % 0.5 == 0 else 2 / 3)
    if high >= 62 and low % 6 == high % 6 == 2:  # children's heights: 92, 98, 104
        return Gap.of(gap / 6)
    if low >= 60 and low % 5 == high % 5 == 0:  # bands and belts in centimetres
        return Gap.of(gap / 5)
    if low < 0:  # 00 is read as -1, and is one size below 0
        return Gap.of(max(high, 0) / 2 + min(high, 0) - low)
    return Gap.of(gap / 2 if low % 2 == high % 2 == 0 else gap)


def _ages(first: Place, second: Place) -> Gap:
    def rung(months: float) -> float:
        """Sizes come every three months up to a year, every six up to two, and then yearly."""
        return min(months / 3, 2 + months / 6, 4 + months / 12)

    gap = abs(rung(_middle(first)) - rung(_middle(second)))
    # 5-6 years is followed by 7-8 in many ranges.
    are_ranges = all(high - low >= 12 for low, high in (first, second))
    return Gap.of(gap, 2 if are_ranges and gap % 2 == 0 else 1)
