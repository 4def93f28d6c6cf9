import io
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from running import run, run_json
from scipy.stats import norm

import igmc
from igmc.evaluation.uncertainty import calibration_error
from igmc.model import tallies
from igmc.model.cells import Cells
from igmc.ratings.generate import World, generate_ratings

FIXTURES = Path(__file__).parents[1] / "folders" / "fixtures"
WORLD = World(300, 150, 12_000, temperament=0.5)


def as_counts(ratings):
    return np.exp(ratings / 90) // 1


def split(world, change=lambda ratings: ratings):
    table = generate_ratings(world).to_arrow().to_pandas()
    table["rating"] = change(table["rating"])
    return table[:9000], table[9000:]


@pytest.fixture(scope="module")
def stars():
    train, test = split(replace(WORLD, levels=10, habits=0.7))
    return igmc.fit(train, test_fraction=0, epochs=1, list_examples=0), train, test


def asked(model, test, **options):
    return model.predict_table(test["user"], test["item"], **options).to_pandas()


def test_the_columns_agree_with_the_plain_prediction_and_with_evaluate(stars):
    model, _, test = stars
    table = asked(model, test, interval=0.6, at_least=8)
    assert [*table] == ["user", "item", "prediction", "low", "high", "probability", "basis"]
    assert (table["prediction"] == model.predict(test["user"], test["item"])).all()
    report, ratings = model.evaluate(test, interval=0.6), test["rating"].to_numpy()
    found = report["distribution"]
    assert (
        found["coverage"] == ((table["low"] <= ratings) & (ratings <= table["high"])).mean() > 0.6
    )
    assert found["width"] == pytest.approx((table["high"] - table["low"]).mean())
    assert calibration_error(table["probability"].to_numpy(), ratings >= 8) < 0.05

    at_least = np.array([asked(model, test, at_least=n)["probability"] for n in range(1, 12)])
    assert at_least[0] == pytest.approx(1) and not at_least[-1].any()
    chances = -np.diff(at_least, axis=0)[ratings.astype(int) - 1, np.arange(len(test))]
    assert found["log_loss"] == pytest.approx(-np.log(chances).mean())
    bell = norm(table["prediction"], report["rmse"])
    through = np.where(ratings == 10, 1, bell.cdf(ratings + 0.5))
    normal = -np.log(through - np.where(ratings == 1, 0, bell.cdf(ratings - 0.5))).mean()
    assert found["normal"]["log_loss"] == pytest.approx(normal)
    assert found["log_loss"] < 0.93 * normal


def test_a_pair_gets_the_same_alone_after_saving_and_without_its_own_rating(stars, tmp_path):
    model, train, _ = stars
    options = {"interval": 0.8, "at_least": 7}
    whole = asked(model, train[:300], **options)
    model.save(tmp_path)
    for row in range(3):
        pair = train[row : row + 1]
        for other in igmc.load(tmp_path), model.with_ratings(pair.assign(rating=1)):
            assert asked(other, pair, **options).iloc[0].equals(whole.iloc[row])
        alone = asked(model.without(pairs=pair[["user", "item"]]), pair, **options)
        assert alone["probability"][0] == whole["probability"][row]


@pytest.mark.parametrize("side", [0, 1])
def test_tallies_count_the_first_other_ratings(stars, side, monkeypatch):
    monkeypatch.setattr(tallies, "MOST_RATINGS", 20)
    monkeypatch.setattr(tallies, "NODES_AT_ONCE", 7)
    evidence = stars[0].evidence
    ratings = evidence.ratings()
    cells, pairs = Cells.of(ratings.values, evidence.scale), [ratings.users, ratings.items]
    known = dict(zip(zip(*pairs, strict=True), ratings.values, strict=True))
    pairs = np.hstack([np.array(pairs)[:, :200], [pairs[0][:100], pairs[1][100:200]]])
    found = tallies.Tallies.of(evidence.graph, cells, side, *pairs).take(slice(None))
    for pair, counts in zip(pairs.T, found, strict=True):
        ends = zip(*evidence.neighbours(side, pair[side : side + 1])[:: 1 - 2 * side], strict=True)
        others = [known[each] for each in ends if each != tuple(pair)][:20]
        assert counts.tolist() == [others.count(level) for level in cells.lows]


def test_a_newcomers_intervals_are_wider_and_still_cover(stars):
    model, _, test = stars
    known = model.evaluate(test)["distribution"]
    new = model.evaluate(test.assign(user="new " + test["user"].astype(str)))["groups"]["new-user"]
    assert new["distribution"]["width"] > 1.1 * known["width"]
    assert new["distribution"]["coverage"] > 0.78


