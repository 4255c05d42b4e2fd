"""Read a size as a place in one or more systems.

A place is a tuple of measures, and one size is smaller than another if no measure is larger. So
32x34 and 34x32 do not compare. A size that spans others, such as S/M, has a measure just outside
each end, and so compares only with sizes beyond it.
"""

import re
import unicodedata
from functools import lru_cache

Place = tuple[float, ...]
Size = dict[str, Place]

LONGEST = 64

_NUMBER = r"(?:\d{1,3}(?:\.\d{1,2})?)"
_REGIONS = "uk|us|eu|de|fr|it|es|au|nz|jp|cn|kr|br|mx|ru|ca|nl"
_HEADINGS = "size|sz|grösse|groesse|gr|taille|talla|taglia|maat|int|intl|international"
_ONE_SIZE = (
    "one[ -]?size(?: fits all)?|os|o/s|osfa|free size|einheitsgrösse|tu|taille unique"
    "|(?:talla |taglia )?[uú]nica|[eé][eé]n maat"
)
# Words beside a size that put it in another range, unlike a colour.
_RANGES = (
    r"\b(?:kid|child|youth|junior|toddler|bab|boy|girl|adult|men|women|ladies|plus|kind|herren"
    r"|damen|enfant|homme|femme|niñ|hombre|mujer|bambin|uomo|donna|heren|dames)"
)
_SPELLINGS = (
    (r"(?<=\d),(?=\d\b)", "."),
    (r"(?<=\d) ?½|(?<=\d) 1/2\b", ".5"),
    (r"(?<=\d) ?⅓|(?<=\d) 1/3\b", ".33"),
    (r"(?<=\d) ?⅔|(?<=\d) 2/3\b", ".67"),
    (rf"\b(?:{_HEADINGS})(?![a-z]) ?[.:=]? ?|^tg?\.? ?(?=\d)|^tg\.? (?=[a-z])", ""),
    (r"^ages? ?([\d /-]+)(?:y|years)?$", r"\1y"),
    (r"\bextra[ -]?", "x"),
    (r"[ -]?(?:small|klein|petit|pequeñ[oa]|chic[oa]|piccol[oa])\b|\bsml?\b", "s"),
    (r"\b(?:medium|med|md|mittel|moyen|median[oa]|media|middel)\b", "m"),
    (r"[ -]?(?:large|gross|grande?|groot)\b|\blr?g\b", "l"),
    (r"\beur\b", "eu"),
    (r"\busa\b", "us"),
    (r"\baus\b", "au"),
    (r"(?<![a-z])(?:months?|mths?|mos?|monate?|mois|mes|meses|mes[ei]|maand(?:en)?|mnd)\b", "m"),
    (r"(?<![a-z])(?:years?|yrs?|jahre?|ans?|a[nñ]os?|ann[oi]|jaar|jr)\b", "y"),
    (r"\b(?:newborn|nb|naissance|recién nacido|neonato)\b", "0m"),
    (r"[\u2010-\u2015]| to |(?<=\d) (?:bis|à|a|tot) (?=\d)", "-"),
    (r"\u00d7", "x"),
    (r'["\u201d\u2033]', ""),
)
# The measures of a cut: its length, twice over so that it can span, and its width.
_CUTS: dict[str, Place] = {
    **dict.fromkeys(("", "r", "reg", "regular"), (0, 0, 0)),
    **dict.fromkeys(("s", "short"), (-1, -1, 0)),
    **dict.fromkeys(("l", "long"), (1, 1, 0)),
    **dict.fromkeys(("p", "petite"), (-1.1, -0.9, 0)),
    **dict.fromkeys(("t", "tall"), (0.9, 1.1, 0)),
    "narrow": (0, 0, -1),
    "wide": (0, 0, 1),
}
_CUP_ORDER = "aa a b c d dd e ee f ff g gg h hh i j jj k"
_CUPS: dict[str, Place] = {cup: (rank, rank) for rank, cup in enumerate(_CUP_ORDER.split())}
_CUPS["ddd"] = (_CUPS["e"][0] - 0.5, _CUPS["f"][0] + 0.5)
_LETTER = r"(?:(?:x{0,6}|[1-9]x)[sl]|m)"


def clean(text: str) -> str:
    """The text in lower case with single spaces."""
    return " ".join(unicodedata.normalize("NFC", text).casefold().split())


@lru_cache(maxsize=65536)
def read_size(text: str) -> Size:
    """The size's place in each system that it names. Empty if it cannot be read."""
    if len(text) > LONGEST:
        return {}
    text = clean(text)
    return _read(text) or _read(_without_other_options(text))


