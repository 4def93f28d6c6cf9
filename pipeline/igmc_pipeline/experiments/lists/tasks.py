"""The data and splits on which lists are compared."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple, Self

import numpy as np

from igmc.errors import IgmcError
from igmc.evaluation.list_quality import Wanted
from igmc.ratings.arrays import places_in_runs
from igmc.ratings.scale import Scale
from igmc.ratings.split import TEST, SplitSettings, split_ratings
from igmc.ratings.table import Ratings
from igmc.reading.read import read_ratings
from igmc.reading.settings import ReadSettings
from igmc.runtime import log
from igmc_pipeline.experiments.datasets import load_dataset
from igmc_pipeline.experiments.published import DATASETS, LIST_FILES

HELD_OUT = 0.2
NEW_USERS = 600
AS_EVENTS = "steam", "amazon-music"
SPLITS = {
    "random": ("ml-100k", "ml-latest-small", "ml-1m", "douban", "steam"),
    "latest": ("ml-100k", "ml-latest-small", "amazon-music"),
    "3 given": ("ml-1m", "steam"),
    "10 given": ("ml-1m", "steam"),
}


class Task(NamedTuple):
    """All three parts share their dense ids."""

    data: str
    split: str
    train: Ratings
    known: Ratings  # the histories to recommend from: `train`, or those of new users
    test: Ratings

    @classmethod
    def of(cls, data: str, split: str, ratings: Ratings, seed: int = 0) -> Self:
        if split.endswith("given"):
            return cls(data, split, *_hold_out_users(ratings, int(split.split()[0]), seed))
        order = "random" if split == "random" else "user-time"
        _, parts = split_ratings(ratings, SplitSettings(HELD_OUT, split=order, seed=seed))
        train = ratings.take(parts != TEST)
        return cls(data, split, train, train, ratings.take(parts == TEST))

    @property
    def name(self) -> str:
        return f"{self.data}, {self.split}"

    @property
    def threshold(self) -> float:
        return 0 if self.train.feedback == "events" else Scale.of(self.train.values).liked_from

    def wanted(self) -> Wanted:
        return Wanted.of(self.test, self.threshold)

    def validation(self) -> Task:
        """The same kind of split again, inside the training part."""
        return self.of(self.data, self.split, self.train, seed=1)


def load_tasks(folder: Path, chosen: Sequence[str]) -> Iterator[Task]:
    for split, names in SPLITS.items():
        for data in names:
            if data in chosen or (not chosen and (data in DATASETS or (folder / data).is_dir())):
                yield _load(folder, data, split)
            elif not chosen:
                log.warning(f"{folder / data / LIST_FILES[data]} is not there, so it is left out.")


def _load(folder: Path, data: str, split: str) -> Task:
    if data in DATASETS:
        dataset = load_dataset(data, folder)
        ratings, parts = split_ratings(dataset.train, SplitSettings(), dataset.test)
        if split == "random" and data.startswith("ml-"):  # the split of the other experiments
            train = ratings.take(parts != TEST)
            return Task(data, split, train, train, ratings.take(parts == TEST))
    else:
        columns = "user,item,time" if split == "latest" else "user,item"
        reading = ReadSettings(columns, feedback="events") if data in AS_EVENTS else ReadSettings()
        ratings = read_ratings(folder / data / LIST_FILES[data], reading)
    return Task.of(data, split, ratings)


def _hold_out_users(ratings: Ratings, given: int, seed: int) -> tuple[Ratings, Ratings, Ratings]:
    """The same users, whether they are given 3 items or 10."""
    random = np.random.default_rng(seed)
    eligible = np.flatnonzero(np.bincount(ratings.users) > 10)
    is_new = np.isin(
        ratings.users, random.permutation(eligible)[: min(NEW_USERS, len(eligible) // 4)]
    )
    if not is_new.any():
        raise IgmcError("too few users have over ten items")
    theirs = replace(ratings, times=None).take(is_new)
    is_given = turns_of(theirs.users, random.random(len(theirs))) < given
    return ratings.take(~is_new), theirs.take(is_given), theirs.take(~is_given)


def turns_of(owners: np.ndarray, keys: np.ndarray) -> np.ndarray:
    """Each row's place among its owner's rows, in the order of `keys`."""
    order = np.lexsort((keys, owners))
    return places_in_runs(owners[order])[order.argsort()]
