import json

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
import torch
from running import contents
from safetensors.torch import load_file
from torch.nn.utils import parameters_to_vector

import igmc
from igmc.model.architecture import Architecture
from igmc.model.heads import MEAN, MeanHead
from igmc.nn.network import Network
from igmc.ratings.generate import World, generate_ratings
from igmc.training import job, loop
from igmc.training.settings import TrainSettings
from igmc.training.state import TrainingState


def frame(world, seed=0):
    return generate_ratings(world, seed).to_arrow().to_pandas().astype({"user": str, "item": str})


def test_the_model_learns_and_reports_beside_the_baselines(model, shards):
    report, listed = model.report, pd.read_parquet(shards / "ratings.parquet")
    train, test = (listed[listed["split"] == split]["rating"] for split in ("train", "test"))
    assert (report["test"]["pairs"], report["valid"]["pairs"]) == (400, 200)
    mean, bias = (report["baselines"][name]["rmse"] for name in ("mean", "bias"))
    assert mean == pytest.approx(np.sqrt(np.mean((test - train.mean()) ** 2)))
    assert report["test"]["rmse"] < (
        bias if model.scorer.ensemble.subgraphs.preset == "guided" else 0.97 * mean
    )


def test_weights_repeat_bit_for_bit(shards, tmp_path):
    for name, seed in [("first", 1), ("again", 1), ("other", 2)]:
        igmc.train(shards, tmp_path / name, epochs=1, seed=seed)
    first, again, other = (contents(tmp_path / name) for name in ("first", "again", "other"))
    assert first == again
    assert first["weights.safetensors"] != other["weights.safetensors"]


@pytest.mark.parametrize("stop_at", [3, 12, 17])
def test_resuming_at_any_step_gives_the_same_weights(shards, tmp_path, monkeypatch, stop_at):
    options = {
        "epochs": 3,
        "batch_size": 600,
        "snapshot_every": 1,
        "dropout": 0.5,
        "edge_dropout": 0.2,
    }
    igmc.train(shards, tmp_path / "whole", **options)
    monkeypatch.setattr(job, "CHECKPOINT_SECONDS", 0)
    stage, staged = loop.Trainer._stage, []

    def interrupt_once(self, batch, step):
        staged.append(step)
        if len(staged) == stop_at + 1:
            raise KeyboardInterrupt
        return stage(self, batch, step)

    monkeypatch.setattr(loop.Trainer, "_stage", interrupt_once)
    with pytest.raises(KeyboardInterrupt):
        igmc.train(shards, tmp_path / "resumed", **options)
    igmc.train(shards, tmp_path / "resumed", **options)
    assert staged[stop_at + 1] == stop_at
    assert contents(tmp_path / "resumed") == contents(tmp_path / "whole")


def test_descent_is_torchs_adam():
    ours, theirs = (
        Network(Architecture(4, 5, 0, 2, False), {MEAN: MeanHead(0, 1)}) for _ in range(2)
    )
    state, optimiser = TrainingState(ours), torch.optim.Adam(theirs.parameters(), lr=0.01)
    for step in range(5):
        sum(torch.sin(weight + step).sum() for weight in theirs.parameters()).backward()
        state.gradient[:] = torch.cos(parameters_to_vector(ours.parameters()).detach() + step)
        state.descend(0.01)
        optimiser.step()
        optimiser.zero_grad()
    torch.testing.assert_close(ours.state_dict(), theirs.state_dict())


def test_the_papers_schedules():
    assert TrainSettings().snapshot_epochs() == [10, 20, 30, 40]
    assert TrainSettings(epochs=80).snapshot_epochs() == [50, 60, 70, 80]
    assert TrainSettings(snapshot_every=5).snapshot_epochs() == [25, 30, 35, 40]
    assert TrainSettings(epochs=13).snapshot_epochs() == [10, 13]
    rates = [TrainSettings(lr_step=20).rate(step, 10) for step in (0, 199, 200, 400)]
    assert rates == pytest.approx([1e-3, 1e-3, 1e-4, 1e-5])


