"""Items like an item, and the people to tell about it."""

import numpy as np
from numpy.typing import NDArray

from igmc.evidence.evidence import Evidence, Nodes
from igmc.lists.candidates import SHORTLIST
from igmc.lists.ranking import Lister, best_by_tier
from igmc.subgraphs.graph import ITEM, USER

NEAREST_ITEMS = 64  # whose raters are the first guess at an audience


def similar_items(evidence: Evidence, item: int, n: int) -> tuple[Nodes, NDArray[np.float64]]:
    likeness = evidence.finder.likeness(evidence.graph, item).astype(np.float64)
    likeness[item] = 0
    items = _largest(evidence, ITEM, likeness, n)
    return items, likeness[items]


def audience(
    evidence: Evidence, lister: Lister, item: int, n: int
) -> tuple[Nodes, NDArray[np.float64]]:
    """Those most likely to take the item and like it, among the raters of similar ones."""
    items, likeness = similar_items(evidence, item, NEAREST_ITEMS)
    raters = evidence.neighbours(ITEM, items)[1]
    weights = np.square(likeness).repeat(evidence.degrees(ITEM, items))
    activity = evidence.degrees(USER)
    promise = np.bincount(raters, weights, len(activity)) + 1e-12 * activity
    promise[evidence.neighbours(ITEM, np.array([item], np.int32))[1]] = 0
    users = _largest(evidence, USER, promise, -(-n // SHORTLIST) * SHORTLIST)
    # Someone who takes more items has more chances to take this one.
    scores = lister.chances(evidence.histories(users), item)
    rows, scores = best_by_tier(
        np.zeros(len(users), np.intp), scores + np.log(activity[users]), SHORTLIST, n
    )
    return users[rows], scores


def _largest(evidence: Evidence, side: int, scores: NDArray[np.float64], count: int) -> Nodes:
    """Of the positive ones. Ties go by the ids' text, which no edit or save reorders."""
    least = np.partition(scores, -count)[-count] if count < len(scores) else 0
    nodes = np.flatnonzero((scores >= least) & (scores > 0)).astype(np.int32)
    names = np.array(evidence.ids[side].take(nodes).to_pylist(), np.dtypes.StringDType())
    nodes = nodes[np.argsort(names)]
    return nodes[np.argsort(-scores[nodes], stable=True)[:count]]
