"""Times and features from end to end, in worlds where they are all that explains the ratings."""

import pickle
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
from running import contents

import igmc

GENRES = np.array(["Action", "Comedy", "Drama", "Horror"])
MOVIES = pd.DataFrame({"movieId": range(200)}).assign(
    title=lambda table: [f"Film, The {n} ({1950 + n % 7 * 10})" for n in table.movieId],
    genres=lambda table: GENRES[table.movieId % 4] + np.where(table.movieId % 3, "", "|IMAX"),
)
NEW = pd.DataFrame({"movieId": "new" + GENRES, "title": "Novel (1980)", "genres": GENRES})
FIT = {"list_examples": 0, "epochs": 8}


@pytest.fixture(scope="module")
def ratings():
    """Each user seeks out and loves one genre, and rates in three sittings with a mood each."""
    random = np.random.default_rng(0)
    users, items = np.indices((120, 200)).reshape(2, -1)
    is_loved = users % 4 == items % 4
    sittings = random.integers(3, size=len(users))
    moods, starts = random.normal(0, 0.7, (120, 3)), random.uniform(1e9, 1.1e9, (120, 3))
    table = {"user": users, "item": items, "rating": 2.5 + 1.5 * is_loved + moods[users, sittings]}
    table["time"] = (starts[users, sittings] + random.integers(60, size=len(users))).round()
    return pd.DataFrame(table)[random.random(len(users)) < np.where(is_loved, 0.5, 0.08)]


@pytest.fixture(scope="module")
def featured(ratings):
    return igmc.fit(ratings, item_features=MOVIES, **FIT)


@pytest.fixture(scope="module")
def grown(featured):
    return featured.with_features(NEW)


def listed(table):
    return table["item"].to_pylist()


def test_times_fill_in_the_past_and_are_unused_after_a_users_last_rating(featured, ratings):
    evidence, users, items = featured.evidence.locate(
        *(pa.array(ratings[side].astype(str), pa.string()) for side in ("user", "item"))
    )
    at = ratings["time"].to_numpy()
    timed, untimed, unknown, later = (
        featured.scorer.predict(evidence, users, items, times=times)
        for times in (at, None, at * np.nan, at + 1e9)
    )
    assert np.std(timed - ratings["rating"]) < 0.6 * np.std(untimed - ratings["rating"])
    assert np.array_equal(untimed, unknown) and np.array_equal(untimed, later)


def test_the_unit_of_time_does_not_matter(ratings, tmp_path):
    forms = ratings["time"] * 1000, pd.to_datetime(ratings["time"], unit="s").astype(str)
    found = [
        igmc.fit(ratings.assign(time=times), list_examples=0, epochs=1).report["test"]["rmse"]
        for times in (ratings["time"], *forms)
    ]
    assert found == pytest.approx(found[:1] * 3, abs=1e-3)


def test_new_items_are_predicted_listed_and_found(grown, tmp_path):
    grown.save(tmp_path)
    for model in (grown, igmc.load(tmp_path), pickle.loads(pickle.dumps(grown))):
        for user, name in enumerate(NEW["movieId"]):
            assert model.predict(user, NEW["movieId"]).argmax() == user
            assert listed(model.recommend(user, candidates=NEW["movieId"]))[0] == name
            assert {int(item) % 4 for item in listed(model.similar(name, 5))} == {user}
            assert {int(fan) % 4 for fan in model.audience(name, 5)["user"].to_pylist()} == {user}
            for found in (model.recommend(user, 30), model.similar(user, 50)):
                assert set(listed(found)) & set(NEW["movieId"]) == {name}


def test_lists_with_new_items_keep_their_promises(grown):
    longest = listed(grown.recommend(0, 300))
    assert len(set(longest)) == len(longest) and set(NEW["movieId"]) <= set(longest)
    assert listed(grown.recommend(0, 20)) == longest[:20]
    rest = listed(grown.recommend(0, 20, exclude=["newAction"]))
    assert rest == [item for item in longest if item != "newAction"][:20]
    assert "newAction" not in listed(grown.recommend(n=300, history={"newAction": 4, "0": 4}))
    everyone = pa.concat_tables(grown.recommend_all(20)).to_pandas()
    assert everyone.query("user == '0'")["item"].tolist() == longest[:20]
    assert "newAction" not in listed(grown.without(items="newAction").recommend(0, 300))
    assert sorted(listed(grown.recommend(0, candidates=["newDrama", "unheard of"]))) == [
        "newDrama",
        "unheard of",
    ]


