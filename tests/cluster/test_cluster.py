"""Ray, torchrun and S3, for real. These libraries reach for outside addresses by default, so each
scenario runs in a network namespace that has only loopback."""

import os
import shutil
import subprocess
import sys
from importlib.util import find_spec
from pathlib import Path

import pytest
from running import BIN

ISOLATE = ["unshare", "--map-root-user", "--net", "--pid", "--fork", "--mount-proc", "--kill-child"]


@pytest.mark.parametrize("scenario", ["ray_cluster", "torchrun", "object_store"])
def test_on_loopback(scenario, ratings_file, tmp_path):
    if scenario == "ray_cluster" and not find_spec("ray"):
        pytest.skip("Ray is not installed: it has no build for Python 3.15")
    if not shutil.which("unshare") or subprocess.run([*ISOLATE, "true"]).returncode:
        pytest.skip("no network namespace can be made here")
    environment = {
        "PATH": f"{BIN}{os.pathsep}{os.environ['PATH']}",
        "HOME": str(tmp_path),
        "PYTHONPATH": str(Path(__file__).parents[1]),
    }
    script = Path(__file__).with_name("scenarios.py")
    command = [*ISOLATE, sys.executable, script, scenario, ratings_file]
    done = subprocess.run(
        command, cwd=tmp_path, env=environment, capture_output=True, text=True, timeout=400
    )
    assert done.returncode == 0, done.stdout + done.stderr
    assert f"{scenario} passed" in done.stdout
