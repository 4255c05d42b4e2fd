"""Airflow on loopback, with its home in a temporary folder."""

import json
import os
import subprocess
import sys
import sysconfig
import venv
from contextlib import contextmanager
from pathlib import Path
from secrets import token_hex

import httpx

from fitpipe.core.resources import PACKAGE
from tests.servers.processes import PATIENCE_SECONDS, Programs, free_port

# The oldest that fitpipe supports, with the packages of its day, as its constraints file has them.
OLDEST = ("apache-airflow[postgres]==3.1.0", "--exclude-newer=2025-09-27", "--compile-bytecode")
SETTINGS = {
    "core.load_examples": False,
    "core.hostname_callable": "socket.gethostname",
    "core.parallelism": 2,
    "core.simple_auth_manager_all_admins": True,
    # No metrics, traces or error reports leave the machine.
    "metrics.statsd_on": False,
    "metrics.otel_on": False,
    "traces.otel_on": False,
    "sentry.sentry_on": False,
    # A busy machine is no fault.
    "core.dagbag_import_timeout": PATIENCE_SECONDS,
    "core.task_success_overtime": PATIENCE_SECONDS,
    "dag_processor.dag_file_processor_timeout": PATIENCE_SECONDS,
    "workers.execution_api_timeout": 60,
    "dag_processor.min_file_process_interval": PATIENCE_SECONDS,
    "scheduler.scheduler_idle_sleep_time": 0.3,
}
# Mapped tasks ignore `default_task_retry_delay`.
POLICY = """
from datetime import timedelta

def task_policy(task):
    task.retry_delay = timedelta(seconds=0.1)
"""


def variables(settings):
    return {
        f"AIRFLOW__{name.replace('.', '__').upper()}": str(value)
        for name, value in settings.items()
    }


def kept_in(database, driver="psycopg"):
    """The variable that puts Airflow's own tables in this PostgreSQL database."""
    uri = database.replace("postgresql", f"postgresql+{driver}", 1)
    return variables({"database.sql_alchemy_conn": uri})


def make_home(home, policy="", python=sys.executable):
    """Gives its variables: this process's, less any that point at a real Airflow or shop."""
    (home / "config").mkdir(parents=True, exist_ok=True)
    (home / "config" / "airflow_local_settings.py").write_text(POLICY + policy)
    inherited = {k: v for k, v in os.environ.items() if not k.startswith(("AIRFLOW", "FITPIPE_"))}
    return (
        inherited
        | variables(SETTINGS)
        | {
            "AIRFLOW_HOME": str(home),
            "PATH": f"{Path(python).parent}{os.pathsep}{os.environ['PATH']}",
            "PYTHONPATH": str(PACKAGE.parent) if python == sys.executable else "",
            "NO_PROXY": "127.0.0.1",
            "no_proxy": "127.0.0.1",
            "DO_NOT_TRACK": "1",
        }
    )


def run_command(command, env):
    done = subprocess.run(
        command, env=env, capture_output=True, text=True, timeout=PATIENCE_SECONDS
    )
    assert done.returncode == 0, done.stdout[-4000:] + done.stderr[-4000:]
    return done.stdout


def own_environment(folder):
    """The interpreter of a new environment that has this checkout, with no need of PYTHONPATH."""
    venv.create(folder, symlinks=True)
    [packages] = folder.glob("lib/*/site-packages")
    (packages / "fitpipe.pth").write_text(f"{PACKAGE.parent}\n{sysconfig.get_path('purelib')}\n")
    return folder / "bin" / "python"


def install_dags(home, config, *options, python=sys.executable):
    """The documented step."""
    command = [python, "-m", "fitpipe", "dags", home / "dags", "--config", config]
    run_command([*command, *options], os.environ | {"PYTHONPATH": str(PACKAGE.parent)})


