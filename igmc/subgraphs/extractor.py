"""The extractor's Python face. Shards and in-memory scoring both go through it."""

from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from igmc import _core
from igmc.subgraphs.graph import NO_NUMBERS
from igmc.subgraphs.packed import Subgraphs
from igmc.subgraphs.settings import NO_CONTEXT, Context, SubgraphSettings

Ids = NDArray[np.int32]
type Times = NDArray[np.float64] | None  # of each pair; NaN where it has none
FIRST_CHUNK = 256
CHUNK_BYTES = 8 << 20


class Extracted(NamedTuple):
    subgraphs: Subgraphs
    num_users: NDArray[np.int32]
    num_items: NDArray[np.int32]
    num_edges: NDArray[np.int32]


class Extractor:
    """With `thinned_side`, that target of each pair keeps only a few of its ratings."""

    def __init__(
        self,
        graph: _core.Graph,
        settings: SubgraphSettings,
        thinned_side: int | None = None,
        context: Context = NO_CONTEXT,
    ) -> None:
        self.graph = graph
        self.settings = settings
        self._options = settings.native(thinned_side, context)

    def extract(self, users: Ids, items: Ids, threads: int = 1, times: Times = None) -> Extracted:
        pairs = users, items, NO_NUMBERS if times is None else times
        data, offsets, sizes = _core.extract(self.graph, self._options, *pairs, threads)
        return Extracted(Subgraphs(data, offsets), *sizes)

    def stream(
        self, users: Ids, items: Ids, threads: int = 1, times: Times = None
    ) -> Iterator[tuple[NDArray[Any], Extracted]]:
        """Positions and their subgraphs, in chunks of bounded size, each user's pairs together."""
        order = np.argsort(users, kind="stable")
        start, count = 0, FIRST_CHUNK
        while start < len(order):
            rows = order[start : start + count]
            chunk = self.extract(
                users[rows], items[rows], threads, None if times is None else times[rows]
            )
            yield rows, chunk
            start += count
            count = min(4 * count, max(threads, CHUNK_BYTES * count // len(chunk.subgraphs.data)))

    def nodes(self, user: int, item: int) -> tuple[Ids, Ids]:
        """The users and items of a pair's subgraph, each starting with its target."""
        users, items = _core.subgraph_nodes(self.graph, self._options, user, item)
        return np.array(users, np.int32), np.array(items, np.int32)
