"""Makes the model that ships in the package, from generated ratings alone."""

from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

import igmc
from igmc.ratings.generate import World, generate_ratings
from igmc.ratings.table import Ratings

# Small worlds hold few of the pairs, so there have to be many of them.
WORLD_SIZES = [400, 800, 1_600] * 12 + [1000 * size for size in (5, 10, 20, 20, 40, 40, 80, 160)]
WORLDS = 12 * len(WORLD_SIZES)
RECIPE: dict[str, Any] = {"start": "random", "epochs": 3, "max_train_pairs": 1_000_000}


def many_worlds(count: int, seed: int) -> Ratings:
    """Unconnected worlds as one set of ratings, each standardised so that their scales agree."""
    random = np.random.default_rng(seed)
    user_ids: list[pa.StringArray] = []
    item_ids: list[pa.StringArray] = []
    users, items, values = [], [], []
    for number in range(count):
        world = World.random(random, WORLD_SIZES[number % len(WORLD_SIZES)])
        ratings = generate_ratings(world, seed=int(random.integers(2**63)))
        users.append(ratings.users + sum(len(ids) for ids in user_ids))
        items.append(ratings.items + sum(len(ids) for ids in item_ids))
        user_ids.append(pc.binary_join_element_wise(str(number), ratings.user_ids, "-"))
        item_ids.append(pc.binary_join_element_wise(str(number), ratings.item_ids, "-"))
        values.append((ratings.values - ratings.values.mean()) / ratings.values.std())
    ids = pa.concat_arrays(user_ids), pa.concat_arrays(item_ids)
    return Ratings(*ids, np.concatenate(users), np.concatenate(items), np.concatenate(values))


def pretrain(out: str, worlds: int, seed: int, overwrite: bool, **options: Any) -> dict[str, Any]:
    model = igmc.fit(many_worlds(worlds, seed), seed=seed, test_fraction=0.002, **RECIPE, **options)
    model.save(out, ratings=False, overwrite=overwrite)
    return model.report
