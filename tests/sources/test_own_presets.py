import pytest

from fitpipe.core.errors import InputError
from fitpipe.core.fingerprint import fingerprint
from fitpipe.sources import presets
from tests.sources.reading import configured, read, written

PRESET = """
[[export]]
kind = "orders"
title = "till's day book"
needs = ["Ticket", "Article", "Day"]
query = '''
select unit, "row", Ticket as order_id, upper(Article) as sku, "Day" as ordered_at from raw
'''
"""
BOOK = "Ticket,Article,Day\n1,private-m,2026-01-01\n"


def test_a_preset_beside_the_settings_is_recognised_and_read(tmp_path):
    written(tmp_path, PRESET, "till.preset.toml")
    assert presets.recognise(tmp_path, ["Day", "ticket", "Article"]) == [
        ("till.preset.toml", "orders", "till's day book")
    ]
    assert read(written(tmp_path, BOOK), preset="till.preset.toml").rows["sku"][0] == "PRIVATE-M"


def test_an_edit_to_a_preset_changes_its_sources_fingerprint(tmp_path):
    def named(text):
        written(tmp_path, text, "till.toml")
        return fingerprint(configured(tmp_path, "orders", {"path": "a", "preset": "till.toml"})[0])

    assert named(PRESET) == named(f"# A remark\n{PRESET}") != named(PRESET.replace("upp", "low"))


FAULTS = {
    "export.0.need": ("needs", "need"),
    "not valid TOML": ("]]", "]"),
    "day book: Binder Error.*Tickt": ("Ticket as", "Tickt as"),
    'must select unit and "row"': ("unit, ", ""),
    "gives no ordered_at": ("ordered_at", "day"),
    "fails on a value": ("upper(Article)", "Article::int"),
    "Permission Error": ("from raw", 'from raw, read_csv("other.csv")'),
}


@pytest.mark.parametrize(("message", "edit"), FAULTS.items(), ids=FAULTS)
def test_a_faulty_preset_is_named_and_quotes_no_value(tmp_path, message, edit):
    written(tmp_path, PRESET.replace(*edit), "till.toml")
    with pytest.raises(InputError, match=message) as raised:
        read(written(tmp_path, BOOK), preset="till.toml")
    assert "private" not in str(raised.value)


@pytest.mark.parametrize(("name", "message"), [("shopfy", "shopify"), ("a.toml", "its path")])
def test_an_unknown_preset_is_refused(tmp_path, name, message):
    with pytest.raises(InputError, match=message):
        read(written(tmp_path, BOOK), preset=name)