def _without_other_options(text: str) -> str:
    """A variant's name without its colour or fabric: "XS/Navy", "Colour: Red, Size: M"."""
    options = [option.strip() for option in re.split(r"[/|;]|,(?!\d)|(?<!\d) - | - (?!\d)", text)]
    return "/".join(
        option
        for option in options
        if not re.fullmatch(r"[^\d]{3,}", option)
        or option in _CUTS
        or re.search(_RANGES, option)
        or _read(option)
    )


def _read(text: str) -> Size:
    if re.fullmatch(_ONE_SIZE, text):
        return {"one size": (0,)}
    for pattern, spelling in _SPELLINGS:
        text = re.sub(pattern, spelling, text)
    if size := _in_region(text):
        return size
    # A label in two systems: "M (8-10)", "UK 10 / EU 38".
    for separator in (r"[()|]", r"[()|/]"):
        parts = [_in_region(part) for part in re.split(separator, text) if part.strip()]
        size = {system: place for part in parts for system, place in part.items()}
        if len(size) == len(parts):
            return size
    return {}


def _in_region(text: str) -> Size:
    # "1 0" is not 10.
    text = re.sub(r"(?<=\d) (?=\d)", "/", text).replace(" ", "")
    region = ""
    if found := re.fullmatch(f"({_REGIONS})[-:.]?(.+)", text):
        region, text = found.groups()
    elif found := re.fullmatch(f"(.+?)({_REGIONS})", text):
        text, region = found.groups()
    size = _letters(text) or _age(text) or _numbers(text)
    return {f"{region} {system}".strip(): place for system, place in size.items()}


def _letters(text: str) -> Size:
    if found := re.fullmatch(f"({_LETTER})[-/]({_LETTER})", text):
        low, high = map(_letter, found.groups())
        return {"letter": _span(low, high) + _CUTS[""]} if low < high else {}
    if found := re.fullmatch(f"(?:y|youth|kids)({_LETTER})", text):
        return {"youth": (_letter(found[1]),)}
    cut = "petite|tall|regular|reg|short|long|p|t|r"
    found = re.fullmatch(rf"({cut}|)[-/]?(?:({_LETTER})|(\d)x)[-/]?({cut}|)", text)
    if not found or (found[1] and found[4]):
        return {}
    # Brands put 1X anywhere from XL to XXL.
    place = (_letter(found[2]),) * 2 if found[2] else _span(int(found[3]) + 1, int(found[3]) + 2)
    return {"letter": place + _CUTS[found[1] or found[4]]}


def _letter(text: str) -> int:
    steps = 1 + (int(text[0]) if text[0].isdigit() else text.count("x"))
    return {"s": -steps, "m": 0, "l": steps}[text[-1]]


def _age(text: str) -> Size:
    if found := re.fullmatch("([1-5])t", text):
        return {"age": _span(12 * int(found[1]), 12 * int(found[1]))}
    found = re.fullmatch(f"({_NUMBER})(?:([my]?)[-/]({_NUMBER}))?([my])", text)
    if not found:
        return {}
    months = {"m": 1, "y": 12}
    low = float(found[1]) * months[found[2] or found[4]]
    if not found[3]:
        return {"age": (low, low)}
    # Ranges meet at their ends, and a newborn size lies below 0-3 months.
    high = float(found[3]) * months[found[4]]
    return {"age": _span(low, high) if low else (0.25, high + 0.25)} if low < high else {}


def _numbers(text: str) -> Size:
    pair = f"w?({_NUMBER})(?:w?[-/x]l?|w|l)({_NUMBER})l?"
    if found := re.fullmatch(pair, text):
        return {"pair": (_number(found[1]), _number(found[2]))}
    found = re.fullmatch(f"(w|petite|tall|)({_NUMBER})[-/]?([a-z]*)", text)
    if not found or (re.match(r"0\d\d", found[2]) and found[2] != "000"):
        return {}
    before, number, after = found[1], _number(found[2]), found[3]
    if before == "w":
        return {"waist": (number, *_CUTS[after])} if after in _CUTS else {}
    if before + after in _CUTS:
        return {"number": (number, *_CUTS[before + after])}
    if before:
        return {}
    if after in _CUPS:
        return {"bra": (number, *_CUPS[after])}
    return {f"number {after}": (number,)} if after in ("w", "n", "cm", "mm", "in") else {}


def _number(text: str) -> float:
    """00 lies below 0, and 000 below that."""
    return float(text) if text.strip("0") else 1.0 - len(text)


def _span(low: float, high: float) -> Place:
    return (low - 0.25, high + 0.25)
