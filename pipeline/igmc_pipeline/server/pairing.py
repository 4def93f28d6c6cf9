"""Whether a store belongs with a model.

A store keeps a few of its first model's ratings as landmarks. A model that was exported or refitted
still has them, and one of other data does not, even if its ids look the same.
"""

import numpy as np

from igmc.errors import IgmcError
from igmc.evidence.evidence import Evidence
from igmc.subgraphs.graph import ITEM, USER
from igmc_pipeline.server.changes import Change, Kind, pseudonyms, recognised
from igmc_pipeline.server.state import held_by, ratings_of
from igmc_pipeline.server.store import Store

LANDMARKS = 64


def landmarks_of(evidence: Evidence) -> list[Change]:
    random, rated = np.random.default_rng(0), np.flatnonzero(evidence.degrees(USER))
    some = random.choice(rated, min(LANDMARKS, len(rated)), replace=False).astype(np.int32)
    users, items, values, _ = evidence.rated_by(some)
    lengths = evidence.degrees(USER, some)
    rows = np.cumsum(lengths) - 1 - random.integers(lengths)
    names = evidence.ids[USER].take(users[rows]).to_pylist()
    columns = pseudonyms(names), evidence.ids[ITEM].take(items[rows]).to_pylist(), values[rows]
    return [
        Change(Kind.RATING, pseudonym, item, value=float(value))
        for pseudonym, item, value in zip(*columns, strict=True)
    ]


def check_pairing(store: Store, evidence: Evidence, *, writes: bool, adopt: bool) -> None:
    """Refuses another model's store, unless it is empty, or is to be adopted."""
    feedback, landmarks = evidence.scale.feedback, store.landmarks()
    fits = store.feedback == feedback and 2 * _count_held(evidence, landmarks) >= len(landmarks)
    if store.is_empty:
        if writes and not fits:
            store.begin_again(feedback)
    elif store.feedback != feedback:
        raise IgmcError(
            f"the store {store.name} holds {store.feedback}, and this model {feedback}: "
            "give each its own store"
        )
    elif not (fits or adopt):
        raise IgmcError(
            f"the store {store.name} began with a model of other {feedback} than this one's. "
            "Check both names. If its changes do belong to this model, pass --adopt"
        )


def _count_held(evidence: Evidence, landmarks: list[Change]) -> int:
    names = recognised([mark.pseudonym for mark in landmarks], evidence.ids[USER].texts())
    known = [
        mark._replace(user=names[mark.pseudonym]) for mark in landmarks if mark.pseudonym in names
    ]
    if not known:
        return 0
    ratings = ratings_of(known)
    agrees = np.greater_equal if evidence.scale.feedback == "events" else np.equal
    return int(agrees(held_by(evidence, ratings)[0], ratings.values).sum())
