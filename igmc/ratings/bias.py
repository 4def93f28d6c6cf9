"""The baseline that a model has to beat: the mean, plus shrunken user and item offsets."""

import itertools
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from igmc.ratings.table import Ratings

Shrinkage = tuple[float, float]  # pseudo-ratings at the mean, for users and for items

STRENGTHS = 1.0, 2.5, 6.0, 15.0, 40.0
CANDIDATES = list(itertools.product(STRENGTHS, STRENGTHS))
SWEEPS = 12
FOLDS = 10
ENOUGH_HELD_OUT = 20_000
ENOUGH_RATINGS = 3_000_000  # to choose by: the best shrinkage does not depend on their number


@dataclass(frozen=True)
class BiasModel:
    mean: float
    user_offsets: NDArray[np.float64]
    item_offsets: NDArray[np.float64]
    shrinkage: Shrinkage
    low: float
    high: float

    @classmethod
    def fit(cls, ratings: Ratings, shrinkage: Shrinkage | None = None) -> Self:
        """Ridge regression. Unless given, the shrinkage is cross-validated within `ratings`."""
        shrinkage = shrinkage or choose_shrinkage(ratings)
        mean, users, items = _solve(ratings, [shrinkage])
        low, high = float(ratings.values.min()), float(ratings.values.max())
        return cls(mean, users[:, 0], items[:, 0], shrinkage, low, high)

    def predict(self, users: NDArray[Any], items: NDArray[Any]) -> NDArray[np.float64]:
        estimates = self.mean + self.user_offsets[users] + self.item_offsets[items]
        return estimates.clip(self.low, self.high)


def choose_shrinkage(ratings: Ratings) -> Shrinkage:
    if len(ratings) > ENOUGH_RATINGS:
        drawn = np.random.default_rng(1).random(len(ratings.user_ids))
        is_kept = (drawn < ENOUGH_RATINGS / len(ratings))[ratings.users]
        ratings = ratings.take(is_kept) if is_kept.any() else ratings
    folds = np.random.default_rng(0).integers(FOLDS, size=len(ratings), dtype=np.uint8)
    errors, held_out = np.zeros(len(CANDIDATES)), 0
    for fold in range(FOLDS):
        inner = folds != fold
        if inner.any():
            mean, users, items = _solve(ratings.take(inner), CANDIDATES)
            held = ratings.take(np.flatnonzero(~inner)[: 10 * ENOUGH_HELD_OUT])
            misses = (held.values - mean)[:, None] - users[held.users] - items[held.items]
            errors += np.square(misses).sum(axis=0)
            held_out += len(held)
        if held_out >= ENOUGH_HELD_OUT:
            break
    return CANDIDATES[errors.argmin()]


def _solve(
    ratings: Ratings, shrinkages: list[Shrinkage]
) -> tuple[float, NDArray[np.float64], NDArray[np.float64]]:
    """Alternating least squares, with a column of offsets for each shrinkage."""
    shape = len(ratings.user_ids), len(ratings.item_ids)
    mean = float(ratings.values.mean())
    sums, weights = [], []
    for side, nodes in enumerate((ratings.users, ratings.items)):
        counts = np.bincount(nodes, minlength=shape[side])[:, None]
        sums.append(np.bincount(nodes, ratings.values, shape[side])[:, None] - mean * counts)
        weights.append(counts + np.array(shrinkages)[:, side])
    rated = sparse.coo_array((np.ones(len(ratings)), (ratings.users, ratings.items)), shape=shape)
    users, by_item = np.zeros_like(weights[0]), rated.T
    for _ in range(SWEEPS):
        items = (sums[1] - by_item @ users) / weights[1]
        users = (sums[0] - rated @ items) / weights[0]
    return mean, users, items
