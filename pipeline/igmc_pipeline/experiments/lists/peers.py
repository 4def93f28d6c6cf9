"""EASE (Steck 2019), RP3β (Paudel et al. 2016) and iALS (Hu et al. 2008), and their tuning."""

from collections.abc import Callable
from functools import cache, lru_cache
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy import linalg, sparse

from igmc.errors import missing_extra
from igmc.evaluation.list_quality import Quality
from igmc.ratings.table import Ratings
from igmc_pipeline.experiments.lists.tasks import Task, turns_of

type Scorer = Callable[[sparse.csr_array], NDArray[np.float32]]  # histories to all items' scores
type Choice = dict[str, Any]

LENGTH = 10
USERS_AT_ONCE = 1024
HALF_LIVES = 1, 2, 4, 8, 16, 32, 64, 128, None  # in items, from the latest


def ease(matrix: sparse.csr_array, ridge: float) -> Scorer:
    users, items = matrix.shape
    is_wide = users < items  # then the same inverse comes cheaper from the users' side
    rows = (matrix.T if is_wide else matrix).toarray()
    gram = rows.T @ rows
    gram[np.diag_indices_from(gram)] += ridge
    inverse = linalg.inv(gram, overwrite_a=True, check_finite=False, assume_a="pos")
    if not is_wide:
        return lambda histories: -(histories @ inverse) / inverse.diagonal()
    solved = inverse @ rows.T
    leverage = np.einsum("iu,ui->i", rows, solved)
    return lambda histories: histories @ rows @ solved / (1 - leverage)


def rp3beta(matrix: sparse.csr_array, alpha: float, beta: float, neighbours: int | None) -> Scorer:
    def steps(of: sparse.csr_array) -> sparse.csr_array:
        return (sparse.diags_array(1 / of.sum(axis=1).clip(1e-6)) @ of).power(alpha).tocsr()

    rated = (matrix > 0).astype(np.float32)
    walks = steps(rated.T) @ (steps(matrix).toarray() * rated.sum(axis=0).clip(1) ** -beta)
    np.fill_diagonal(walks, 0)
    if neighbours and neighbours < len(walks):
        walks[walks < np.partition(walks, -neighbours, axis=1)[:, [-neighbours]]] = 0
    return lambda histories: histories @ walks


def ials(matrix: sparse.csr_array, factors: int, confidence: float, ridge: float) -> Scorer:
    with missing_extra("reproduce"):
        from implicit.cpu.als import AlternatingLeastSquares
        from threadpoolctl import threadpool_limits

    def confidences(of: sparse.csr_array) -> sparse.csr_matrix:
        return sparse.csr_matrix((1 + confidence * of.data, of.indices, of.indptr), of.shape)

    with threadpool_limits(1, "blas"):  # as its authors advise
        model = AlternatingLeastSquares(factors, ridge, random_state=0)
        model.fit(confidences(matrix), show_progress=False)

    def score(histories: sparse.csr_array) -> NDArray[np.float32]:
        with threadpool_limits(1, "blas"):
            users = model.recalculate_user(np.arange(histories.shape[0]), confidences(histories))
        return np.asarray(users @ model.item_factors.T)

    return score


# Each setting's values in order, and the search starts in the middle of each.
PEERS: dict[str, tuple[Callable[..., Scorer], dict[str, tuple[Any, ...]]]] = {
    "EASE": (ease, {"ridge": tuple(2.0**power for power in range(-2, 21))}),
    "RP3β": (
        rp3beta,
        {
            "beta": (0, 0.1, 0.2, 0.3, 0.4, 0.5, 0.6, 0.7, 0.8),
            "alpha": (0.1, 0.3, 0.5, 0.75, 1, 1.25, 1.5),
            "neighbours": (20, 50, 100, 200, 400, 1000, None),
        },
    ),
    "iALS": (
        ials,
        {
            "ridge": (0.3, 1, 3, 10, 30, 60, 100, 300, 1000),
            "confidence": (0.1, 0.3, 1, 2, 4, 10, 20, 40, 80),
            "factors": (8, 16, 32, 64, 128, 256),
        },
    ),
}


