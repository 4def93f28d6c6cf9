"""GC-MC (van den Berg et al. 2017) and the paper's inductive IGC-MC, as one node-level model.

They differ in their inputs alone: one-hot ids for GC-MC, and content or degrees for IGC-MC.
"""

import copy
import math
import time
import warnings
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
import torch
from torch import Tensor, nn
from torch_geometric.nn import SimpleConv

from igmc.nn.content import Content
from igmc.ratings.companions import read_features
from igmc.ratings.scale import Scale
from igmc.ratings.split import TEST, TRAIN, VALID, SplitSettings, split_ratings
from igmc.ratings.table import Ratings
from igmc.serving.transfer import group_like_the_paper
from igmc_pipeline.experiments.datasets import Dataset

RivalScore = dict[str, Any]
MESSAGE_WIDTH, EMBEDDING, DECODER_BASES = 500, 75, 2
DROPOUTS = 0.7, 0.3  # the published one, and a lighter one; validation chooses
MAX_STEPS, CHECK_EVERY, PATIENCE = 3500, 10, 150


class Pairs(NamedTuple):
    """One split's ratings, in the order of `pattern`."""

    pattern: Tensor  # sparse, [users, items]
    values: Any
    relations: Tensor


class WholeGraph(NamedTuple):
    splits: dict[int, Pairs]
    adjacency: Tensor  # [nodes * relations] squared: a block for each relation, users first
    features: Tensor | None  # None stands for one-hot ids

    @classmethod
    def of(
        cls, ratings: Ratings, parts: Any, scale: Scale, inputs: str, content: Any
    ) -> "WholeGraph":
        users, count = len(ratings.user_ids), len(scale.levels)
        nodes = users + len(ratings.item_ids)
        relations = torch.tensor(scale.relations(ratings.values), dtype=torch.long)
        ends = torch.tensor(
            np.stack([ratings.users, ratings.items + users])[:, parts == TRAIN]
        ).long()
        ends, kinds = torch.cat([ends, ends.flip(0)], dim=1), relations[parts == TRAIN].repeat(2)
        degrees = torch.bincount(ends[0], minlength=nodes).float()
        weights = (degrees[ends[0]] * degrees[ends[1]]).rsqrt()
        adjacency = _sparse(ends * count + kinds, weights, (nodes * count,) * 2)
        splits, order = {}, np.lexsort((ratings.items, ratings.users))
        for part in (TRAIN, VALID, TEST):
            rows = order[parts[order] == part]
            cells = torch.tensor(np.stack([ratings.users[rows], ratings.items[rows]])).long()
            pattern = _sparse(cells, torch.zeros(len(rows)), (users, nodes - users))
            splits[part] = Pairs(pattern, ratings.values[rows], relations[rows])
        is_user, features = (torch.arange(nodes) < users).float()[:, None], None
        if inputs == "degrees":
            buckets = nn.functional.one_hot(degrees.log1p().mul(2).long().clamp(max=15), 16)
            features = torch.cat([buckets * is_user, buckets * (1 - is_user)], dim=1)
        elif inputs == "content":
            sides = zip(content.values(), (ratings.user_ids, ratings.item_ids), strict=True)
            vectors = (Content.encode(read_features(table)).of(ids) for table, ids in sides)
            blocks = (_from_zero_to_one(torch.tensor(each)) for each in vectors)
            features = torch.cat([torch.block_diag(*blocks), is_user, 1 - is_user], 1).to_sparse()
        return cls(splits, adjacency, features)


def _from_zero_to_one(columns: Tensor) -> Tensor:
    """Unlike centred columns, these keep the rows of a side graph sparse."""
    columns = columns - columns.amin(dim=0)
    return columns / columns.amax(dim=0).clamp(min=1e-9)


def _sparse(cells: Tensor, values: Tensor, shape: tuple[int, ...]) -> Tensor:
    with warnings.catch_warnings(action="ignore"):  # that sparse tensors are in beta
        return torch.sparse_coo_tensor(cells, values, shape).to_sparse_csr()


class Convolve(torch.autograd.Function):
    """The adjacency is symmetric, which saves transposing it at each step on the way back."""

    layer = SimpleConv(aggr="sum")

    @staticmethod
    def forward(ctx: Any, messages: Tensor, adjacency: Tensor) -> Tensor:
        ctx.adjacency = adjacency
        return Convolve.layer(messages, adjacency)

    @staticmethod
    def backward(ctx: Any, *d_sums: Tensor) -> tuple[Tensor, None]:
        return Convolve.layer(d_sums[0], ctx.adjacency), None


