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
from igmc.model.traits import NO_ENCODINGS
from igmc.ratings.browsing import Market, generate_browsing
from igmc.ratings.generate import Generated, World, generate
from igmc.ratings.scale import Scale
from igmc.ratings.table import Ratings
from igmc.serving import store
from igmc.subgraphs.graph import ITEM, USER, build_graph

# Small worlds hold few of the pairs, so there have to be many of them.
WORLD_SIZES = [400, 800, 1_600] * 7 + [1000 * size for size in (3, 6, 12, 25) * 5 + (50, 50, 120)]
WORLDS = 12 * len(WORLD_SIZES)
RECIPE: dict[str, Any] = {
    "start": "random",
    "epochs": 3,
    "max_train_pairs": 1_000_000,
    "list_examples": 0,
}
WORLDS_PER_MARKET = 8
QUIZZES_PER_MARKET = 500


def many_worlds(count: int, seed: int) -> Generated:
    """Unconnected worlds as one set of ratings, each standardised so that their scales agree."""
    random = np.random.default_rng(seed)
    ids: tuple[list[pa.StringArray], ...] = [], []
    tables: tuple[list[pa.Table], ...] = [], []
    rows, firsts = [], [0, 0]
    for number in range(count):
        world = World.random(random, WORLD_SIZES[number % len(WORLD_SIZES)])
        ratings, *features = generate(world, seed=int(random.integers(2**63)))
        scores = (ratings.values - ratings.values.mean()) / (ratings.values.std() or 1)
        times = np.full(len(ratings), np.nan) if ratings.times is None else ratings.times
        rows.append((ratings.users + firsts[USER], ratings.items + firsts[ITEM], scores, times))
        for side, own in enumerate((ratings.user_ids, ratings.item_ids)):
            ids[side].append(named := pc.binary_join_element_wise(str(number), own, "-"))
            firsts[side] += len(named)
            if table := features[side]:
                tables[side].append(table.set_column(0, "id", named))
    users, items = (pa.concat_tables(each) if each else None for each in tables)
    columns: Any = *map(pa.concat_arrays, ids), *map(np.concatenate, zip(*rows, strict=True))
    return Generated(Ratings(*columns), users, items)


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


def pretrain_mean(worlds: int, seed: int, **options: Any) -> igmc.Model:
    ratings, users, items = many_worlds(worlds, seed)
    options |= RECIPE | {"user_features": users, "item_features": items}
    return igmc.fit(ratings, seed=seed, test_fraction=0.002, **options)


def pretrain(out: str, worlds: int, seed: int, overwrite: bool, **options: Any) -> dict[str, Any]:
    from igmc_pipeline.trials import with_distribution, with_profile  # which imports torch

    fitted = pretrain_mean(worlds, seed, **options)
    ranker = pretrain_ranker(math.ceil(worlds / WORLDS_PER_MARKET), seed, fitted.scorer.threads)
    model = replace(fitted.scorer.ensemble, encodings=NO_ENCODINGS, ranker=ranker)
    model = with_distribution(with_profile(model, worlds, seed), worlds, seed)
    store.save(out, model, fitted.report, overwrite)
    return fitted.report
