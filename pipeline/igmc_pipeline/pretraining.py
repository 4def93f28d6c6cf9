"""Makes the model that ships in the package, from generated worlds alone."""

import math
from dataclasses import replace
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

import igmc
from igmc.lists.candidates import INPUTS, Finder
from igmc.lists.examples import Examples, make_examples
from igmc.lists.quizzes import set_quizzes
from igmc.model.ranker import Ranker
from igmc.ratings.browsing import Market, generate_browsing
from igmc.ratings.generate import World, generate_ratings
from igmc.ratings.scale import Scale
from igmc.ratings.table import Ratings
from igmc.serving import store
from igmc.subgraphs.graph import build_graph

# Small worlds hold few of the pairs, so there have to be many of them.
WORLD_SIZES = [400, 800, 1_600] * 12 + [1000 * size for size in (5, 10, 20, 20, 40, 40, 80, 160)]
WORLDS = 12 * len(WORLD_SIZES)
RECIPE: dict[str, Any] = {
    "start": "random",
    "epochs": 3,
    "max_train_pairs": 1_000_000,
    "list_examples": 0,
}
WORLDS_PER_MARKET = 8
QUIZZES_PER_MARKET = 500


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


def market_examples(seed: tuple[int, int]) -> Examples:
    random = np.random.default_rng(seed)
    market = Market.random(random)
    ratings = generate_browsing(market, int(random.integers(2**63)))
    scale = Scale.suiting(ratings, standard_levels=True)
    graph = build_graph(ratings, scale).open()
    quizzes = set_quizzes(ratings, scale, QUIZZES_PER_MARKET, seed[0])
    return make_examples(Finder(graph, scale), graph, market.items, quizzes)


def pretrain_ranker(markets: int, seed: int, threads: int) -> Ranker:
    from igmc.training.ranking import random_ranker, train_ranker

    parts = [market_examples((seed, number)) for number in range(markets)]
    examples = Examples(*map(np.concatenate, zip(*parts, strict=True)))
    return train_ranker(random_ranker(INPUTS, seed), examples, seed, threads)


def pretrain(out: str, worlds: int, seed: int, overwrite: bool, **options: Any) -> dict[str, Any]:
    model = igmc.fit(many_worlds(worlds, seed), seed=seed, test_fraction=0.002, **RECIPE, **options)
    ranker = pretrain_ranker(math.ceil(worlds / WORLDS_PER_MARKET), seed, model.scorer.threads)
    store.save(out, replace(model.scorer.ensemble, ranker=ranker), model.report, overwrite)
    return model.report
