"""igmc beside scikit-learn's imputers, on matrices with a fifth of their known cells hidden."""

import time
import warnings
from collections import defaultdict
from collections.abc import Callable, Iterator
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from igmc.completion.filler import MEMBERS, NETWORK
from igmc.completion.known import Known, places
from igmc.errors import missing_extra
from igmc.model.heads import Numbers
from igmc.reading.read import read_ratings
from igmc.runtime import log
from igmc.sklearn import IGMCImputer
from igmc_pipeline.experiments.lab import Lab, Table

with missing_extra("reproduce"):
    from sklearn import datasets
    from sklearn.exceptions import ConvergenceWarning
    from sklearn.impute import IterativeImputer, KNNImputer, SimpleImputer
    from sklearn.preprocessing import StandardScaler

FILES = {"davis": "affinities.parquet", "jester": "ratings.parquet"}
TABLES = {"wine": datasets.load_wine, "breast cancer": datasets.load_breast_cancer}
MOST_ROWS = 2000
HIDDEN_SHARE = 0.2
NEIGHBOURS, ROUNDS = (3, 5, 10, 20, 50), (1, 3, 10, 30)


class Task(NamedTuple):
    name: str
    matrix: Numbers
    units: Any  # of each column, in which errors are measured
    seeds: int
    is_turned: bool = False  # with the same cells hidden


def imputers(lab: Lab) -> str:
    found: dict[str, dict[str, list[float]]] = defaultdict(lambda: defaultdict(list))
    for task in _tasks(lab):
        for seed in range(lab.seeds or task.seeds):
            log.info(f"== {task.name}, seed {seed}")
            for label, figure in _figures(task, seed, lab):
                found[label][task.name].append(figure)
    table: Table = {label: dict(row) for label, row in found.items()}
    note = (
        "RMSE on hidden cells; for scikit-learn's tables, in each column's standard deviations. "
        "Each peer has the settings that did best on those very cells."
    )
    return lab.report("imputers", table, note)


def _tasks(lab: Lab) -> Iterator[Task]:
    for name, file in FILES.items():
        if (path := lab.data / name / file).exists():
            ratings = read_ratings(path)
            shape = len(ratings.user_ids), len(ratings.item_ids)
            rows = np.sort(np.random.default_rng(0).permutation(shape[0])[:MOST_ROWS])
            known = Known.at(shape, ratings.users, ratings.items, ratings.values)
            yield (task := Task(name, known.dense(rows), 1, 1))
            if len(rows) < shape[1]:  # the peers do better with more rows than columns
                yield task._replace(name=f"{name}, transposed", is_turned=True)
    for name, load in TABLES.items():
        yield Task(name, matrix := load().data, matrix.std(axis=0), 5)


def _figures(task: Task, seed: int, lab: Lab) -> Iterator[tuple[str, float]]:
    is_hidden = np.random.default_rng(seed).random(task.matrix.shape) < HIDDEN_SHARE
    is_hidden &= ~np.isnan(task.matrix)
    matrix = task.matrix
    if task.is_turned:
        matrix, is_hidden = matrix.T, is_hidden.T
    given = np.where(is_hidden, np.nan, matrix)

    def rmse(filled: Numbers) -> float:
        return float(np.sqrt(np.mean(((filled - matrix) / task.units)[is_hidden] ** 2)))

    started = time.process_time()
    imputer = IGMCImputer(epochs=lab.epochs, random_state=seed, threads=lab.threads)
    yield "igmc", rmse(imputer.fit_transform(given))
    seconds = time.process_time() - started
    filler, alone = imputer.filler_, given.copy()
    blend = replace(filler.blend, shares=np.eye(len(MEMBERS))[NETWORK])
    rows, columns = places(is_hidden)
    alone[rows, columns] = replace(filler, blend=blend).predict(rows, columns)[0]
    yield "its network alone", rmse(alone)
    for label, peer in PEERS.items():
        yield label, min(map(rmse, _attempts(peer, given)))
    yield "the network's share", imputer.report_["shares"]["network"]
    yield "igmc's processor seconds", seconds


def _attempts(peer: Callable[[Numbers], Iterator[Numbers]], given: Numbers) -> Iterator[Numbers]:
    """On the values as they are and standardised, and clipped to their range as igmc's are."""
    for is_scaled in False, True:
        scaler = StandardScaler(with_mean=is_scaled, with_std=is_scaled)
        for filled in peer(scaler.fit_transform(given)):
            yield np.clip(scaler.inverse_transform(filled), np.nanmin(given), np.nanmax(given))


def _by_neighbours(given: Numbers) -> Iterator[Numbers]:
    for count in NEIGHBOURS:
        yield KNNImputer(n_neighbors=count, weights="distance").fit_transform(given)


def _by_rounds(given: Numbers) -> Iterator[Numbers]:
    """A shorter run is the start of the longest."""
    with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
        imputer = IterativeImputer(max_iter=max(ROUNDS)).fit(given)
    steps, taken = imputer.imputation_sequence_, imputer.n_iter_
    for rounds in ROUNDS:
        imputer.n_iter_ = min(rounds, taken)
        imputer.imputation_sequence_ = steps[: rounds * len(steps) // taken]
        yield imputer.transform(given)


def _by_means(given: Numbers) -> Iterator[Numbers]:
    yield SimpleImputer().fit_transform(given)


PEERS = {"KNNImputer": _by_neighbours, "IterativeImputer": _by_rounds, "column means": _by_means}
