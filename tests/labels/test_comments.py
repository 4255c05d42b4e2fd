import random
import re
from collections import Counter

import polars as pl
import pytest

from fitpipe.core.classes import TOO_LARGE, TOO_SMALL
from fitpipe.core.settings.labels import Labels
from fitpipe.labels import read_comments
from fitpipe.labels.grammar import PASSAGE
from fitpipe.labels.words import LANGUAGES, roles

S, L = TOO_SMALL, TOO_LARGE


def read(comments, column="direction", **phrases):
    found = read_comments(pl.Series(comments), Labels(phrases=phrases))
    said = {comment: set() for comment in comments}
    for row, value in found.select("row", column).drop_nulls().rows():
        said[comments[row]].add(value)
    return said


CASES = {
    "too small": (
        {S},
        [
            "too small",
            "TOO SMALL!!!",
            "Small",
            "way to small",
            "too_small",
            "too   small 😞",
            "Runs a bit small",
            "it was very tight",
            "a bit short",
            "The jeans are a little short.",
            "on the small side",
            "smaller than expected",
            "Couldn\u2019t zip it",
            "Love it just too small",
            "I'm afraid it's too small",
            "Too Small|Length too short|No",
            "not as expected too small",
        ],
    ),
    "too large": (
        {L},
        [
            "too big",
            "HUGE",
            "baggy",
            "I was swimming in it",
            "much bigger than the last pair",
            "Too Large|Waist too large|Yes",
            "comes up large",
            "ended up being too big",
            "lovely but too long for me",
        ],
    ),
    "advice for a larger size": (
        {S},
        [
            "should have sized up",
            "Size up!",
            "need a bigger size",
            "order one size up",
            "wish it was longer",
            "expected it to be bigger",
            "a size up would have been better",
            "keeping the larger one",
            "I am too big for it",
        ],
    ),
    "advice for a smaller size": (
        {L},
        [
            "should've sized down",
            "go down a size",
            "please exchange for a smaller size",
            "I'm too short for this",
            "I sized up and it was too big",
        ],
    ),
    "negation": (
        set(),
        [
            "not too small",
            "It isn't too big",
            "wasn't at all tight",
            "doesn't run small",
            "not too tight or too loose",
            "neither too big nor too small",
            "no need to size up",
            "I don't think it runs small",
            "shouldn't have sized up",
            "didn't feel like it was too tight",
        ],
    ),
    "a negation that leaves a complaint": (
        {S},
        [
            "not big enough",
            "isn't long enough",
            "didn't fit too small",
            "doesn't really fit too tight",
            "not too big, too small",
            "not my style too small",
            "No, too small",
        ],
    ),
    "fears, conditions and hearsay": (
        set(),
        [
            "worried it would be too small",
            "reviews said it runs big",
            "if it is too tight I will say",
            "bought two in case one was too tight",
            "the 8 would have been too big",
        ],
    ),
    "not about fit": (
        set(),
        [
            "",
            "ordered a small",
            "change to large",
            "want to return the larger size",
            "loose threads",
            "the box was too big",
            "delivery took too long",
            "The logo is too small",
            "a very small mark",
            "I'm very short",
            "my hips are big",
            "made me look huge",
            "meant to be loose",
            "I usually size up",
            "smells so gross",
            "no longer needed",
            "nice colour. It is quite long",
        ],
    ),
    "two directions": (
        {S, L},
        [
            "waist tight, legs long",
            "too big/small",
            "too tight and long",
            "M too small, L too big",
            "tight in the hips and a bit long",
            "Bund zu eng, Beine zu lang",
        ],
    ),
    "zu klein": (
        {S},
        [
            "zu klein",
            "Fällt sehr klein aus",
            "faellt leider kleiner aus",
            "passt nicht zu eng",
            "Die Hose ist etwas kurz",
            "spannt über der Brust",
            "nicht lang genug",
            "brauche eine Nummer größer",
            "Hätte eine Nummer groesser bestellen sollen",
        ],
    ),
    "zu groß": (
        {L},
        [
            "viel zu groß",
            "ZU GROSS",
            "sitzt zu locker",
            "bitte eine Nummer kleiner",
            "rutscht",
        ],
    ),
    "nichts zur Passform": (
        set(),
        [
            "nicht zu klein",
            "fällt nicht groß aus",
            "weder zu eng noch zu weit",
            "zu klein ist es nicht",
            "Lieferung dauerte zu lang",
            "nach knapp zwei Wochen kaputt",
            "gefällt mir nicht",
        ],
    ),
    "too small in other languages": (
        {S},
        [
            "C'est beaucoup trop petit",
            "jolie robe mais elle taille petit",
            "pas assez long",
            "il me faut une taille au-dessus",
            "Ne me va pas trop serre",
            "Me queda un poco pequena",
            "no es lo suficientemente largo",
            "necesito una talla más",
            "È troppo stretto",
            "la gonna è un po' corta",
            "mi serve una taglia in più",
            "Valt erg klein",
            "past niet, veel te strak",
            "ik heb een maat groter nodig",
            "Not as described|zu klein",
        ],
    ),
    "too large in other languages": (
        {L},
        [
            "un peu trop large",
            "j'aurais dû prendre une taille en dessous",
            "Los pantalones son muy anchos",
            "quiero una talla más pequeña",
            "veste grande",
            "più largo del previsto",
            "De broek is heel wijd",
            "graag een maat kleiner",
        ],
    ),
    "nothing in other languages": (
        set(),
        [
            "ce n'est pas trop petit",
            "j'avais peur qu'il soit trop grand",
            "je suis petite",
            "livraison trop longue",
            "assez grand",
            "no me queda grande",
            "la caja era muy grande",
            "pedí la talla pequeña",
            "non è troppo stretto",
            "niet te groot",
            "levering duurde te lang",
        ],
    ),
    "English with words of other languages": (
        set(),
        ["Petite", "it is very petite", "the room is ample", "Grand!", "wore it in Los Angeles"],
    ),
}


