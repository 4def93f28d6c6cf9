"""Which ratings each fold of a cross-validation trains on, and which it tests."""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from igmc.errors import IgmcError
from igmc.evaluation.timeline import stretches, times_for
from igmc.ratings.arrays import places_in_runs
from igmc.ratings.table import Ratings
from igmc.settings import Settings, setting

type Mask = NDArray[np.bool_]


@dataclass(frozen=True)
class FoldSettings(Settings):
    folds: int = setting(5, "Models to fit and test.", within=(2, 1000))
    split: str = setting(
        "random",
        "Each fold tests on random ratings, on the next stretch of time, or on new users.",
        choices=("random", "time", "new-user"),
    )
    given: int = setting(
        5,
        "Ratings that a new user gives the trained model, before the rest are predicted.",
        within=(0, math.inf),
    )
    replay: bool = setting(False, "In folds of time, add each test rating once it is predicted.")
    pretrained: bool = setting(False, "Test the model in the package, and train nothing.")

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.replay and self.split != "time":
            raise IgmcError("--replay needs --split time, or else the model trains on the future")
        if self.given != FoldSettings.given and self.split != "new-user":
            raise IgmcError("--given is for --split new-user")


class Fold(NamedTuple):
    train: Mask
    given: Mask  # to the trained model
    test: Mask


def make_folds(ratings: Ratings, settings: FoldSettings, seed: int) -> Iterator[Fold]:
    random, count = np.random.default_rng(seed), settings.folds
    is_given = np.zeros(len(ratings), bool)
    if settings.split == "time":
        parts = stretches(times_for("--split time", ratings), count + 1) - 1
        _need(count + 1, int(parts.max()) + 2, "different times")
    elif settings.split == "random":
        _need(count, len(ratings), ratings.feedback)
        parts = random.permutation(len(ratings)) % count
    else:
        users, places = np.unique(ratings.users, return_inverse=True)
        _need(count, len(users), "users")
        parts = (random.permutation(len(users)) % count)[places]
        is_given = _first_of_each_user(ratings, settings.given, random)
    for part in range(count):
        is_held = parts == part
        train = parts < part if settings.split == "time" else ~is_held
        yield Fold(train, is_held & is_given, is_held & ~is_given)


def _need(wanted: int, count: int, things: str) -> None:
    if count < wanted:
        raise IgmcError(
            f"these folds need {wanted:,} {things} or more, and there are {count:,}: lower --folds"
        )


def _first_of_each_user(ratings: Ratings, most: int, random: np.random.Generator) -> Mask:
    """The earliest, or without times any. Every user keeps one back."""
    order = random.permutation(len(ratings))
    if ratings.times is not None:
        order = order[np.argsort(ratings.times[order], stable=True)]
    order = order[np.argsort(ratings.users[order], stable=True)]
    users = ratings.users[order]
    is_first = np.empty(len(ratings), bool)
    is_first[order] = places_in_runs(users) < (np.bincount(users)[users] - 1).clip(max=most)
    return is_first
