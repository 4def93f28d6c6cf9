"""Several draws of each pair's neighbours, from the shards through to explanations."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pyarrow.parquet as pq
import pytest

import igmc
from igmc.model.predictor import Piece, Predictor
from igmc.subgraphs.packed import Subgraphs
from igmc.training import loop

CAPPED = {"preset": "paper", "max_nodes_per_hop": 4}
COLUMNS = "subgraph", "subgraph_2", "subgraph_3"


@pytest.fixture(scope="module")
def drawn(ratings_file, tmp_path_factory):
    out = tmp_path_factory.mktemp("drawn")
    igmc.extract(ratings_file, out, draws=3, **CAPPED)
    return out


def test_the_first_draw_is_the_usual_one_and_the_others_differ(drawn, ratings_file, tmp_path):
    igmc.extract(ratings_file, tmp_path, **CAPPED)
    single, several = (pq.read_table(folder / "train") for folder in (tmp_path, drawn))
    assert several.drop_columns(COLUMNS[1:]) == single
    assert several.select(COLUMNS).to_pandas().nunique(axis=1).mean() > 2.9


def test_epochs_take_the_draws_in_turn(drawn, monkeypatch):
    stage, seen = loop.Trainer._stage, []

    def record(self, batch, step):
        seen.append(sorted(batch.subgraphs.to_arrow().to_pylist()))
        return stage(self, batch, step)

    monkeypatch.setattr(loop.Trainer, "_stage", record)
    igmc.train(drawn, epochs=4, batch_size=4000)
    stored = pq.read_table(drawn / "train")
    assert seen == [sorted(stored[COLUMNS[turn]].to_pylist()) for turn in (0, 1, 2, 0)]


def test_a_dataset_takes_them_in_turn_only_when_it_shuffles(drawn):
    def edges(split):
        dataset = igmc.ShardDataset(drawn, split, batch_size=4000)
        return [sum(batch.num_edges for batch in dataset) for _ in range(4)]

    train, test = edges("train"), edges("test")
    assert len(set(train)) == 3 and train[3] == train[0]
    assert len(set(test)) == 1


@pytest.mark.parametrize("dealt", [[[0], [0], [0]], [[0], [1], [0]], [[0, 3], [1], [2]]])
def test_a_prediction_is_the_mean_over_the_draws(drawn, dealt):
    model = igmc.train(drawn, epochs=1 + max(map(max, dealt)), snapshot_every=1, batch_size=400)
    ensemble, test = model.scorer.ensemble, pq.read_table(drawn / "test").combine_chunks()

    def alone(column, snapshot):
        single = replace(ensemble.each_draw()[0], snapshots=[ensemble.snapshots[snapshot]])
        piece = Piece(slice(None), Subgraphs.from_arrow(test[column].chunk(0)))
        return Predictor(single, threads=1).over_draws(len(test), lambda *_: [piece], "")

    each = [
        np.mean([alone(column, snapshot) for snapshot in snapshots], axis=0)
        for column, snapshots in zip(COLUMNS, dealt, strict=True)
    ]
    misses = np.mean(each, axis=0) - test["rating"].to_numpy()
    assert model.report["test"]["rmse_unclipped"] == pytest.approx(np.sqrt(np.mean(misses**2)))
    served = model.evaluate(test.select(["user", "item", "rating"]))
    assert served["rmse"] == pytest.approx(model.report["test"]["rmse"])


def test_an_effect_is_the_mean_over_the_draws(drawn):
    model = igmc.train(drawn, epochs=2, snapshot_every=1)
    user, item = (
        pd.read_parquet(drawn / "ratings.parquet")[side].mode()[0] for side in ("user", "item")
    )
    alone = [
        replace(model, scorer=replace(model.scorer, ensemble=member)).explain(user, item)
        for member in model.scorer.ensemble.each_draw()
    ]
    each = pd.concat(found.ratings.to_pandas() for found in alone)
    found = model.explain(user, item).ratings.to_pandas().set_index("item")["effect"]
    assert len(found) > CAPPED["max_nodes_per_hop"] and found.abs().is_monotonic_decreasing
    assert found.to_dict() == pytest.approx((each.groupby("item")["effect"].sum() / 3).to_dict())