@pytest.mark.parametrize(("directions", "comments"), CASES.values(), ids=CASES)
def test_directions(directions, comments):
    assert read(comments) == dict.fromkeys(comments, directions)


def test_areas():
    expected = {
        "too small": set(),
        "too long": {"length"},
        "too tight around the bust": {"chest"},
        "waist is fine, sleeves too long": {"sleeves"},
        "waist and hips were a bit snug": {"waist", "hips"},
        "too tight in the arms and shoulders": {"sleeves", "shoulders"},
        "waist too tight legs too long": {"waist", "length"},
        "tight at the waist and hips too loose": {"waist", "hips"},
        "not tight in the waist": set(),
        "An den Schultern zu eng": {"shoulders"},
        "Ärmel zu kurz": {"sleeves"},
        "trop serré au niveau des épaules": {"shoulders"},
        "me aprieta en la cintura": {"waist"},
        "maniche troppo lunghe": {"sleeves"},
        "heel strak bij de heupen": {"hips"},
        "too tight at the heel": {"feet"},
    }
    assert read(list(expected), "area") == expected


def test_the_shops_phrases_win():
    phrases = {
        "too_small": ["za mały", "(a+)+$"],
        "too_large": ["Za Duży!", "snug"],
        "negation": ["nie"],
        "ignore": ["runs big"],
    }
    expected = {
        "Jest ZA  mały.": {S},
        "za duży": {L},
        "nie za mały": set(),
        "snug": {L},
        "runs big": set(),
        "za małym": set(),
        "aaaa": set(),
        "too small": {S},
    }
    assert read(list(expected), **phrases) == expected


def built_in_phrases(languages=LANGUAGES):
    return [phrase for name in languages for words in roles(name).values() for phrase in words]


@pytest.mark.parametrize("language", LANGUAGES)
def test_a_phrase_has_one_role(language):
    uses = Counter(built_in_phrases([language]))
    assert [phrase for phrase in uses if uses[phrase] > 1] == []


def test_the_grammar_repeats_nothing_longer_than_a_word():
    assert not re.search(r"\)[*+]|,\}", PASSAGE)


def test_fuzzed_comments_read_the_same_alone_or_together():
    draw = random.Random(0)
    pieces = [
        *built_in_phrases(),
        *["too", "not", "STOP", "AREA_X", "\x00", "İ", "|", "\n", "🙂", "$1"] * 30,
    ]
    comments = [" ".join(draw.choices(pieces, k=draw.randint(0, 12))) for _ in range(3000)]
    comments += [piece * 20_000 for piece in ("very ", "not ", "waist and ", " ", "a", "if ")]
    together = read(comments)
    assert {frozenset(said) for said in together.values()} == {
        *map(frozenset, ([], [S], [L], [S, L]))
    }
    sample = comments[::10]
    assert read(sample) == {comment: together[comment] for comment in sample}