class Trial:
    """One peer on one task."""

    def __init__(self, peer: str, task: Task) -> None:
        self.make, self.grid = PEERS[peer]
        self.task, self.wanted = task, task.wanted()
        self._fitted = lru_cache(2)(self._fit)
        if task.train.feedback == "ratings":
            self.grid = self.grid | {"weights": ("every rating", "by rating", "likes")}
        if task.known.times is not None:
            self.grid = {"half_life": HALF_LIVES} | self.grid

    def _matrix(
        self, ratings: Ratings, weights: str, half_life: float | None = None
    ) -> sparse.csr_array:
        values, train = np.ones(len(ratings)), self.task.train.values
        if weights == "likes":
            values *= ratings.values >= self.task.threshold
        elif weights == "by rating":
            values *= ((ratings.values - train.min()) / np.ptp(train) + 0.1) ** 2
        if half_life and ratings.times is not None:
            values *= 0.5 ** (turns_of(ratings.users, -ratings.times) / half_life)
        shape = len(ratings.user_ids), len(ratings.item_ids)
        matrix = sparse.csr_array((values.astype("f4"), (ratings.users, ratings.items)), shape)
        matrix.eliminate_zeros()
        return matrix

    def _fit(self, weights: str, **settings: Any) -> Scorer:
        return self.make(self._matrix(self.task.train, weights), **settings)

    def quality(
        self, weights: str = "every rating", half_life: float | None = None, **settings: Any
    ) -> Quality:
        score, known = self._fitted(weights, **settings), self.task.known
        histories, seen = self._matrix(known, weights, half_life), self._matrix(known, "")
        popularity = self._matrix(self.task.train, weights).sum(axis=0)
        is_absent = np.bincount(self.task.train.items, minlength=seen.shape[1]) == 0
        lists = []
        for start in range(0, len(self.wanted.users), USERS_AT_ONCE):
            users = self.wanted.users[start : start + USERS_AT_ONCE]
            scores = score(histories[users])
            # Where a history says nothing, a peer still gets the popular items.
            scores += (
                1e-6 * (scores.max(axis=1, keepdims=True) + 1e-9) * popularity / popularity.max()
            )
            scores[seen[users].nonzero()] = scores[:, is_absent] = -np.inf
            best = np.argpartition(scores, -LENGTH, axis=1)[:, -LENGTH:]
            order = np.argsort(-np.take_along_axis(scores, best, axis=1), axis=1)
            lists.append(np.take_along_axis(best, order, axis=1))
        return self.wanted.judge(np.concatenate(lists).astype(np.int32))

    def tune(self) -> tuple[Choice, float]:
        """Climbs along each setting in turn, until no neighbouring value is better."""

        def choice(places: tuple[int, ...]) -> Choice:
            return {name: self.grid[name][at] for name, at in zip(self.grid, places, strict=True)}

        @cache
        def ndcg(places: tuple[int, ...]) -> float:
            return float(self.quality(**choice(places)).ndcg.mean())

        best, before = tuple(len(values) // 2 for values in self.grid.values()), None
        while best != before:
            before = best
            for axis, values in enumerate(self.grid.values()):
                for step in (1, -1):
                    while 0 <= (at := best[axis] + step) < len(values):
                        other = (*best[:axis], at, *best[axis + 1 :])
                        if ndcg(best) >= ndcg(other):
                            break
                        best = other
        return choice(best), ndcg(best)


def tuned_peer(peer: str, task: Task) -> dict[str, Any]:
    """Its settings are chosen on validation data. Then it is fitted again, and tested."""
    choice, valid = Trial(peer, task.validation()).tune()
    quality = Trial(peer, task).quality(**choice)
    facts = quality.summary(len(np.unique(task.train.items)))
    return facts | {"settings": choice, "valid": valid, "by_user": quality.ndcg.tolist()}
