"""Message passing in plain torch, for GPUs and for the settings that the kernel does not cover.

PyG's layers do the same sums, but take seconds to import and cannot be built on Python 3.15.
"""

import torch
from torch import Tensor

from igmc.model.architecture import Architecture, LayerWeights
from igmc.nn.tensors import GraphTensors


def sum_into(count: int, places: Tensor, rows: Tensor) -> Tensor:
    index = places[:, None].expand_as(rows)
    return rows.new_zeros(count, rows.shape[1]).scatter_add_(0, index, rows)


def sum_by_base(x: Tensor, graphs: GraphTensors, mix: Tensor) -> Tensor:
    """Each node's messages mixed into the bases, with no loop over relations."""
    (senders, receivers), (relations, bases) = graphs.edge_index, mix.shape
    messages = x.index_select(0, senders)
    if len(senders) * bases < len(x) * relations:  # most nodes hear few of the relations
        shares = mix.index_select(0, graphs.edge_type)
        return sum_into(len(x), receivers, (shares[:, :, None] * messages[:, None]).flatten(1))
    sums = sum_into(len(x) * relations, receivers * relations + graphs.edge_type, messages)
    return torch.einsum("nrw,rb->nbw", sums.view(len(x), relations, x.shape[1]), mix).flatten(1)


def pass_messages_in_torch(
    architecture: Architecture, weights: LayerWeights[Tensor], graphs: GraphTensors
) -> Tensor:
    dtype, device, nodes = weights.bases.dtype, weights.bases.device, len(graphs.labels)
    senders, receivers = graphs.edge_index
    scale = torch.ones(nodes, 1, dtype=dtype, device=device)
    if architecture.normalise:
        scale = (sum_into(nodes, receivers, scale[senders]) + 3).rsqrt()

    x = torch.eye(architecture.labels, dtype=dtype, device=device)[graphs.labels]
    by_label = (x[:, :, None] * graphs.inputs[:, None, :]).flatten(1)
    extra = by_label @ weights.input_maps.flatten(0, 1)
    states = []
    for layer, (bases, root, mix, bias) in enumerate(zip(*weights[:4], strict=True)):
        width = x.shape[1]
        mixed = sum_by_base(x, graphs, mix) * scale
        x = mixed @ bases[:, :width].flatten(0, 1) + torch.addmm(bias, x, root[:width])
        x = torch.tanh(x + extra if layer == 0 else x)
        states.append(x)

    targets = graphs.first_nodes[:-1], graphs.first_nodes[:-1] + 1
    if architecture.pooling == "sum":
        owners = torch.repeat_interleave(graphs.first_nodes.diff(), output_size=nodes)
        pooled = [sum_into(len(targets[0]), owners, state) for state in states]
    else:
        pooled = [state[target] for target in targets for state in states]
    return torch.cat([*pooled, *(graphs.inputs[target] for target in targets)], dim=1)
