"""Both back ends against stock PyG in float64."""

import copy

import numpy as np
import pytest
import torch
from graphs import decode
from networks import CASES, HEADS, make_case
from running import skip_without_stock_layers
from torch_geometric.nn import RGCNConv

from igmc.model.architecture import Architecture
from igmc.model.heads import MEAN
from igmc.nn.kernel import KernelInput
from igmc.nn.network import Inputs, Network
from igmc.nn.tensors import GraphTensors
from igmc.subgraphs.packed import NO_DROPOUT


def stock_outputs(network, graphs):
    """The model from RGCNConv, on views of the network's own parameters."""
    model, nodes = network.architecture, len(graphs.labels)
    x = torch.eye(model.labels, dtype=torch.float64)[graphs.labels]
    extra = torch.einsum("ni,niw->nw", graphs.inputs.double(), network.input_maps[graphs.labels])
    degrees = torch.bincount(graphs.edge_index[1], minlength=nodes).double()
    scale = (degrees[:, None] + 3) ** -0.5 if model.normalise else 1
    states = []
    for layer in range(model.layers):
        width = x.shape[1]
        conv = RGCNConv(width, 32, model.relations, num_bases=4, aggr="add")
        weights = {"weight": network.bases[layer, :, :width], "comp": network.mix[layer]}
        weights |= {"root": network.roots[layer, :width], "bias": network.biases[layer]}
        full, own = (
            torch.func.functional_call(
                conv, weights, (x, graphs.edge_index[:, kept], graphs.edge_type[kept])
            )
            for kept in (slice(None), slice(0))
        )
        x = torch.tanh(own + scale * (full - own) + (extra if layer == 0 else 0))
        states.append(x)
    states, first = torch.cat(states, dim=1), graphs.first_nodes[:-1]
    if model.pooling == "sum":
        readout = torch.stack(
            [part.sum(0) for part in states.split(graphs.first_nodes.diff().tolist())]
        )
    else:
        readout = torch.cat([states[first], states[first + 1]], dim=1)
    readout = torch.cat([readout, graphs.inputs[first], graphs.inputs[first + 1]], dim=1)
    return network.through_heads(readout, Inputs(graphs))[MEAN][:, 0]


def assert_matches_stock(network, graphs, tensors):
    skip_without_stock_layers()
    oracle = copy.deepcopy(network).double()
    got, expected = network(Inputs(graphs))[MEAN][:, 0], stock_outputs(oracle, tensors)
    torch.testing.assert_close(
        got.double(), expected, rtol=0, atol=1e-4 * expected.abs().max().item()
    )
    directions = torch.randn(len(got), generator=torch.Generator().manual_seed(0))
    (got @ directions).backward()
    (expected @ directions.double()).backward()
    for (name, ours), theirs in zip(network.named_parameters(), oracle.parameters(), strict=True):
        if ours.numel():
            error = (ours.grad - theirs.grad).abs().max()
            assert error <= 1e-4 * theirs.grad.abs().max(), name


@pytest.mark.parametrize("case", CASES)
@pytest.mark.parametrize("threads", [1, 3])
def test_the_kernel_matches_stock_pyg(instruction_set, case, threads):
    network, subgraphs, dropout = make_case(**CASES[case])
    tensors = GraphTensors.unpack(subgraphs, network.architecture.shape, dropout)
    assert_matches_stock(network, KernelInput(subgraphs, dropout, threads), tensors)


@pytest.mark.parametrize("case", CASES)
def test_the_torch_back_end_matches_stock_pyg(case):
    network, subgraphs, dropout = make_case(**CASES[case])
    tensors = GraphTensors.unpack(subgraphs, network.architecture.shape, dropout)
    assert_matches_stock(network, tensors, tensors)


@pytest.mark.parametrize("change", [{"pooling": "sum"}, {"labels": 10}])
def test_what_the_kernel_does_not_cover_goes_to_torch(change):
    network, subgraphs, _ = make_case(density=0.1)
    network = Network(Architecture(**vars(network.architecture) | change), HEADS)
    network.randomise(0, as_published=True)
    graphs = network.stage(subgraphs, threads=1)
    assert isinstance(graphs, GraphTensors)
    assert_matches_stock(network, graphs, graphs)


@pytest.mark.parametrize("case", CASES)
def test_the_back_ends_agree(case):
    network, subgraphs, dropout = make_case(**CASES[case])
    tensors = GraphTensors.unpack(subgraphs, network.architecture.shape, dropout)
    outputs = [network(Inputs(graphs)) for graphs in (tensors, KernelInput(subgraphs, dropout, 1))]
    torch.testing.assert_close(*outputs, rtol=0, atol=1e-4)


def test_unpacking_gives_each_edge_in_both_directions():
    network, subgraphs, _ = make_case(pairs=1, preset="guided")
    graphs = GraphTensors.unpack(subgraphs, network.architecture.shape)
    expected = decode(subgraphs.data)
    users, items = expected.relations.shape
    order = [0, users, *range(1, users), *range(users + 1, users + items)]
    block = expected.relations.toarray()
    whole = np.block([[np.zeros((users, users)), block], [block.T, np.zeros((items, items))]])
    got = np.zeros_like(whole)
    np.add.at(got, tuple(graphs.edge_index.numpy()), graphs.edge_type.numpy() + 1)
    assert np.array_equal(got, whole[np.ix_(order, order)])
    assert np.array_equal(graphs.inputs, expected.inputs[order])
    assert np.array_equal(graphs.labels, np.r_[expected.user_labels, expected.item_labels][order])


def test_each_direction_of_an_edge_is_dropped_independently():
    network, subgraphs, dropout = make_case(pairs=60, dropout=0.2, density=0.6)
    whole, kept = (
        {
            *map(
                tuple,
                GraphTensors.unpack(
                    subgraphs, network.architecture.shape, drop
                ).edge_index.T.tolist(),
            )
        }
        for drop in (NO_DROPOUT, dropout)
    )
    assert kept < whole
    assert len(kept) / len(whole) == pytest.approx(0.8, abs=0.005)
    assert sum((b, a) in kept for a, b in kept) / len(whole) == pytest.approx(0.64, abs=0.008)


def test_the_penalty_is_the_distance_between_adjacent_relations():
    network, _, _ = make_case(relations=9)
    matrices = torch.einsum("lrb,lbio->lrio", network.mix, network.bases)
    expected = (matrices[:, 1:] - matrices[:, :-1]).square().sum()
    torch.testing.assert_close(network.adjacent_rating_penalty(), expected)
