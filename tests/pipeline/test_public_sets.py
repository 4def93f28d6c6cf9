from running import run_json

from igmc.ratings.generate import World, generate_ratings
from igmc.reading.write import write_table


def test_both_experiments_on_whatever_sets_are_there(tmp_path):
    (tmp_path / "davis").mkdir()
    ratings = generate_ratings(World(100, 60, 2000, user_bias=1)).to_arrow()
    write_table(ratings, tmp_path / "davis" / "affinities.parquet")
    places = "--data", tmp_path, "--out", tmp_path / "out"
    [found] = run_json("reproduce", "uncertainty", *places, "--epochs", 1)["table"].values()
    assert found["coverage"] > 0.78 and found["newcomers' width"] > found["width"]
    found = run_json("reproduce", "untrained", *places)["table"]["davis"]
    assert found["3 a user, RMSE"] > found["10 a user, RMSE"] > found["all, RMSE"]
