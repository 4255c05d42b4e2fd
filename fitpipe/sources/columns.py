"""Decide which header feeds which column, and what each kind of source cannot do without."""

import re
from collections.abc import Collection, Mapping, Sequence

from fitpipe.core.errors import InputError
from fitpipe.core.inputs import PROBABILITIES, Kind
from fitpipe.sources.reading import key

# An email address, or the date of a row.
_PRIVATE = re.compile(r"\w@\w|^\d+[-/.]\w+[-/.]\d")

# A need is met by any one of its options, and an option by all of its columns.
Need = tuple[tuple[str, ...], ...]


def _one_of(*names: str) -> Need:
    return tuple((name,) for name in names)


_LINE: Need = (("order_id", "line_id"), ("order_id", "sku"))
# A garment that is brought to a store often comes without its order.
_IN_STORE: Need = (("customer_id", "sku"),)
_BROWSED: Need = tuple(
    (shopper, "product_id", "predicted_at", size)
    for shopper in ("customer_id", "session_id")
    for size in ("size", "recommended_size")
)
NEEDS: dict[Kind, tuple[Need, ...]] = {
    "orders": (_LINE, _one_of("ordered_at")),
    "returns": (_LINE + _IN_STORE, _one_of("returned_at")),
    "predictions": (
        _one_of("model"),
        _LINE + _BROWSED,
        (("predicted",), PROBABILITIES, ("recommended_size",)),
    ),
    "products": (_one_of("product_id", "sku"),),
    "customers": (_one_of("customer_id"),),
    "feedback": (_LINE, _one_of("fit"), _one_of("answered_at")),
}
# A return that names no line is of the whole order.
ROW_NEEDS: dict[Kind, tuple[Need, ...]] = {
    **NEEDS,
    "returns": (_one_of("order_id") + _IN_STORE, _one_of("returned_at")),
}


def lacking(kind: Kind, present: Collection[str]) -> list[str]:
    """The fewest columns that would meet every need."""
    gaps = (
        [[name for name in option if name not in present] for option in need]
        for need in NEEDS[kind]
    )
    return [name for options in gaps for name in min(options, key=len)]


def match(headers: Sequence[str], wanted: Mapping[str, str], file: str) -> dict[str, int]:
    """The position of each wanted header that is there, whatever its case or spacing."""
    positions: dict[str, list[int]] = {}
    for position, header in enumerate(headers):
        positions.setdefault(key(header), []).append(position)
    chosen = {}
    for name, header in wanted.items():
        alike = positions.get(key(header), [])
        exact = [position for position in alike if headers[position] == header] or alike
        if len(exact) > 1:
            raise InputError(
                f'{file}: {len(exact)} columns are called "{header}". Rename all but one.'
            )
        if exact:
            chosen[name] = exact[0]
    return chosen


def listing(headers: Sequence[str], wanted: Collection[str]) -> str:
    """Headers for a message. A row that is really data may be private, and is not quoted."""
    named = [header.strip()[:40] for header in headers if header.strip()]
    is_known = not set(map(key, named)).isdisjoint(map(key, wanted))
    is_data = any(_PRIVATE.search(cell) or (cell.isdigit() and not is_known) for cell in named)
    if not named or is_data:
        return "no header row"
    return ", ".join(named[:80])
