import copy
import logging
import pickle
from concurrent.futures import ThreadPoolExecutor
from functools import partial

import numpy as np
import pandas as pd
import pyarrow.parquet as pq
import pytest
from running import contents

import igmc
from igmc.ratings.generate import World, generate_ratings
from igmc.serving.listing import USERS_AT_ONCE

HISTORY = {"item1": 5, "item2": 1, "item3": 4.5}
USERS, ITEMS = ([f"{side}{n}" for n in range(60)] for side in ("user", "item"))


@pytest.fixture(scope="module")
def ratings(ratings_file):
    return pd.read_csv(ratings_file)


def rows_for(user, history=HISTORY):
    return pd.DataFrame({"user": user, "item": list(history), "rating": list(history.values())})


def test_evaluating_in_memory_equals_scoring_the_shards(ratings, tmp_path):
    for preset in ("guided", "paper"):
        model = igmc.fit(
            ratings[:3500], test=ratings[3500:], preset=preset, epochs=1, max_nodes_per_hop=9
        )
        report = model.evaluate(ratings[3500:])
        assert report["rmse"] == pytest.approx(model.report["test"]["rmse"], abs=1e-6)
        assert report["baselines"]["bias"]["rmse"] == model.report["baselines"]["bias"]["rmse"]


def test_a_prediction_depends_on_neither_batch_nor_threads(model, model_folder):
    together = model.predict(USERS, ITEMS)
    assert together.std() > 0.1 and together.min() >= 1 and together.max() <= 5
    alone = [model.predict(user, item)[0] for user, item in zip(USERS, ITEMS, strict=True)]
    assert together == pytest.approx(alone, abs=1e-5)
    crowded = igmc.load(model_folder, threads=3).predict(
        ["new", *USERS[::-1]], ["new", *ITEMS[::-1]]
    )
    assert together == pytest.approx(crowded[:0:-1], abs=1e-5)


def test_unknown_ids_get_a_value_and_a_basis(model, ratings):
    table = model.predict_table(["user1", "x", "user1", "x"], ["item1", "item1", "y", "y"])
    assert table["basis"].to_pylist() == ["subgraph", "new-user", "new-item", "new-both"]
    assert table["prediction"][3].as_py() == pytest.approx(ratings["rating"].mean(), abs=0.8)
    assert len(model.predict([], [])) == 0


def test_swapped_columns_are_pointed_out(model, caplog):
    with caplog.at_level(logging.INFO, "igmc"):
        model.predict(USERS, ITEMS)
        assert not caplog.text
        model.predict(ITEMS, USERS)
    assert "check the order of the columns" in caplog.text


def test_honest_newcomers_get_no_warning(caplog):
    """With numbers for ids, a new user's is often some item's too."""
    random = np.random.default_rng(0)
    pairs = {"user": random.integers(30, size=600), "item": random.integers(90, size=600)}
    model = igmc.pretrained(pairs | {"rating": random.integers(1, 6, 600)})
    caplog.clear()
    with caplog.at_level(logging.WARNING, "igmc"):
        model.predict(range(30, 50), range(20))
        model.predict("new", range(20))
        model.recommend(history={1: 5, 500: 2, 501: 3})
        model.evaluate({"user": [31, 32, 1], "item": [1, 2, 3], "rating": [1, 2, 3]})
        assert not caplog.text
        model.recommend(history={"Alien": 5, "Brazil": 2})
    assert "2 of 2 item ids are unknown" in caplog.text and "order" not in caplog.text


@pytest.mark.parametrize("many", [[1, 2], ("user1",), np.arange(3)])
def test_many_ids_are_not_taken_for_one(model, many):
    for call in (
        lambda: model.recommend(many),
        lambda: model.explain(many, "item1"),
        lambda: model.explain("user1", many),
    ):
        with pytest.raises(igmc.IgmcError, match="one id"):
            call()


def test_a_model_can_be_pickled_and_copied(model_folder, ratings):
    loaded = igmc.load(model_folder)
    edited = igmc.load(model_folder).with_ratings(rows_for("new")).without("user3")
    for original in (loaded, edited, edited.transfer(ratings[:900])):
        for twin in (pickle.loads(pickle.dumps(original)), copy.deepcopy(original)):
            assert twin.predict_table("new", ITEMS) == original.predict_table("new", ITEMS)
            expected = original.predict(USERS, ITEMS)
            assert twin.predict(USERS, ITEMS) == pytest.approx(expected, abs=1e-5)


def test_threads_can_share_a_model(model, model_folder):
    def work(shared, user):
        grown = shared.with_ratings(rows_for(user))
        return shared.recommend(user), grown.predict_table(USERS, ITEMS), shared.evidence

    fresh = igmc.load(model_folder)
    with ThreadPoolExecutor(8) as pool:
        found = list(pool.map(partial(work, fresh), USERS[:24]))
    assert [each[:2] for each in found] == [work(model, user)[:2] for user in USERS[:24]]
    assert all(each[2] is fresh.evidence for each in found)


