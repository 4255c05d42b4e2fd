"""What a file lost on its way is named, and what it only spells another way is read."""

import polars as pl
import pytest

import fitpipe
from fitpipe.core.errors import InputError
from fitpipe.sources.formats import text
from tests.sources.reading import read, written


def sized(folder, *sizes):
    lines = "".join(f"1,A,2026-01-01,{size}\n" for size in sizes)
    return read(written(folder, f"order_id,sku,ordered_at,size\n{lines}"))


@pytest.mark.parametrize(
    "size", ["2026-08-10 00:00:00", "8/10/2026", "10-Aug", "08. Okt", "Dec-14"]
)
def test_a_size_that_became_a_date_is_refused(tmp_path, size):
    with pytest.raises(InputError, match=r"file.csv: row 3: size is the date .* as text"):
        sized(tmp_path, "16-18", size)


def test_sizes_that_only_look_like_dates_are_read(tmp_path):
    sizes = ["8-10", "10/12/14", "3-6M", "6 Months", "12 Mois", "2 ans", "3 Monate", "32/34"]
    assert sized(tmp_path, *sizes).rows["size"].to_list() == sizes


def test_an_assumed_code_page_is_reported_once_with_a_garments_word(tmp_path, caplog):
    rows = "order_id,returned_at,customer_id,comment,reason,sku\n1,2026-01-01,Zoë,Émile,Noël,{}\n"
    for name, sku in {"a.csv": "TEE", "b.csv": "Café-M", "c.csv": "Café-L"}.items():
        written(tmp_path, rows.format(sku).encode("cp1252"), name)
    read(tmp_path / "a.csv", "returns")
    read(tmp_path / "[bc].csv", "returns")
    bare, sampled = caplog.messages
    assert "a.csv is not Unicode, and was read as Windows-1252. If" in bare
    assert '"Café-M"' in sampled
    assert "encoding = " in sampled
    caplog.clear()
    read(tmp_path / "b.csv", "returns", encoding="cp1252")
    read(written(tmp_path, rows.format("Café")), "returns")
    assert not caplog.messages


def test_a_file_that_starts_in_ascii_is_utf_8(tmp_path, monkeypatch):
    monkeypatch.setattr(text, "BLOCK", 100)
    assert sized(tmp_path, *["M"] * 20, "Größe 4").rows["size"][-1] == "Größe 4"


@pytest.mark.parametrize("predicted", [[1, 0, 0], [1.0, 0.0, 0.0], ["yes", "no", "no"]])
def test_true_and_one_are_one_class(tmp_path, predicted):
    frame = pl.DataFrame({"y": [True, False, True], "p": predicted})
    frame.write_csv(tmp_path / "t.csv")
    expected = fitpipe.matrix(frame.with_columns(p=pl.Series([True, False, False])), "y", "p")
    for data in (frame, tmp_path / "t.csv"):
        assert fitpipe.matrix(data, "y", "p").confusion_cells.equals(expected.confusion_cells)
