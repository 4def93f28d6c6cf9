"""The baselines, learning from each rating as it arrives."""

import numpy as np

from igmc.evaluation.metrics import as_measured
from igmc.evaluation.timeline import Moment
from igmc.evidence.evidence import Evidence, Nodes
from igmc.ratings.bias import CANDIDATES, BiasModel
from igmc.ratings.scale import Scale
from igmc.ratings.table import Ratings
from igmc.subgraphs.graph import ITEM, USER

REFIT_GROWTH = 1.1
RESHRINK_GROWTH = 4  # choosing the shrinkage costs many fits
SWEEPS = 2


class RunningBias:
    """A new rating's user and item get their offsets solved again, and now and then all do."""

    def __init__(self, ratings: Ratings, unit: Scale) -> None:
        """`ratings` are a timeline's, and `unit` says how errors are measured."""
        self._ratings, self._unit = as_measured(ratings, unit), unit
        self._seen = self._fitted = self._shrunk = 0
        self._total = 0.0
        users, items = (np.zeros(len(ids)) for ids in (ratings.user_ids, ratings.item_ids))
        self.model = BiasModel(unit.mean, users, items, CANDIDATES[0], unit.mean, unit.mean)

    @property
    def mean(self) -> float:
        return self._total / self._seen if self._seen else self.model.mean

    def catch_up(self, moment: Moment) -> None:
        ratings, count = self._ratings, moment.known
        new, self._seen = slice(self._seen, count), count
        self._total += float(ratings.values[new].sum())
        if count > REFIT_GROWTH * self._fitted:
            reshrinks = count > RESHRINK_GROWTH * self._shrunk
            known = ratings if count == len(ratings) else ratings.take(np.arange(count))
            self.model = BiasModel.fit(known, None if reshrinks else self.model.shrinkage)
            self._fitted, self._shrunk = count, count if reshrinks else self._shrunk
        elif new.stop > new.start:
            self._settle(moment.evidence, ratings.users[new], ratings.items[new])

    def _settle(self, evidence: Evidence, *touched: Nodes) -> None:
        model, rows = self.model, []
        for side in (USER, ITEM):
            nodes = np.unique(touched[side])
            own, others = evidence.neighbours(side, nodes)
            values = evidence.graph.pair_details(*((others, own) if side else (own, others)))[0]
            counts = evidence.degrees(side, nodes)
            rows.append((nodes, others, self._unit.modelled(values) - model.mean, counts))
        offsets = model.user_offsets, model.item_offsets
        for side in (ITEM, USER) * SWEEPS:
            nodes, others, centred, counts = rows[side]
            sums = np.add.reduceat(centred - offsets[1 - side][others], counts.cumsum() - counts)
            offsets[side][nodes] = sums / (counts + model.shrinkage[side])
