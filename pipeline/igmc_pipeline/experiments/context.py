"""What times and features add, on the two MovieLens sets that have both."""

from collections import defaultdict
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from igmc.errors import IgmcError
from igmc.evaluation.metrics import paired_interval
from igmc.ratings.split import TEST, SplitSettings, split_ratings
from igmc.ratings.table import Ratings
from igmc.reading.companions import read_features
from igmc.reading.read import read_ratings
from igmc_pipeline.experiments.datasets import Dataset
from igmc_pipeline.experiments.lab import Lab, Table

SMALL = "ml-latest-small"
GLOBAL_PENALTY, USER_PENALTY, USER_MEAN_PENALTY = 1, 20, 2

type Numbers = NDArray[np.float64]


def context(lab: Lab) -> str:
    folder = lab.data / SMALL
    if not (folder / "ratings.csv").exists():
        raise IgmcError(f"{folder} lacks ratings.csv: unpack GroupLens's {SMALL}.zip there")
    small, movies = read_ratings(folder / "ratings.csv"), folder / "movies.csv"
    table: Table = defaultdict(dict)

    def divided(name: str, is_test: NDArray[np.bool_]) -> Dataset:
        parts = (small.take(rows).without_unused_ids() for rows in (~is_test, is_test))
        return Dataset(name, folder, *parts)

    def split(how: str) -> Dataset:
        parts = split_ratings(small, SplitSettings(0.2, split=how))[1]
        return divided(f"{SMALL}-{how}", parts == TEST)

    hundred = lab.dataset("ml-100k", with_times=True)
    for dataset, features in (hundred, hundred.folder / "u.item"), (split("random"), movies):
        noise = _noise(pc.unique(pa.concat_arrays([dataset.train.item_ids, dataset.test.item_ids])))
        alone = _misses(lab, _untimed(dataset), "alone")
        found = {
            "ratings alone": alone,
            "times": _misses(lab, dataset, "times"),
            "times, scored without": _misses(lab, dataset, "times", timed=False),
            "features": _misses(lab, _untimed(dataset), "features", item_features=features),
            "noise": _misses(lab, _untimed(dataset), "noise", item_features=noise),
            "times and features": _misses(lab, dataset, "both", item_features=features),
        }
        for label, misses in found.items():
            table[label][dataset.name] = _rmse(misses)
        for label in "features", "noise":
            terms = (np.square(found[label]) - np.square(alone)) / (2 * _rmse(alone))
            interval = paired_interval(terms, dataset.test.users)["interval"]
            for end, bound in zip(("from", "to"), interval, strict=True):
                table[f"{label} less alone, {end}"][dataset.name] = bound

    for later in split("user-time"), split("time"):
        table["ratings alone"][later.name] = _rmse(_misses(lab, _untimed(later), "alone"))
        table["times"][later.name] = _rmse(_misses(lab, later, "times"))

    is_new = np.random.default_rng(0).random(len(small.item_ids)) < 0.1
    new = _untimed(divided(f"{SMALL}-new-items", is_new[small.items]))
    table["features"][new.name] = _rmse(_misses(lab, new, "features", item_features=movies))
    ridge = content_ridge(small, is_new[small.items], movies).clip(0.5, 5)
    table["ridge on genres and year"][new.name] = _rmse(ridge - new.test.values)
    return lab.report("context", table, "Test RMSE of the guided preset.")


def content_ridge(ratings: Ratings, is_test: NDArray[np.bool_], movies: Path) -> Numbers:
    """One ridge on genres and year for everyone, and one for each user on what that leaves."""
    features = read_features(movies)
    features = features.take(pc.index_in(ratings.item_ids, features["id"]))
    genres = [cell.split("|") for cell in features["genres"].to_pylist()]
    found = pc.struct_field(pc.extract_regex(features["title"], r"\((?P<y>\d{4})\)"), "y")
    years = found.cast(pa.float64()).to_numpy()
    flags = [[name in own for own in genres] for name in sorted(set().union(*genres))]
    columns = *flags, np.nan_to_num((years - np.nanmean(years)) / np.nanstd(years))
    x = np.column_stack([*columns, np.ones(len(years))])[ratings.items]

    def fitted(rows: NDArray[np.bool_], y: Numbers, penalties: Any) -> Numbers:
        gram = x[rows].T @ x[rows] + penalties * np.eye(x.shape[1])
        return np.linalg.solve(gram, x[rows].T @ y[rows]).astype(np.float64)

    guesses: Numbers = x @ fitted(~is_test, ratings.values, GLOBAL_PENALTY)
    rest, penalties = ratings.values - guesses, [USER_PENALTY] * len(columns) + [USER_MEAN_PENALTY]
    for user in np.unique(ratings.users[is_test]):
        own = ratings.users == user
        guesses[own] += x[own] @ fitted(own & ~is_test, rest, np.array(penalties))
    return guesses[is_test]


def _misses(lab: Lab, dataset: Dataset, label: str, timed: bool = True, **options: Any) -> Numbers:
    few = dataset._replace(test=dataset.test.take(np.arange(10)))  # all are scored below
    model, test = lab.fit(few, "guided", label=label, list_examples=0, **options), dataset.test
    times = test.times if timed else None
    return model.scorer.predict(*model.evidence.locate_ratings(test), times=times) - test.values


def _untimed(dataset: Dataset) -> Dataset:
    train, test = (replace(part, times=None) for part in (dataset.train, dataset.test))
    return dataset._replace(train=train, test=test)


def _noise(items: pa.StringArray) -> pa.Table:
    random = np.random.default_rng(0)
    columns = {f"number {n}": random.normal(size=len(items)) for n in range(3)}
    return pa.table({"item": items, "kind": random.choice([*"abcdefgh"], len(items))} | columns)


def _rmse(misses: Numbers) -> float:
    return float(np.sqrt(np.square(misses).mean()))
