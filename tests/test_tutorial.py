import re
import shlex
import subprocess
from pathlib import Path

from running import run


def test_every_example_runs(tmp_path, monkeypatch):
    page = (Path(__file__).parents[1] / "docs" / "tutorial.md").read_text()
    monkeypatch.chdir(tmp_path)
    lists = []
    for language, code in re.findall(r"```(\w+)\n(.*?)```", page, re.DOTALL):
        if language == "python":
            exec(code, {})
            continue
        for line in code.splitlines():
            if not line.startswith("igmc "):
                subprocess.run(line, shell=True, check=True)
                continue
            printed = run(*shlex.split(line)[1:]).stdout
            lists += [printed.splitlines()] if " recommend " in line else []
    assert [len(lines) for lines in lists] == [11, 11]
