import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from running import run, run_json
from scipy import stats

import igmc
from igmc.evaluation.folds import FoldSettings, make_folds
from igmc.evaluation.timeline import stretches
from igmc.reading.read import read_ratings

ALONE = {"test_fraction": 0, "list_examples": 0, "epochs": 1, "seed": 3}


def folds_of(table, seed=0, **settings):
    folds = make_folds(read_ratings(table), FoldSettings(**settings), seed)
    return [[table[rows] for rows in fold] for fold in folds]


def test_random_folds_test_every_rating_once(timed):
    folds = folds_of(timed, folds=7)
    assert sorted(row for *_, test in folds for row in test.index) == [*timed.index]
    assert all(train.index.equals(timed.index.difference(test.index)) for train, _, test in folds)
    assert np.ptp([len(test) for *_, test in folds]) <= 1
    assert not folds[0][2].equals(folds_of(timed, seed=1, folds=7)[0][2])


def test_folds_of_time_train_on_all_that_is_earlier_and_nothing_else(timed):
    folds = folds_of(timed.sample(frac=1, random_state=0), folds=4, split="time")
    for train, _, test in folds:
        assert sorted(train.index) == [*timed.index[timed["time"] < test["time"].min()]]
        assert len(test) == pytest.approx(len(timed) / 5, abs=5)
    assert len(train) + len(test) == len(timed)


@given(st.lists(st.integers(0, 8), min_size=1, max_size=40), st.integers(1, 6))
def test_stretches_are_in_order_and_none_is_empty(times, most):
    parts = stretches(np.sort(times), most)
    assert [*np.unique(parts)] == [*range(min(most, len({*times})))]
    assert (np.diff(parts) >= 0).all() and not np.diff(parts)[np.diff(np.sort(times)) == 0].any()


def test_new_users_are_unseen_in_training_and_give_their_earliest_ratings(timed):
    table, tested = timed[:500].sample(frac=1, random_state=0), []
    counts = table["user"].value_counts()
    assert counts.min() <= 3
    for train, known, test in folds_of(table, split="new-user", given=3):
        assert not {*train["user"]} & {*test["user"]}
        assert len(train) + len(known) + len(test) == len(table)
        for user, rows in test.groupby("user"):
            own = known[known["user"] == user]
            assert len(own) == min(3, counts[user] - 1)
            assert (own["time"] <= rows["time"].min()).all()
            tested.append(user)
    assert sorted(tested) == sorted(counts.index)


def test_a_fold_is_a_fit_and_an_evaluation(timed):
    how = {"folds": 2, "split": "new-user"}
    found = igmc.cross_validate(timed, epochs=1, seed=3, **how)["folds"][1]
    train, known, test = folds_of(timed, seed=3, **how)[1]
    model = igmc.fit(read_ratings(timed).take(train.index).without_unused_ids(), **ALONE)
    expected = model.with_ratings(known).evaluate(test)
    assert (found["train"], found["given"], found["pairs"]) == (len(train), len(known), len(test))
    assert found["rmse"] == pytest.approx(expected["rmse"], 1e-6)
    assert found["baselines"]["bias"] == pytest.approx(expected["baselines"]["bias"])


@pytest.mark.parametrize("count", [2, 5])
def test_intervals_allow_for_few_folds_that_share_their_training(timed, count):
    found = igmc.cross_validate(timed, folds=count, pretrained=True)
    ours = np.array([fold["rmse"] for fold in found["folds"]])
    bias = np.array([fold["baselines"]["bias"]["rmse"] for fold in found["folds"]])
    intervals = found["interval"]["rmse"], found["versus_bias"]["interval"]
    for scores, interval, least in zip((ours, ours - bias), intervals, (0, -np.inf), strict=True):
        error = scores.std(ddof=1) * np.sqrt(1 / count + 1 / (count - 1))
        low, high = stats.t.interval(0.95, count - 1, scores.mean(), error)
        assert interval == pytest.approx([max(least, low), high])
    assert found["mean"]["baselines"]["bias"]["rmse"] == pytest.approx(bias.mean())


@pytest.mark.parametrize("split", ["random", "time", "new-user"])
def test_the_command_scores_ratings_and_events(timed, tmp_path, split):
    timed.to_csv(ratings := tmp_path / "ratings.csv", index=False)
    timed.drop(columns="rating").to_csv(events := tmp_path / "events.csv", index=False)
    flags = "--folds", 3, "--split", split, "--pretrained"
    found = run_json("cross-validate", events, *flags)
    assert "rmse" not in found["mean"] and len(found["folds"]) == 3
    gains = [fold["ranking"]["versus_popularity"]["difference"] for fold in found["folds"]]
    assert found["versus_popularity"]["difference"] == pytest.approx(np.mean(gains))
    text = run("cross-validate", ratings, *flags, "--ranking").stdout
    assert text.count(f"{split} fold 3") == text.count("95% from") == 2 and "say little" in text


def test_a_replay_lowers_the_error_of_folds_of_time(timed):
    still, replayed = (
        igmc.cross_validate(timed, folds=2, split="time", pretrained=True, replay=replay)
        for replay in (False, True)
    )
    assert replayed["mean"]["rmse"] < 0.95 * still["mean"]["rmse"]


def test_a_rating_that_one_fold_alone_has_is_tested_like_any_other(timed):
    table = timed.assign(rating=timed["rating"].mask(timed.index == 5, 0))
    found = igmc.cross_validate(table, folds=2, pretrained=True, unrated="none")
    assert sum(fold["pairs"] for fold in found["folds"]) == len(table)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"folds": 1}, "--folds must be from 2"),
        ({"folds": 61, "split": "new-user"}, "need 61 users"),
        ({"folds": 500, "split": "time"}, "need 501 different times"),
        ({"split": "time", "columns": "user,item,rating"}, "needs a time"),
        ({"replay": True}, "needs --split time"),
        ({"given": 2}, "is for --split new-user"),
        ({"pretrained": True, "epochs": 3}, "leave out --epochs"),
    ],
)
def test_mistakes_are_named(timed, options, message):
    with pytest.raises(igmc.IgmcError, match=message):
        igmc.cross_validate(timed, **options)
