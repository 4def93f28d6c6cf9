"""The baselines, learning from each rating as it arrives."""

import numpy as np

from igmc.evaluation.metrics import as_measured
from igmc.evaluation.timeline import Moment
from igmc.evidence.evidence import Evidence, Nodes, Numbers
from igmc.ratings.bias import CANDIDATES, BiasModel
from igmc.ratings.scale import Scale
from igmc.ratings.table import Ratings
from igmc.subgraphs.graph import ITEM, USER

REFIT_GROWTH = 1.1
RESHRINK_GROWTH = 4  # choosing the shrinkage costs many fits
SWEEPS = 2


class RunningBias:
    """A new rating's user, and their items, get new offsets. Now and then, everything does."""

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
            self._settle(moment.evidence, new)

    def _settle(self, evidence: Evidence, new: slice) -> None:
        """Each item's offset is kept the best one for its raters' present offsets."""
        model, ratings = self.model, self._ratings
        of_users, of_items = model.user_offsets, model.item_offsets

        def weights(side: int, nodes: Nodes) -> Numbers:
            return evidence.degrees(side, nodes) + model.shrinkage[side]

        users, items = ratings.users[new], ratings.items[new]
        misses = ratings.values[new] - model.mean - of_users[users] - of_items[items]
        np.add.at(of_items, items, misses / weights(ITEM, items))

        users = np.unique(users)
        _, items, values, _ = evidence.rated_by(users)
        centred, counts = self._unit.modelled(values) - model.mean, evidence.degrees(USER, users)
        starts = counts.cumsum() - counts
        user_weights, item_weights = weights(USER, users), weights(ITEM, items)
        for _ in range(SWEEPS):
            best = np.add.reduceat(centred - of_items[items], starts) / user_weights
            np.add.at(of_items, items, (of_users[users] - best).repeat(counts) / item_weights)
            of_users[users] = best
