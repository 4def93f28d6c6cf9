"""Trains the distribution, after the mean. It takes a second, so it has no checkpoint or team."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np
import torch
from numpy.typing import NDArray

from igmc.evidence.evidence import Evidence
from igmc.evidence.features import BothFeatures
from igmc.folders.reader import FolderReader
from igmc.model.cells import Cells
from igmc.model.distribution import CHUNK, HIDDEN, INPUTS, Distribution, Forecast
from igmc.model.head_weights import HeadWeights
from igmc.model.heads import Numbers
from igmc.model.predictor import DESCRIBED, Piece, Predictor
from igmc.model.stored import PRETRAINED, read_ensemble
from igmc.nn.head import HeadLayers
from igmc.nn.network import torch_threads
from igmc.ratings.table import Ratings
from igmc.shards.folder import ShardFolder
from igmc.shards.format import THINNED_SIDES, TRAINING_SPLITS
from igmc.shards.stream import Epoch, stream_batches
from igmc.training.adam import Adam
from igmc.training.scoring import features_in

PAIRS = 40_000
BATCH, EPOCHS = 256, 4
RATE, WARM_UP = 0.01, 0.05
FEWEST_PAIRS = 2000


class Cases(NamedTuple):
    """Pairs on one scale."""

    inputs: NDArray[np.float16]  # [pairs, cells, INPUTS]
    cells: NDArray[np.intp]  # where each rating fell


def cases_of(forecast: Forecast, ratings: Numbers, hidden_side: int | None = None) -> Cases:
    chunks = (slice(start, start + CHUNK) for start in range(0, len(ratings), CHUNK))
    inputs = [torch.from_numpy(forecast.inputs(rows, hidden_side)).half() for rows in chunks]
    return Cases(torch.cat(inputs).numpy(), forecast.distribution.cells.holding(ratings))


def random_weights(seed: int) -> HeadWeights:
    layers = HeadLayers(INPUTS, HIDDEN, shortcut=True)
    layers.randomise(torch.Generator().manual_seed(seed))
    return layers.weights()


@torch_threads(1, beside_kernel=True)
def train_distribution(
    predictor: Predictor, features: BothFeatures, shards: ShardFolder, training: Ratings, seed: int
) -> Distribution:
    """From the pretrained one, on a sample of the training pairs."""
    model = predictor.ensemble
    pretrained = read_ensemble(FolderReader(PRETRAINED, "model")).distribution
    assert pretrained
    start = replace(pretrained, cells=Cells.of(training.values, model.scale))
    if (available := shards.rows(*TRAINING_SPLITS)) < FEWEST_PAIRS:
        return start
    evidence, parts = Evidence.build(training, model.scale, threads=predictor.threads), []
    for split in filter(shards.rows, TRAINING_SPLITS):
        epoch = Epoch(shards.row_groups(split), (seed, 5))
        count = math.ceil(shards.rows(split) * min(1, PAIRS / available))
        described, ratings, *pairs = _sample(predictor, features, shards, evidence, epoch, count)
        forecast = Forecast.of(start, model.scale, described, evidence.graph, *pairs)
        # The shards do not say which ratings a thinned target kept.
        parts.append(cases_of(forecast, ratings, THINNED_SIDES.get(split)))
    cases = Cases(*map(np.concatenate, zip(*parts, strict=True)))
    steps = EPOCHS * len(cases.cells) // BATCH
    return replace(start, weights=descend(start.weights, [cases], steps, seed))


def _sample(
    predictor: Predictor,
    features: BothFeatures,
    shards: ShardFolder,
    evidence: Evidence,
    epoch: Epoch,
    count: int,
) -> tuple[NDArray[Any], ...]:
    """The first pairs of an epoch: their described means, ratings, users and items."""
    ratings, nodes = np.empty(count), np.empty((2, count), np.int32)

    def pieces(draw: int, _: object) -> Iterator[Piece]:
        batches = stream_batches(shards, [epoch._replace(turn=draw)], CHUNK, ids=True)
        for start in range(0, count, CHUNK):
            batch = next(batches).part(0, count - start)
            rows, table = slice(start, start + batch.size), batch.table()
            ratings[rows] = batch.ratings
            ids = table["user"].combine_chunks(), table["item"].combine_chunks()
            nodes[:, rows] = evidence.locate(*ids)[1:]
            yield Piece(rows, batch.subgraphs, features_in(batch, features))

    return predictor.over_draws(count, pieces, "Learning spreads", DESCRIBED), ratings, *nodes


@torch_threads(1, beside_kernel=True)
def descend(
    start: HeadWeights, scales: Sequence[Cases], steps: int, seed: int, rate: float = RATE
) -> HeadWeights:
    """Lowers the log loss. With several scales, a step draws on a few of them."""
    layers, random = HeadLayers(INPUTS, HIDDEN, shortcut=True), np.random.default_rng([seed, 6])
    layers.load(start)
    adam, at_once = Adam([*layers.parameters()]), min(len(scales), 8)
    for step in range(steps):
        for cases in (scales[at] for at in random.integers(len(scales), size=at_once).tolist()):
            rows = random.integers(len(cases.cells), size=BATCH // at_once)
            inputs, cells = (torch.from_numpy(array[rows]) for array in cases)
            scores = layers(inputs.flatten(0, 1).float()).view(len(rows), -1)
            torch.nn.functional.cross_entropy(scores, cells).backward()
        adam.descend(rate * min((step + 1) / (WARM_UP * steps + 1), 1 - step / steps))
    return layers.weights()
