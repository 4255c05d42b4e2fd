"""Python environments for what cannot be installed beside fitpipe. They are kept between runs."""

import shutil
import subprocess
import sys
from pathlib import Path

from filelock import FileLock

from fitpipe.core.fingerprint import fingerprint

KEPT = Path(__file__).parents[2] / ".environments"


def kept_environment(name, *requirements, missing):
    """The folder of an environment that has these arguments to `uv pip install`."""
    folder, wanted = KEPT / name, fingerprint(sys.version, str(KEPT), requirements)
    KEPT.mkdir(exist_ok=True)
    with FileLock(KEPT / f"{name}.lock"):
        if not (folder / wanted).exists():
            uv = shutil.which("uv") or missing("uv is not on the PATH; `make test` provides it")
            shutil.rmtree(folder, ignore_errors=True)
            subprocess.run([uv, "venv", "-q", "--python", sys.executable, folder], check=True)
            subprocess.run([uv, "pip", "install", "-q", "-p", folder, *requirements], check=True)
            (folder / wanted).touch()
    return folder
