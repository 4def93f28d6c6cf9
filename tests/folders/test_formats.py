"""Folders of every format version must open for good. Never remake a fixture: add a version.

Each was made from generated ratings by `igmc extract` and `igmc train`, and predictions.csv by
`igmc predict` on the model's own ratings. events-v2 has `igmc recommend --all-users` instead.
"""

from pathlib import Path

import pandas as pd
import pytest
from running import run_json

import igmc
from igmc.folders.reader import FORMAT_VERSIONS
from igmc.model.stored import pretrained_ranker

FIXTURES = sorted((Path(__file__).parent / "fixtures").iterdir())
EVENTS = Path(__file__).parent / "events-v2"
FROZEN = Path(__file__).parent / "frozen"
FROZEN_PREDICTIONS = pd.read_csv(FROZEN / "predictions.csv", index_col=["user", "item"])


def test_the_current_versions_have_fixtures():
    found = [
        run_json("inspect", fixture / kind) for fixture in FIXTURES for kind in FORMAT_VERSIONS
    ]
    assert {(facts["kind"], facts["format_version"]) for facts in found} >= set(
        FORMAT_VERSIONS.items()
    )


@pytest.mark.parametrize("fixture", FIXTURES, ids=lambda path: path.name)
def test_a_stored_model_predicts_what_it_did(fixture):
    expected = pd.read_csv(fixture / "predictions.csv")
    found = igmc.load(fixture / "model").predict(expected["user"], expected["item"])
    assert found == pytest.approx(expected["prediction"], abs=1e-4)


@pytest.mark.parametrize("fixture", FIXTURES, ids=lambda path: path.name)
def test_stored_shards_open_whole_and_train(fixture):
    listed = pd.read_parquet(fixture / "shards" / "ratings.parquet")
    for split, rows in listed.groupby("split"):
        [batch] = igmc.ShardDataset(fixture / "shards", split, batch_size=1000)
        found = zip(batch.user, batch.item, batch.y.tolist(), strict=True)
        assert sorted(found) == sorted(zip(rows["user"], rows["item"], rows["rating"], strict=True))
    assert igmc.train(fixture / "shards", epochs=1).report["test"]["pairs"] == 12


def test_a_stored_ranker_lists_what_it_did():
    expected = pd.read_csv(EVENTS / "lists.csv")
    stored = igmc.load(EVENTS / "model")
    for user, rows in expected.groupby("user"):
        found = stored.recommend(user, candidates=rows["item"]).to_pandas().set_index("item")
        assert found["score"][rows["item"]].tolist() == pytest.approx(
            rows["score"].tolist(), abs=0.01
        )
    assert igmc.train(EVENTS / "shards").ranker is not pretrained_ranker()


@pytest.mark.parametrize("column", FROZEN_PREDICTIONS.columns)
def test_a_model_of_the_first_release_predicts_what_it_did(column):
    name, _, added = column.partition("+")
    model = igmc.load(FROZEN / name)
    model = model.with_ratings(FROZEN / "added.csv") if added else model
    pairs = FROZEN_PREDICTIONS[column].reset_index()
    changes = (model.predict(pairs["user"], pairs["item"]) - pairs[column]).abs()
    spread = pd.read_parquet(FROZEN / name / "ratings.parquet")["rating"].std()
    kinds = [pairs[side].str.rstrip("0123456789") for side in ("user", "item")]
    assert changes.groupby(kinds).mean().max() < 0.01 * spread  # hubs and cold pairs too
