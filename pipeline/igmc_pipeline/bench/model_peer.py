"""The same model from stock PyG layers."""

from typing import Any

import torch
from torch import Tensor, nn
from torch_geometric.nn import FastRGCNConv, RGCNConv

from igmc.model.architecture import BASES, WIDTH
from igmc.model.heads import MEAN
from igmc.nn.network import Inputs, Network
from igmc.nn.tensors import GraphTensors

MAX_FAST_BYTES = 512 << 20  # a layer; FastRGCNConv copies a weight matrix for every edge


class StockModel(nn.Module):
    """Takes a copy of a network's weights. The head is that network's own, in plain torch."""

    def __init__(self, network: Network, layer: type[RGCNConv]) -> None:
        super().__init__()
        self.network = network
        self.convs: Any = nn.ModuleList()
        model = network.architecture
        for number in range(model.layers):
            width = WIDTH if number else model.labels
            conv = layer(width, WIDTH, model.relations, num_bases=BASES, aggr="add")
            weights = {"weight": network.bases[number, :, :width], "comp": network.mix[number]}
            weights |= {"root": network.roots[number, :width], "bias": network.biases[number]}
            conv.load_state_dict(weights)
            self.convs.append(conv.to(network.device))

    def forward(self, inputs: Inputs) -> Tensor:
        graphs, model = inputs.graphs, self.network.architecture
        assert isinstance(graphs, GraphTensors)
        x = nn.functional.one_hot(graphs.labels, model.labels).float()
        if model.normalise:
            scale = (torch.bincount(graphs.edge_index[1], minlength=len(x))[:, None] + 3).rsqrt()
        states: list[Tensor] = []
        for conv in self.convs:
            out = conv(x, graphs.edge_index, graphs.edge_type)
            if model.normalise:
                out = torch.lerp(torch.addmm(conv.bias, x, conv.root), out, scale)
            if model.inputs and not states:
                by_label = (x[:, :, None] * graphs.inputs[:, None]).flatten(1)
                out = out + by_label @ self.network.input_maps.flatten(0, 1)
            x = torch.tanh(out)
            states.append(x)
        targets = graphs.first_nodes[:-1], graphs.first_nodes[:-1] + 1
        parts = [state[target] for target in targets for state in states]
        readout = torch.cat([*parts, *(graphs.inputs[target] for target in targets)], dim=1)
        return self.network.through_heads(readout, inputs)[MEAN][:, 0]

    def penalty(self) -> Tensor:
        matrices = (conv.comp @ conv.weight.flatten(1) for conv in self.convs)
        return torch.stack([each.diff(dim=0).square().sum() for each in matrices]).sum()


def stock_layers(most_edges: int) -> list[type[RGCNConv]]:
    fast_fits = most_edges * WIDTH * WIDTH * 4 <= MAX_FAST_BYTES
    return [RGCNConv, *[FastRGCNConv] * fast_fits]
