import ast
import subprocess
import sys

import pytest
from click.testing import CliRunner

from fitpipe.cli import main
from fitpipe.core.tables import tables


def write_shop(folder):
    folder.mkdir()
    sources = (f'[sources.{kind}]\npath = "a"\n' for kind in ("orders", "returns", "predictions"))
    (folder / "fitpipe.toml").write_text("".join(sources))
    return folder / "fitpipe.toml"


def install(folder, config, *options):
    return CliRunner().invoke(main, ["dags", str(folder), "--config", str(config), *options])


def test_the_loader_holds_the_options_as_text_and_can_be_written_again(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    config = write_shop(tmp_path / 'Ann\'s "shop" {1}')
    assert install("dags", config, "--schedule", "none").exit_code == 0
    assert install("dags", config.relative_to(tmp_path), "--count-queue", "big").exit_code == 0
    loader = tmp_path / "dags" / "fitpipe_dags.py"
    nodes = ast.walk(ast.parse(loader.read_bytes()))
    texts = {node.value for node in nodes if isinstance(node, ast.Constant)}
    assert {str(config), "FITPIPE_COUNT_QUEUE", "big", sys.executable, ",".join(tables())} <= texts
    assert "none" not in texts


def test_the_loader_lets_a_notifier_beside_it_be_imported(tmp_path):
    dags = tmp_path / "dags"
    install(dags, write_shop(tmp_path / "shop"))
    for name in ("ours", "fitpipe_airflow/fitpipe_daily", "fitpipe_airflow/fitpipe_backfill"):
        (dags / f"{name}.py").write_text("dag = None")
    code = "import runpy; runpy.run_path('dags/fitpipe_dags.py'); import ours"
    assert subprocess.run([sys.executable, "-c", code], cwd=tmp_path, check=False).returncode == 0


def test_missing_settings_install_nothing(tmp_path):
    done = install(tmp_path / "dags", tmp_path / "absent.toml")
    assert (done.exit_code, list(tmp_path.iterdir())) == (2, [])
    assert "absent.toml" in done.output


def test_a_schedule_that_airflow_could_not_load_is_refused(tmp_path):
    config = write_shop(tmp_path / "shop")
    for schedule in ("daily", "05:00", "0 5 * *", "assets:"):
        assert install(tmp_path, config, "--schedule", schedule).exit_code == 2
    for schedule in ("@daily", "30 6 * * MON-FRI", "assets:orders, returns"):
        assert install(tmp_path, config, "--schedule", schedule).exit_code == 0


@pytest.mark.parametrize("name", ["fitpipe_dags.py", "fitpipe_airflow/fitpipe_tasks.py"])
def test_a_users_file_of_the_same_name_is_left_alone(tmp_path, name):
    theirs = tmp_path / name
    theirs.parent.mkdir(exist_ok=True)
    theirs.write_text("ours = 1")
    assert install(tmp_path, write_shop(tmp_path / "shop")).exit_code == 2
    assert theirs.read_text() == "ours = 1"
