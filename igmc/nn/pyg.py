"""Message passing in PyG, for GPUs and for the settings that the kernel does not cover."""

import torch
from torch import Tensor
from torch_geometric.nn import MessagePassing
from torch_geometric.typing import OptTensor
from torch_geometric.utils import scatter

from igmc.nn.layers import Architecture, LayerWeights
from igmc.subgraphs.tensors import GraphTensors


class SumByBase(MessagePassing):
    """Each node's messages mixed into the bases, with no loop over relations."""

    def __init__(self) -> None:
        super().__init__(aggr="add")

    def forward(self, x: Tensor, graphs: GraphTensors, mix: Tensor) -> Tensor:
        (senders, receivers), (relations, bases) = graphs.edge_index, mix.shape
        if len(senders) * bases < len(x) * relations:  # most nodes hear few of the relations
            shares = mix.index_select(0, graphs.edge_type)
            return self.propagate(graphs.edge_index, x=x, shares=shares)
        by_relation = torch.stack([senders, receivers * relations + graphs.edge_type])
        size = len(x), len(x) * relations
        sums = self.propagate(by_relation, x=(x, None), shares=None, size=size)
        return torch.einsum("nrw,rb->nbw", sums.view(len(x), relations, x.shape[1]), mix).flatten(1)

    def message(self, x_j: Tensor, shares: OptTensor) -> Tensor:
        return x_j if shares is None else (shares[:, :, None] * x_j[:, None]).flatten(1)


sum_by_base = SumByBase()


def pass_messages_with_pyg(
    architecture: Architecture, weights: LayerWeights, graphs: GraphTensors
) -> Tensor:
    dtype, device, nodes = weights.bases.dtype, weights.bases.device, len(graphs.labels)
    senders, receivers = graphs.edge_index
    scale = torch.ones(nodes, dtype=dtype, device=device)
    if architecture.normalise:
        scale = (scatter(scale[senders], receivers, dim_size=nodes) + 3).rsqrt()

    x = torch.eye(architecture.labels, dtype=dtype, device=device)[graphs.labels]
    by_label = (x[:, :, None] * graphs.inputs[:, None, :]).flatten(1)
    extra = by_label @ weights.input_maps.flatten(0, 1)
    states = []
    for layer, (bases, root, mix, bias) in enumerate(zip(*weights[:4], strict=True)):
        width = x.shape[1]
        mixed = sum_by_base(x, graphs, mix) * scale[:, None]
        x = mixed @ bases[:, :width].flatten(0, 1) + torch.addmm(bias, x, root[:width])
        x = torch.tanh(x + extra if layer == 0 else x)
        states.append(x)

    targets = graphs.first_nodes[:-1], graphs.first_nodes[:-1] + 1
    if architecture.pooling == "sum":
        owners = torch.repeat_interleave(graphs.first_nodes.diff(), output_size=nodes)
        pooled = [scatter(state, owners, dim_size=len(targets[0])) for state in states]
    else:
        pooled = [state[target] for target in targets for state in states]
    return torch.cat([*pooled, *(graphs.inputs[target] for target in targets)], dim=1)
