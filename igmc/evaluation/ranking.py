"""Measures a model's lists on held-out ratings or events, beside the baselines."""

from collections import defaultdict
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from igmc.evaluation.list_quality import Quality, Wanted, liked_rows
from igmc.evaluation.metrics import paired_interval
from igmc.evidence.evidence import Evidence, Nodes
from igmc.lists.candidates import Histories
from igmc.lists.ranking import Controls, Lister
from igmc.model.ranker import Ranker
from igmc.ratings.arrays import places_in_runs
from igmc.ratings.bias import BiasModel
from igmc.ratings.table import Ratings
from igmc.runtime import progress
from igmc.subgraphs.graph import ITEM, USER

REORDERED = 50  # of our list's first items, by the bias baseline


def evaluate_lists(
    ranker: Ranker, evidence: Evidence, held_out: Ratings, n: int, threads: int
) -> dict[str, Any]:
    """`held_out` has the evidence's dense ids, and none of its pairs."""
    log = ListLog(ranker, evidence, held_out, n, threads)
    log.note(evidence, slice(0, len(held_out)))
    return log.lists().summary()


@dataclass(frozen=True, eq=False)
class Lists:
    """A list for each user who liked something in the test. In a replay, for each time they did."""

    n: int
    threshold: float
    ignores_times: bool
    catalogue: int
    items: dict[str, Nodes]  # the model's lists, and each baseline's
    users: Nodes  # of each list
    activity: NDArray[np.int64]  # the ratings that each list's user had
    liked: Ratings  # with the place of its list for each one's user
    popularity: NDArray[np.int64]  # the ratings that each liked item had

    @cached_property
    def qualities(self) -> dict[str, Quality]:
        wanted = Wanted.of(self.liked, self.threshold)
        return {name: wanted.judge(items) for name, items in self.items.items()}

    def summary(self) -> dict[str, Any]:
        gains = self.qualities["model"].ndcg - self.qualities["popularity"].ndcg
        scores = {name: one.summary(self.catalogue) for name, one in self.qualities.items()}
        return scores.pop("model") | {
            "n": self.n,
            "users": len(np.unique(self.users)),
            "lists": len(self.users),
            "relevant_from": float(f"{self.threshold:.6g}"),
            "ignored_times": self.ignores_times,
            "baselines": scores,
            "versus_popularity": paired_interval(gains, self.users, lower_wins=False),
        }


class ListLog:
    """Is shown the test's rows in turn, each time with the evidence to make their lists from."""

    def __init__(
        self,
        ranker: Ranker,
        start: Evidence,
        test: Ratings,
        n: int,
        threads: int,
        is_replay: bool = False,
    ) -> None:
        self._ranker, self._test, self._n, self._threads = ranker, test, n, threads
        self._threshold = start.scale.liked_from
        self._is_liked = liked_rows(test, self._threshold)
        is_timed = start.scale.time_spread is not None
        self._ignores_times = is_timed and not is_replay and _fills_gaps(start, test)
        self._items: dict[str, list[Nodes]] = defaultdict(list)
        self._facts: list[tuple[NDArray[Any], ...]] = []
        self._count = self._catalogue = 0

    def note(self, evidence: Evidence, rows: slice, bias: BiasModel | None = None) -> None:
        test, is_liked = self._test, self._is_liked[rows]
        if not is_liked.any():
            return
        users, owners = np.unique(test.users[rows][is_liked], return_inverse=True)
        popularity = evidence.degrees(ITEM)
        length = min(self._n, len(popularity))
        histories = evidence.histories(users, with_times=not self._ignores_times)
        lister = evidence.lister(self._ranker, self._threads)
        ours = listed_items(lister, histories, max(length, REORDERED))
        lists = {"model": ours, "popularity": _popular(evidence, users, popularity, length)}
        if bias is not None:
            order = np.argsort(np.where(ours >= 0, -bias.item_offsets[ours], np.inf), stable=True)
            lists["bias"] = np.take_along_axis(ours, order, axis=1)
        for name, items in lists.items():
            self._items[name].append(items[:, :length].copy())
        of_liked = self._count + owners, popularity[test.items[rows][is_liked]]
        self._facts.append((users, evidence.degrees(USER, users), *of_liked))
        self._count += len(users)
        self._catalogue = int(np.count_nonzero(popularity))

    def lists(self) -> Lists:
        users, activity, owners, popularity = map(np.concatenate, zip(*self._facts, strict=True))
        liked = replace(self._test.take(self._is_liked), users=owners.astype(np.int32))
        items = {name: np.concatenate(parts) for name, parts in self._items.items()}
        how = self._n, self._threshold, self._ignores_times, max(1, self._catalogue)
        return Lists(*how, items, users, activity, liked, popularity)


def listed_items(lister: Lister, histories: Histories, n: int) -> Nodes:
    """A row for each history, filled up with -1."""
    lists = np.full((len(histories.owners), n), -1, np.int32)
    with progress("Ranking", len(lists), "users") as bar:
        for whose, items, *_ in lister.rank(histories, n, Controls()):
            lists[whose, places_in_runs(whose)] = items
            bar.update(len(np.unique(whose)))
    return lists


def _fills_gaps(evidence: Evidence, held_out: Ratings) -> bool:
    """Whether most test ratings lie in their users' past, and so are not what came next."""
    if held_out.times is None:
        return False
    users, _, _, times = evidence.rated_by(np.unique(held_out.users))
    latest = np.full(len(evidence.ids[USER]), -np.inf)
    np.fmax.at(latest, users, times)
    return bool(np.mean(held_out.times < latest[held_out.users]) > 0.5)


def _popular(evidence: Evidence, users: Nodes, popularity: NDArray[np.int64], n: int) -> Nodes:
    most = min(n + int(evidence.degrees(USER, users).max()), len(popularity))
    enough = np.flatnonzero(popularity >= max(1, np.partition(popularity, -most)[-most]))
    order = enough[np.argsort(-popularity[enough], stable=True)]
    lists = np.full((len(users), n), -1, np.int32)
    for row, user in zip(lists, users.tolist(), strict=True):
        own = evidence.items_of(user)
        items = np.setdiff1d(order[: n + len(own)], own, assume_unique=True)[:n]
        row[: len(items)] = items
    return lists
