import numpy as np
import pyarrow.parquet as pq
import pytest
import torch
from hypothesis import given, settings
from hypothesis import strategies as st
from running import skip_without_stock_layers
from torch.utils.data import DataLoader
from torch_geometric.data import Batch
from torch_geometric.nn import RGCNConv

import igmc
from igmc.shards import plan
from igmc.shards.folder import ShardFolder
from igmc.shards.stream import WINDOW_GROUPS, Epoch, stream_batches


@pytest.fixture(scope="module")
def small_groups(ratings_file, tmp_path_factory):
    """Shards of many small row groups, so that an epoch has several windows."""
    out = tmp_path_factory.mktemp("small_groups")
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(plan, "MAX_SHARD_ROWS", 16 * 23)
        igmc.extract(ratings_file, out, max_nodes_per_hop=3, max_train_pairs=1500)
    return out


def order(folder, batch_size, key=(0, 0), skipped=0):
    shards = ShardFolder(folder)
    epoch = Epoch(shards.row_groups("train"), key, skipped)
    return [batch.rows.tolist() for batch in stream_batches(shards, [epoch], batch_size)]


@settings(max_examples=15)
@given(batch_size=st.integers(1, 1600), done=st.floats(0, 1))
def test_an_epoch_drops_and_repeats_nothing_and_resumes_anywhere(small_groups, batch_size, done):
    assert len(ShardFolder(small_groups).row_groups("train")) > 3 * WINDOW_GROUPS
    batches = order(small_groups, batch_size)
    assert sorted(np.concatenate(batches)) == list(range(1500))
    assert all(len(batch) == batch_size for batch in batches[:-1])
    steps = int(done * (len(batches) - 1))
    assert order(small_groups, batch_size, skipped=steps * batch_size) == batches[steps:]


def test_each_epoch_mixes_the_shards_afresh(small_groups):
    first, second = (order(small_groups, 100, (0, epoch))[0] for epoch in range(2))
    assert len(set(first) & set(second)) < 30
    assert max(first) - min(first) > 1000


def test_rows_keep_their_subgraphs(small_groups):
    stored, shards = pq.read_table(small_groups / "train"), ShardFolder(small_groups)
    for batch in stream_batches(shards, [Epoch(shards.row_groups("train"), (1,))], 70):
        expected = stored.take(batch.rows)
        assert batch.subgraphs.to_arrow().to_pylist() == expected["subgraph"].to_pylist()
        assert batch.ratings.tolist() == expected["rating"].to_pylist()


@pytest.mark.parametrize(("workers", "persistent"), [(0, False), (2, False), (3, True)])
@pytest.mark.filterwarnings("ignore:This DataLoader will create")
def test_the_dataset_under_a_loader(small_groups, workers, persistent):
    dataset = igmc.ShardDataset(small_groups, batch_size=64)
    loader = DataLoader(dataset, None, num_workers=workers, persistent_workers=persistent)
    first, second = (
        [
            row
            for batch in loader
            for row in zip(batch.user, batch.item, batch.y.tolist(), strict=True)
        ]
        for _ in range(2)
    )
    stored = pq.read_table(small_groups / "train", columns=["user", "item", "rating"]).to_pylist()
    assert sorted(first) == sorted(second) == sorted(tuple(row.values()) for row in stored)
    assert first != second


def test_batches_are_what_pyg_would_collate(shards):
    dataset = igmc.ShardDataset(shards, "test", batch_size=20)
    batch = next(iter(dataset))
    graphs, stored = batch.to_data_list(), pq.read_table(shards / "test")[:20]
    assert [graph.num_edges // 2 for graph in graphs] == stored["num_edges"].to_pylist()
    again = Batch.from_data_list(graphs)
    for name in ("x", "edge_index", "edge_type", "y", "batch", "ptr"):
        assert torch.equal(again[name], batch[name])
    assert batch.x[batch.ptr[:-1], 0].all() and batch.x[batch.ptr[:-1] + 1, 1].all()
    skip_without_stock_layers()
    layer = RGCNConv(dataset.num_features, 8, dataset.num_relations)
    assert layer(batch.x, batch.edge_index, batch.edge_type).shape == (batch.num_nodes, 8)
