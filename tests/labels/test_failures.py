import polars as pl
import pytest

from fitpipe.core.classes import TOO_LARGE, TOO_SMALL
from fitpipe.labels import area_name
from tests.labels.shop import label, line

S, L = TOO_SMALL, TOO_LARGE

# A return, the line's body_area, and each area's direction.
CASES = {
    "none named": ({"reason": "too small"}, None, {}),
    "only punctuation": ({"reason": "small", "body_area": ","}, None, {}),
    "the column": ({"reason": "too big", "body_area": "Bust"}, "chest", {"chest": L}),
    "an area of the shop's own": (
        {"reason": "big", "body_area": "Back_Yoke"},
        "back yoke",
        {"back yoke": L},
    ),
    "several in the column": (
        {"reason": "small", "body_area": "waist, Hip"},
        "several",
        {"waist": S, "hips": S},
    ),
    "two words for one area": (
        {"reason": "small", "body_area": "chest/bust"},
        "chest",
        {"chest": S},
    ),
    "the column beats the reason": (
        {"reason": "Too short", "body_area": "arms"},
        "sleeves",
        {"sleeves": S, "length": S},
    ),
    "the reason beats the comment": (
        {"reason": "Waist too tight", "comment": "too short"},
        "waist",
        {"waist": S, "length": S},
    ),
    "Amazon's answers": (
        {"reason": "APPAREL_TOO_SMALL", "comment": "Too Small|Length too short|No"},
        "length",
        {"length": S},
    ),
    "an exchange gives the direction": (
        {"reason": "Length", "exchange_size": "S"},
        "length",
        {"length": L},
    ),
    "no direction at all": ({"reason": "Fit", "body_area": "waist"}, "waist", {}),
    "two directions": ({"comment": "waist tight, legs long"}, "several", {"waist": S, "length": L}),
    "the other way does not explain it": (
        {"reason": "too small", "comment": "sleeves too long"},
        None,
        {"sleeves": L},
    ),
    "one area both ways": ({"comment": "sleeves too long, sleeves too tight"}, "sleeves", {}),
    "a faulty item is not scored": (
        {"reason": "damaged", "comment": "waist too tight"},
        "waist",
        {},
    ),
}


@pytest.mark.parametrize(("back", "body_area", "areas"), CASES.values(), ids=CASES)
def test_where_a_garment_failed(back, body_area, areas):
    labelled = label(line(product_id="2"), line(back, size="M"))
    assert labelled.lines["body_area"].to_list() == [None, body_area]
    assert labelled.areas.rows() == sorted((1, area, way) for area, way in areas.items())


def test_an_open_line_is_not_scored_by_area():
    assert label(line("Waist too tight"), horizons={"web": None}).areas.is_empty()


def test_area_names():
    names = {
        "Waist": "waist",
        " TAILLE": "waist",
        "bust": "chest",
        "Ärmel": "sleeves",
        "Low_Back": "low back",
        " ": None,
        None: None,
    }
    found = pl.DataFrame({"word": list(names)}).select(area_name(pl.col("word")))
    assert found.to_series().to_list() == list(names.values())
