import json

import numpy as np
import pandas as pd
import pyarrow.parquet as pq
import pytest
from graphs import decode
from running import contents

import igmc
from igmc.ratings.generate import World, generate_ratings
from igmc.shards import plan


def rows_of(folder, split):
    return pq.read_table(folder / split).to_pandas()


def test_every_rating_is_one_row_of_its_split(shards, ratings_file):
    given = pd.read_csv(ratings_file).sort_values(["user", "item"], ignore_index=True)
    listed = pd.read_parquet(shards / "ratings.parquet")
    assert listed["split"].value_counts().to_dict() == {"train": 3400, "test": 400, "valid": 200}
    found = pd.concat(
        rows_of(shards, split).assign(split=split) for split in ("train", "valid", "test")
    )
    found = found.merge(listed).sort_values(["user", "item"], ignore_index=True)
    pd.testing.assert_frame_equal(found[["user", "item", "rating"]], given, check_dtype=False)


def test_the_plain_columns_describe_the_packed_one(shards):
    for row in rows_of(shards, "test")[:50].itertuples():
        edges = decode(row.subgraph).relations
        assert (*edges.shape, edges.nnz) == (row.num_users, row.num_items, row.num_edges)


@pytest.mark.parametrize("preset", ["guided", "paper"])
def test_held_out_ratings_are_in_no_subgraph(ratings_file, tmp_path, preset):
    igmc.extract(ratings_file, tmp_path, preset=preset, max_nodes_per_hop=None, valid_fraction=0.2)
    listed = pd.read_parquet(tmp_path / "ratings.parquet")
    training = listed[listed["split"] == "train"]
    rated = pd.crosstab(training["user"], training["item"]).astype(bool)
    rated = rated.reindex(
        index=listed["user"].unique(), columns=listed["item"].unique(), fill_value=False
    )
    for split in ("train", "valid", "test"):
        for row in rows_of(tmp_path, split)[:40].itertuples():
            users, items = (
                rated[row.item] | (rated.index == row.user),
                rated.loc[row.user] | (rated.columns == row.item),
            )
            assert row.num_edges == rated.loc[users, items].sum().sum() - (split == "train")


@pytest.mark.parametrize("preset", ["guided", "paper"])
def test_bytes_follow_from_the_seed_alone(ratings_file, tmp_path, preset):
    for name, threads, seed in [("one", 1, 3), ("four", 4, 3), ("other", 1, 4)]:
        igmc.extract(ratings_file, tmp_path / name, preset=preset, threads=threads, seed=seed)
    assert contents(tmp_path / "one") == contents(tmp_path / "four")
    assert not rows_of(tmp_path / "one", "train").equals(rows_of(tmp_path / "other", "train"))


def test_rows_are_shuffled(tmp_path):
    table = generate_ratings(World(300, 200, 9000)).to_arrow().to_pandas().sort_values("user")
    for preset in ("guided", "paper"):
        igmc.extract(table, tmp_path / preset, preset=preset)
        users = rows_of(tmp_path / preset, "train")["user"].to_numpy()
        assert np.mean(users[1:] == users[:-1]) < 0.1


def test_duplicates_go_before_the_split(tmp_path):
    table = generate_ratings(World(40, 30, 400)).to_arrow().to_pandas()
    made = igmc.extract(pd.concat([table, table]), tmp_path, test_fraction=0.5)
    assert made["splits"]["train"]["rows"] == made["splits"]["test"]["rows"] == 200


def test_many_levels_are_binned_and_targets_stay_exact(tmp_path):
    table = generate_ratings(World(60, 40, 900)).to_arrow().to_pandas()
    table["rating"] = np.random.default_rng(0).uniform(-10, 10, 900)
    made = igmc.extract(table, tmp_path, preset="paper", test_fraction=0)
    assert len(made["scale"]["levels"]) == 64
    assert sorted(rows_of(tmp_path, "train")["rating"]) == sorted(table["rating"])


@pytest.mark.parametrize("pool", [plan.AMPLE_POOL, 0])
def test_a_sample_of_pairs_keeps_the_whole_graph(ratings_file, tmp_path, monkeypatch, pool):
    monkeypatch.setattr(plan, "AMPLE_POOL", pool)
    igmc.extract(ratings_file, tmp_path / "all")
    igmc.extract(ratings_file, tmp_path / "some", max_train_pairs=300)
    some, everything = (rows_of(tmp_path / name, "train") for name in ("some", "all"))
    assert len(some) == len(some.merge(everything)) == 300
    assert (some["user"].nunique() > 60) == bool(pool)


def test_thinned_pairs_are_training_pairs_with_a_short_history(ratings_file, tmp_path):
    igmc.extract(ratings_file, tmp_path, max_nodes_per_hop=None)
    whole = rows_of(tmp_path, "train")
    for split, cut, kept in [
        ("new-user", "num_items", "num_users"),
        ("new-item", "num_users", "num_items"),
    ]:
        both = rows_of(tmp_path, split).merge(
            whole, on=["user", "item", "rating"], suffixes=("", "_whole")
        )
        assert len(both) == len(rows_of(tmp_path, split)) > 100
        assert (both[kept] == both[f"{kept}_whole"]).all()
        assert (both[cut] <= both[f"{cut}_whole"]).all()
        assert (both[cut].min(), both[cut].max()) == (1, 25)


def test_the_manifest_lists_each_shard(shards):
    listed = json.loads((shards / "manifest.json").read_text())["files"]
    assert set(listed) == set(contents(shards)) - {"manifest.json", "run.json"}
    for name, entry in listed.items():
        assert entry["bytes"] == (shards / name).stat().st_size
        assert (
            name == "ratings.parquet" or entry["rows"] == pq.read_metadata(shards / name).num_rows
        )
