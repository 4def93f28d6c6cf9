"""Runs the examples in the docs. It stands alone, as CI also runs it on a fresh install."""

import re
import shutil
import subprocess
from pathlib import Path

import pytest
from igmc_pipeline.bench.served import Served

import igmc
from igmc.ratings.generate import World, generate_ratings


@pytest.mark.skipif(not shutil.which("curl"), reason="there is no curl on the PATH")
def test_every_example_runs(tmp_path):
    [code] = re.findall(
        r"```sh\n(.*?)```", (Path(__file__).parents[2] / "docs/server.md").read_text(), re.S
    )
    igmc.pretrained(generate_ratings(World(60, 50, 900))).save(tmp_path / "model")
    with Served(tmp_path / "model", tmp_path / "live.db") as server:
        code = (code + "curl -sSf localhost:8000/").replace(":8000", f":{server.port}")
        told = subprocess.check_output(["sh", "-ec", code], text=True)
    assert '"because":["item1"]' in told and '{"deleted":true}<!doctype html>' in told
