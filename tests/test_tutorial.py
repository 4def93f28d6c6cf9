"""Runs the tutorial as a reader would. It stands alone, as CI also runs it on a fresh install."""

import os
import re
import subprocess
import sys
from pathlib import Path

SHEETS = "assay.csv", "filled.csv"


def test_every_example_runs(tmp_path):
    page = (Path(__file__).parents[1] / "docs" / "tutorial.md").read_text()
    environment = os.environ | {"PATH": f"{Path(sys.executable).parent}:{os.environ['PATH']}"}
    lists = []
    for language, code in re.findall(r"```(\w+)\n(.*?)```", page, re.DOTALL):
        (tmp_path / "example").write_text(code)
        command = [sys.executable] if language == "python" else ["sh", "-e"]
        done = subprocess.run(
            [*command, "example"], cwd=tmp_path, env=environment, capture_output=True, text=True
        )
        assert done.returncode == 0, code + done.stderr
        assert language == "python" or "Warning" not in done.stderr, code + done.stderr
        lists += [done.stdout.splitlines()] if "igmc recommend " in code else []
    assert [len(lines) for lines in lists] == [11, 11, 11]
    assert all("tea-" in line for line in lists[-1][1:])
    given, filled = (re.split("[,\n]", (tmp_path / name).read_text()) for name in SHEETS)
    assert all(new == old if old else new for old, new in zip(given[:-1], filled[:-1], strict=True))