class GraphAutoEncoder(nn.Module):
    def __init__(self, inputs: int, relations: int, dropout: float) -> None:
        super().__init__()
        width = max(1, MESSAGE_WIDTH // relations)
        self.dropout = dropout
        self.weights = nn.Parameter(nn.init.xavier_uniform_(torch.empty(inputs, relations * width)))
        self.dense = nn.Linear(relations * width, EMBEDDING, bias=False)
        self.bases = nn.Parameter(
            torch.stack(
                [
                    nn.init.orthogonal_(torch.empty(EMBEDDING, EMBEDDING))
                    for _ in range(DECODER_BASES)
                ]
            )
        )
        self.mix = nn.Linear(DECODER_BASES, relations, bias=False)

    def forward(self, graph: WholeGraph, part: int) -> Tensor:
        """Logits, [rating levels, the pairs of a split]."""
        messages = self.weights if graph.features is None else graph.features @ self.weights
        # Dropping whole nodes keeps the model from reading a training rating off its own edge.
        kept = nn.functional.dropout(torch.ones(len(messages), 1), self.dropout, self.training)
        sums = Convolve.apply((messages * kept).view(len(graph.adjacency), -1), graph.adjacency)
        hidden = nn.functional.dropout(sums.view_as(messages).relu(), self.dropout, self.training)
        pattern = graph.splits[part].pattern
        users, items = self.dense(hidden).split(list(pattern.shape))
        scores = [
            torch.sparse.sampled_addmm(pattern, users @ base, items.T).values()
            for base in self.bases
        ]
        return self.mix.weight @ torch.stack(scores)

    @torch.no_grad()
    def rmse(self, graph: WholeGraph, part: int, levels: Any) -> float:
        guesses = np.array(levels) @ self.eval()(graph, part).softmax(dim=0).numpy()
        return float(np.sqrt(np.mean((guesses - graph.splits[part].values) ** 2)))


def train_rival(
    dataset: Dataset,
    inputs: str,
    content: Any,
    others: Sequence[Dataset],
    minutes: float,
    steps: int | None,
    threads: int | None,
) -> RivalScore:
    """Dropout and the stopping step are chosen on a twentieth of the training ratings."""
    torch.set_num_threads(threads or torch.get_num_threads())
    ratings, parts = split_ratings(dataset.train, SplitSettings(valid_fraction=0.05), dataset.test)
    scale = Scale.of(dataset.train.values)
    graph = WholeGraph.of(ratings, parts, scale, inputs, content)
    seconds = 60 * minutes / len(DROPOUTS)
    tries = (_train(graph, scale, dropout, seconds, steps or MAX_STEPS) for dropout in DROPOUTS)
    valid, step, model = min(tries, key=lambda found: found[0])
    score: RivalScore = {"valid": valid, "step": step, "dropout": model.dropout}
    score[dataset.name] = model.rmse(graph, TEST, scale.levels)
    for other in others:
        grouped, (shift, stretch) = group_like_the_paper(scale, other.train.values)
        whole = WholeGraph.of(
            *split_ratings(other.train, SplitSettings(), other.test), grouped, inputs, None
        )
        score[other.name] = model.rmse(whole, TEST, shift + stretch * np.array(scale.levels))
    return score


def _train(
    graph: WholeGraph, scale: Scale, dropout: float, seconds: float, steps: int
) -> tuple[float, int, GraphAutoEncoder]:
    torch.manual_seed(0)
    count = len(scale.levels)
    width = len(graph.adjacency) // count if graph.features is None else graph.features.shape[1]
    model = GraphAutoEncoder(width, count, dropout)
    average, optimiser = (
        copy.deepcopy(model),
        torch.optim.Adam(model.parameters(), 0.01, fused=True),
    )
    best, deadline = (math.inf, 0, model), time.monotonic() + seconds
    for step in range(1, steps + 1):
        optimiser.zero_grad()
        logits, targets = model(graph, TRAIN), graph.splits[TRAIN].relations
        nn.functional.cross_entropy(logits[None], targets[None]).backward()
        optimiser.step()
        for mean, weight in zip(average.parameters(), model.parameters(), strict=True):
            mean.data.lerp_(weight.data, max(0.005, 9 / (step + 10)))
        is_last = step == steps or step > best[1] + PATIENCE or time.monotonic() > deadline
        if step % CHECK_EVERY == 0 or is_last:
            if (rmse := average.rmse(graph, VALID, scale.levels)) < best[0]:
                best = rmse, step, copy.deepcopy(average)
            if is_last:
                break
    return best
