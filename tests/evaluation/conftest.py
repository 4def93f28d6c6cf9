import numpy as np
import pytest

from igmc.ratings.generate import World, generate_ratings


@pytest.fixture(scope="session")
def timed():
    """In time order, about two to a moment. Users and items keep arriving."""
    table = generate_ratings(World(60, 50, 900, user_bias=0.8)).to_arrow().to_pandas()
    table = table.astype({"user": str, "item": str})
    random = np.random.default_rng(0)
    arrivals = random.random(60)[table["user"].factorize()[0]]
    turns = (arrivals + 0.3 * random.random(len(table))).argsort().argsort()
    table["time"] = 1.6e9 + 86_400 * (turns // 3 + random.integers(2, size=len(table)))
    return table.sort_values("time", kind="stable", ignore_index=True)
