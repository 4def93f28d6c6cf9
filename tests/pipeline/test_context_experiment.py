"""`igmc reproduce context`, on small stand-ins in which genres explain the ratings."""

import numpy as np
import pandas as pd
from running import run_json


def test_the_table_is_whole_and_the_ridge_knows_new_items(tmp_path):
    random, items = np.random.default_rng(0), np.arange(60)
    ratings = pd.DataFrame(np.argwhere(random.random((30, 60)) < 0.4), columns=["user", "item"])
    ratings["rating"] = 1 + 3 * (ratings["item"] % 2) + random.integers(2, size=len(ratings))
    ratings["time"] = 10**9 + random.permutation(len(ratings))
    movies = pd.DataFrame({"movieId": items, "title": [f"Film ({1950 + n})" for n in items]})
    movies["genres"] = np.where(items % 2, "Drama", "Comedy")
    for name, files in {
        "ml-100k": {"u1.base": ratings[::2], "u1.test": ratings[1::2], "u.item": movies},
        "ml-latest-small": {"ratings.csv": ratings, "movies.csv": movies},
    }.items():
        (tmp_path / name).mkdir()
        for file, table in files.items():
            table.to_csv(tmp_path / name / file, index=False)
    places = "--data", tmp_path, "--out", tmp_path / "out"
    table = run_json("reproduce", "context", *places, "--epochs", 1)["table"]
    assert [len(row) for row in table.values()] == [4, 4, 2, 3, 2, 2, 2, 2, 2, 2, 1]
    assert table["ridge on genres and year"]["ml-latest-small-new-items"] < 0.6
    assert table["features"]["ml-latest-small-new-items"] < ratings["rating"].std()
