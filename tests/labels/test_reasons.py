import json

import polars as pl
import pytest

from fitpipe.core.settings.labels import Labels
from fitpipe.labels import reason_codes
from fitpipe.labels.reasons import read_reasons, shown_reasons
from fitpipe.labels.words import data


def read(reasons, **own):
    found = read_reasons(pl.Series(reasons), Labels(reasons=own))
    return {reason: (meaning, area) for reason, meaning, area, _ in found.rows()}


CASES = {
    " Too-SMALL ": ("too_small", None),
    "toolarge": ("too_large", None),
    "ZU_GROSS": ("too_large", None),
    "Artikel ist zu groß": ("too_large", None),
    "SIZE_BIG": ("too_large", None),
    "CR-APPAREL_TOO_SMALL": ("too_small", None),
    "AMZ-PG-APP-TOO-LARGE": ("too_large", None),
    "Wrong fit: too small": ("too_small", None),
    "01 - Too small": ("too_small", None),
    "Too small/tight": ("too_small", None),
    "Too big / long": ("too_large", None),
    "Too short, too small": ("too_small", None),
    "Too Small (fit)": ("too_small", None),
    "2 sizes too big": ("too_large", None),
    "32 Long": ("unmapped", None),
    "A bit small": ("too_small", None),
    "Too long or too short": ("no_direction", "length"),
    "Too tight and too long": ("no_direction", None),
    "Exchange for smaller": ("too_large", None),
    "Too short": ("too_small", "length"),
    "Inseam too long": ("too_large", "length"),
    "Legs too long": ("too_large", "length"),
    "Legs too tight": ("too_small", "legs"),
    "Sleeves too short": ("too_small", "sleeves"),
    "Loose around thighs": ("too_large", "thighs"),
    "Bust too tight": ("too_small", "chest"),
    "Crotch too tight": ("too_small", "rise"),
    "Cups gaping": ("too_large", "chest"),
    "Zu eng an der Taille": ("too_small", "waist"),
    "Waist too high": ("no_direction", "waist"),
    "Fit": ("no_direction", None),
    "Size": ("no_direction", None),
    "Too big/small": ("no_direction", None),
    "fits": ("taste", None),
    "Type too small": ("taste", None),
    "Heel too high": ("taste", None),
    "Loose seams": ("faulty", None),
    "AMZ-PG-WJ-LOOSE-STONE": ("faulty", None),
    "UNDELIVERABLE_REFUSED": ("undelivered", None),
    "Unknown": ("no_reason", None),
    "-": ("no_reason", None),
    "2": ("unmapped", None),
    "Not too small": ("unmapped", None),
    "Box too big": ("unmapped", None),
    "Took too long": ("faulty", None),
    "Delivery - too long": ("faulty", None),
    "Size is smaller than expected": ("too_small", None),
    "Size larger than expected": ("too_large", None),
    "Right size but too tight": ("too_small", None),
    "Great quality but too big": ("too_large", None),
    "waistTooTight": ("too_small", "waist"),
    "SLEEVESTOOLONG": ("too_large", "sleeves"),
    "Too small - hips": ("too_small", "hips"),
    "Wrong size: small": ("too_small", None),
    "Size up": ("too_small", None),
    "Larger size": ("no_direction", None),
    "Exchange - Large": ("unmapped", None),
    "Sent the wrong size, too small": ("faulty", None),
    "Received a size smaller than ordered": ("faulty", None),
    "I ordered the wrong colour": ("taste", None),
    "Does not match the photo": ("taste", None),
    "Parcel never arrived": ("undelivered", None),
    "Other (please specify)": ("no_reason", None),
    "4 = Artikel zu klein": ("too_small", None),
    "Artikel hat einen Materialfehler": ("faulty", None),
    "Taille trop petite": ("too_small", None),
    "Trop serré à la taille": ("too_small", "waist"),
    "Délai de livraison trop long": ("faulty", None),
    "Problème de taille": ("no_direction", None),
    "Me queda pequeño": ("too_small", None),
    "Talla grande": ("too_large", None),
    "Recibí el producto equivocado": ("faulty", None),
    "Taglia troppo grande": ("too_large", None),
    "Ho cambiato idea": ("taste", None),
    "Borstomvang te klein": ("too_small", "chest"),
    "Verkeerde maat besteld": ("no_direction", None),
}


def test_built_in_meanings_and_areas():
    assert read(list(CASES)) == CASES


def test_a_reason_that_may_be_typed_is_not_shown():
    reasons = pl.Series(["TOO_SMALL", "R1", "R2", "too small for Anna", "Anna's is torn", "Anna"])
    assert shown_reasons(reasons, pl.Series(["R2"]), Labels(reasons={"taste": "r1"})) == {
        "too small for Anna": "(text read as too_small)",
        "Anna's is torn": "(text read as faulty)",
        "Anna": "(rare)",
    }


def test_no_reasons():
    assert read_reasons(pl.Series([None], dtype=pl.String), Labels()).is_empty()


def test_the_shops_codes_win():
    own = {"too_large": [2], "taste": ["too long"], "too_small": ["FIT", "cr-style"]}
    assert read(["2", "Too long", "Fit", "CR-STYLE", "STYLE"], **own) == {
        "2": ("too_large", None),
        "Too long": ("taste", None),
        "Fit": ("too_small", None),
        "CR-STYLE": ("too_small", None),
        "STYLE": ("taste", None),
    }


def test_reason_codes_lists_a_code_once_with_its_origin():
    codes = reason_codes(Labels(reasons={"faulty": "style"}))
    style = codes.filter(pl.col("code").str.to_lowercase() == "style")
    assert style.rows() == [("style", "faulty", "settings")]
    assert ("SIZE_BIG", "too_large", "built-in") in codes.rows()


@pytest.mark.parametrize(
    ("meaning", "codes"), data("reasons")["codes"].items(), ids=lambda value: str(value)[:12]
)
def test_no_listed_code_is_shadowed(meaning, codes):
    assert {found for found, _ in read(codes).values()} == {meaning}


def test_every_platform_code_is_known(shared_data):
    formats = shared_data / "formats"
    amazon = pl.read_csv(formats / "amazon/reason_codes.csv")
    shopify = json.loads((formats / "shopify/admin_2026-04_return_types.json").read_text())
    codes = [
        *amazon["code"],
        *amazon["unprefixed_equivalent"],
        *shopify["ReturnReason"],
        *pl.read_csv(formats / "shopify/return_reason_definitions_subset.csv")["name"],
        *pl.read_csv(formats / "ebay/reason_codes_seen.csv")["code"],
        *pl.read_csv(formats / "zalando/reason_codes.csv")["description"],
    ]
    found = read(codes)
    assert [code for code in codes if found[code][0] == "unmapped"] == []
    assert [code for code, same in amazon.rows() if found[code] != found[same]] == []
