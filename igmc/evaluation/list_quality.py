"""How good lists are, given the items that each user went on to like."""

from typing import NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from igmc.errors import IgmcError
from igmc.ratings.table import Ratings


class Quality(NamedTuple):
    ndcg: NDArray[np.float64]  # of each user
    recall: NDArray[np.float64]
    items: int  # distinct, over all the lists

    def summary(self, catalogue: int) -> dict[str, float]:
        means = {"ndcg": float(self.ndcg.mean()), "recall": float(self.recall.mean())}
        return means | {"coverage": self.items / catalogue}


class Wanted(NamedTuple):
    users: NDArray[np.int32]  # sorted
    counts: NDArray[np.intp]
    pairs: NDArray[np.int64]  # sorted

    @classmethod
    def of(cls, held_out: Ratings, threshold: float) -> Self:
        liked = held_out.take(liked_rows(held_out, threshold))
        users, counts = np.unique(liked.users, return_counts=True)
        return cls(users, counts, np.sort(_pairs(liked.users, liked.items)))

    def judge(self, lists: NDArray[np.int32]) -> Quality:
        """`lists` has a row for each of `users`, best item first, filled up with -1."""
        pairs = _pairs(self.users[:, None], lists)
        places = np.searchsorted(self.pairs, pairs).clip(max=len(self.pairs) - 1)
        hits = self.pairs[places] == pairs
        gains = 1 / np.log2(np.arange(lists.shape[1]) + 2)
        ideal = np.cumsum(gains)[np.minimum(self.counts, len(gains)) - 1]
        listed = len(np.unique(lists[lists >= 0]))
        return Quality(hits @ gains / ideal, hits.sum(axis=1) / self.counts, listed)


def liked_rows(held_out: Ratings, threshold: float) -> NDArray[np.bool_]:
    if not (is_liked := held_out.values >= threshold).any():
        raise IgmcError(
            f"--ranking needs test ratings of {threshold:.6g} or more, and there are none"
        )
    return is_liked


def _pairs(users: NDArray[np.int32], items: NDArray[np.int32]) -> NDArray[np.int64]:
    return (users.astype(np.int64) << 32) + items
