"""Predictions for pairs, through the same extractor and network as training."""

from dataclasses import dataclass

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from igmc.evidence.evidence import Evidence
from igmc.nn.ensemble import Ensemble
from igmc.runtime import progress
from igmc.subgraphs.extractor import Extractor, Ids
from igmc.subgraphs.graph import ITEM, USER


@dataclass(frozen=True)
class Scorer:
    ensemble: Ensemble
    threads: int

    def unclipped(self, evidence: Evidence, users: Ids, items: Ids) -> NDArray[np.float64]:
        members, sums = self.ensemble.each_draw(), np.zeros(len(users))
        with progress("Predicting", len(users) * len(members)) as bar:
            for member in members:
                extractor = Extractor(evidence.graph, member.subgraphs)
                for rows, chunk in extractor.stream(users, items, self.threads):
                    pairs = None
                    if member.uses_content:
                        user_ids = evidence.ids[USER].take(users[rows])
                        item_ids = evidence.ids[ITEM].take(items[rows])
                        pairs = pa.Table.from_arrays([user_ids, item_ids], ["user", "item"])
                    sums[rows] += member.predict(chunk.subgraphs, self.threads, pairs)
                    bar.update(len(rows))
        return sums / len(members)

    def predict(self, evidence: Evidence, users: Ids, items: Ids) -> NDArray[np.float64]:
        return evidence.scale.clip(self.unclipped(evidence, users, items))
