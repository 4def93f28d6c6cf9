"""Errors on held-out ratings, for the model and for the baselines."""

from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray

from igmc.nn.ensemble import Ensemble
from igmc.ratings.bias import BiasModel
from igmc.ratings.table import Ratings
from igmc.runtime import progress
from igmc.shards.folder import ShardFolder
from igmc.shards.stream import Epoch, stream_batches
from igmc.training.team import Team

SCORING_BATCH = 1024


def error_sums(misses: NDArray[np.float64]) -> NDArray[np.float64]:
    return np.array([len(misses), np.square(misses).sum(), np.abs(misses).sum()])


def summarise(sums: NDArray[np.float64]) -> dict[str, Any]:
    pairs, squares, sizes = sums.tolist()
    return {"rmse": (squares / pairs) ** 0.5, "mae": sizes / pairs, "pairs": int(pairs)}


def score_split(
    model: Ensemble, shards: ShardFolder, split: str, team: Team, threads: int
) -> dict[str, Any]:
    groups = shards.row_groups(split)[slice(*team.share(len(shards.row_groups(split))))]
    members = model.each_draw()
    total = sum(group.rows for group in groups)
    raw, ratings = np.zeros(total), np.empty(total)
    with progress(f"Scoring {split}", total * len(members)) as bar:
        for draw, member in enumerate(members):
            epoch, start = Epoch(groups, turn=draw), 0
            for batch in stream_batches(shards, [epoch], SCORING_BATCH, ids=model.uses_content):
                rows = slice(start, start := start + batch.size)
                raw[rows] += member.predict(batch.subgraphs, threads, batch.table()) / len(members)
                ratings[rows] = batch.ratings
                bar.update(batch.size)
    sums = np.array([error_sums(guess - ratings) for guess in (model.scale.clip(raw), raw)])
    clipped, unclipped = map(summarise, team.total(torch.from_numpy(sums)).numpy())
    return clipped | {"rmse_unclipped": unclipped["rmse"]}


def baseline_misses(bias: BiasModel, held_out: Ratings) -> dict[str, NDArray[np.float64]]:
    guesses = bias.predict(held_out.users, held_out.items)
    return {"mean": bias.mean - held_out.values, "bias": guesses - held_out.values}


def score_baselines(training: Ratings, held_out: Ratings) -> dict[str, dict[str, Any]]:
    bias = BiasModel.fit(training)
    misses = baseline_misses(bias, held_out)
    scores = {name: summarise(error_sums(missed)) for name, missed in misses.items()}
    scores["bias"]["shrinkage"] = list(bias.shrinkage)
    return scores
