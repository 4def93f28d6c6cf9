"""A step straight from the kernel, against autograd through plain torch."""

import copy
from dataclasses import replace

import numpy as np
import pytest
import torch
from networks import CASES, HEADS, make_case, needs_cuda

from igmc import _core
from igmc.model.architecture import HIDDEN
from igmc.model.heads import MeanHead
from igmc.nn.kernel import KernelInput
from igmc.nn.network import Inputs, Network
from igmc.nn.tensors import GraphTensors
from igmc.training.gradients import ByAutograd, InKernel, Step
from igmc.training.state import TrainingState


def assert_same_step(network, subgraphs, dropout, heads=HEADS, threads=1, device="cpu"):
    random, count = torch.Generator().manual_seed(0), subgraphs.size
    mask = torch.from_numpy(_core.dropout_mask(np.arange(count, dtype=np.uint64), HIDDEN, 0.5))
    width = network.architecture.features
    features = torch.randn(count, width, generator=random) if width else None
    targets = {name: torch.randn(count, 1, generator=random) for name in heads}
    ours, theirs = TrainingState(copy.deepcopy(network)), TrainingState(network.to(device))
    ours.gradient.fill_(torch.nan)

    inputs = Inputs(KernelInput(subgraphs, dropout, threads), features, mask)
    loss = InKernel(ours.network, heads, 0.3, ours.gradient)(Step(inputs, targets, count + 2))
    graphs = GraphTensors.unpack(subgraphs, network.architecture.shape, dropout)
    move = network.on_device
    inputs = Inputs(GraphTensors(*map(move, graphs)), move(features) if width else None, move(mask))
    step = Step(inputs, {name: move(each) for name, each in targets.items()}, count + 2)
    expected = ByAutograd(network, heads, 0.3, theirs.gradient)(step)

    assert loss == pytest.approx(expected.item(), rel=1e-4)
    sizes = [weight.numel() for weight in network.parameters()]
    parts = zip(ours.gradient.split(sizes), theirs.gradient.cpu().split(sizes), strict=True)
    for found, wanted in parts:
        assert (found - wanted).norm() <= 1e-4 * wanted.norm()


@pytest.mark.parametrize("case", CASES)
@pytest.mark.parametrize("threads", [1, 3])
def test_the_kernels_step_is_autograds(case, threads):
    assert_same_step(*make_case(**CASES[case]), threads=threads)


@needs_cuda
@pytest.mark.parametrize("case", CASES)
def test_the_kernels_step_is_a_gpus(case):
    assert_same_step(*make_case(**CASES[case]), device="cuda")


def test_a_step_with_features_and_two_heads():
    network, *graphs = make_case(preset="guided")
    heads = HEADS | {"other": MeanHead(1, 2)}
    network = Network(replace(network.architecture, features=5), heads)
    network.randomise(0, as_published=False)
    assert_same_step(network, *graphs, heads)


def test_a_rank_without_pairs_has_only_the_penalty():
    network, subgraphs, dropout = make_case()
    assert_same_step(network, subgraphs.rows(0, 0), dropout)


def test_dropout_keeps_the_mean_and_follows_the_seeds(instruction_set):
    seeds = np.arange(2000, dtype=np.uint64)
    mask = _core.dropout_mask(seeds, HIDDEN, 0.3)
    assert np.unique(mask) == pytest.approx([0, 1 / 0.7])
    assert mask.mean() == pytest.approx(1, abs=0.005)
    assert np.abs(np.corrcoef(mask.T) - np.eye(HIDDEN)).max() < 0.11
    assert np.array_equal(_core.dropout_mask(seeds[7:9], HIDDEN, 0.3), mask[7:9])
