"""The packaged model in worlds that it has not seen."""

import io
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from running import run

import igmc
from igmc.model.profile import USUAL_SHARE, profile_of
from igmc.model.stored import PRETRAINED
from igmc.ratings.generate import World, generate, generate_ratings
from igmc.ratings.scale import Scale

SPARSE = World(2500, 1500, 10_000, taste=0.2, leaning=0.1)


def frame(ratings):
    return ratings.to_arrow().to_pandas()


def test_it_is_under_a_megabyte():
    assert sum(file.stat().st_size for file in PRETRAINED.iterdir()) < 1e6


@pytest.mark.parametrize(
    "changes",
    [
        {"user_bias": 0.15, "item_bias": 0.9},
        {"user_bias": 1.0, "item_bias": 0.1},
        {"centre": 0.95, "width": 0.4, "grudges": 0.05},
        {"levels": 2, "centre": 0.6},
    ],
)
def test_it_is_within_a_percent_of_the_bias_baseline_in_extreme_sparse_worlds(changes):
    table = frame(generate_ratings(replace(SPARSE, **changes), seed=7))
    report = igmc.pretrained(table[:8000]).evaluate(table[8000:])
    assert report["rmse"] < 1.01 * report["baselines"]["bias"]["rmse"]


def test_a_profile_recovers_the_variance_of_the_offsets():
    random, ratings = np.random.default_rng(0), generate_ratings(SPARSE)
    offsets = 0.4**0.5 * random.normal(size=2500)[ratings.users]
    offsets += 0.1**0.5 * random.normal(size=1500)[ratings.items]
    ratings = replace(ratings, values=offsets + 0.5**0.5 * random.normal(size=len(ratings)))
    profile = np.array(profile_of(ratings, Scale.of(ratings.values)))
    assert (profile[[1, 4]] / 7 + USUAL_SHARE**0.5) ** 2 == pytest.approx([0.4, 0.1], abs=0.04)


def test_it_uses_times_and_features_in_every_call(tmp_path):
    made = generate(World(200, 600, 12_000, mood=0.8, item_features=0.6), seed=2)
    table = frame(made.ratings)
    train, test = table[:10_000], table[10_000:]
    model, pairs = igmc.pretrained(train), (test["user"], test["item"])
    timed, timeless = (
        model.evaluate(test)["rmse"],
        model.evaluate(test.drop(columns="time"))["rmse"],
    )
    assert timed < 0.995 * timeless
    assert model.with_features(made.item_features).evaluate(test)["rmse"] < 0.995 * timed

    expected = model.predict(*pairs, test["time"])
    assert np.sqrt(np.square(expected - test["rating"]).mean()) == pytest.approx(timed)
    for options in {}, {"interval": 0.8}:
        found = model.predict_table(*pairs, times=test["time"], **options)
        assert (found["prediction"].to_numpy() == expected).all()
    model.save(tmp_path / "model")
    test.drop(columns="rating").to_csv(tmp_path / "pairs.csv", index=False)
    printed = run("predict", tmp_path / "model", tmp_path / "pairs.csv").stdout
    assert pd.read_csv(io.StringIO(printed))["prediction"].to_numpy() == pytest.approx(expected)
