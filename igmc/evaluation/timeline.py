"""What is known when each test rating is predicted: always the same, or in a replay its past."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import pairwise
from typing import Any, NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from igmc.errors import IgmcError
from igmc.evidence.evidence import Evidence
from igmc.ratings.table import Ratings
from igmc.serving.edits import Edits
from igmc.serving.scoring import Case


class Moment(NamedTuple):
    evidence: Evidence
    known: int  # it holds this many of the timeline's first ratings
    rows: slice  # of the test, to be predicted from it


@dataclass(frozen=True, eq=False)
class Timeline:
    """All its ratings have the dense ids of `start`."""

    start: Evidence
    ratings: Ratings  # those of `start`, and then the others as they arrive
    test: Ratings
    firsts: NDArray[Any]  # each moment's first test row, and then the end
    known: NDArray[Any]  # before each moment
    facts: dict[str, int] | None = None  # of a replay

    @classmethod
    def still(cls, evidence: Evidence, held: Ratings, test: Ratings) -> Self:
        """`held` is all that the evidence holds, and has none of the test's pairs."""
        if not len(held):
            raise IgmcError("taking the test pairs out leaves no ratings to predict them from")
        return cls(evidence, held, test, np.array([0, len(test)]), np.array([len(held)]))

    @classmethod
    def replayed(cls, evidence: Evidence, held: Ratings, test: Ratings) -> Self:
        """The model's own ratings wait for their times too. One without a time is the earliest."""
        times = times_for("--replay", test)
        own = np.full(len(held), np.nan) if held.times is None else held.times
        if len(held) and (own >= times.max()).all():
            raise IgmcError(
                "none of the model's ratings is earlier than a test rating, so --replay has "
                "nothing to start from: give the times of both in the same unit"
            )
        is_late = own >= times.min()
        turns = np.append(np.where(np.isnan(own), -np.inf, own), times)
        order = np.argsort(turns, stable=True)
        ratings = replace(
            held,
            users=np.append(held.users, test.users),
            items=np.append(held.items, test.items),
            values=np.append(held.values, test.values),
            times=np.append(own, times),
        ).take(order)
        moments, counts = np.unique(times, return_counts=True)
        return cls(
            evidence.without(held.users[is_late], held.items[is_late]),
            ratings,
            test.take(np.argsort(times, stable=True)),
            np.cumulative_sum(counts, include_initial=True),
            np.searchsorted(turns[order], moments),
            {
                "moments": len(moments),
                "held_back": int(is_late.sum()),
                "untimed": int(np.isnan(own).sum()),
            },
        )

    def moments(self) -> Iterator[Moment]:
        evidence, first, done = self.start, int(self.known[0]), 0
        new = self.ratings.take(np.arange(first, self.known[-1]))
        edits = Edits(evidence.scale, new.users, new.items, new.values, new.times)
        for known, rows in zip(self.known.tolist(), pairwise(self.firsts.tolist()), strict=True):
            if (arrived := known - first) > done:
                evidence, done = edits.made_to(evidence, done, arrived), arrived
            yield Moment(evidence, known, slice(*rows))

    def __iter__(self) -> Iterator[Case]:
        return (Case(evidence, rows) for evidence, _, rows in self.moments())


def times_for(purpose: str, ratings: Ratings) -> NDArray[np.float64]:
    if ratings.times is None or np.isnan(ratings.times).any():
        reason = ratings.reading.get("time_problem") or (
            "no time column was found: name it with --columns USER,ITEM,RATING,TIME. Numbers "
            "that only give the order will do"
        )
        raise IgmcError(f"{purpose} needs a time for each rating to test, but {reason}")
    return ratings.times


def stretches(times: NDArray[np.float64], most: int) -> NDArray[np.intp]:
    """Each time's stretch. They are about equally full, and equal times stay together."""
    _, moments, sizes = np.unique(times, return_inverse=True, return_counts=True)
    through, starts = np.cumulative_sum(sizes, include_initial=True), [0]
    for left in range(min(most, len(sizes)), 1, -1):
        done = through[starts[-1]]
        nearest = np.abs(through - done - (len(times) - done) / left).argmin()
        starts.append(int(np.clip(nearest, starts[-1] + 1, len(sizes) - left + 1)))
    return np.searchsorted(starts, moments, side="right") - 1
