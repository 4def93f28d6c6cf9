"""From candidates to lists. A list is always the start of any longer one."""

import math
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from numbers import Real
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from igmc import _core
from igmc.errors import IgmcError
from igmc.lists.candidates import SHORTLIST, Candidates, Finder, Histories, Nodes
from igmc.ratings.arrays import places_in_runs

CANDIDATES_AT_ONCE = 64 * SHORTLIST
TAIL_LIFT = 0.7  # for little-known items, which costs few hits and widens the lists much
AVERSION = 5.0  # people go on rating what they dislike, so a ranker would offer them more of it
MAX_SEARCH_NOVELTY = 4  # past this power, promise would round to nothing


@dataclass(frozen=True)
class Controls:
    candidates: Nodes | None = None  # distinct
    excluded: Nodes = field(default_factory=lambda: np.empty(0, np.int32))
    novelty: float = 0

    def __post_init__(self) -> None:
        if not isinstance(self.novelty, Real) or not 0 <= self.novelty < math.inf:
            raise IgmcError(f"novelty must be a number of at least 0, not {self.novelty!r}")


class Ranked(NamedTuple):
    """The lists of some histories, one after the other, each with its best item first."""

    histories: NDArray[np.intp]
    items: Nodes
    scores: NDArray[np.float64]
    reasons: Nodes


@dataclass(frozen=True)
class Lister:
    finder: Finder
    graph: _core.Graph
    scores: Callable[[NDArray[np.float32], int], NDArray[np.float32]]  # of inputs, with threads
    threads: int

    def rank(self, histories: Histories, n: int, controls: Controls) -> Iterator[Ranked]:
        """A few histories at a time, so that memory does not grow with their number."""
        options: dict[str, Any] = {"excluded": controls.excluded, "threads": self.threads}
        if controls.candidates is None:
            tier, width = SHORTLIST, min(-(-n // SHORTLIST) * SHORTLIST, 2**31)
            options |= {"count": width, "novelty": min(controls.novelty, MAX_SEARCH_NOVELTY)}
        else:
            tier = width = max(1, len(controls.candidates))
            options |= {"count": 0, "further": controls.candidates}
        step = max(self.threads, CANDIDATES_AT_ONCE // width)
        for start in range(0, len(histories.owners), step):
            found = self.finder.find(self.graph, histories.part(start, start + step), **options)
            scores = self._scores(found) - controls.novelty * np.log1p(found.raters)
            scores += TAIL_LIFT * found.obscurity
            rows, scores = best_by_tier(found.histories, scores, tier, n)
            whose = start + found.histories[rows]
            yield Ranked(whose, found.items[rows], scores, found.reasons[rows])

    def chances(self, histories: Histories, item: int) -> NDArray[np.float64]:
        """For each history that lacks the item: the log of its share in what comes next."""
        chances, step = [np.empty(0)], CANDIDATES_AT_ONCE // SHORTLIST
        further = np.array([item], np.int32)
        for start in range(0, len(histories.owners), step):
            some = histories.part(start, start + step)
            found = self.finder.find(self.graph, some, further=further, threads=self.threads)
            scores = self._scores(found)
            firsts = np.searchsorted(found.histories, np.arange(len(some.owners)))
            chances.append(scores[found.items == item] - np.logaddexp.reduceat(scores, firsts))
        return np.concatenate(chances)

    def _scores(self, found: Candidates) -> NDArray[np.float64]:
        learned = self.scores(found.inputs, self.threads).astype(np.float64)
        return learned - AVERSION * np.square(found.aversion)


def best_by_tier(
    owners: NDArray[np.intp], scores: NDArray[np.float64], tier: int, n: int
) -> tuple[NDArray[np.intp], NDArray[np.float64]]:
    """The rows of each owner's first `n`, and their scores. `owners` is sorted.

    Rows compete only within each run of `tier`, so looking further cannot change the start. A later
    run's scores are held down to the last of the run before it.
    """
    places = places_in_runs(owners)
    rows = np.lexsort((-scores, places // tier, owners))[places < n]
    if n <= tier or not len(rows):
        return rows, scores[rows]
    lists = np.split(scores[rows], np.flatnonzero(np.diff(owners[rows])) + 1)
    return rows, np.concatenate([np.minimum.accumulate(one) for one in lists])
