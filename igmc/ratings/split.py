"""Which ratings are for training, validation and test."""

from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import NDArray

from igmc.errors import IgmcError
from igmc.ratings.ids import extend_ids
from igmc.ratings.table import Ratings
from igmc.settings import Settings, setting

SPLITS = ("train", "valid", "test")
TRAIN, VALID, TEST = range(3)


@dataclass(frozen=True)
class SplitSettings(Settings):
    test_fraction: float = setting(0.1, "Share of the ratings held out to test.", within=(0, 1))
    valid_fraction: float = setting(0.0, "Share held out for validation.", within=(0, 1))
    split: str = setting(
        "random",
        "Hold out random ratings, the latest overall, or each user's latest.",
        choices=("random", "time", "user-time"),
    )
    seed: int = setting(0, "Seed of every random choice.", within=(0, 2**63 - 1))


def split_ratings(
    ratings: Ratings, settings: SplitSettings, test: Ratings | None = None
) -> tuple[Ratings, NDArray[np.int8]]:
    """All rows, with those of `test` last, and each row's position in SPLITS."""
    test_fraction = settings.test_fraction if test is None else 0.0
    test_rows = round(test_fraction * len(ratings))
    held_rows = test_rows + round(settings.valid_fraction * len(ratings))
    if held_rows >= len(ratings):
        raise IgmcError(
            f"the split leaves none of the {len(ratings):,} ratings for training: "
            "lower --test-fraction or --valid-fraction"
        )
    order = _holding_order(ratings, settings)
    parts = np.full(len(ratings), TRAIN, np.int8)
    parts[order[:test_rows]] = TEST
    parts[order[test_rows:held_rows]] = VALID
    if test is None:
        return ratings, parts
    return _append_test(ratings, test), np.append(parts, np.full(len(test), TEST, np.int8))


def _holding_order(ratings: Ratings, settings: SplitSettings) -> NDArray[np.intp]:
    """Every row, the first to be held out first."""
    shuffled = np.random.default_rng(settings.seed).permutation(len(ratings))
    if settings.split == "random":
        return shuffled
    if ratings.times is None or np.isnan(ratings.times).any():
        reason = ratings.reading.get("time_problem") or (
            "no time column was found: name it with --columns USER,ITEM,RATING,TIME"
        )
        raise IgmcError(f"--split {settings.split} needs a time for each rating, but {reason}")
    # Equal times fall in random order: files are often sorted by id within a day.
    latest_first = shuffled[np.argsort(-ratings.times[shuffled], kind="stable")]
    if settings.split == "time":
        return latest_first
    by_user = latest_first[np.argsort(ratings.users[latest_first], kind="stable")]
    users = ratings.users[by_user]
    counts = np.bincount(users)
    later_ratings = np.arange(len(users)) - (np.cumsum(counts) - counts)[users]
    # Every user gives up the same share, and a user's earliest rating goes last of all.
    return by_user[np.argsort((later_ratings + 1) / counts[users], kind="stable")]


def _append_test(ratings: Ratings, test: Ratings) -> Ratings:
    user_ids, test_users = extend_ids(ratings.user_ids, test.user_ids)
    item_ids, test_items = extend_ids(ratings.item_ids, test.item_ids)
    times = None
    if ratings.times is not None:
        unknown = np.full(len(test), np.nan)
        times = np.append(ratings.times, unknown if test.times is None else test.times)
    joined = replace(
        ratings,
        user_ids=user_ids,
        item_ids=item_ids,
        users=np.append(ratings.users, test_users[test.users]),
        items=np.append(ratings.items, test_items[test.items]),
        values=np.append(ratings.values, test.values),
        times=times,
    )
    pairs = joined.users.astype(np.int64) * len(item_ids) + joined.items
    shared = np.intersect1d(pairs[: len(ratings)], pairs[len(ratings) :], assume_unique=True)
    if len(shared):
        user, item = divmod(int(shared[0]), len(item_ids))
        raise IgmcError(
            f"the training ratings and the --test file share {len(shared):,} of its "
            f"{len(test):,} pairs, such as user {user_ids[user]}, item {item_ids[item]}: "
            "remove them from one of the two, or use --test-fraction instead"
        )
    return joined
