"""The peers against their definitions, and the table of lists."""

import numpy as np
import pytest
from igmc_pipeline.experiments.lists import peers
from running import run_json
from scipy import sparse

from igmc.ratings.generate import World, generate_ratings
from igmc.reading.write import write_table


def random_likes(users, items):
    return (np.random.default_rng(0).random((users, items)) < 0.3).astype(np.float32)


@pytest.mark.parametrize("shape", [(40, 25), (25, 40)])
def test_ease_regresses_each_item_on_the_others(shape):
    likes = random_likes(*shape)
    expected = np.empty(shape)
    for item in range(shape[1]):
        others = np.delete(likes, item, axis=1)
        normal = others.T @ others + 4 * np.eye(shape[1] - 1)
        expected[:, item] = others @ np.linalg.solve(normal, others.T @ likes[:, item])
    found = peers.ease(sparse.csr_array(likes), 4)(sparse.csr_array(likes))
    assert found[likes == 0] == pytest.approx(expected[likes == 0], abs=1e-4)


def test_rp3beta_is_a_walk_over_popularity():
    likes = random_likes(30, 40)
    walks = (likes / likes.sum(0)).T ** 0.5 @ (likes / likes.sum(1, keepdims=True)) ** 0.5
    found = peers.rp3beta(sparse.csr_array(likes), 0.5, 0.3, None)(sparse.csr_array(likes))
    expected = likes @ walks / likes.sum(0) ** 0.3
    assert found[likes == 0] == pytest.approx(expected[likes == 0], rel=1e-4)


def test_the_table(tmp_path):
    pytest.importorskip("implicit", reason="implicit has no build for this Python")
    (tmp_path / "steam").mkdir()
    table = generate_ratings(World(120, 90, 2500, loyalty=2)).to_arrow().drop_columns("rating")
    write_table(table, tmp_path / "steam" / "purchases.parquet")
    flags = "--data", tmp_path, "--out", tmp_path / "out", "--dataset", "steam"
    rows = run_json("reproduce", "lists", *flags)["table"]
    assert list(rows) == ["steam, random", "steam, 3 given", "steam, 10 given"]
    for row in rows.values():
        assert row["ratio"] == pytest.approx(row["igmc"] / max(row[name] for name in peers.PEERS))
        assert 0.8 < row["ratio"] < 1.5
