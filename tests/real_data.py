"""Public rating sets, which may not be committed. Tests that need one skip without it."""

import os
from pathlib import Path

import pytest

DATA = Path(os.environ.get("IGMC_TEST_DATA", Path(__file__).parents[2] / "shared" / "data"))


def real_file(name):
    if not (DATA / name).exists():
        pytest.skip(f"{name} is absent: set IGMC_TEST_DATA to a folder of the public data sets")
    return DATA / name
