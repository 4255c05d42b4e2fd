import tomllib

import polars as pl
import pytest
import xlsxwriter
from click.testing import CliRunner

from fitpipe.cli.init import init
from fitpipe.core.errors import InputError
from fitpipe.core.settings import load
from fitpipe.sources.read import read_units
from fitpipe.sources.starter.headers import candidates
from fitpipe.sources.units import list_units
from tests.sources.reading import written

ORDERS = "Order No;Line;Order Date;Style No;Size;Gift note\n1;1;13.01.2026;A;M;hi\n"


def initialised(folder):
    output = CliRunner().invoke(init, [str(folder)], catch_exceptions=False).output
    load(folder)
    return tomllib.loads((folder / "fitpipe.toml").read_text("utf-8"))["sources"], output


def test_an_empty_folder_gets_a_template_that_is_never_overwritten(tmp_path):
    sources, output = initialised(tmp_path / "new")
    assert sources["orders"] == {"path": "orders.csv"}
    assert "Found no returns" in output
    (tmp_path / "new/fitpipe.toml").write_text("mine")
    with pytest.raises(InputError, match="exists already"):
        initialised(tmp_path / "new")
    assert (tmp_path / "new/fitpipe.toml").read_text() == "mine"


def test_plain_exports_are_grouped_and_mapped(tmp_path):
    for month in ("01", "02"):
        written(tmp_path, ORDERS, f"exports/orders_2026-{month}.csv")
    written(tmp_path, "Order,Line,Date,Why\n1,1,2026-01-20,small\n", 'exports/"order" returns.csv')
    written(tmp_path, "order_id,line_id,prediction\n1,1,fit\n", "fitnet.csv")
    written(tmp_path, "product_id,category\nA,Tops\n", "catalogue.csv")
    written(tmp_path, "city,rain\nOslo,3\n", "weather.csv")
    sources, output = initialised(tmp_path)
    assert sources["orders"]["path"] == "exports/orders_*.csv"
    assert sources["orders"]["columns"]["product_id"] == "Style No"
    assert sources["returns"]["columns"] == {
        "order_id": "Order",
        "line_id": "Line",
        "returned_at": "Date",
        "reason": "Why",
    }
    assert sources["predictions"]["values"] == {"model": "fitnet"}
    assert sources["products"] == {"path": "catalogue.csv"}
    assert "not mapped: Gift note" in output
    assert "weather.csv: not recognised. Found: city, rain" in output
    assert "fill in from: city, rain" in (tmp_path / "fitpipe.toml").read_text("utf-8")
    assert "returns.csv: 100% of 1 returns rows join" in output
    assert "To do" not in output


def test_a_month_in_a_name_is_a_date_and_each_returns_feed_is_a_source(tmp_path):
    written(tmp_path, ORDERS, "Market sales Jan 2026.csv")
    for name in ("post_jan", "post_marzo", "store"):
        written(tmp_path, "Order,Line,Date,Why\n1,1,2026-01-20,small\n", f"returns_{name}.csv")
    sources, _ = initialised(tmp_path)
    assert sources["orders"]["path"] == "Market sales *.csv"
    assert [one["name"] for one in sources["returns"]] == ["returns_post", "returns_store"]
    assert [one["path"] for one in sources["returns"]] == [
        "returns_post_*.csv",
        "returns_store.csv",
    ]


@pytest.mark.parametrize(
    ("shown", "holdout", "is_known"),
    [
        ("displayed", "in_holdout", True),
        ("Was shown", "Control group", True),
        ("not_shown", "non_holdout", False),
    ],
)
def test_advice_that_was_shown_is_mapped_or_asked_about(tmp_path, shown, holdout, is_known):
    written(tmp_path, ORDERS, "orders.csv")
    written(tmp_path, f"order_id,line_id,predicted,{shown},{holdout}\n1,1,fit,Y,N\n", "log.csv")
    sources, output = initialised(tmp_path)
    mapped = {"shown": shown, "holdout": holdout} if is_known else {}
    assert sources["predictions"].get("columns", {}) == mapped
    assert ("no shopper saw the advice" in output) != is_known


def test_what_would_stop_a_run_is_named(tmp_path):
    written(tmp_path, ORDERS.replace("13.01.", "03/01/"), "orders.csv")
    written(tmp_path, "Order,Line,Came home\n1,1,last week\n", "returns.csv")
    to_do = initialised(tmp_path)[1].partition("To do")[2]
    assert "date_order" in to_do
    assert "no column for returned_at. Found: Order, Line, Came home" in to_do


