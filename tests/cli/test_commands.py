import json
import shutil
import subprocess
import sys
import tomllib

import duckdb
import polars as pl
import pytest
from click.testing import CliRunner

from fitpipe.cli import main
from fitpipe.core.tables import tables
from fitpipe.report.label_summary import unused_rows
from fitpipe.report.overview import Overview
from tests.shop import Shop, day, line, returned, said

PRIVATE = ("cust-4711", "my neighbour laughed", "call me on 555 0100")


def fitpipe(*arguments):
    return CliRunner().invoke(
        main, [str(argument) for argument in arguments], catch_exceptions=False
    )


@pytest.fixture
def shop(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    ids = [str(n) for n in range(200)]
    orders = [line(n, ordered_at=day(int(n) // 4), customer_id=PRIVATE[0], size="M") for n in ids]
    reasons = (
        dict.fromkeys(ids[::4], "too small")
        | dict.fromkeys(ids[1:24:4], "CODE_7")
        | {"2": PRIVATE[2]}
    )
    returns = [
        returned(n, reason, returned_at="2026-06-01", comment=PRIVATE[1])
        for n, reason in reasons.items()
    ]
    return Shop(tmp_path, orders=orders, returns=returns, predictions=[said(n) for n in ids])


def test_the_demo_raises_nothing_and_leads_with_the_answer(tmp_path):
    result = fitpipe("demo", tmp_path / "demo")
    order = [
        result.stdout.index(text)
        for text in ("Use model v2", "actual", "recall", "other models", "Products to fix")
    ]
    assert (result.exit_code, order) == (0, sorted(order))
    with duckdb.connect(tmp_path / "demo/warehouse/fitpipe.duckdb") as database:
        assert database.sql("select distinct outcome from quality_results").fetchall() == [
            ("passed",)
        ]
        uncommented = "from duckdb_columns() where not internal and comment is null"
        assert database.sql(uncommented).fetchall() == []
        leans = "select model, lean from segment_metrics where grain = 'all' and dimension = 'all'"
        assert dict(database.sql(leans).fetchall())["v1"] == "misses_too_small"
    assert fitpipe("show", "--config", tmp_path / "demo").stdout in result.stdout


def test_the_demo_writes_over_nobody_s_files(shop):
    before = shop.config.read_text()
    assert fitpipe("demo", shop.folder).exit_code == 2
    assert shop.config.read_text() == before


def test_three_files_replace_the_settings(shop):
    shop.config.unlink()
    files = [f"--{kind}={kind}/a.csv" for kind in ("orders", "returns", "predictions")]
    assert "too_small" in fitpipe("run", *files).stdout
    assert "too_small" in fitpipe("show").stdout
    assert fitpipe("run", *files[::2]).exit_code == 2


def test_bad_input_and_a_blocked_gate_change_nothing(shop):
    assert fitpipe("run").exit_code == 0
    published = (
        (shop.folder / "warehouse/fitpipe.duckdb").read_bytes(),
        (shop.folder / "warehouse/parquet").resolve(),
    )
    (shop.folder / "returns/b.csv").write_text("Order ID,Line ID,Date Back\n1,1,2026-03-01\n")
    refused = fitpipe("run")
    assert (refused.exit_code, refused.stdout) == (2, "")
    assert "returns/b.csv: no column for returned_at" in refused.stderr
    unknown = [returned(str(n), "???_X", returned_at=day(n // 4 + 5)) for n in range(200)]
    shop.write("returns", unknown, name="b")
    blocked = fitpipe("run")
    assert (blocked.exit_code, blocked.stdout) == (3, "")
    findings = json.loads((shop.folder / "warehouse/blocked.json").read_text())
    assert "unmapped_reasons" in [
        row["check_name"] for row in findings if row["outcome"] == "failed"
    ]
    assert (
        (shop.folder / "warehouse/fitpipe.duckdb").read_bytes(),
        (shop.folder / "warehouse/parquet").resolve(),
    ) == published
    assert fitpipe("run", "--accept", "unmapped_reasons").exit_code == 0
    runs = pl.read_parquet("warehouse/parquet/runs")
    assert runs["outcome", "accepted_checks"].rows()[1:] == [
        ("blocked", None),
        ("published", "unmapped_reasons"),
    ]
    assert fitpipe("run").exit_code == 3


def test_explain_traces_a_line_to_its_cell(shop):
    fitpipe("run")
    text = fitpipe("explain", "4").stdout
    for fact in (
        "Ordered 2026-01-02",
        'reason "too small"',
        "Rule reason",
        "row too_small, column fit (missed_too_small)",
    ):
        assert fact in text
    assert fitpipe("explain", "nobody").exit_code == 2


def test_rules_lists_what_to_paste_and_previews_the_edit(shop):
    pasted = fitpipe("rules", "--unmapped").stdout.partition("[labels.reasons]")[2]
    assert tomllib.loads(pasted)["no_direction"] == ["CODE_7"]
    fitpipe("run")
    release = (shop.folder / "warehouse/parquet").resolve()
    shop.configure('labels.reasons.too_large = ["CODE_7"]')
    rows = [row.split() for row in fitpipe("rules", "--preview").stdout.splitlines()]
    assert ["unmapped_reason", "excluded", "reason", "too_large", "6"] in rows
    assert ["m", "too_large", "0", "6", "n/a", "0.0%"] in rows
    assert (shop.folder / "warehouse/parquet").resolve() == release
    assert all(word in fitpipe("rules").stdout for word in ("window_open", "CODE_7"))


def test_nothing_private_is_published_or_printed(shop):
    commands = [["run"], ["explain", "2"], ["rules", "--unmapped"], ["report"]]
    texts = [fitpipe(*command).output for command in commands]
    texts += [pl.read_parquet(f"warehouse/parquet/{name}").write_csv() for name in tables()]
    texts += [
        file.read_text() for kind in ("json", "html") for file in shop.folder.rglob(f"*.{kind}")
    ]
    assert not [secret for secret in PRIVATE for text in texts if secret in text]


def test_a_copied_warehouse_carries_on(shop, tmp_path_factory):
    fitpipe("run")
    copy = shutil.copytree(shop.folder, tmp_path_factory.mktemp("copy") / "it's [new]")
    assert fitpipe("run", "--config", copy).exit_code == 0
    with duckdb.connect(copy / "warehouse/fitpipe.duckdb") as database:
        assert database.sql("select count(*) from fit_labels").fetchall() == [(200,)]


def test_help_imports_no_heavy_library():
    heavy = {"polars", "duckdb", "pydantic", "numpy"}
    code = f"import sys, fitpipe.cli; print({heavy} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "set()"


def test_every_documented_python_name_loads():
    code = "import fitpipe; fitpipe.report.write_report; fitpipe.open; from fitpipe import *"
    assert subprocess.run([sys.executable, "-c", code], check=False).returncode == 0


def test_exports_that_go_past_the_as_of_date_need_no_action(tmp_path):
    orders = [line("a", ordered_at=day(0)), line("b", ordered_at=day(70))]
    returns = [returned("a", returned_at=day(50)), returned("b", returned_at=day(75))]
    result = Shop(tmp_path, orders=orders, returns=returns).run(as_of=day(60))
    assert result.table("input_rows").filter(outcome="after_as_of").height == 2
    assert unused_rows(Overview(result.release)) == ""


def test_returns_that_are_on_no_line_are_named_in_the_summary_and_by_explain(shop):
    odd = [{"line_id": "9"}, {"returned_at": "tbc"}, {"returned_at": "2062-03-10"}]
    shop.write("returns", [returned("3") | row for row in odd], "b")
    shop.run()
    assert (
        "Not used: 1 row of returns dated after the as-of date, 1 row of returns in rejected_rows, "
        "1 row of returns matching no order line."
    ) in " ".join(fitpipe("show").stdout.split())
    assert "Not used: 1 return matching none of its lines" in fitpipe("explain", "3").stdout


def test_a_run_without_a_misfit_label_says_so_first(shop):
    shop.write("returns", [returned(str(n), None) for n in range(0, 200, 4)])
    shop.run()
    assert "No line is labelled too small or too large" in fitpipe("show").stdout.splitlines()[1]
