"""A replay against models that are given each moment's past through the public calls."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from running import run, run_json

import igmc
from igmc.evaluation.evaluate import Asked, evaluate
from igmc.ratings.bias import BiasModel
from igmc.reading.read import read_ratings

FROZEN = Path(__file__).parents[1] / "folders" / "frozen"


def replayed(model, test, **asked):
    ratings, how = read_ratings(test, partial=True), Asked(n=5, replay=True, **asked)
    return evaluate(model.scorer, model.ranker, model.evidence, ratings, how)


def pasts(model, held, test):
    """Each moment's test rows, with a model that was told of only earlier ratings."""
    late = held[held["time"] >= test["time"].min()]
    start, stream = model.without(pairs=late) if len(late) else model, pd.concat([late, test])
    for time, rows in test.groupby("time"):
        earlier = stream[stream["time"] < time]
        yield start.with_ratings(earlier) if len(earlier) else start, rows


def rmse(predictions, ratings):
    return np.sqrt(np.mean(np.square(np.asarray(predictions) - np.asarray(ratings))))


@pytest.mark.parametrize("split", ["time", "random"])
@pytest.mark.parametrize("weights", ["pretrained", "paper-draws"])
def test_each_rating_is_predicted_from_its_past_alone(timed, weights, split):
    test = timed[-60:] if split == "time" else timed[30:].sample(25, random_state=0)
    held = timed.drop(test.index)
    model = igmc.pretrained(held) if weights == "pretrained" else igmc.load(FROZEN / weights, held)
    extra = {"interval": 0.8} if weights == "pretrained" else {}
    expected = pd.concat(
        past.predict_table(rows["user"], rows["item"], rows["time"], **extra)
        .to_pandas()
        .assign(rating=rows["rating"].to_numpy())
        for past, rows in pasts(model, held, test)
    )
    found = model.evaluate(test.sample(frac=1, random_state=1), replay=True)
    assert found["rmse"] == pytest.approx(rmse(expected["prediction"], expected["rating"]), 1e-6)
    sizes = expected["basis"].replace("subgraph", "known").value_counts().to_dict()
    assert {name: group["pairs"] for name, group in found["groups"].items()} == sizes
    assert found["replay"]["held_back"] == (held["time"] >= test["time"].min()).sum()
    if extra:
        widths = expected["high"] - expected["low"]
        assert found["distribution"]["width"] == pytest.approx(widths.mean())


def test_neither_the_model_nor_a_baseline_sees_the_same_moment_or_a_later_one(timed):
    test = timed[300:].sample(150, random_state=0)
    moment = test["time"].value_counts().idxmax()
    is_hidden = timed["time"] >= moment
    turned = timed.assign(rating=timed["rating"].mask(is_hidden, 6 - timed["rating"]))
    model, guesses = igmc.pretrained(timed[:300]), []
    for table in timed, turned:
        errors = replayed(model.with_ratings(table[300:]), table.loc[test.index]).errors
        guesses.append(np.array([*errors.misses.values()]) + errors.test.values)
    is_same, is_through = np.isclose(*guesses, rtol=0, atol=1e-9), errors.test.times <= moment
    assert is_same[:, is_through].all() and is_same[:, ~is_through].mean() < 0.1


def test_the_baselines_keep_up_with_ones_refitted_at_every_moment(timed):
    model, test = igmc.pretrained(timed[:600]), timed[600:]
    found, still = (model.evaluate(test, replay=replay) for replay in (True, False))
    ratings = read_ratings(timed)
    shrinkage = BiasModel.fit(ratings.take(ratings.times < test["time"].min())).shrinkage
    guesses = {"mean": [], "bias": []}
    for time, rows in test.groupby("time"):
        bias = BiasModel.fit(ratings.take(ratings.times < time), shrinkage)
        guesses["bias"] += [*bias.predict(ratings.users[rows.index], ratings.items[rows.index])]
        guesses["mean"] += [bias.mean] * len(rows)
    for name, tolerance in ("mean", 1e-9), ("bias", 0.002):
        expected = rmse(guesses[name], test["rating"])
        assert found["baselines"][name]["rmse"] == pytest.approx(expected, tolerance)
    assert found["baselines"]["bias"]["rmse"] < 0.95 * still["baselines"]["bias"]["rmse"]
    assert found["rmse"] < 0.95 * still["rmse"]


def test_lists_of_events_are_replayed_too(timed):
    events = timed.drop(columns="rating")
    held, test = events[:-40], events[-40:]
    model, recalls = igmc.pretrained(held), {"model": [], "popularity": []}
    for past, rows in pasts(model, held, test):
        earlier = events[events["time"] < rows["time"].min()]
        counts = earlier["item"].value_counts().reindex(held["item"].unique())
        for user, wanted in rows.groupby("user")["item"]:
            others = counts.drop(earlier["item"][earlier["user"] == user])
            lists = {
                "model": past.recommend(user)["item"].to_pylist(),
                "popularity": others.sort_values(ascending=False, kind="stable").index[:10],
            }
            for name, items in lists.items():
                recalls[name].append(wanted.isin(items).mean())
    found = model.evaluate(test, replay=True)["ranking"]
    assert (found["lists"], found["users"]) == (len(recalls["model"]), test["user"].nunique())
    for name, each in recalls.items():
        assert found["baselines"].get(name, found)["recall"] == pytest.approx(np.mean(each))


def test_a_moment_of_many_ratings_is_a_plain_evaluation(timed):
    model = igmc.pretrained(timed[:300].drop(columns="time"))
    test = timed[300:].assign(time=np.append(np.zeros(len(timed) - 301), 1))
    found = replayed(model, test)
    assert rmse(found.errors.misses["model"][:-1], 0) == pytest.approx(
        model.evaluate(test[:-1])["rmse"]
    )
    assert found.summary["replay"] == {"moments": 2, "held_back": 0, "untimed": 300}


def test_a_whole_history_can_be_replayed_from_nothing(timed, tmp_path):
    timed[:150].to_csv(file := tmp_path / "all.csv", index=False)
    command = "evaluate", "pretrained", file, "--ratings", file, "--replay", "--ranking"
    found = run_json(*command)
    assert found["pairs"] == found["taken_out"] == 150 and "new-both" in found["groups"]
    assert found["rmse"] < found["baselines"]["mean"]["rmse"]
    assert "Replayed in time order" in run(*command).stdout


def test_a_replay_needs_times_that_fit_the_models(timed):
    model, test = igmc.pretrained(timed[:800]), timed[800:]
    for times, message in [
        (None, "no time column was found"),
        (test["time"].mask(test.index == 810), "holds no time"),
        (range(len(test)), "the same unit"),
    ]:
        table = test.drop(columns="time") if times is None else test.assign(time=times)
        with pytest.raises(igmc.IgmcError, match=message):
            model.evaluate(table, replay=True)
