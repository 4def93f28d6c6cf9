"""From quizzes through shards to a trained ranker."""

from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import torch
from running import contents, run, run_json

import igmc
from igmc.lists.candidates import INPUTS
from igmc.lists.examples import Examples
from igmc.lists.quizzes import set_quizzes
from igmc.model.ranker import ranking_loss
from igmc.model.stored import pretrained_ranker
from igmc.ratings.browsing import Market, generate_browsing
from igmc.ratings.scale import Scale
from igmc.training.ranking import train_ranker

MARKET = replace(
    Market.random(np.random.default_rng(0)), users=300, items=250, activity=20, ticks=1e8
)


@pytest.fixture(scope="module")
def events_file(tmp_path_factory):
    path = tmp_path_factory.mktemp("events") / "events.csv"
    table = generate_browsing(replace(MARKET, levels=0)).to_arrow().to_pandas()
    table.drop(columns="count").to_csv(path, index=False)
    return path


def test_a_quiz_hides_liked_items_and_shows_times_only_of_the_past():
    ratings = generate_browsing(replace(MARKET, levels=5))
    table = pd.DataFrame(
        {"rating": ratings.values, "time": ratings.times}, [ratings.users, ratings.items]
    )
    quizzes = set_quizzes(ratings, Scale.suiting(ratings, standard_levels=True), 300, seed=1)
    timed = 0
    for at in range(len(quizzes)):
        quiz = quizzes.part(at, at + 1)
        own = table.loc[quiz.shown.owners[0]]
        shown, wanted = own.loc[quiz.shown.items], own.loc[quiz.wanted.items]
        assert (
            len(wanted) and wanted["rating"].min() >= 4 and not set(shown.index) & set(wanted.index)
        )
        assert shown["rating"].tolist() == quiz.shown.values.tolist()
        if not np.isnan(quiz.shown.times).all():
            timed += 1
            assert quiz.shown.times.max() <= wanted["time"].min()
    assert 60 < timed < len(quizzes) - 60


def test_the_loss_is_cross_entropy_weighted_as_ndcg():
    scores = torch.randn(2, 6, generator=torch.Generator().manual_seed(0))
    labels = torch.tensor([[1, 0, 0, 0, -1, -1], [0, 1, 1, 0, 0, 0]])
    entropy = torch.nn.functional.cross_entropy
    first, second = entropy(scores[0, :4], torch.tensor(0)), entropy(scores[1], labels[1] / 2)
    worth = 2 / (1 + 1 / np.log2(3))
    assert ranking_loss(scores, labels).item() == pytest.approx(
        (first + worth * second).item() / (1 + worth)
    )


def test_a_ranker_opens_with_zero_weights_for_inputs_that_it_lacks():
    ranker = pretrained_ranker()
    older = ranker.with_inputs(INPUTS[:0:-1]).with_inputs(INPUTS)
    inputs = np.random.default_rng(0).normal(size=(9, len(INPUTS))).astype(np.float32)
    blind = inputs * (np.arange(len(INPUTS)) > 0).astype(np.float32)
    assert older.scores(inputs) == pytest.approx(ranker.scores(blind), abs=1e-5)
    assert older.scores(inputs) != pytest.approx(ranker.scores(inputs), abs=1e-3)


def test_training_overturns_what_the_pretrained_ranker_believes():
    """In these examples the least popular candidate is the one that was taken."""
    inputs = np.random.default_rng(0).integers(-32, 32, (3200, 20, len(INPUTS)), np.int8)
    popularity = inputs[:, :, INPUTS.index("popularity")]
    labels = (popularity == popularity.min(axis=1, keepdims=True)).astype(np.int8)
    trained = train_ranker(pretrained_ranker(), Examples(None, inputs[200:], labels[200:]), 0, 1)
    unseen = inputs[:200].reshape(-1, len(INPUTS)) / np.float32(32)
    before, after = (
        labels[np.arange(200), ranker.scores(unseen).reshape(200, -1).argmax(axis=1)].mean()
        for ranker in (pretrained_ranker(), trained)
    )
    assert before < 0.15 and after > 0.4


def test_lists_follow_the_order_in_which_people_go_on():
    starts = np.random.default_rng(0).integers(200, size=500)
    steps = [(user, step) for user in range(500) for step in range(12)]
    rows = [(user, (starts[user] + 7 * step) % 200, 1.6e9 + step) for user, step in steps]
    table = pd.DataFrame(rows, columns=["user", "item", "time"])
    model = igmc.fit(table, split="user-time", test_fraction=1 / 12)
    assert model.ranker is not pretrained_ranker() and model.report["test"]["ndcg"] > 0.9
    for order, following in (([0, 7, 14, 21], "28"), ([0, 7, 14], "21")):
        history = {"item": order, "time": 1.6e9 + np.arange(len(order))}
        assert model.recommend(history=history)["item"][0].as_py() == following


