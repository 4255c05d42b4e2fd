import itertools
import random

import polars as pl
import pytest

from fitpipe.core.settings.labels import Labels
from fitpipe.labels import compare_sizes, size_key, size_steps, sizes_far_apart


def compare(pairs, by=compare_sizes, **settings):
    first, second = (pl.Series(sizes, dtype=pl.String) for sizes in zip(*pairs, strict=True))
    signs = by(first, second, Labels(**settings))
    return dict(zip(pairs, signs, strict=True))


def keys(sizes, **settings):
    return size_key(pl.Series(sizes), Labels(**settings))


ASCENDING = {
    "letters": "3XS;XXS;x-small;Small;med;L;Extra Large;2XL;XXX-Large;6XL",
    "plus": "L;1X;2X;3X",
    "two letters in one": "XS/S;S/M;M-L;XL",
    "cuts": "PS;M Petite;M;Large Tall;XLT",
    "youth": "YS;Youth M;YL",
    "numbers": "000;00;0;2;08;10;12.0",
    "half sizes": "7;7.5;8;8½;9,5;10 1/2",
    "thirds": "EU 42;EU 42 2/3;43⅓ EU",
    "regions": "UK 8;uk10;12 UK;Size UK 14",
    "German": "Gr. 36;38;Größe 40",
    "waist by length": "30x30;W30 L32;32/32;32W x 34L;W34/L34;36W 34L",
    "waist": "W28;W30;w 32",
    "lengths": "38S;38R;40 Regular;40L;42 Long",
    "bras": "32A;32B;34B;34 D;34DD;36F;36FF;38G",
    "women's": "14W;16W",
    "ages": "Newborn;0-3M;3-6 months;12 Monate;18m;2T;3T;4-5 years;6Y;7-8 yrs;Age 10",
    "foreign ages": "naissance;3 mois;6 mesi;9 meses;12 mnd;2 ans;3 años;4 anni;5 à 6 ans;8 jaar",
    "headings": "Int:XS;Talla: S;Taille M;Tg. L;maat XL",
    "numbers with headings": "T36;T. 38;tg 40;Taglia 42",
    "words abroad": "Petit;Mediana;Groot;Extra grande",
    "with a colour": "XS/Navy;Off White / S;Colour: Red, Size: M;L - Medium Wash;XL | Écru",
    "ages with a colour": "3 - 6 Months / Sage;2 - 3 Years / Navy;Navy / 3-4Y",
    "heights": "92;104;128;164",
    "two systems on a label": "S (4-6);M (8-10);L",
    "two regions on a label": "UK 8 / EU 36;EU 38;UK 12 / EU 40",
}


@pytest.mark.parametrize("ladder", ASCENDING.values(), ids=ASCENDING)
def test_each_size_is_smaller_than_the_next(ladder):
    pairs = list(itertools.pairwise(ladder.split(";")))
    assert compare(pairs) == dict.fromkeys(pairs, -1)
    assert keys(ladder.split(";")).is_unique().all()


def test_spellings_of_one_size():
    pairs = [
        ("Medium", "m"),
        ("XXL", "2xl"),
        ("extra small", "X S"),
        ("8", "8.0"),
        ("9½", "9,5"),
        ("32x34", "W32 L34"),
        ("UK10", "10 uk"),
        ("One Size", "OS"),
        ("Taille unique", "talla única"),
        ("M / Long / Navy", "M long"),
        ("Tall Boy", "tallboy"),
    ]
    assert compare(pairs) == dict.fromkeys(pairs, 0)
    assert [pair for pair in pairs if keys(pair).n_unique() > 1] == []