def test_an_explanation_reaches_alike_items_beyond_the_subgraph(grown):
    history = {"user": ["busy"] * 200, "item": range(200), "rating": [4.0, 2.5, 2.5, 2.5] * 50}
    named = listed(grown.with_ratings(history).explain("busy", "newAction").ratings)
    twins = MOVIES.query("genres == 'Action' and title.str.endswith('(1980)')")["movieId"]
    assert len(set(named)) == len(named) > 64 and set(twins.astype(str)) <= set(named)


def test_events_take_item_features(ratings):
    model = igmc.fit(ratings[["user", "item"]], item_features=MOVIES, list_examples=0)
    model = model.with_features(NEW)
    assert {int(item) % 4 for item in listed(model.similar("newDrama", 5))} == {2}
    assert listed(model.recommend(1, candidates=NEW["movieId"]))[0] == "newComedy"
    with pytest.raises(igmc.IgmcError, match="these are events"):
        igmc.fit(ratings[["user", "item"]], user_features={"user": [0, 1], "age": [20, 30]})


def test_user_features_tell_of_a_user_without_ratings(ratings):
    people = pd.DataFrame({"user": range(120), "club": GENRES[np.arange(120) % 4]})
    model = igmc.fit(ratings.drop(columns="time"), user_features=people, **FIT)
    model = model.with_features(users={"user": ["stranger"], "club": ["Drama"]})
    assert model.predict("stranger", range(200)).reshape(-1, 4).mean(axis=0).argmax() == 2


@pytest.mark.parametrize("preset", ["guided", "paper"])
def test_features_may_come_at_either_stage(ratings, tmp_path, caplog, preset):
    how = {"preset": preset, "list_examples": 0, "max_nodes_per_hop": 4, "test": ratings[:100]}
    igmc.extract(ratings[100:], tmp_path / "plain", **how)
    igmc.extract(ratings[100:], tmp_path / "full", item_features=MOVIES, **how)
    before = contents(tmp_path / "plain")
    models = [
        igmc.train(tmp_path / "full", epochs=1),
        igmc.train(tmp_path / "full", epochs=1, item_features=MOVIES),
        igmc.fit(ratings[100:], epochs=1, item_features=MOVIES, **how),
    ]
    assert "extracted again" not in caplog.text
    models.append(igmc.train(tmp_path / "plain", epochs=1, item_features=MOVIES))
    assert ("extracted again" in caplog.text) == (preset == "guided")
    assert contents(tmp_path / "plain") == before
    assert all(model.report == models[0].report for model in models)
    assert igmc.train(tmp_path / "plain", epochs=1).report != models[0].report


def test_version_1_shards_take_features():
    shards = Path(__file__).parents[1] / "folders" / "fixtures" / "v1-guided" / "shards"
    items = pd.read_parquet(shards / "ratings.parquet")["item"].unique()
    model = igmc.train(shards, epochs=1, item_features={"item": items, "size": range(len(items))})
    assert model.report["test"]["pairs"] == 12 and model.scorer.item_traits


def test_weights_that_never_saw_times_or_features_ignore_them(ratings):
    model = igmc.fit(ratings.drop(columns="time"), start="random", list_examples=0, epochs=1)
    moved = model.transfer(ratings)
    evidence, users, items = moved.evidence.locate_ratings(moved.evidence.ratings())
    timed, untimed = (
        moved.scorer.predict(evidence, users, items, times=times)
        for times in (ratings["time"].to_numpy(), None)
    )
    assert np.array_equal(timed, untimed)
    with pytest.raises(igmc.IgmcError, match="without item features"):
        model.with_features(MOVIES)
