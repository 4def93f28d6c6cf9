"""Runs the commands, and looks at the folders that they leave."""

import json
import subprocess
import sys
import time
from pathlib import Path

import pytest
from click.testing import CliRunner
from igmc_pipeline.bench.pyg_support import NO_STOCK_LAYERS, has_stock_layers
from igmc_pipeline.commands.group import igmc

BIN = Path(sys.executable).parent


def run(*arguments, fails=False):
    """In this process, which spares importing torch again."""
    result = CliRunner().invoke(igmc, list(map(str, arguments)), catch_exceptions=False)
    assert bool(result.exit_code) == fails, result.output
    return result


def run_json(*arguments):
    return json.loads(run(*arguments, "--json").stdout)


def start(program, *arguments, **options):
    command = [BIN / program, *map(str, arguments)]
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
    return subprocess.Popen(command, text=True, **pipes, **options)


def skip_without_stock_layers():
    if not has_stock_layers():
        pytest.skip(NO_STOCK_LAYERS)


def wait_for(condition, process):
    deadline = time.monotonic() + 120
    while not condition():
        assert process.poll() is None, f"it ended too soon: {process.communicate()}"
        assert time.monotonic() < deadline
        time.sleep(0.002)


def contents(folder):
    files = (path for path in Path(folder).rglob("*") if path.is_file() and path.name[0] != ".")
    return {str(path.relative_to(folder)): path.read_bytes() for path in files}
