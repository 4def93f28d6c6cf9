"""Items that have features and no ratings. In lists, the rated items most like them stand in."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from typing import Self

import numpy as np
from numpy.typing import NDArray

from igmc import _core
from igmc.evidence.evidence import Evidence, Nodes, Numbers
from igmc.evidence.features import Features
from igmc.lists.candidates import SHORTLIST, Histories
from igmc.lists.ranking import Controls, Lister, Ranked, best_by_tier
from igmc.ratings.arrays import from_numpy, from_texts
from igmc.subgraphs.graph import ITEM, NO_NODES

STAND_INS = 8
POOL = 2048  # the most rated items, among which they are sought
MAX_UNRATED = 2048  # the latest in the features, unless they are asked for by name
FULL_CHANCES = 100  # for the latest; earlier ones get less, or a catalogue would flood the lists
LEAST_CHANCE = 1e-12


@dataclass(frozen=True)
class Unrated:
    evidence: Evidence  # in which they are nodes
    items: Nodes
    stand_ins: Nodes  # [items, STAND_INS]
    weights: Numbers  # of those

    @classmethod
    def find(
        cls, evidence: Evidence, features: Features | None, among: Nodes | None = None
    ) -> Self:
        nothing = cls(evidence, NO_NODES, NO_NODES[:, None], np.empty((0, 1)))
        if features is None:
            return nothing
        nodes, counts = featured_nodes(evidence, features)
        if among is None:
            rows = np.flatnonzero(counts == 0)[-MAX_UNRATED:]
        else:
            rows = np.flatnonzero((counts == 0) & np.isin(nodes, among))
        if not len(rows) or not counts.any():
            return nothing
        pool = np.sort(np.argsort(-counts, stable=True)[: min(POOL, np.count_nonzero(counts))])
        nearest, cosines = features.nearest(rows, pool, STAND_INS)
        evidence, _, items = evidence.locate(from_texts([]), features.ids.take(from_numpy(rows)))
        return cls(evidence, items, nodes[nearest], np.maximum(cosines, 0).astype(float) ** 4)

    def borrowed(self, values: Numbers, left_out: Nodes = NO_NODES) -> Numbers:
        """Each item's mean, over its stand-ins, of a value that every item has."""
        weights = np.where(np.isin(self.stand_ins, left_out), 0, self.weights)
        means: Numbers = np.vecdot(weights, values[self.stand_ins]) / (weights.sum(axis=1) + 1e-12)
        return means

    def rank(
        self, lister: Lister, histories: Histories, n: int, controls: Controls
    ) -> Iterator[Ranked]:
        """As the lister ranks, with each of these items as likely as its stand-ins are."""
        if not len(self.items):
            yield from lister.rank(histories, n, controls)
            return
        others = replace(controls, excluded=np.union1d(controls.excluded, self.items))
        lists = [_joined(lister.rank(histories, n, others))]
        is_open = controls.candidates is None
        asked = Controls(None if is_open else np.unique(self.stand_ins))
        scored = _joined(lister.rank(histories, SHORTLIST if is_open else POOL, asked))
        shares = np.minimum(1, FULL_CHANCES / np.arange(len(self.items), 0, -1) if is_open else 1)
        for at in range(len(histories.owners)):
            own, rows = histories.part(at, at + 1).items, scored.histories == at
            chances = np.zeros(
                max(len(self.evidence.ids[ITEM]), int(scored.items.max(initial=0)) + 1)
            )
            chances[scored.items[rows]] = np.exp(scored.scores[rows])
            scores = np.log(shares * self.borrowed(chances, own) + LEAST_CHANCE)
            best = np.flatnonzero(~np.isin(self.items, np.append(own, controls.excluded)))
            best = best[np.argsort(-scores[best], stable=True)[:n]]
            reasons = np.full((len(best), _core.REASONS), -1, np.int32)
            lists.append(Ranked(np.full(len(best), at), self.items[best], scores[best], reasons))
        merged = _joined(lists)
        order = np.argsort(merged.histories, stable=True)
        kept, _ = best_by_tier(merged.histories[order], merged.scores[order], len(order) + 1, n)
        yield Ranked._make(column[order[kept]] for column in merged)


def featured_nodes(evidence: Evidence, features: Features) -> tuple[Nodes, NDArray[np.int64]]:
    """For each row of the features: its item, or -1, and that item's number of ratings."""
    nodes = evidence.ids[ITEM].find(features.ids)
    return nodes, np.where(nodes >= 0, evidence.degrees(ITEM, nodes.clip(min=0)), 0)


def _joined(parts: Iterable[Ranked]) -> Ranked:
    return Ranked(*map(np.concatenate, zip(*parts, strict=True)))