def test_sizes_that_do_not_compare():
    pairs = [
        ("M", "10"),
        ("UK 10", "EU 38"),
        ("UK 10", "12"),
        ("10", "38"),
        ("32x34", "34x32"),
        ("34C", "36B"),
        ("34DDD", "34E"),
        ("XL", "1X"),
        ("S/M", "M"),
        ("12P", "10"),
        ("24M", "2T"),
        ("YL", "S"),
        ("One size", "M"),
        ("Red", "Blue"),
        ("13", "1"),
        ("UK 12.5", "UK 2"),
        ("S / Kids", "M / Men"),
        ("007", "7"),
        ("M", None),
        (None, None),
    ]
    assert compare(pairs) == dict.fromkeys(pairs)


def test_steps_follow_each_system():
    expected = {
        ("S", "L"): 2,
        ("2XL", "M"): -3,
        ("Medium", "m"): 0,
        ("S (4-6)", "M (8-10)"): 1,
        ("10", "8"): -1,
        ("00", "2"): 2,
        ("EU 36", "EU 42"): 3,
        ("41", "42"): 1,
        ("8", "9.5"): 3,
        ("42", "42 2/3"): 1,
        ("98", "110"): 2,
        ("30x32", "34x32"): 2,
        ("38R", "38L"): 1,
        ("34B", "34D"): 2,
        ("75B", "80B"): 1,
        ("0-3M", "3-6M"): 1,
        ("12-18M", "18-24M"): 1,
        ("4 ans", "6 ans"): 2,
        ("5-6Y", "7-8Y"): 1,
        ("Maxi", "Mini"): -2,
        ("M", "10"): None,
        ("M", None): None,
    }
    ladders = {"own": ["Mini", "Midi", "Maxi"]}
    assert compare(list(expected), size_steps, ladders=ladders) == expected


def test_sizes_for_two_people():
    far = [("3-4Y", "9-10Y"), ("3-4Y", "7-8Y"), ("XXL", "XS"), ("S", "XL"), ("8", "14")]
    near = [("M", "M"), ("S", "L"), ("8", "12"), ("8", "9.5"), ("3-4Y", "5-6Y"), ("98", "110")]
    expected = dict.fromkeys(far, True) | dict.fromkeys(near, False) | {("M", "10"): None}
    assert compare(list(expected), sizes_far_apart) == expected


def test_the_shops_ladders_win():
    ladders = {"own": ["Mini", ["Midi", "II"], "Maxi"], "mixed": ["XL", "1X"], "gauge": [12, 10]}
    expected = {
        ("mini", "MAXI"): -1,
        ("ii", "Mini"): 1,
        ("II", "midi"): 0,
        ("X-Large", "1x"): -1,
        ("12", "10"): -1,
        ("S", "M"): -1,
        ("Mini", "XL"): None,
    }
    assert compare(list(expected), ladders=ladders) == expected
    assert keys(["II", "midi"], ladders=ladders).n_unique() == 1


def test_ladders_that_disagree_do_not_compare():
    assert compare([("a", "b")], ladders={"one": ["a", "b"], "two": ["b", "a"]}) == {
        ("a", "b"): None
    }


def test_fuzzed_sizes_compare_the_same_from_either_side():
    pieces = [
        *'0123456789xXsSmMlLwWtTyYdD/-.,()| ½²٣"\x00\n',
        "uk",
        "EU ",
        "extra ",
        "size",
        "1/2",
        "months",
        "petite",
    ]
    draw = random.Random(0)
    sizes = ["".join(draw.choices(pieces, k=draw.randint(0, 6))) for _ in range(4000)]
    sizes += [piece * 100_000 for piece in pieces]
    pairs = list(zip(sizes, draw.sample(sizes, len(sizes)), strict=True))
    forward, backward = compare(pairs), compare([pair[::-1] for pair in pairs])
    assert set(forward.values()) == {-1, 0, 1, None}
    assert all(backward[b, a] == (sign and -sign) for (a, b), sign in forward.items())
    assert keys(sizes).null_count() == 0
    steps = compare(pairs, size_steps)
    assert all(forward[pair] == (n and -n // abs(n)) for pair, n in steps.items())