def test_two_stages_give_what_fit_gives_and_resume(events_file, tmp_path):
    shards = tmp_path / "shards"
    described = run_json("extract", events_file, "--out", shards, "--threads", 3)
    assert described["splits"] == {} and described["lists"]["shards"] > 1
    before = contents(shards)
    for path in (shards / "manifest.json", min(shards.glob("lists/*"))):
        path.unlink()
    assert "Resuming" in run("extract", events_file, "--out", shards, "--threads", 1).stderr
    assert contents(shards) == before
    assert "NDCG@10" in run("train", shards, "--out", tmp_path / "trained").stdout
    assert "read as events" in run("fit", events_file, "--out", tmp_path / "fitted").stderr
    assert contents(tmp_path / "trained") == contents(tmp_path / "fitted")


def test_the_paper_preset_learns_no_lists(ratings_file, events_file, tmp_path):
    assert (
        igmc.extract(ratings_file, tmp_path, preset="paper", max_train_pairs=50)["lists"]["rows"]
        == 0
    )
    assert igmc.train(tmp_path, epochs=1).ranker is pretrained_ranker()
    with pytest.raises(igmc.IgmcError, match="these are events"):
        igmc.fit(events_file, preset="paper")


@pytest.fixture(scope="module")
def events_model(events_file):
    return igmc.fit(events_file, split="user-time")


def test_an_events_model_ranks_and_does_not_predict(events_model, events_file, tmp_path):
    assert events_model.report["test"]["versus_popularity"]["verdict"] == "wins"
    events_model.save(tmp_path)
    for command in (["predict", events_file], ["explain", "--user", "user1", "--item", "item1"]):
        assert "use recommend" in run(command[0], tmp_path, *command[1:], fails=True).stderr
    test = pd.read_csv(events_file).groupby("user").tail(1)
    report = events_model.evaluate(test)
    assert "rmse" not in report and report["taken_out"] == len(test)
    assert report["ranking"]["ndcg"] > report["ranking"]["baselines"]["popularity"]["ndcg"]
    assert not report["ranking"]["ignored_times"]
    assert events_model.evaluate(pd.read_csv(events_file).sample(500, random_state=0))["ranking"][
        "ignored_times"
    ]
    rows = run_json("recommend", tmp_path, "--all-users", "-n", 2)["recommendations"]
    assert list(rows[0]) == ["user", "item", "score", "support"]


def test_one_more_click_counts_at_once(events_model):
    before = events_model.recommend("user1")
    clicked = events_model.with_ratings({"user": ["user1"], "item": before["item"][:1].to_pylist()})
    after = clicked.recommend("user1")
    assert before["item"][0] not in after["item"] and after["item"][:9] != before["item"][1:]
    again = clicked.with_ratings(
        {"user": ["user1"] * 9, "item": before["item"][:1].to_pylist() * 9}
    )
    assert again.recommend("user1")["score"] != after["score"]
    assert events_model.recommend("user1") == before


def test_a_history_of_events_may_be_a_plain_list(events_model):
    items = ["item3", "item8", "item21"]
    assert events_model.recommend(history=items) == events_model.recommend(
        history=dict.fromkeys(items, 1)
    )


def test_the_pretrained_model_takes_events(events_file):
    table = pd.read_csv(events_file).sort_values("time")
    test = table.groupby("user").tail(2)
    ranking = igmc.pretrained(table.drop(test.index)).evaluate(test)["ranking"]
    assert ranking["versus_popularity"]["verdict"] == "wins"


def test_counts_as_ratings_get_a_scale_that_suits_them():
    cases = Path(__file__).parents[1] / "reading" / "cases"
    test = pd.read_csv(cases / "play-counts.test.dat", sep="\t")
    with pytest.raises(igmc.IgmcError, match="--feedback"):
        igmc.fit(cases / "play-counts.dat")
    for make, least in ((igmc.fit, 0.79), (igmc.pretrained, 0.75)):
        predictions = make(cases / "play-counts.dat", feedback="ratings").predict(
            test["userID"], test["artistID"]
        )
        assert test["weight"].corr(pd.Series(predictions), method="spearman") >= least
        assert np.median(predictions / test["weight"]) == pytest.approx(1, abs=0.2)
