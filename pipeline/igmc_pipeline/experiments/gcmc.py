"""GC-MC (van den Berg et al. 2017) and the paper's inductive IGC-MC, as one node-level model.

They differ in their inputs alone: one-hot ids for GC-MC, and content or degrees for IGC-MC.
In both, a node's own content or degree may also bypass the convolution.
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

from igmc.evidence.features import Features
from igmc.model.encoding import Encoding
from igmc.model.transfer import group_like_the_paper
from igmc.ratings.scale import Scale
from igmc.ratings.split import TEST, TRAIN, VALID, SplitSettings, split_ratings
from igmc.ratings.table import Ratings
from igmc.reading.companions import read_features
from igmc_pipeline.experiments.datasets import Dataset

RivalScore = dict[str, Any]
MESSAGE_WIDTH, CONTENT_WIDTH, EMBEDDING, DECODER_BASES = 500, 64, 75, 2
MAX_STEPS, CHECK_EVERY, PATIENCE = 3500, 10, 150


class Recipe(NamedTuple):
    dropout: float
    sender_power: float  # 0 averages a node's messages; 0.5 normalises them symmetrically
    plain: bool = False  # no ordinal sharing, and no bypass


# The dropouts and normalisations that GC-MC's authors used. Validation chooses.
RECIPES = [Recipe(dropout, power) for dropout in (0.7, 0.3) for power in (0, 0.5)]
RECIPES.append(Recipe(0.3, 0.5, plain=True))  # suits IGC-MC on dense ratings


class Pairs(NamedTuple):
    """One split's ratings, in the order of `pattern`."""

    pattern: Tensor  # sparse, [users, items]
    values: Any
    relations: Tensor


class WholeGraph(NamedTuple):
    splits: dict[int, Pairs]
    adjacency: Tensor  # [nodes * relations] squared: a block for each relation, users first
    degrees: Tensor  # [nodes, 1], at least 1
    features: Tensor | None  # None stands for one-hot ids
    bypass: Tensor | None

    @classmethod
    def of(
        cls, ratings: Ratings, parts: Any, scale: Scale, inputs: str, content: Any
    ) -> WholeGraph:
        users, count = len(ratings.user_ids), len(scale.levels)
        nodes = users + len(ratings.item_ids)
        relations = torch.tensor(scale.relations(ratings.values), dtype=torch.long)
        ends = torch.tensor(
            np.stack([ratings.users, ratings.items + users])[:, parts == TRAIN]
        ).long()
        ends, kinds = torch.cat([ends, ends.flip(0)], dim=1), relations[parts == TRAIN].repeat(2)
        degrees = torch.bincount(ends[0], minlength=nodes).float()
        adjacency = _sparse(ends * count + kinds, torch.ones(len(kinds)), (nodes * count,) * 2)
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
        elif content:
            sides = zip(content.values(), (ratings.user_ids, ratings.item_ids), strict=True)
            tables = ((read_features(table), ids) for table, ids in sides)
            vectors = (Features.encode(t, Encoding.fit(t)).of(ids) for t, ids in tables)
            blocks = (_from_zero_to_one(torch.tensor(each)) for each in vectors)
            features = torch.cat([torch.block_diag(*blocks), is_user, 1 - is_user], 1).to_sparse()
        sent = None if inputs == "ids" else features
        return cls(splits, adjacency, degrees.clamp(min=1)[:, None], sent, features)


def _from_zero_to_one(columns: Tensor) -> Tensor:
    """Unlike centred columns, these keep the rows of a side graph sparse."""
    columns = columns - columns.amin(dim=0)
    return columns / columns.amax(dim=0).clamp(min=1e-9)


def _sparse(cells: Tensor, values: Tensor, shape: tuple[int, ...]) -> Tensor:
    with warnings.catch_warnings(action="ignore"):  # that sparse tensors are in beta
        return torch.sparse_coo_tensor(cells, values, shape).to_sparse_csr()


class Convolve(torch.autograd.Function):
    """The adjacency is symmetric, which saves transposing it at each step on the way back."""

    @staticmethod
    def forward(ctx: Any, messages: Tensor, adjacency: Tensor) -> Tensor:
        ctx.adjacency = adjacency
        return torch.sparse.mm(adjacency, messages)

    @staticmethod
    def backward(ctx: Any, *d_sums: Tensor) -> tuple[Tensor, None]:
        return torch.sparse.mm(ctx.adjacency, d_sums[0]), None


