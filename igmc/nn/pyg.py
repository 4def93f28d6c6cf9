"""Message passing in PyG, for GPUs and for the settings that the kernel does not cover."""

import torch
from torch import Tensor
from torch_geometric.nn import MessagePassing
from torch_geometric.utils import scatter

from igmc.nn.layers import Architecture, LayerWeights
from igmc.subgraphs.tensors import GraphTensors


class SumByRelation(MessagePassing):
    """Gives each (node, relation) its own receiver, so that no loop over relations is needed."""

    def __init__(self) -> None:
        super().__init__(aggr="add")

    def forward(self, x: Tensor, edge_index: Tensor, relations: int) -> Tensor:
        sums = self.propagate(edge_index, x=(x, None), size=(len(x), len(x) * relations))
        return sums.view(len(x), relations, x.shape[1])


sum_by_relation = SumByRelation()


def pass_messages_with_pyg(
    architecture: Architecture, weights: LayerWeights, graphs: GraphTensors
) -> Tensor:
    dtype, device, nodes = weights.bases.dtype, weights.bases.device, len(graphs.labels)
    senders, receivers = graphs.edge_index
    edge_index = torch.stack([senders, receivers * architecture.relations + graphs.edge_type])
    scale = torch.ones(nodes, dtype=dtype, device=device)
    if architecture.normalise:
        scale = (scatter(scale[senders], receivers, dim_size=nodes) + 3).rsqrt()

    x = torch.eye(architecture.labels, dtype=dtype, device=device)[graphs.labels]
    by_label = (x[:, :, None] * graphs.inputs[:, None, :]).flatten(1)
    extra = by_label @ weights.input_maps.flatten(0, 1)
    states = []
    for layer, (bases, root, mix, bias) in enumerate(zip(*weights[:4], strict=True)):
        width = x.shape[1]
        sums = sum_by_relation(x, edge_index, architecture.relations)
        mixed = torch.einsum("nrw,rb->nbw", sums, mix).flatten(1) * scale[:, None]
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
