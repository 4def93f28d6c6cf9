"""A model's errors on a held-out split of the shards."""

from collections.abc import Iterator
from typing import Any

import numpy as np
import torch

from igmc.evaluation.metrics import error_sums, summarise
from igmc.evidence.features import BothFeatures, features_of
from igmc.model.head_weights import Floats
from igmc.model.predictor import Piece, Predictor
from igmc.shards.folder import ShardFolder
from igmc.shards.stream import Batch, Epoch, stream_batches
from igmc.training.team import Team

SCORING_BATCH = 1024


def features_in(batch: Batch, features: BothFeatures) -> Floats | None:
    if not any(features):
        return None
    pairs = batch.table()
    return features_of(features, pairs["user"].combine_chunks(), pairs["item"].combine_chunks())


def score_split(
    predictor: Predictor, features: BothFeatures, shards: ShardFolder, split: str, team: Team
) -> dict[str, Any]:
    groups = shards.row_groups(split)[slice(*team.share(len(shards.row_groups(split))))]
    ratings = np.empty(sum(group.rows for group in groups))

    def pieces(draw: int, _: object) -> Iterator[Piece]:
        start = 0
        epochs = [Epoch(groups, turn=draw)]
        for batch in stream_batches(shards, epochs, SCORING_BATCH, ids=any(features)):
            rows = slice(start, start := start + batch.size)
            ratings[rows] = batch.ratings
            yield Piece(rows, batch.subgraphs, features_in(batch, features))

    raw = predictor.over_draws(len(ratings), pieces, f"Scoring {split}")
    guesses = predictor.ensemble.scale.clip(raw), raw
    sums = np.array([error_sums(guess - ratings) for guess in guesses])
    clipped, unclipped = map(summarise, team.total(torch.from_numpy(sums)).numpy())
    return clipped | {"rmse_unclipped": unclipped["rmse"]}