@pytest.mark.parametrize(
    ("world", "change", "most"),
    [
        (replace(WORLD, levels=1000, centre=0.5, width=0.2), lambda r: r / 50 - 10, 0.85),
        (replace(WORLD, levels=1000, centre=-0.1, width=0.4), lambda r: 5 + r / 200, 0.93),
        (replace(WORLD, levels=1000, centre=0.4, width=0.15), as_counts, 0.85),
        (replace(WORLD, levels=2, centre=0.55), lambda r: r * 7, 1),
    ],
    ids=["smooth", "floor", "counts", "two levels"],
)
def test_the_pretrained_distribution_suits_any_scale(world, change, most):
    train, test = split(world, change)
    model = igmc.pretrained(train, feedback="ratings")
    found, middle = model.evaluate(test)["distribution"], test["rating"].quantile(0.6, "lower")
    assert 0.76 < found["coverage"] < most
    assert found["log_loss"] < 1.01 * found["normal"]["log_loss"]
    table = asked(model, test, interval=0.99, at_least=middle)
    assert (
        train["rating"].min() <= table["low"].min() < table["high"].max() <= train["rating"].max()
    )
    happened = test["rating"].to_numpy() >= middle
    assert calibration_error(table["probability"].to_numpy(), happened) < 0.05


@pytest.mark.parametrize(("name", "cause"), [("v1-guided", "igmc 0.1"), ("v1-paper", "paper")])
def test_a_model_without_a_distribution_says_so(name, cause, tmp_path):
    model = igmc.load(FIXTURES / name / "model")
    test = model.evidence.ratings().to_arrow().to_pandas()[:20]
    for option in {"interval": 0.8}, {"at_least": 4}:
        with pytest.raises(igmc.IgmcError, match=f"no distribution.*{cause}"):
            asked(model, test, **option)
    test.to_csv(tmp_path / "test.csv", index=False)
    assert "only a mean" in run("evaluate", FIXTURES / name / "model", tmp_path / "test.csv").stdout


def test_version_1_shards_train_a_distribution():
    model = igmc.train(FIXTURES / "v1-guided" / "shards", epochs=1)
    table = model.predict_table("a", "b", interval=0.8)
    assert table["low"][0].as_py() < table["high"][0].as_py()


@pytest.mark.parametrize(
    "option",
    [
        {"interval": 80},
        {"interval": 0},
        {"interval": np.nan},
        {"at_least": np.nan},
        {"at_least": "a"},
    ],
)
def test_nonsense_is_refused(stars, option):
    with pytest.raises(igmc.IgmcError, match="such as"):
        stars[0].predict_table("user1", "item1", **option)


def test_the_commands(stars, tmp_path):
    model, _, test = stars
    model.save(folder := tmp_path / "model")
    test[:50].to_csv(file := tmp_path / "test.csv", index=False)
    printed = run("predict", folder, file, "--interval", 0.5, "--at-least", 6).stdout
    expected = asked(model, test[:50], interval=0.5, at_least=6)
    pd.testing.assert_frame_equal(pd.read_csv(io.StringIO(printed)), expected, check_dtype=False)
    assert run_json("evaluate", folder, file, "--interval", 0.5)["distribution"]["interval"] == 0.5
    assert "coverage of 80% intervals" in run("evaluate", folder, file).stdout


def test_errors_in_counts_are_on_their_log_scale(tmp_path):
    train, test = split(replace(WORLD, levels=1000, centre=0.4, width=0.15), as_counts)
    options = {"feedback": "ratings", "epochs": 1, "list_examples": 0, "max_train_pairs": 3000}
    model = igmc.fit(train, tmp_path / "model", test=test, **options)
    misses = np.log1p(model.predict(test["user"], test["item"])) - np.log1p(test["rating"])
    report = model.evaluate(test)
    assert report["rmse"] == pytest.approx(np.sqrt(np.square(misses).mean()))
    assert report["rmse"] == pytest.approx(model.report["test"]["rmse"])
    bias = report["baselines"]["bias"]["rmse"]
    assert report["rmse"] < bias == model.report["baselines"]["bias"]["rmse"] < 2
    test.to_csv(tmp_path / "test.csv", index=False)
    assert "ln(1 + count)" in run("evaluate", tmp_path / "model", tmp_path / "test.csv").stdout