def test_each_sheet_of_a_workbook_is_a_source(tmp_path):
    with xlsxwriter.Workbook(tmp_path / "shop.xlsx") as book:
        for name, dated in (("Sold", "ordered_at"), ("Back", "returned_at")):
            pl.DataFrame({"order_id": 1, "sku": "A", dated: 46000}).write_excel(book, name)
    sources, _ = initialised(tmp_path)
    assert sources["returns"] == {"path": "shop.xlsx", "sheet": "Back"}
    assert sources["orders"] == {"path": "shop.xlsx", "sheet": "Sold"}


@pytest.mark.parametrize(("header", "is_to_do"), [("Reason for return", False), ("Stage", True)])
def test_returns_without_a_known_reason_column_are_to_do(tmp_path, header, is_to_do):
    written(tmp_path, f"Order,Line,Date,{header}\n1,1,2026-01-20,small\n", "returns.csv")
    assert ("why a line came back" in initialised(tmp_path)[1]) == is_to_do


def test_a_warehouse_under_any_name_is_no_export(tmp_path):
    written(tmp_path, ORDERS, "orders.csv")
    written(tmp_path, ORDERS, "old/results/releases/fit_labels.csv")
    written(tmp_path, "{}", "old/results/kept/history/run.json")
    assert initialised(tmp_path)[0]["orders"]["path"] == "orders.csv"


HEADERS = {
    "order_id": [
        *("Order #", "Sales Order", "Sub Order No", "Auftragsnummer", "N° de commande"),
        *("Número de pedido", "ID ordine", "Bestelnummer", "marketplaceOrderId"),
    ],
    "returned_at": [
        *("RMA Date", "Rücksendedatum", "Date du retour", "Fecha de devolución", "Data reso"),
        "Retourdatum",
    ],
    "reason": ["Reason Code", "Retourengrund", "Motif", "Motivo del reso", "Reden van retour"],
    "size": ["Größe", "Taille", "Talla", "Taglia", "Maat"],
}


@pytest.mark.parametrize("column", HEADERS)
def test_headers_in_six_languages(column):
    others = ["Order Total", "Customer Order Count", "Expected return date", "Cancellation reason"]
    assert set(candidates(column, HEADERS[column] + others)) == set(HEADERS[column])


def shop(folder, orders, returns, name="b.csv"):
    """Twenty lines, of which five came back. A table is a header line and a row's format."""
    sizes, reasons = ("S", "M", "L"), ("Too small", "Damaged", "Too big")
    for file, (headers, row), count in (("a.csv", orders, 20), (name, returns, 5)):
        cells = [
            {"n": n + 1, "order": 1001 + n, "size": sizes[n % 3], "reason": reasons[n % 3]}
            for n in range(count)
        ]
        written(folder, "\n".join([headers, *(row.format(**c) for c in cells)]) + "\n", file)
    return initialised(folder)


PLAIN = ("Order,SKU,Order Date", "{order},TEE-{size},2026-01-02")
JOINS = {
    "neither name says what a file is": (
        ("Sales Order,Line No,Order Date,SKU", "SO{order},1,2026-01-02,TEE-{size}"),
        ("RMA,Sales Order,Line No,Opened,Reason Code", "{n},SO{order},1,2026-01-20,{reason}"),
        {"columns": {"order_id": "Sales Order", "reason": "Reason Code", "return_id": "RMA"}},
    ),
    "only the values say what a column is": (
        PLAIN,
        ("RMA,F1,F2,F3,F4", "{n},{order},TEE-{size},2026-01-20,{reason}"),
        {"columns": {"order_id": "F1", "sku": "F2", "returned_at": "F3", "reason": "F4"}},
    ),
    "one side writes a # before its ids": (
        (PLAIN[0], "#" + PLAIN[1]),
        ("Order,SKU,Return date,Reason", "{order},TEE-{size},2026-01-20,{reason}"),
        {"id_prefix": "#"},
    ),
    "a return counts its own lines": (
        ("Order,Line,SKU,Date", "{order},2,TEE-{size},2026-01-02"),
        ("Order,line_id,SKU,Return date,Reason", "{order},1,TEE-{size},2026-01-20,{reason}"),
        {"values": {"line_id": ""}},
    ),
    "returns are of whole orders": (
        PLAIN,
        ("Order,Return date,Reason", "{order},2026-01-20,{reason}"),
        {"values": {"sku": ""}},
    ),
    "a code has a description": (
        PLAIN,
        ("Order,SKU,Date,Reason code,Reason text", "{order},TEE-{size},2026-01-20,R{n},{reason}"),
        {"columns": {"reason": "Reason text"}},
    ),
    "a heading has a detail": (
        PLAIN,
        ("Order,SKU,Date,Reason,Subreason", "{order},TEE-{size},2026-01-20,Fit issue,{reason}"),
        {"columns": {"reason": "Subreason", "parent_reason": "Reason"}},
    ),
}


