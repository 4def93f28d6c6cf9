"""The parts of the pretrained model that learn from its errors in worlds that it has never seen."""

from collections.abc import Iterator
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from igmc import _core
from igmc.evidence.evidence import Evidence
from igmc.evidence.features import context_of
from igmc.model.cells import Cells
from igmc.model.distribution import Distribution
from igmc.model.ensemble import Ensemble, head_prefix
from igmc.model.head_weights import HeadWeights
from igmc.model.heads import MEAN, MeanHead, Numbers
from igmc.model.predictor import read_out
from igmc.model.profile import profile_of
from igmc.ratings.generate import World, generate
from igmc.serving.scoring import Scorer
from igmc.serving.uncertainty import forecast_of
from igmc.subgraphs.extractor import Extractor, Ids, Times
from igmc.training.distribution import cases_of, descend, random_weights
from igmc_pipeline.experiments.lists.tasks import turns_of

SIZES = 1000, 3000, 6000, 12_000, 25_000, 60_000
HELD_OUT, NEWCOMERS = 0.15, 0.03
THINNED = 0.25  # of the worlds keep only a few ratings of each user
TIMED = 0.7  # of those with times are asked about pairs that have one
PAIRS_FOR_PROFILE, PAIRS_FOR_SPREADS = 1000, 250  # of each world
RIDGE = 2  # for each world
STEPS_PER_WORLD = 10


class Trial(NamedTuple):
    """A model on one world's scale, and held-out ratings with each user's together."""

    scorer: Scorer
    evidence: Evidence
    users: Ids
    items: Ids
    times: Times
    ratings: Numbers


def trials(model: Ensemble, count: int, pairs: int, seed: tuple[int, int]) -> Iterator[Trial]:
    random = np.random.default_rng(seed)
    for number in range(count):
        world = World.random(random, SIZES[number % len(SIZES)])
        ratings, *tables = generate(world, int(random.integers(2**63)))
        is_held = random.random(len(ratings)) < HELD_OUT
        is_new = (random.random(world.users) < NEWCOMERS)[ratings.users]
        is_new |= (random.random(world.items) < NEWCOMERS)[ratings.items]
        seen = ratings.take(~is_held & ~is_new)
        if random.random() < THINNED:
            seen = seen.take(
                turns_of(seen.users, random.random(len(seen))) < random.integers(2, 13)
            )
        seen = seen.without_unused_ids()
        held = ratings.take(np.flatnonzero(is_held)[:pairs])
        held = held.take(np.argsort(held.users, kind="stable"))
        moved = model.transferred(seen)
        scorer, evidence = Scorer(moved, 1), Evidence.build(seen, moved.scale)
        for side, table in enumerate(tables):
            if table and moved.can_use_traits(side):
                scorer = scorer.with_features(side, table, evidence)
        times = held.times if random.random() < TIMED else None
        yield Trial(scorer, *evidence.locate_ratings(held), times, held.values)


def with_distribution(model: Ensemble, worlds: int, seed: int) -> Ensemble:
    # Any ratings that the model is given bring their own cells.
    start = Distribution(Cells((0.0,), (0.0,), (1.0,)), random_weights(seed))
    cases = [
        cases_of(forecast_of(*trial[:5]), trial.ratings)
        for trial in trials(
            replace(model, distribution=start), worlds, PAIRS_FOR_SPREADS, (seed, 2)
        )
    ]
    weights = descend(start.weights, cases, STEPS_PER_WORLD * worlds, seed)
    return replace(model, distribution=replace(start, weights=weights))


def with_profile(model: Ensemble, worlds: int, seed: int) -> Ensemble:
    """Gives the mean's head an output for each figure of a profile, by ridge regression.

    Those outputs read the hidden units and the targets' inputs, which stay as they are.
    """
    [snapshot], prefix = model.snapshots, head_prefix(MEAN)
    head, pooled = HeadWeights.among(snapshot, prefix), model.architecture.pooled_width
    profiles, grams, products = [], [], []
    for trial in trials(model, worlds, PAIRS_FOR_PROFILE, (seed, 1)):
        scorer, evidence, users, items, times, ratings = trial
        context = context_of(evidence.scale, scorer.features)
        extractor = Extractor(evidence.graph, model.subgraphs, context=context)
        subgraphs = extractor.extract(users, items, times=times).subgraphs
        readout = read_out(model.architecture, snapshot, subgraphs, 1)
        outputs, hidden = _core.head_forward(head, readout, None, True, 1)
        basis = np.hstack([hidden, readout[:, pooled:], np.ones_like(outputs)])
        misses = MeanHead.standardising(evidence.scale).targets(ratings) - outputs
        profiles.append((1, *profile_of(evidence.ratings(), evidence.scale)))
        grams.append(basis.T @ basis)
        products.append(basis.T @ misses[:, 0])
    figures = np.array(profiles, np.float32)
    gram = np.einsum("ws,wt,wij->sitj", figures, figures, np.array(grams), optimize="optimal")
    target = figures.T @ np.array(products)
    gram = gram.reshape(target.size, -1) + RIDGE * worlds * np.eye(target.size)
    found = np.linalg.solve(gram, target.ravel()).reshape(target.shape).astype(np.float32)
    of_hidden, of_inputs, biases = np.hsplit(found, [len(head.hidden_bias), -1])
    first = np.eye(len(found), 1, dtype=np.float32)
    head = head._replace(
        output_weight=first * head.output_weight + of_hidden,
        output_bias=(first * head.output_bias + biases).ravel(),
        shortcut=first * head.shortcut + np.pad(of_inputs, ((0, 0), (pooled, 0))),
    )
    mean = MeanHead(0.0, 1.0, profile=(0.0,) * (len(found) - 1))
    return replace(model, snapshots=[snapshot | head.named(prefix)], heads={MEAN: mean})
