import pytest

from tests.sources.reading import read, written

NOBODY_KEPT = [
    *("Cancelled", "wc-canceled", "CANCELLED_BY_BUYER", "Shipped - Lost in Transit", "Unpaid"),
    *("Delivery refused", "Shipped - Returned to Seller", "PendingPayment", "Not delivered", "RTO"),
    *("Storniert", "Annahme verweigert", "nicht bezahlt", "Annulée", "Colis perdu", "Impayé"),
    *("Cancelado", "Pendiente de pago", "Annullato", "Smarrito", "Geannuleerd", "Onbetaald"),
]
REFUNDED = ["Refunded", "partially_refunded", "Returned", "Erstattet", "Remboursé", "Reso"]
ORDINARY = [
    *("Shipped", "Shipped - Delivered to Buyer", "Paid", "Not cancelled", "Not returned", ""),
    *("Versendet", "Livrée", "Entregado", "Consegnato", "Verzonden", "Ready for pickup"),
]


def rows_of(folder, kind, header, statuses, **source):
    lines = (f"{number},A,2026-01-01,{status}\n" for number, status in enumerate(statuses))
    head = f"order_id,sku,{'ordered_at' if kind == 'orders' else 'returned_at'},{header}\n"
    return read(written(folder, head + "".join(lines)), kind, **source)


def marked(batch, flag, statuses):
    assert batch.rejected.is_empty()
    flags = batch.rows[flag] if flag in batch.rows else [False] * len(statuses)
    return [status for status, is_set in zip(statuses, flags, strict=True) if is_set]


@pytest.mark.parametrize(
    ("header", "columns"),
    [
        ("Status", {}),
        ("Etat de la commande", {}),
        ("cancelled", {}),
        ("Stage", {"cancelled": "Stage"}),
        ("Stage", {"status": "Stage"}),
    ],
)
def test_an_orders_status_marks_the_lines_that_nobody_kept(tmp_path, header, columns):
    statuses = NOBODY_KEPT + REFUNDED + ORDINARY
    batch = rows_of(tmp_path, "orders", header, statuses, columns=columns)
    assert marked(batch, "cancelled", statuses) == NOBODY_KEPT
    assert marked(batch, "refunded", statuses) == REFUNDED


@pytest.mark.parametrize("columns", [{}, {"cancelled": "Status"}])
def test_a_return_is_void_only_if_the_garment_stayed(tmp_path, columns):
    void = ["Declined", "Return request rejected", "Cancelled by customer", "Abgelehnt", "Refusé"]
    came_back = ["Refunded", "Delivery refused", "Refused by customer", "Refund declined", "Lost"]
    batch = rows_of(tmp_path, "returns", "Status", void + came_back, columns=columns)
    assert marked(batch, "cancelled", void + came_back) == void


@pytest.mark.parametrize(
    ("kind", "header"), [("orders", "Return Status"), ("returns", "Order Status")]
)
def test_the_status_of_something_else_is_not_read(tmp_path, kind, header):
    assert "cancelled" not in rows_of(tmp_path, kind, header, ["Cancelled"]).rows


def test_any_of_several_statuses_and_the_flag_may_cancel_a_line(tmp_path):
    rows = ["no,Paid,Ohio,Ohio", "yes,Paid,,", "no,Voided,,", ",Paid,,lost"]
    batch = rows_of(tmp_path, "orders", "cancelled,Payment Status,State,State", rows)
    assert marked(batch, "cancelled", rows) == rows[1:]


def test_an_unknown_word_is_rejected_only_where_it_is_named_for_cancelled(tmp_path):
    assert rows_of(tmp_path, "orders", "Status", ["Wysłane"]).rejected.is_empty()
    named = rows_of(tmp_path, "orders", "Status", ["Wysłane"], columns={"cancelled": "Status"})
    assert named.rejected["cause"].item() == "cancelled is neither yes nor no, nor a known status"


def test_a_constant_turns_statuses_off(tmp_path):
    batch = rows_of(tmp_path, "orders", "Status", ["Unpaid"], values={"cancelled": False})
    assert batch.rows["cancelled"].to_list() == [False]


def test_a_preset_gives_codes_their_words(tmp_path):
    written(tmp_path, '[statuses]\n7 = "lost"\nAnulowane = "cancelled"', "erp.toml")
    statuses = ["7", "8", "Anulowane"]
    batch = rows_of(tmp_path, "orders", "Status", statuses, preset="erp.toml")
    assert marked(batch, "cancelled", statuses) == ["7", "Anulowane"]
