"""How often a pair's user, or its item, has been rated in each cell of the scale."""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from igmc import _core
from igmc.model.cells import Cells
from igmc.model.head_weights import Floats
from igmc.subgraphs.extractor import Ids
from igmc.subgraphs.graph import USER

MOST_RATINGS = 512  # of a node: the first in the graph's order, which follows from the ids' hashes
NODES_AT_ONCE = 4096


@dataclass(frozen=True, eq=False)
class Tallies:
    """A pair's counts are the same whether its own rating is changed or taken out."""

    counts: NDArray[np.uint16]  # [nodes, cells], of one rating more than is wanted
    places: NDArray[np.intp]  # each pair's node among those
    surplus: NDArray[np.intp]  # the cell of the rating that each pair must not see, or -1

    @classmethod
    def of(cls, graph: _core.Graph, cells: Cells, side: int, users: Ids, items: Ids) -> Self:
        own, opposite = (users, items) if side == USER else (items, users)
        nodes, places = np.unique(own, return_inverse=True)
        counts, surplus = np.empty((len(nodes), len(cells)), np.uint16), np.full(len(own), -1)
        for start in range(0, len(nodes), NODES_AT_ONCE):
            some = nodes[start : start + NODES_AT_ONCE]
            others, sizes = graph.neighbours(side, some, MOST_RATINGS + 1)
            owners = np.arange(len(some)).repeat(sizes)
            ends = (some[owners], others) if side == USER else (others, some[owners])
            found = cells.holding(graph.pair_details(*ends)[0])
            flat = np.bincount(owners * len(cells) + found, minlength=len(some) * len(cells))
            counts[start : start + len(some)] = flat.reshape(len(some), len(cells))

            rows = np.flatnonzero((places >= start) & (places < start + len(some)))
            at = places[rows] - start
            is_full = sizes[at] > MOST_RATINGS
            surplus[rows[is_full]] = found[sizes.cumsum()[at[is_full]] - 1]
            values = graph.pair_details(users[rows], items[rows])[0]
            is_counted = ~np.isnan(values)
            if (is_unsure := is_counted & is_full).any():
                wanted = (at << 32 | opposite[rows])[is_unsure]
                counted = np.sort(owners << 32 | others)
                nearest = np.searchsorted(counted, wanted).clip(max=len(counted) - 1)
                is_counted[is_unsure] = counted[nearest] == wanted
            surplus[rows[is_counted]] = cells.holding(values[is_counted])
        return cls(counts, places, surplus)

    def take(self, rows: NDArray[Any] | slice) -> Floats:
        """[rows, cells]."""
        counts = self.counts[self.places[rows]].astype(np.float32)
        return counts - (self.surplus[rows, None] == np.arange(counts.shape[1]))
