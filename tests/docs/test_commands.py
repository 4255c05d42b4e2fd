"""The manual's commands, as a reader would type them. The BI recipes are in test_bi.py."""

import json
import os
import re
import shlex
import subprocess
import sys
from contextlib import chdir
from datetime import date
from pathlib import Path

import duckdb
import pytest

from fitpipe.demo import Shop, simulate
from tests.docs.manual import ROOT, block, blocks
from tests.report.helpers import cli
from tests.servers.airflow import make_home, run_command


def lines_of(script):
    """Each command's words. A command goes on after a backslash, or until its quote closes."""
    pending = ""
    for text in re.sub(r"\\\n|  # .*", "", script).splitlines():
        pending += text
        if pending.count("'") % 2 == 0:
            yield shlex.split(pending)
            pending = ""


def follow(*steps):
    """Take the blocks in order, in this process, and give what the commands printed."""
    printed = []
    for language, text in steps:
        if language == "python" and (named := re.match(r"# (\w+\.py)\n", text)):
            Path(named[1]).write_text(text)
        elif language == "python":
            exec(text, {})
        for program, *arguments in lines_of(text) if language == "sh" else ():
            if program == "cd":
                os.chdir(*arguments)
            elif program == "python":
                subprocess.run([sys.executable, *arguments], check=True)
            else:
                assert program == "fitpipe"
                result = cli(*arguments)
                assert result.exit_code == 0, result.output
                printed.append(result.stdout)
    return printed


def test_the_commands_page_from_top_to_bottom(tmp_path):
    with chdir(tmp_path):
        printed = follow(*blocks("commands.md", "sh", "python"), *blocks("report.md", "sh"))
        assert json.loads(printed[-3])["segments"][0]["matrix"] == [[0, 1, 0], [0, 1, 1], [0, 0, 0]]
        assert Path("fit.html").read_text("utf-8").count("How v2 does") == 1
        follow(("sh", "fitpipe run --as-of 2026-03-31"))
        with duckdb.connect("warehouse/fitpipe.duckdb", read_only=True) as file:
            assert len(file.sql(block("runbook.md", "sql")).fetchall()) == 1


def test_the_guide_and_the_products_page(tmp_path):
    with chdir(tmp_path):
        printed = follow(*blocks("products.md", "sh"))
        assert "runs small" in printed[1]
        os.chdir("..")
        # The demo has written the settings that `init` would.
        printed = follow(("sh", "cd shop"), *blocks("guide.md", "sh")[1:])
        assert "v2 is better than v1" in printed[-2]


def test_the_readme_from_two_exports_to_a_report(tmp_path):
    shop = simulate(Shop(lines=4000, products=12, last_order=date(2026, 4, 30), surveyed=0))
    shop.write(tmp_path / "exports").unlink()
    (tmp_path / "exports" / "predictions.parquet").unlink()
    with chdir(tmp_path):
        printed = follow(("sh", block("README.md", "sh", "fitpipe init")))
    assert all(re.search("runs (small|large)", text) for text in printed[1:3])
    assert (tmp_path / "exports" / "warehouse" / "report.html").exists()


@pytest.mark.server
def test_the_readmes_first_command_in_a_fresh_clone(tmp_path):
    subprocess.run(["git", "clone", "-q", ROOT, tmp_path], check=True)
    command = next(lines_of(block("README.md", "sh")))
    # No uv on the PATH, and no environment of ours.
    env = {name: value for name, value in os.environ.items() if name != "VIRTUAL_ENV"}
    env |= {"PATH": f"{Path(sys.base_prefix, 'bin')}{os.pathsep}{os.defpath}"}
    assert "too_small" in subprocess.check_output(command, cwd=tmp_path, env=env, text=True)


# Starting these programs for real is the work of test_scheduler.py and test_celery.py.
IN_AIRFLOW = """
import json, sys
from airflow.cli.cli_parser import get_parser
from airflow.configuration import conf
from airflow.dag_processing.dagbag import DagBag

dags = DagBag().dags
for program, *words in json.loads(sys.argv[1]):
    if program == "export":
        _, section, option = words[0].partition("=")[0].lower().split("__")
        assert option in conf.configuration_description[section]["options"], words
    elif program == "airflow":
        given = vars(get_parser().parse_args(words))
        assert given.get("dag_id", "fitpipe_daily") in dags, words
        for name, value in json.loads(given.get("conf") or "{}").items():
            dags[given["dag_id"]].params.get_param(name).resolve(value)
exec(sys.argv[2])
assert callable(mail)
print("accepted")
"""


@pytest.mark.server
def test_airflow_accepts_the_runbooks_commands(tmp_path):
    config = simulate(Shop(lines=100)).write(tmp_path)
    script = "".join(
        text for page in ("runbook.md", "scaling.md") for _, text in blocks(page, "sh")
    )
    script = script.replace("$AIRFLOW_HOME", str(tmp_path))
    commands = list(lines_of(script.replace("/srv/shop/fitpipe.toml", str(config))))
    follow(*(("sh", shlex.join(words)) for words in commands if words[0] == "fitpipe"))
    env = make_home(tmp_path) | {"AIRFLOW__CORE__EXECUTOR": "CeleryExecutor"}
    given = json.dumps(commands), block("runbook.md", "python")
    assert "accepted" in run_command([sys.executable, "-c", IN_AIRFLOW, *given], env)
