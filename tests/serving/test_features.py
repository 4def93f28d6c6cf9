from pathlib import Path

import pandas as pd
import pytest
from running import contents

import igmc

ITEMS = [f"item{n}" for n in range(100)]
FEATURES = pd.DataFrame({"item": ITEMS, "size": range(100), "kind": ["secret", "open"] * 50})
FROZEN = Path(__file__).parents[1] / "folders" / "frozen"


@pytest.fixture(scope="module")
def featured(ratings_file):
    return igmc.fit(ratings_file, epochs=1, item_features=FEATURES)


def test_shared_weights_take_their_features_again(featured, ratings_file, tmp_path):
    featured.save(tmp_path, ratings=False)
    assert not any(b"secret" in file or b"item1" in file for file in contents(tmp_path).values())
    with pytest.raises(igmc.IgmcError, match="--item-features"):
        igmc.load(tmp_path, ratings_file).predict("user1", ITEMS)
    # Fitted anew on these few rows, the encoding would differ.
    again = igmc.load(tmp_path, ratings_file, item_features=FEATURES[95:][::-1])
    whole = featured.transfer(ratings_file).with_features(items=FEATURES)
    again = again.with_features(FEATURES[:95])
    assert again.predict("user1", ITEMS) == pytest.approx(whole.predict("user1", ITEMS))
    assert whole.predict("user1", ITEMS) == pytest.approx(featured.predict("user1", ITEMS), abs=0.1)


def test_transfer_keeps_no_features(featured, ratings_file, tmp_path):
    moved = featured.transfer(ratings_file)
    with pytest.raises(igmc.IgmcError, match="with_features"):
        moved.recommend("user1")
    moved.save(tmp_path)
    assert "item_features.parquet" not in contents(tmp_path)
    with pytest.raises(igmc.IgmcError, match="is a rated item"):
        moved.with_features(items=FEATURES.assign(item=range(100)))


def test_added_features_count_and_the_others_stay(featured, tmp_path):
    grown = featured.with_features(items={"item": ["novel"], "size": [500], "kind": ["open"]})
    grown.save(tmp_path)
    before = featured.predict("user1", ["novel", *ITEMS])
    after = igmc.load(tmp_path).predict("user1", ["novel", *ITEMS])
    assert abs(after[0] - before[0]) > 1e-3 and after[1:] == pytest.approx(before[1:])


def test_a_model_whose_features_are_all_forgotten_still_opens(featured, tmp_path):
    featured.with_ratings({"user": ["a"], "item": ["b"], "rating": [3]}).without(items=ITEMS).save(
        tmp_path
    )
    assert 1 <= igmc.load(tmp_path).predict("a", "c")[0] <= 5


def test_a_version_1_model_keeps_its_features_but_takes_no_others(tmp_path):
    old = igmc.load(FROZEN / "guided-features")
    old.save(tmp_path)
    ratings = pd.read_parquet(tmp_path / "ratings.parquet")
    pairs = ratings["user"][:50], ratings["item"][:50]
    assert igmc.load(tmp_path).predict(*pairs) == pytest.approx(old.predict(*pairs), abs=1e-6)
    for call in (
        lambda: old.transfer(ratings).predict(*pairs),
        lambda: old.with_features(FEATURES),
    ):
        with pytest.raises(igmc.IgmcError, match=r"saved by igmc 0\.1"):
            call()
