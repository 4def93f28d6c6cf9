"""Experiments on many public sets: how good the distributions are, and the pretrained model.

Sets beyond the paper's five have a fifth held out at random.
"""

from collections import defaultdict
from collections.abc import Iterator
from typing import Any

import numpy as np

import igmc
from igmc.evaluation.uncertainty import calibration_error, even_cut
from igmc.ratings.split import TEST, SplitSettings, split_ratings
from igmc.ratings.table import Ratings
from igmc.reading.read import read_ratings
from igmc.reading.settings import ReadSettings
from igmc_pipeline.experiments.datasets import Dataset
from igmc_pipeline.experiments.lab import Lab, Table
from igmc_pipeline.experiments.lists.tasks import turns_of
from igmc_pipeline.experiments.published import DATASETS

FILES: dict[str, tuple[str, dict[str, Any]]] = {
    "ml-latest-small": ("ratings.csv", {}),
    "filmtrust": ("ratings.txt", {"duplicates": "last"}),
    "jester": ("ratings.parquet", {}),
    "book-crossing": ("BX-Book-Ratings.csv", {"unrated": 0, "skip_bad_rows": True}),
    "restaurants": ("ratings.xlsx", {"columns": (1, 2, 3), "unrated": "none"}),
    "amazon-music": ("ratings.parquet", {}),
    "steam": ("hours.parquet", {"feedback": "ratings"}),
    "davis": ("affinities.parquet", {}),
    "eedi": ("answers.parquet", {"unrated": "none"}),
}
LARGE, SAMPLE = 200_000, 50_000  # larger sets train on a sample of their pairs
MOST_TESTED = 25_000


def held_out(ratings: Ratings) -> tuple[Ratings, Ratings]:
    ratings, parts = split_ratings(ratings, SplitSettings(test_fraction=0.2))
    train, test = (
        ratings.take(rows).without_unused_ids() for rows in (parts != TEST, parts == TEST)
    )
    return train, test


def public_sets(lab: Lab) -> Iterator[Dataset]:
    """Those that the data folder holds, or the chosen ones. Large tests keep a sample of users."""
    for dataset in _whole_sets(lab):
        test = dataset.test
        drawn = np.random.default_rng(0).random(len(test.user_ids)) < MOST_TESTED / len(test)
        yield dataset._replace(test=test.take(drawn[test.users]).without_unused_ids())


def _whole_sets(lab: Lab) -> Iterator[Dataset]:
    yield from lab.datasets(
        [name for name in DATASETS if (lab.data / name).is_dir()], with_times=True
    )
    for name, (file, reading) in FILES.items():
        if not lab.chosen and (path := lab.data / name / file).exists():
            yield Dataset(name, path.parent, *held_out(read_ratings(path, ReadSettings(**reading))))


def uncertainty(lab: Lab) -> str:
    table: Table = defaultdict(dict)
    for dataset in public_sets(lab):
        test, most = dataset.test, SAMPLE if len(dataset.train) > LARGE else LARGE
        model = lab.fit(dataset, "guided", label="spread", list_examples=0, max_train_pairs=most)
        report = model.evaluate(test)
        found = report["distribution"]
        pairs = test.user_ids.take(test.users), test.item_ids.take(test.items)
        cut = even_cut(test.values)
        chances = model.predict_table(*pairs, test.times, at_least=cut)["probability"].to_numpy()
        some = test.take(test.users % 5 == 0).without_unused_ids()
        strangers = model.without(users=some.user_ids).evaluate(some)["groups"]["new-user"]
        table[dataset.name] = {
            "RMSE": report["rmse"],
            "log loss": found["log_loss"],
            "a normal's log loss": found["normal"]["log_loss"],
            "coverage": found["coverage"],
            "width": found["width"],
            "a normal's width": found["normal"]["width"],
            "calibration": calibration_error(chances, test.values >= cut),
            "newcomers' coverage": strangers["distribution"]["coverage"],
            "newcomers' width": strangers["distribution"]["width"],
        }
    return lab.report("uncertainty", table, "Intervals are to hold 80%. Newcomers have no rating.")


def untrained(lab: Lab) -> str:
    table: Table = defaultdict(dict)
    for dataset in public_sets(lab):
        places = turns_of(dataset.train.users, np.random.default_rng(0).random(len(dataset.train)))
        for label, most in ("3 a user", 3), ("10 a user", 10), ("all", len(places)):
            given = dataset.train.take(places < most).without_unused_ids()
            report = igmc.pretrained(given, threads=lab.threads).evaluate(dataset.test)
            bias = report["baselines"]["bias"]["rmse"]
            table[dataset.name] |= {
                f"{label}, RMSE": report["rmse"],
                f"{label}, % less bias": 100 * (report["rmse"] / bias - 1),
                f"{label}, 95% from": 100
                * (report["versus_bias"]["interval"] or [np.nan])[0]
                / bias,
            }
    note = "The pretrained model beside the bias baseline. It loses where '95% from' is above 0."
    return lab.report("untrained", table, note)