def test_added_ratings_count_and_leave_the_old_model_alone(model):
    before = model.predict("new", ITEMS)
    fan, critic = (
        model.with_ratings(rows_for("new", dict.fromkeys(ITEMS[:9], stars))) for stars in (5, 1)
    )
    assert fan.predict("new", ITEMS[9:]).mean() > critic.predict("new", ITEMS[9:]).mean() + 0.5
    assert fan.predict_table("new", "item1")["basis"].to_pylist() == ["subgraph"]
    assert np.array_equal(model.predict("new", ITEMS), before)
    converted = critic.with_ratings(rows_for("new", dict.fromkeys(ITEMS[:9], 5)))
    assert np.array_equal(converted.predict("new", ITEMS), fan.predict("new", ITEMS))


def test_ratings_on_another_scale_are_not_added(model):
    with pytest.raises(igmc.IgmcError, match="--ratings"):
        model.with_ratings(rows_for("new", {"item1": 10}))


def test_a_saved_model_predicts_the_same(model, model_folder, tmp_path):
    more = pd.concat([rows_for("new"), rows_for("user3", {"novel": 2, "item5": 1})])
    users, items = [*USERS, "new", "user9", "user3"], [*ITEMS, "item9", "novel", "item7"]
    for name, saved in {"plain": model, "grown": model.with_ratings(more)}.items():
        saved.save(tmp_path / name)
        loaded = igmc.load(tmp_path / name)
        assert loaded.predict(users, items) == pytest.approx(saved.predict(users, items), abs=1e-5)
        assert loaded.report == model.report
        assert loaded.recommend("user1")["title"] == saved.recommend("user1")["title"]
    model.save(model_folder)
    with pytest.raises(igmc.IgmcError, match="--overwrite"):
        model.with_ratings(more).save(tmp_path / "plain")


def test_weights_alone_give_away_no_ids(model, ratings, tmp_path):
    model.save(tmp_path, ratings=False)
    assert not any(b"user1" in file or b"item1" in file for file in contents(tmp_path).values())
    assert not list(tmp_path.glob("*.parquet"))
    with pytest.raises(igmc.IgmcError, match="--ratings"):
        igmc.load(tmp_path).predict(USERS, ITEMS)
    again = igmc.load(tmp_path, ratings).predict(USERS, ITEMS)
    assert again == pytest.approx(model.predict(USERS, ITEMS), abs=0.1)


def test_transfer_follows_the_scale(model, ratings):
    same = model.transfer(ratings).predict(USERS, ITEMS)
    hundreds = model.transfer(ratings.assign(rating=20 * ratings["rating"] - 50))
    assert hundreds.predict(USERS, ITEMS) == pytest.approx(20 * same - 50, abs=1e-3)


def test_the_papers_transfer_groups_levels_by_rounding_up(ratings):
    model = igmc.fit(ratings[:500], preset="paper", epochs=1)
    for values, per_group in [(np.arange(1.0, 101), 20), (np.arange(0.5, 5.1, 0.5), 1)]:
        other = model.transfer(
            ratings.assign(rating=np.resize(values, len(ratings)))
        ).scorer.ensemble
        assert np.array_equal(other.scale.relations(values) + 1, np.ceil(values / per_group))
        mean = other.heads["mean"]
        assert (mean.shift, mean.stretch) == pytest.approx((0, per_group))


@pytest.mark.parametrize("levels", [2, 10, 100])
def test_the_pretrained_model_beats_the_baseline_untrained(levels):
    table = generate_ratings(World(300, 200, 15_000, levels, taste=0.6), seed=99).to_arrow()
    assert (
        igmc.pretrained(table[:13_000]).evaluate(table[13_000:])["versus_bias"]["verdict"] == "wins"
    )


def test_lists_hold_unrated_items_best_first(model, ratings):
    found = model.recommend(user="user7", n=10).to_pandas()
    assert list(found.columns) == ["item", "score", "prediction", "support", "title"]
    assert len(found) == 10 and found["score"].is_monotonic_decreasing
    assert not set(found["item"]) & set(ratings.query("user == 'user7'")["item"])
    assert found["prediction"].tolist() == pytest.approx(
        model.predict("user7", found["item"]), abs=1e-5
    )
    assert found["support"].tolist() == ratings["item"].value_counts()[found["item"]].tolist()


def test_a_list_is_as_long_as_there_are_items(model, ratings):
    assert len(model.recommend(history=HISTORY, n=500)) == ratings["item"].nunique() - 3
    assert len(model.recommend(history=dict.fromkeys(ratings["item"], 3))) == 0
    assert len(model.recommend(history={"unheard of": 5})) == len(model.recommend("nobody")) == 10


