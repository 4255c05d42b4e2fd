import polars as pl
import pytest

from fitpipe.core.facts import LABELLED_LINES, conform
from fitpipe.matching.cluster_keys import with_cluster_keys

# Two lines as product_id, sku and size, and how many products they show.
CASES = {
    "product_id decides": ([("p", "A-S", None), ("p", "B-M", None)], 1),
    "letter sizes": ([(None, "TEE-RED-S", None), (None, "tee-red_2XL", None)], 1),
    "the line's own size": ([(None, "JEAN/30", "30"), (None, "JEAN/32", "32")], 1),
    "other stems": ([(None, "TEE-S", "S"), (None, "TOP-S", "S")], 2),
    "a serial number is no size": ([(None, "SKU-30", "M"), (None, "SKU-31", None)], 0),
    "barcodes": ([(None, "4006381333931", "S"), (None, None, None)], 0),
}


@pytest.mark.parametrize(("rows", "products"), CASES.values(), ids=CASES)
def test_a_product_is_its_id_or_its_skus_stem(rows, products):
    lines = conform(pl.DataFrame(rows, ["product_id", "sku", "size"], orient="row"), LABELLED_LINES)
    assert with_cluster_keys(lines)["product_key"].drop_nulls().n_unique() == products
