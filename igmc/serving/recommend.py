"""Top-n lists. A prediction alone would fill them with items that one person loved."""

from collections.abc import Callable, Iterator
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from igmc.evidence.evidence import Evidence
from igmc.subgraphs.extractor import Ids
from igmc.subgraphs.graph import ITEM, USER

Predict = Callable[[Ids, Ids], NDArray[np.float64]]

SHORTLIST = 50  # or twice the list's length, if that is more
PEERS = 120
MAX_ITEMS, MAX_RATERS, MAX_PEER_ITEMS = 512, 2048, 4096  # bounds on the walk
POPULARITY_PRIOR = 0.05  # in peers: it orders the items that none of them rated
PREDICTION_WEIGHT = 0.5  # per standard deviation of rating, against the log of the affinity
USERS_AT_ONCE = 64


class Ranked(NamedTuple):
    """The lists of some users, one after the other, each with its best item first."""

    users: Ids
    items: Ids
    scores: NDArray[np.float64]
    predictions: NDArray[np.float64]


def affinity(evidence: Evidence, user: int) -> NDArray[np.float64]:
    """For each item, about what share of the users most like this one rated it."""
    graph, activity, popularity = evidence.graph, evidence.degrees(USER), evidence.degrees(ITEM)
    own = evidence.items_of(user)[:MAX_ITEMS]
    raters, counts = graph.neighbours(ITEM, own, MAX_RATERS)
    # Sharing a rare item says more than sharing a hit.
    shared = np.bincount(raters, np.repeat(popularity[own] ** -0.5, counts), len(activity))
    shared[user] = 0
    peers = np.flatnonzero(shared).astype(np.int32)
    likeness = shared[peers] / np.sqrt(activity[peers])
    nearest = _largest(likeness, PEERS)
    weights = (likeness[nearest] / likeness[nearest[:1]]) ** 2
    items, counts = graph.neighbours(USER, peers[nearest], MAX_PEER_ITEMS)
    votes = np.bincount(items, np.repeat(weights, counts), len(popularity))
    prior = POPULARITY_PRIOR * popularity / max(1, int(popularity.max(initial=0)))
    return (votes + prior) / (weights.sum() + POPULARITY_PRIOR)


def best_unrated(evidence: Evidence, user: int, scores: NDArray[Any], count: int) -> Ids:
    """The user's unrated items with the largest positive scores, largest first."""
    is_open = scores > 0
    is_open[evidence.items_of(user)] = False
    items = np.flatnonzero(is_open).astype(np.int32)
    return items[_largest(scores[items], count)]


def _largest(scores: NDArray[Any], count: int) -> NDArray[np.intp]:
    """Ties go to the earlier place."""
    least = np.partition(scores, -count)[-count] if count < len(scores) else -np.inf
    places = np.flatnonzero(scores >= least)
    return places[np.argsort(-scores[places], kind="stable")[:count]]


def rank(evidence: Evidence, users: Ids, n: int, predict: Predict) -> Iterator[Ranked]:
    """A few users at a time, so that memory does not grow with their number."""
    for start in range(0, len(users), USERS_AT_ONCE):
        some, shortlists, affinities = users[start : start + USERS_AT_ONCE], [], []
        for user in some:
            shares = affinity(evidence, user)
            shortlists.append(best_unrated(evidence, user, shares, max(SHORTLIST, 2 * n)))
            affinities.append(shares[shortlists[-1]])
        owners = np.repeat(np.arange(len(some)), [len(items) for items in shortlists])
        items = np.concatenate(shortlists)
        predictions = predict(some[owners], items)
        liking = (predictions - evidence.scale.mean) / evidence.scale.spread
        scores = PREDICTION_WEIGHT * liking + np.log(np.concatenate(affinities))
        order = np.lexsort((-scores, owners))
        top = order[np.arange(len(owners)) - np.searchsorted(owners, owners) < n]
        yield Ranked(some[owners[top]], items[top], scores[top], predictions[top])