class Airflow:
    """A running Airflow, driven through its command line and REST API."""

    def __init__(self, programs, env, client, python):
        self.command = [python, "-m", "airflow"]
        self.programs, self.env, self.client = programs, env, client
        self.wait_until = programs.wait_until

    def cli(self, *arguments):
        return run_command([*self.command, *arguments], self.env)

    def start(self, name, *arguments, **env):
        env = self.env | env
        self.programs.start(name, [*self.command, *arguments], env=env, cwd=env["AIRFLOW_HOME"])

    def api(self, method, path, **body):
        response = self.client.request(method, path, json=body or None)
        assert response.is_success, response.text
        return response.json()

    def has_dag(self, dag):
        try:
            if "Authorization" not in self.client.headers:
                token = self.client.get(self.client.base_url.join("/auth/token")).json()
                self.client.headers["Authorization"] = f"Bearer {token['access_token']}"
            errors = self.api("GET", "/importErrors")["import_errors"]
        except httpx.TransportError:
            return False
        assert not errors
        return self.client.get(f"/dags/{dag}").is_success

    def trigger(self, dag, **conf):
        return self.api("POST", f"/dags/{dag}/dagRuns", logical_date=None, conf=conf)

    def runs(self, dag, run_type):
        runs = self.api("GET", f"/dags/{dag}/dagRuns?order_by=run_after")["dag_runs"]
        return [run for run in runs if run["run_type"] == run_type]

    def tasks(self, run):
        return self.api("GET", f"{_path(run)}/taskInstances")["task_instances"]

    def clear(self, run, *tasks):
        """These tasks and those downstream."""
        options = {"dry_run": False, "only_failed": False, "include_downstream": True}
        path = f"/dags/{run['dag_id']}/clearTaskInstances"
        self.api("POST", path, dag_run_id=run["dag_run_id"], task_ids=tasks, **options)

    def state(self, run):
        return self.api("GET", _path(run))["state"]

    def expect(self, run, outcome):
        """Wait for the run to end in this state."""
        self.wait_until(lambda: self.state(run) in ("success", "failed"), run["dag_run_id"])
        assert self.state(run) == outcome, [(t["task_id"], t["state"]) for t in self.tasks(run)]

    def print_logs(self):
        """pytest shows this only if something failed."""
        for file in sorted(self.programs.folder.glob("*.log")):
            print(f"--- {file}\n{file.read_text(errors='replace')[-3000:]}")
        for file in sorted(self.programs.folder.glob("**/dag_id=*/**/*.log")):
            for line in file.read_text(errors="replace").splitlines():
                if '"level":"error"' in line:
                    entry = json.loads(line)
                    print(f"--- {file}\n{entry['event']} {entry.get('error_detail', '')}")


def _path(run):
    return f"/dags/{run['dag_id']}/dagRuns/{run['dag_run_id']}"


@contextmanager
def airflow_server(home, env=None, python=sys.executable):
    """A scheduler, API server and DAG processor, once they know the DAGs in `home/dags`."""
    port = free_port()
    url = f"http://127.0.0.1:{port}"
    own = {
        "api.base_url": url,
        "api.secret_key": token_hex(32),
        "api_auth.jwt_secret": token_hex(64),
        "core.execution_api_server_url": f"{url}/execution/",
    }
    with (
        Programs(home) as programs,
        httpx.Client(base_url=f"{url}/api/v2", timeout=PATIENCE_SECONDS, trust_env=False) as client,
    ):
        env = make_home(home, python=python) | variables(own) | (env or {})
        airflow = Airflow(programs, env, client, python)
        airflow.cli("db", "migrate")
        airflow.start("api-server", "api-server", "-H", "127.0.0.1", "-p", str(port))
        airflow.start("dag-processor", "dag-processor")
        airflow.start("scheduler", "scheduler", "--skip-serve-logs")
        try:
            airflow.wait_until(lambda: airflow.has_dag("fitpipe_backfill"), "the DAGs")
            yield airflow
        finally:
            airflow.print_logs()
