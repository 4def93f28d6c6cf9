"""Trains the ranker of lists. It takes seconds, so it has no checkpoint and needs no team."""

import math

import numpy as np
import torch
from torch import Tensor
from torch.func import functional_call

from igmc.lists.examples import ABSENT, INPUT_UNIT, Examples
from igmc.model.head_weights import HeadWeights
from igmc.model.ranker import HIDDEN, Ranker, ranking_loss
from igmc.nn.head import HeadLayers
from igmc.nn.network import torch_threads
from igmc.runtime import progress
from igmc.training.adam import Adam

BATCH = 32
EPOCHS = 4
RATE, WARM_UP = 0.01, 0.05
PULL = 1.0  # back to the first weights, as decay
WHITENING_SAMPLE, WHITENING_RIDGE = 1000, 0.005
FEWEST_EXAMPLES = 100


def random_ranker(inputs: tuple[str, ...], seed: int) -> Ranker:
    layers = HeadLayers(len(inputs), HIDDEN, shortcut=True)
    layers.randomise(torch.Generator().manual_seed(seed))
    return Ranker(inputs, layers.weights())


@torch_threads(1, beside_kernel=True)
def train_ranker(start: Ranker, examples: Examples, seed: int, threads: int) -> Ranker:
    """Learns a change to `start`, whose inputs must be those of the examples."""
    count, random = len(examples.labels), np.random.default_rng([seed, 4])
    if count < FEWEST_EXAMPLES:
        return start
    inputs, labels = torch.from_numpy(examples.inputs), torch.from_numpy(examples.labels)
    sample = torch.from_numpy(random.permutation(count)[:WHITENING_SAMPLE])
    centre, whitener = _whitening(inputs[sample][labels[sample] != ABSENT] / INPUT_UNIT)
    first = {name: torch.tensor(weight) for name, weight in start.weights.named("").items()}
    changes = {name: torch.zeros_like(weight, requires_grad=True) for name, weight in first.items()}

    def weights() -> dict[str, Tensor]:
        """The inputs are much alike, so the changes are learned as if on whitened ones."""
        hidden = whitener @ changes["hidden_weight"]
        plain = changes | {
            "hidden_weight": hidden,
            "hidden_bias": changes["hidden_bias"] - centre @ hidden,
            "shortcut": changes["shortcut"] @ whitener,
        }
        return {name: weight + plain[name] for name, weight in first.items()}

    layers, adam = (
        HeadLayers(len(start.inputs), HIDDEN, shortcut=True),
        Adam([*changes.values()]),
    )
    order = np.concatenate([random.permutation(count) for _ in range(EPOCHS)])
    steps = math.ceil(len(order) / BATCH)
    with progress("Learning lists", len(order), "lists") as bar:
        for step, rows in enumerate(torch.from_numpy(order).split(BATCH)):
            batch = inputs[rows].flatten(0, 1).float().div_(INPUT_UNIT)
            scores = functional_call(layers, weights(), (batch, None, threads))
            ranking_loss(scores.view(len(rows), -1), labels[rows]).backward()
            rate = RATE * min((step + 1) / (WARM_UP * steps + 1), 1 - step / steps)
            adam.descend(rate, decay=PULL)
            bar.update(len(rows))
    return Ranker(start.inputs, HeadWeights(*(w.numpy(force=True) for w in weights().values())))


def _whitening(inputs: Tensor) -> tuple[Tensor, Tensor]:
    variances, axes = torch.linalg.eigh(inputs.double().T.cov())
    return inputs.mean(dim=0), (axes * (variances + WHITENING_RIDGE) ** -0.5 @ axes.T / 2).float()