@pytest.mark.parametrize(("orders", "returns", "expected"), JOINS.values(), ids=JOINS)
def test_returns_are_joined(tmp_path, orders, returns, expected):
    sources, output = shop(tmp_path, orders, returns)
    assert "b.csv: 100% of 5 returns rows join an order line" in output
    assert "To do" not in output
    for setting, value in expected.items():
        given = sources["returns"][setting]
        assert value.items() <= given.items() if isinstance(value, dict) else value == given


def test_shopify_orders_are_known_by_the_id_that_returns_use(tmp_path):
    headers = "Name,Id,Created at,Lineitem sku,Lineitem name"
    orders = (headers, "#{order},55500{n},2026-01-02 10:00:00 +0100,TEE-{size},Tee - {size}")
    returns = ("Order,SKU,Date,Reason", "#{order},TEE-{size},2026-01-20,{reason}")
    sources, output = shop(tmp_path, orders, returns)
    assert sources["orders"] == {
        "path": "a.csv",
        "preset": "shopify",
        "columns": {"order_id": "Name"},
    }
    assert "100% of 5" in output


def test_a_failed_join_shows_order_ids_and_no_customer(tmp_path):
    orders = ("Order,SKU,Date,Customer,Buyer email", "{order},A,2026-01-02,C{n},c{n}@shop.test")
    returns = ("Order,SKU,Date,Reason,Customer", "X-{n},A,2026-01-20,{reason},C{n}")
    output = shop(tmp_path, orders, returns)[1]
    assert "is like X-1, X-2, X-3, and the orders' like 1001, 1002, 1003. They are diff" in output
    assert "C1" not in output + (tmp_path / "fitpipe.toml").read_text("utf-8")


def test_one_file_may_hold_orders_and_their_returns(tmp_path):
    rows = [f"{n},A,2026-01-02,No,,N/A" for n in range(8)]
    rows += ["8,A,2026-01-02,Yes,2026-01-20,Too small", "9,A,2026-01-02,Yes,,"]
    headers = "Order ID,SKU,Order Date,Returned,Return Date,Return Reason"
    written(tmp_path, "\n".join([headers, *rows]), "data.csv")
    initialised(tmp_path)
    settings = load(tmp_path)
    source = settings.sources.returns[0]
    (batch,) = read_units(source, list_units(source, settings), settings)
    # The return without a date is rejected, which keeps its line from being taken for kept.
    assert (batch.rows["order_id"].to_list(), batch.rejected["order_id"].to_list()) == (
        ["8"],
        ["9"],
    )


def test_numbers_that_match_by_chance_are_no_order_ids(tmp_path):
    orders = (f"{n},A,2026-01-02" for n in range(1, 40))
    written(tmp_path, "\n".join(["Order,SKU,Date", *orders]), "orders.csv")
    returns = (f"{n},{2 * n},{900 + n},2026-01-20,small" for n in range(1, 15))
    written(tmp_path, "\n".join(["No,RMA,Order,Date,Reason", *returns]), "returns.csv")
    sources, output = initialised(tmp_path)
    assert sources["returns"]["columns"]["order_id"] == "Order"
    assert "most rows join no order line" in output


def test_a_first_row_that_is_data_is_not_quoted(tmp_path):
    rows = [f"{n},2026-01-20,{why},anna@shop.test" for n, why in enumerate(["Size", "Torn", "Fit"])]
    written(tmp_path, "\n".join(rows), "returns.csv")
    assert "anna" not in initialised(tmp_path)[1] + (tmp_path / "fitpipe.toml").read_text("utf-8")


def test_a_status_is_known_by_its_values(tmp_path):
    rows = ["Credit Entry,Order,SKU,Date", "DELIVERED,1,A,2026-01-02", "CANCELLED,2,A,2026-01-02"]
    written(tmp_path, "\n".join(rows), "orders.csv")
    assert initialised(tmp_path)[0]["orders"]["columns"]["status"] == "Credit Entry"


def test_sizes_that_share_a_line_are_pointed_out(tmp_path):
    written(tmp_path, "Order,Style,Size,Date\n1,A,S,2026-01-02\n1,A,M,2026-01-02\n", "orders.csv")
    assert "two sizes in one order share a Style" in initialised(tmp_path)[1]
