"""Histories with a part hidden, on which a ranker practises finding that part."""

from dataclasses import dataclass
from typing import Self

import numpy as np
from numpy.typing import NDArray

from igmc.lists.candidates import Histories
from igmc.ratings.scale import Scale
from igmc.ratings.table import Ratings

HIDDEN_SHARES = 0.05, 0.3
MAX_GIVEN = 16
RATINGS_PER_QUIZ = 6  # with fewer, the quizzes would repeat each other
# A quiz costs more in a larger graph, so quizzes times ratings is bounded, down to a few.
MAX_WORK, FEW_QUIZZES = 20 * 10**9, 1000
ENOUGH_ITEMS = 30
# What is hidden: the latest items, any, or all but a few. Only the first kind shows its times.
KINDS = {"latest": 0.5, "any": 0.35, "few": 0.15}
UNTIMED_KINDS = {"any": 0.7, "few": 0.3}


@dataclass(frozen=True)
class Quizzes:
    shown: Histories
    wanted: Histories  # the hidden items that were liked

    def __len__(self) -> int:
        return len(self.shown.owners)

    def part(self, start: int, stop: int) -> Self:
        return type(self)(self.shown.part(start, stop), self.wanted.part(start, stop))


def set_quizzes(ratings: Ratings, scale: Scale, count: int, seed: int) -> Quizzes:
    """Up to `count`."""
    random = np.random.default_rng([seed, 3])
    is_liked = ratings.values >= scale.liked_from
    lengths = np.bincount(ratings.users, minlength=len(ratings.user_ids))
    likers = np.flatnonzero(np.bincount(ratings.users[is_liked], minlength=len(lengths)))
    affordable = max(FEW_QUIZZES, MAX_WORK // len(ratings))
    count = min(count, affordable, len(ratings) // RATINGS_PER_QUIZ) if len(likers) else 0
    times = ratings.times if scale.time_spread else None
    shares = UNTIMED_KINDS if times is None else KINDS
    kinds = random.choice([*shares], count, p=[*shares.values()])
    owners = np.empty(len(kinds), np.int32)
    for kind in np.unique(kinds):
        # Long histories hold more to learn from. One item alone still shows what people start with.
        chances = np.minimum(lengths[likers], ENOUGH_ITEMS) ** (1.0 if kind == "few" else 0.5)
        owners[kinds == kind] = random.choice(
            likers, (kinds == kind).sum(), p=chances / chances.sum()
        )
    rows = np.flatnonzero(np.isin(ratings.users, owners, kind="table" if len(owners) else None))
    rows = rows[np.argsort(ratings.users[rows], kind="stable")]
    firsts = np.searchsorted(ratings.users[rows], owners)

    shown, wanted = [], []
    for first, length, kind in zip(firsts, lengths[owners], kinds, strict=True):
        own = random.permutation(rows[first : first + length])
        if times is not None and kind == "latest":
            own = own[np.argsort(times[own], kind="stable")]
            own = own[: max(2, round(length * min(1, random.uniform(0.5, 1.3))))]
        cut = len(own) - max(1, round(len(own) * random.uniform(*HIDDEN_SHARES)))
        if kind == "few":
            cut = min(cut, int((MAX_GIVEN + 2) ** random.random() - 0.6))
        shown.append(own[:cut])
        wanted.append(own[cut:][is_liked[own[cut:]]])
    useful = [at for at, liked in enumerate(wanted) if len(liked)]

    def histories(parts: list[NDArray[np.intp]]) -> Histories:
        counts = np.array([len(parts[at]) for at in useful], np.int64)
        part = ratings.take(np.concatenate([rows[:0], *(parts[at] for at in useful)]))
        is_timed = (kinds[useful] == "latest").repeat(counts)
        known = None if part.times is None else np.where(is_timed, part.times, np.nan)
        return Histories.of(owners[useful], counts, part.items, part.values, known)

    return Quizzes(histories(shown), histories(wanted))
