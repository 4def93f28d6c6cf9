"""Enclosing subgraphs with stock libraries, each written to be as fast as we can make it."""

from typing import Any, ClassVar

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from igmc.ratings.scale import Scale
from igmc.ratings.table import Ratings
from igmc.subgraphs.settings import SubgraphSettings

Nodes = NDArray[Any]
MAX_DENSE_CELLS = 2 << 30


class Peer:
    """Chooses the nodes. A subclass finds their edges, in whatever form suits its library."""

    name: ClassVar[str]

    def __init__(self, ratings: Ratings, scale: Scale, settings: SubgraphSettings) -> None:
        cells = scale.relations(ratings.values).astype(np.int8) + 1
        shape = len(ratings.user_ids), len(ratings.item_ids)
        self.matrix = sparse.csr_array((cells, (ratings.users, ratings.items)), shape=shape)
        # By the side that they list: each item's users, and each user's items.
        self.lists = [
            (side.indptr.tolist(), side.indices) for side in (self.matrix.tocsc(), self.matrix)
        ]
        self.settings = settings
        self.random = np.random.default_rng(settings.seed)

    def extract(self, user: int, item: int) -> Any:
        return self.induce(*self.choose(user, item))

    def choose(self, user: int, item: int) -> list[Nodes]:
        chosen, visited = [], []
        for (starts, nodes), target, opposite in zip(
            self.lists, (user, item), (item, user), strict=True
        ):
            row = nodes[starts[opposite] : starts[opposite + 1]]
            chosen.append([np.array([target]), self.subsample(row[row != target])])
            visited.append(row)
        for _ in range(1, self.settings.hops):
            last = chosen[1][-1], chosen[0][-1]
            for side, (starts, nodes) in enumerate(self.lists):
                is_new = np.zeros(self.matrix.shape[side], bool)
                for node in last[side].tolist():
                    is_new[nodes[starts[node] : starts[node + 1]]] = True
                is_new[visited[side]] = is_new[chosen[side][0]] = False
                fringe = np.flatnonzero(is_new)
                visited[side] = np.append(visited[side], fringe)
                chosen[side].append(self.subsample(fringe))
        return [np.concatenate(hops) for hops in chosen]

    def subsample(self, fringe: Nodes) -> Nodes:
        count = int(self.settings.sample_ratio * len(fringe))
        count = min(count, self.settings.max_nodes_per_hop or count)
        if count == len(fringe):
            return fringe
        if len(fringe) < 8 * count:  # then partitioning random keys beats `choice`
            return fringe[self.random.random(len(fringe)).argpartition(count)[:count]]
        return fringe[self.random.choice(len(fringe), count, replace=False, shuffle=False)]

    def induce(self, users: Nodes, items: Nodes) -> Any:
        raise NotImplementedError

    def as_block(self, edges: Any, shape: tuple[int, int]) -> NDArray[Any]:
        """What `induce` gave, as a matrix of relation + 1. Only the comparison needs this."""
        raise NotImplementedError


class DenseNumpy(Peer):
    name = "dense NumPy"

    def __init__(self, ratings: Ratings, scale: Scale, settings: SubgraphSettings) -> None:
        super().__init__(ratings, scale, settings)
        self.dense = self.matrix.toarray()

    def induce(self, users: Nodes, items: Nodes) -> Any:
        block = self.dense.take(users, 0).take(items, 1).ravel()
        block[0] = 0
        places = (block != 0).nonzero()[0]  # NumPy scans Booleans fastest
        return places, block.take(places)

    def as_block(self, edges: Any, shape: tuple[int, int]) -> NDArray[Any]:
        block = np.zeros(shape, np.int8)
        block.flat[edges[0]] = edges[1]
        return block


class ScipyCsr(Peer):
    name = "SciPy CSR"

    def induce(self, users: Nodes, items: Nodes) -> Any:
        block = self.matrix[users][:, items]
        first_row = slice(block.indptr[1])
        block.data[first_row][block.indices[first_row] == 0] = 0
        return block

    def as_block(self, edges: Any, shape: tuple[int, int]) -> NDArray[Any]:
        return edges.toarray()


class PygSubgraph(Peer):
    """`bipartite_subgraph` scans every edge that it is given, so it gets only the users' rows."""

    name = "PyG"

    def __init__(self, ratings: Ratings, scale: Scale, settings: SubgraphSettings) -> None:
        import torch
        from torch_geometric.utils import bipartite_subgraph

        super().__init__(ratings, scale, settings)
        self.tensor, self.subgraph = torch.from_numpy, bipartite_subgraph

    def induce(self, users: Nodes, items: Nodes) -> Any:
        rows, local = self.matrix[users], np.arange(len(users))
        edge_index = np.stack([np.repeat(local, np.diff(rows.indptr)), rows.indices])
        nodes = self.tensor(local), self.tensor(items.astype(np.int64))
        edge_index, cells = self.subgraph(
            nodes, self.tensor(edge_index), self.tensor(rows.data), True, rows.shape
        )
        is_kept = edge_index.any(dim=0)
        return edge_index[:, is_kept], cells[is_kept]

    def as_block(self, edges: Any, shape: tuple[int, int]) -> NDArray[Any]:
        block = np.zeros(shape, np.int8)
        block[tuple(edges[0].numpy())] = edges[1].numpy()
        return block


def peers_for(ratings: Ratings, scale: Scale, settings: SubgraphSettings) -> list[Peer]:
    dense_fits = len(ratings.user_ids) * len(ratings.item_ids) <= MAX_DENSE_CELLS
    kinds = [*[DenseNumpy] * dense_fits, ScipyCsr, PygSubgraph]
    return [kind(ratings, scale, settings) for kind in kinds]
