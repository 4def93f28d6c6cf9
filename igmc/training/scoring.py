"""A model's errors on a held-out split of the shards."""

from collections.abc import Iterator
from dataclasses import replace
from typing import Any

import numpy as np
import torch

from igmc.evaluation.metrics import as_measured, error_sums, log_note, score_baselines, summarise
from igmc.evaluation.ranking import evaluate_lists
from igmc.evidence.evidence import Evidence
from igmc.evidence.features import BothFeatures, features_of
from igmc.lists.candidates import INPUTS
from igmc.model.ensemble import Ensemble
from igmc.model.head_weights import Floats
from igmc.model.predictor import Piece, Predictor
from igmc.model.stored import pretrained_ranker
from igmc.ratings.table import Ratings
from igmc.shards.folder import ShardFolder
from igmc.shards.stream import Batch, Epoch, stream_batches
from igmc.training.team import Team

MAX_RANKED_USERS = 2000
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
    scale = predictor.ensemble.scale
    guesses = map(scale.modelled, (scale.clip(raw), raw))
    sums = np.array([error_sums(guess - scale.modelled(ratings)) for guess in guesses])
    clipped, unclipped = map(summarise, team.total(torch.from_numpy(sums)).numpy())
    return clipped | {"rmse_unclipped": unclipped["rmse"]}


def score_held_out(model: Ensemble, splits: dict[str, Ratings], threads: int) -> dict[str, Any]:
    """The baselines of a model that predicts ratings, or else the quality of its lists.

    It takes the training ratings out of `splits`, so that their memory can go.
    """
    training = splits.pop("train")
    if not (held := {split: rows for split, rows in splits.items() if len(rows)}):
        return {}
    if model.snapshots:
        sets = (as_measured(each, model.scale) for each in (training, [*held.values()][-1]))
        return {"baselines": score_baselines(*sets)} | log_note(model.scale)
    evidence = replace(Evidence.build(training, model.scale, threads=threads), source=None)
    del training
    ranker = model.ranker or pretrained_ranker()
    metrics: dict[str, Any] = {}
    for split, rows in held.items():
        users = np.random.default_rng(0).permutation(np.unique(rows.users))
        sample = rows.take(np.isin(rows.users, users[:MAX_RANKED_USERS]))
        found = evaluate_lists(ranker.with_inputs(INPUTS), evidence, sample, 10, threads)
        metrics |= {"baselines": found.pop("baselines"), split: found | {"of_users": len(users)}}
    return metrics
