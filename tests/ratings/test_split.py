import numpy as np
import pytest

from igmc.errors import IgmcError
from igmc.ratings.split import SPLITS, SplitSettings, split_ratings
from igmc.reading.read import read_ratings


def small(users, items):
    return read_ratings({"user": users, "item": items, "rating": [3] * len(users)}, partial=True)


@pytest.fixture(scope="module")
def ratings():
    """Users with 10, 20, 30 and 40 ratings, in random order and at distinct times."""
    random = np.random.default_rng(0)
    users = random.permutation(np.repeat([1, 2, 3, 4], [10, 20, 30, 40]))
    values, times = random.integers(1, 6, 100), random.permutation(100)
    return read_ratings({"user": users, "item": np.arange(100), "rating": values, "time": times})


@pytest.mark.parametrize("split", ["random", "time", "user-time"])
@pytest.mark.parametrize(("valid", "test"), [(0.1, 0.2), (0, 0.1), (0.3, 0), (0, 0)])
def test_fractions_are_of_all_ratings(ratings, split, valid, test):
    _, parts = split_ratings(ratings, SplitSettings(test, valid, split))
    assert parts.dtype == np.int8
    counts = dict(zip(SPLITS, np.bincount(parts, minlength=3) / 100, strict=True))
    assert counts == pytest.approx({"train": 1 - valid - test, "valid": valid, "test": test})


def test_the_seed_decides_a_random_split(ratings):
    first, again, other = (split_ratings(ratings, SplitSettings(seed=s))[1] for s in (1, 1, 2))
    assert first.tolist() == again.tolist() != other.tolist()


def test_time_holds_out_the_latest(ratings):
    _, parts = split_ratings(ratings, SplitSettings(0.2, 0.1, "time"))
    assert parts[np.argsort(ratings.times)].tolist() == [0] * 70 + [1] * 10 + [2] * 20


def test_user_time_holds_out_the_latest_of_each_user(ratings):
    _, parts = split_ratings(ratings, SplitSettings(0.2, 0.1, "user-time"))
    for user in range(4):
        own = ratings.users == user
        expected = np.repeat([0, 1, 2], np.array([7, 1, 2]) * own.sum() // 10)
        assert parts[own][np.argsort(ratings.times[own])].tolist() == expected.tolist()


def test_a_test_set_is_appended():
    train, test = small(["a", "b"], ["x", "y"]), small(["c", "b"], ["y", "x"])
    joined, parts = split_ratings(train, SplitSettings(test_fraction=0.9), test)
    assert parts.tolist() == [0, 0, 2, 2]
    assert joined.user_ids.to_pylist() == ["a", "b", "c"]
    assert joined.to_arrow()["user"].to_pylist() == ["a", "b", "c", "b"]
    assert joined.to_arrow()["item"].to_pylist() == ["x", "y", "y", "x"]


def test_refusals():
    train = small(["a", "b"], ["x", "y"])
    with pytest.raises(IgmcError, match=r"--test file share 1 .*user b, item y"):
        split_ratings(train, SplitSettings(), small(["b", "c"], ["y", "y"]))
    with pytest.raises(IgmcError, match=r"--split time needs a time.*--columns"):
        split_ratings(train, SplitSettings(split="time"))
    with pytest.raises(IgmcError, match="none of the 2 ratings for training"):
        split_ratings(train, SplitSettings(0.5, 0.5))