def test_the_snapshots_are_distinct(model_folder):
    weights = load_file(model_folder / "weights.safetensors")
    assert json.loads((model_folder / "config.json").read_text())["snapshots"] == 2
    assert not torch.equal(weights["0.bases"], weights["1.bases"])


def test_a_diverging_loss_stops_with_advice(shards, tmp_path):
    with pytest.raises(igmc.IgmcError, match=r"NaN.*lower --lr"):
        igmc.train(shards, tmp_path, lr=1e30, epochs=1)
    assert not (tmp_path / "manifest.json").exists()


@pytest.mark.parametrize("preset", ["guided", "paper"])
@pytest.mark.parametrize(("shift", "stretch"), [(-3, 1), (5000, 300), (0, 0.001)])
def test_any_scale_trains(preset, shift, stretch):
    table = frame(World(100, 60, 2000, user_bias=1, item_bias=1))
    table["rating"] = shift + stretch * table["rating"]
    report = igmc.fit(table, preset=preset, epochs=3, lr=0.003, max_nodes_per_hop=10).report
    assert report["test"]["rmse"] < 0.85 * report["baselines"]["mean"]["rmse"]


def test_a_few_hundred_ratings_are_within_noise_of_the_baseline():
    ratios = []
    for seed in range(8):
        table = frame(World.random(np.random.default_rng(seed), 700), seed)
        report = igmc.fit(table[:400], test=table[400:]).report
        ratios.append(report["test"]["rmse"] / report["baselines"]["bias"]["rmse"])
    assert np.mean(ratios) < 1.01


def test_a_model_holds_held_out_ratings_but_never_a_test_file(tmp_path):
    table = frame(World(60, 50, 900))
    table.loc[899, "user"] = "only in the test file"
    igmc.fit(table[:800], tmp_path, test=table[800:], valid_fraction=0.1, epochs=1)
    pd.testing.assert_frame_equal(pd.read_parquet(tmp_path / "ratings.parquet"), table[:800])
    stored = pa.parquet.read_table(tmp_path / "ratings.parquet", read_dictionary=["user"])
    assert "only in the test file" not in stored["user"].chunk(0).dictionary.to_pylist()
    files = {"config.json", "weights.safetensors", "ratings.parquet", "metrics.json"}
    assert set(contents(tmp_path)) == files | {"manifest.json", "run.json"}


def test_sum_pooling_trains():
    options = {"epochs": 2, "max_nodes_per_hop": 4, "pooling": "sum"}
    report = igmc.fit(frame(World(60, 50, 1200, user_bias=1)), **options).report
    assert report["test"]["rmse"] < report["baselines"]["mean"]["rmse"]


def test_features_explain_items_that_nobody_rated(tmp_path):
    random = np.random.default_rng(0)
    items = pd.DataFrame({"item": range(1500), "kind": random.choice(["good", "bad", None], 1500)})
    items["length"] = np.where(random.random(1500) < 0.1, np.nan, random.normal(90, 20, 1500))
    stars = items["kind"].map({"good": 5, "bad": 1}).fillna(3)
    table = pd.DataFrame(
        {"user": random.integers(50, size=1500), "item": items["item"], "rating": stars}
    )
    model = igmc.fit(table, tmp_path, item_features=items[:-20], epochs=15)
    assert model.report["test"]["rmse"] < 0.4 * model.report["baselines"]["bias"]["rmse"]
    assert np.abs(igmc.load(tmp_path).predict(0, range(100)) - stars[:100]).mean() < 0.4
    with pytest.raises(igmc.IgmcError, match="--user-features"):
        igmc.fit(table, user_features=pd.DataFrame({"user": ["x", "y"], "age": [20, 30]}))


def test_titles_and_features_follow_the_reading_flags(ratings_file, shards, tmp_path):
    path = tmp_path / "items.csv"
    path.write_bytes("item,title\nitem1,Сталкер\n,nameless\nitem2,Зеркало\n".encode("cp1251"))
    options = {"items": path, "item_features": path, "encoding": "cp1251", "skip_bad_rows": True}
    for call, source in [(igmc.fit, ratings_file), (igmc.train, shards)]:
        model = call(source, epochs=1, **options)
        assert model.predict_table("user1", "item1")["title"].to_pylist() == ["Сталкер"]