def _glorot(rows: int, columns: int) -> nn.Parameter:
    return nn.Parameter(nn.init.xavier_uniform_(torch.empty(rows, columns)))


class GraphAutoEncoder(nn.Module):
    def __init__(self, graph: WholeGraph, recipe: Recipe) -> None:
        super().__init__()
        self.recipe, self.relations = recipe, len(graph.adjacency) // len(graph.degrees)
        inputs = len(graph.degrees) if graph.features is None else graph.features.shape[1]
        width = self.relations * max(1, MESSAGE_WIDTH // self.relations)
        self.weights = _glorot(inputs, width)
        if graph.bypass is not None and not recipe.plain:
            self.content_weights = _glorot(graph.bypass.shape[1], CONTENT_WIDTH)
            width += CONTENT_WIDTH
        self.dense = nn.ParameterList(_glorot(width, EMBEDDING) for _ in range(2))
        self.bases = nn.ParameterList(
            nn.init.orthogonal_(torch.empty(EMBEDDING, EMBEDDING)) for _ in range(DECODER_BASES)
        )
        self.mix = _glorot(self.relations, DECODER_BASES)

    def forward(self, graph: WholeGraph, part: int) -> Tensor:
        """Logits, [rating levels, the pairs of a split]."""
        messages = self.weights if graph.features is None else graph.features @ self.weights
        if not self.recipe.plain:  # ordinal sharing: a level's weights add to those below it
            messages = messages.unflatten(1, (self.relations, -1)).cumsum(dim=1).flatten(1)
        # Dropping whole nodes keeps the model from reading a training rating off its own edge.
        sent = messages * self._drop(graph.degrees**-self.recipe.sender_power)
        sums = Convolve.apply(sent.view(len(graph.adjacency), -1), graph.adjacency)
        hidden = sums.view_as(sent) * graph.degrees ** (self.recipe.sender_power - 1)
        if graph.bypass is not None and not self.recipe.plain:
            hidden = torch.cat([hidden, graph.bypass @ self.content_weights], dim=1)
        pattern = graph.splits[part].pattern
        sides = self._drop(hidden.relu_()).split(list(pattern.shape))
        users, items = (side @ dense for side, dense in zip(sides, self.dense, strict=True))
        scores = [
            torch.sparse.sampled_addmm(pattern, users @ base, items.T).values()
            for base in self.bases
        ]
        return self.mix @ torch.stack(scores)

    def _drop(self, values: Tensor) -> Tensor:
        """Several times faster on a CPU than torch's dropout."""
        if not self.training:
            return values
        chance = self.recipe.dropout
        return values * torch.rand_like(values).ge_(chance).div_(1 - chance)

    @torch.no_grad()
    def rmse(self, graph: WholeGraph, part: int, levels: Any) -> float:
        guesses = np.array(levels) @ self.eval()(graph, part).softmax(dim=0).numpy()
        return float(np.sqrt(np.mean((guesses - graph.splits[part].values) ** 2)))


def train_rival(
    dataset: Dataset,
    inputs: str,
    content: Any,
    others: Sequence[Dataset],
    recipe: Recipe,
    minutes: float,
    steps: int | None,
    threads: int | None,
) -> RivalScore:
    """The stopping step is chosen on a twentieth of the training ratings."""
    torch.set_num_threads(threads or torch.get_num_threads())
    ratings, parts = split_ratings(dataset.train, SplitSettings(valid_fraction=0.05), dataset.test)
    scale = Scale.of(dataset.train.values)
    graph = WholeGraph.of(ratings, parts, scale, inputs, content)
    valid, step, model = _train(graph, scale, recipe, 60 * minutes, steps or MAX_STEPS)
    score: RivalScore = {"valid": valid, "step": step, **recipe._asdict()}
    score[dataset.name] = model.rmse(graph, TEST, scale.levels)
    for other in others:
        grouped, (shift, stretch) = group_like_the_paper(scale, other.train.values)
        whole = WholeGraph.of(
            *split_ratings(other.train, SplitSettings(), other.test), grouped, inputs, None
        )
        score[other.name] = model.rmse(whole, TEST, shift + stretch * np.array(scale.levels))
    return score


def _train(
    graph: WholeGraph, scale: Scale, recipe: Recipe, seconds: float, steps: int
) -> tuple[float, int, GraphAutoEncoder]:
    torch.manual_seed(0)
    model = GraphAutoEncoder(graph, recipe)
    average = copy.deepcopy(model)
    optimiser = torch.optim.Adam(model.parameters(), 0.01, fused=True)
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