def test_a_history_is_a_user_who_was_added(model):
    if model.scorer.ensemble.subgraphs.preset == "paper":
        pytest.skip("the paper's random neighbours follow from the user's id")
    assert model.recommend(history=HISTORY) == model.with_ratings(rows_for("new")).recommend("new")


def test_an_item_that_one_person_loved_is_not_recommended(model):
    loved = model.with_ratings(rows_for("user1", {f"rare{n}": 5 for n in range(20)}))
    assert not any("rare" in item for item in loved.recommend("user2")["item"].to_pylist())


def test_all_users_come_in_bounded_pieces(model, ratings):
    pieces = list(model.recommend_all(n=3))
    assert max(map(len, pieces)) <= 3 * USERS_AT_ONCE
    found = pd.concat(piece.to_pandas() for piece in pieces)
    assert set(found["user"]) == set(ratings["user"])
    assert (
        found.query("user == 'user7'")["item"].tolist()
        == model.recommend("user7", 3)["item"].to_pylist()
    )


def test_evaluate_takes_its_pairs_out_and_reports_cold_ones_apart(model, ratings):
    cold = pd.DataFrame(
        {"user": ["a", "b", "user1", "a"], "item": ["item1", "item2", "z", "z"], "rating": 3}
    )
    test = pd.concat([ratings[:300], cold])
    report = model.evaluate(test)
    assert (report["pairs"], report["taken_out"]) == (304, 300)
    sizes = {name: group["pairs"] for name, group in report["groups"].items()}
    assert sizes == {"known": 300, "new-user": 2, "new-item": 1, "new-both": 1}
    # Had the test ratings stayed in the graph, reversing them would change the others' predictions.
    tampered = model.with_ratings(ratings[:300].assign(rating=6 - ratings["rating"][:300]))
    assert tampered.evaluate(test)["rmse"] == pytest.approx(report["rmse"])
    versus = report["versus_bias"]
    assert versus["difference"] == pytest.approx(
        report["rmse"] - report["baselines"]["bias"]["rmse"]
    )
    assert versus["interval"][0] < versus["difference"] < versus["interval"][1]


def test_ranking_metrics_match_a_plain_computation(ratings):
    train, test = ratings[:3400], ratings[3400:]
    model = igmc.pretrained(train)
    popular = (
        train["item"].value_counts(sort=False).sort_values(ascending=False, kind="stable").index
    )
    lists = {
        "model": lambda user: model.recommend(user)["item"].to_pylist(),
        "popularity": lambda user: popular.drop(train[train["user"] == user]["item"])[:10],
    }
    report = model.evaluate(test, ranking=True)["ranking"]
    for name, items_for in lists.items():
        scores = []
        for user, liked in test[test["rating"] >= 4].groupby("user")["item"]:
            hits = [place for place, item in enumerate(items_for(user)) if item in set(liked)]
            ideal = sum(1 / np.log2(place + 2) for place in range(min(10, len(liked))))
            scores.append(
                [sum(1 / np.log2(place + 2) for place in hits) / ideal, len(hits) / len(liked)]
            )
        found = report["baselines"].get(name, report)
        assert [found["ndcg"], found["recall"]] == pytest.approx(np.mean(scores, axis=0))


def test_an_effect_is_what_taking_the_rating_out_does(model, model_folder):
    stored = pq.read_table(model_folder / "ratings.parquet").to_pandas()
    user, item = stored["user"].value_counts().index[-25], stored["item"].value_counts().index[-1]
    longest = max((stored["user"] == user).sum(), (stored["item"] == item).sum())
    assert longest <= model.scorer.ensemble.subgraphs.max_nodes_per_hop  # none is sampled out
    found = model.explain(user, item)
    assert found.prediction == model.predict(user, item)[0]
    own = stored[(stored["user"] == user) & (stored["item"] != item)]
    assert dict(zip(*found.ratings.select([0, 1]).to_pydict().values(), strict=True)) == dict(
        own.values[:, 1:]
    )
    for row in [
        found.ratings.to_pylist()[0] | {"user": user},
        found.raters.to_pylist()[0] | {"item": item},
    ]:
        evidence, *pair = model._locate(user, item)
        without = evidence.without(*model._locate(row["user"], row["item"])[1:])
        moved = model.scorer.unclipped(evidence, *pair) - model.scorer.unclipped(without, *pair)
        assert row["effect"] == pytest.approx(moved[0], abs=1e-5) and abs(row["effect"]) > 1e-4


def test_titles_are_drawn_as_plain_text(model, tmp_path):
    model.explain("user1", "item1").plot(tmp_path / "picture.svg")  # mathtext would refuse them
    assert "=Title $1$ \\bad{" in (tmp_path / "picture.svg").read_text()
    assert len(model.explain("nobody", "nothing").ratings) == 0
    model.explain("nobody", "nothing").plot(tmp_path / "empty.png")
