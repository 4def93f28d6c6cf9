"""Items like an item, and the people to tell about it."""

import numpy as np

from igmc.evidence.evidence import Evidence, Nodes, Numbers
from igmc.evidence.features import Features
from igmc.lists.candidates import SHORTLIST
from igmc.lists.ranking import Lister, best_by_tier
from igmc.serving.lookalikes import Unrated, featured_nodes
from igmc.subgraphs.graph import ITEM, USER

NEAREST_ITEMS = 64  # whose raters are the first guess at an audience
PRIOR_RATINGS = 3  # with so many, an item's raters count as much as its features
KNOWN_BONUS = 0.05


def similar_items(
    evidence: Evidence, item: int, n: int, features: Features | None = None
) -> tuple[Evidence, Nodes, Numbers]:
    """With features, the items may be new to the evidence, so it comes back too."""
    unrated = Unrated.find(evidence, features)
    evidence = unrated.evidence
    likeness = evidence.finder.likeness(evidence.graph, item).astype(np.float64)
    likeness[item] = 0
    likeness[item] = likeness.max()
    likeness[unrated.items] = unrated.borrowed(likeness)
    likeness = _with_features(evidence, features, item, likeness)
    items = _largest(evidence, ITEM, likeness, n)
    return evidence, items, likeness[items]


def _with_features(
    evidence: Evidence, features: Features | None, item: int, likeness: Numbers
) -> Numbers:
    """They count for all if the item has no ratings, and soon for little. It gets 0 itself."""
    if (
        features
        and (row := features.rows_of(evidence.ids[ITEM].take(np.array([item], np.int32)))[0]) >= 0
    ):
        nodes, counts = featured_nodes(evidence, features)
        cosines = np.maximum(features.directions @ features.directions[row], 0)
        # Among items that look the same, the better known come first.
        cosines = cosines * (1 - KNOWN_BONUS / np.log2(2 + counts))
        doubt = PRIOR_RATINGS / (counts[row] + PRIOR_RATINGS)
        likeness = (1 - doubt) * likeness
        likeness[nodes[nodes >= 0]] += doubt * cosines[nodes >= 0]
    likeness[item] = 0
    return likeness


def audience(
    evidence: Evidence, lister: Lister, item: int, n: int, features: Features | None = None
) -> tuple[Nodes, Numbers]:
    """Those most likely to take the item and like it, among the raters of similar ones."""
    degrees = evidence.degrees(ITEM)
    likeness = evidence.finder.likeness(evidence.graph, item).astype(np.float64)
    likeness = _with_features(evidence, features, item, likeness) * (degrees > 0)
    items = _largest(evidence, ITEM, likeness, NEAREST_ITEMS)
    rated, raters = evidence.neighbours(ITEM, items)
    weights = np.square(likeness[rated])
    if len(items) and not degrees[item]:  # the ranker knows nothing of such an item
        is_liked = evidence.graph.pair_details(raters, rated)[0] >= evidence.scale.liked_from
        fondness = np.bincount(raters, np.square(weights) * is_liked)
        users = _largest(evidence, USER, fondness, n)
        return users, np.log(fondness[users])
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


def _largest(evidence: Evidence, side: int, scores: Numbers, count: int) -> Nodes:
    """Of the positive ones. Ties go by the ids' text, which no edit or save reorders."""
    least = np.partition(scores, -count)[-count] if count < len(scores) else 0
    nodes = np.flatnonzero((scores >= least) & (scores > 0)).astype(np.int32)
    names = np.array(evidence.ids[side].take(nodes).to_pylist(), np.dtypes.StringDType())
    nodes = nodes[np.argsort(names)]
    return nodes[np.argsort(-scores[nodes], stable=True)[:count]]
