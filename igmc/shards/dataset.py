"""Shards as PyG batches, for users with a GNN of their own."""

from collections.abc import Iterator

import torch
from torch.utils.data import IterableDataset, get_worker_info
from torch_geometric.data import Batch

from igmc.errors import IgmcError
from igmc.locations import Location
from igmc.nn.tensors import GraphTensors
from igmc.ratings.split import SPLITS
from igmc.shards import stream
from igmc.shards.folder import ShardFolder


class ShardDataset(IterableDataset[Batch]):
    """Each pass gives every subgraph of a split once, in a fresh order if it is the training one.

    Shuffled passes also move through the draws, if the shards hold several.

    A batch has `x` (one-hot labels, then the guided preset's inputs), `edge_index` and `edge_type`
    (both directions), `y` (ratings), `batch`, `ptr`, and the lists `user` and `item`. A subgraph's
    first two nodes are its target user and item. Give it to a DataLoader with `batch_size=None`
    and, if it has workers, `persistent_workers=True`.
    """

    def __init__(
        self,
        shards: Location,
        split: str = "train",
        batch_size: int = 50,
        *,
        shuffle: bool | None = None,
        seed: int = 0,
    ) -> None:
        if batch_size < 1:
            raise IgmcError(f"batch_size must be at least 1, not {batch_size}")
        if split not in SPLITS:
            raise IgmcError(f"split must be one of {', '.join(SPLITS)}, not {split!r}")
        self._shards = ShardFolder(shards)
        if self._shards.scale.feedback == "events":
            raise IgmcError("these shards were made from events, and hold no subgraphs")
        for name in self._shards.shards(split):
            self._shards.read(name)
        self._groups = self._shards.row_groups(split)
        self._shuffle = split == "train" if shuffle is None else shuffle
        self._seed, self._passes = seed, 0
        self.batch_size = batch_size
        self.num_pairs = self._shards.rows(split)
        self.num_relations = self._shards.shape.relations
        self.num_features = self._shards.shape.labels + self._shards.shape.inputs

    def __iter__(self) -> Iterator[Batch]:
        groups, key, turn = self._groups, [self._seed, self._passes], self._passes
        self._passes += 1
        if worker := get_worker_info():
            # A persistent worker counts its passes and keeps its seed. Any other starts from a
            # fresh copy of the count, with a new seed.
            groups, key = groups[worker.id :: worker.num_workers], [*key, worker.seed]
            turn += worker.seed
        epoch = stream.Epoch(groups, key, turn=turn) if self._shuffle else stream.Epoch(groups)
        batches = stream.stream_batches(self._shards, [epoch], self.batch_size, ids=True)
        return map(self._to_pyg, batches)

    def _to_pyg(self, batch: stream.Batch) -> Batch:
        graph = GraphTensors.unpack(batch.subgraphs, self._shards.shape)
        labels = torch.eye(self._shards.shape.labels)[graph.labels]
        table, nodes, each = batch.table(), graph.first_nodes, torch.arange(batch.size + 1)
        joined = Batch(
            x=torch.cat([labels, graph.inputs], dim=1),
            edge_index=graph.edge_index,
            edge_type=graph.edge_type,
            y=torch.tensor(batch.ratings, dtype=torch.float32),
            user=table["user"].to_pylist(),
            item=table["item"].to_pylist(),
            batch=torch.repeat_interleave(nodes.diff()),
            ptr=nodes,
        )
        # What Batch.from_data_list would record, so that a batch can be taken apart again.
        joined._num_graphs = batch.size
        joined._slice_dict = dict.fromkeys(("y", "user", "item"), each) | {"x": nodes}
        joined._slice_dict |= dict.fromkeys(("edge_index", "edge_type"), graph.first_edges)
        joined._inc_dict = dict.fromkeys(joined._slice_dict) | {"edge_index": nodes[:-1]}
        return joined
