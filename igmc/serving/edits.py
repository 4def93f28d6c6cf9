"""Many small edits of the evidence, which cost less when they are prepared together."""

from dataclasses import replace

import numpy as np

from igmc.evidence.evidence import Evidence, Nodes, Numbers
from igmc.ratings.scale import Scale
from igmc.subgraphs.graph import edges_of

NO_NEW_KEYS = (np.empty(0, np.uint64),) * 2


class Edits:
    def __init__(
        self, scale: Scale, users: Nodes, items: Nodes, values: Numbers, times: Numbers | None
    ) -> None:
        self._edges = edges_of(scale, users, items, values, times)

    def made_to(self, evidence: Evidence, start: int, stop: int) -> Evidence:
        """As `evidence.edited` with these rows."""
        edges = tuple(column[start:stop] for column in self._edges)
        return replace(evidence, graph=evidence.graph.edited(NO_NEW_KEYS, edges), source=None)
