"""Message passing in plain torch, for GPUs and for the settings that the kernel does not cover.

PyG's layers do the same sums, but take seconds to import and cannot be built on Python 3.15.
"""

from collections.abc import Callable
from typing import Any

import torch
from torch import Tensor
from torch.nn.functional import embedding_bag

from igmc.model.architecture import BASES, WIDTH, Architecture, LayerWeights
from igmc.nn.tensors import GraphTensors

type Messages = Callable[[Tensor, Tensor, Tensor], Tensor]  # from states, mix and bases


class RowSums:
    """Adds row `sources[k]` of a matrix into row `places[k]` of the result, for every k.

    The pairs are sorted once for all layers. No message is ever stored, and unlike a scatter's, the
    sums on a GPU repeat bit for bit.
    """

    def __init__(self, sources: Tensor, places: Tensor, count: int) -> None:
        self._pairs = places, sources
        self._reverse: RowSums | None = None
        places, order = places.sort(stable=True)
        self._sources = sources.index_select(0, order)
        self.starts = torch.searchsorted(places, torch.arange(count + 1, device=places.device))

    def __call__(self, rows: Tensor) -> Tensor:
        return _Summing.apply(rows, self)

    def apply(self, rows: Tensor) -> Tensor:
        rows = rows.detach().contiguous()
        return embedding_bag(self._sources, rows, self.starts, mode="sum", include_last_offset=True)

    def reverse(self, count: int) -> RowSums:
        self._reverse = self._reverse or RowSums(*self._pairs, count)
        return self._reverse


class _Summing(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, rows: Tensor, sums: RowSums) -> Tensor:
        ctx.sums, ctx.count = sums, len(rows)
        return sums.apply(rows)

    @staticmethod
    def backward(ctx: Any, *d_sums: Tensor) -> tuple[Tensor, None]:
        return ctx.sums.reverse(ctx.count).apply(d_sums[0]), None


def _by_relation(graphs: GraphTensors, relations: int) -> tuple[Messages, Tensor]:
    """A layer's messages, summed at each node, and how many each node hears."""
    (senders, receivers), nodes = graphs.edge_index, len(graphs.labels)
    sums = RowSums(senders, graphs.edge_type.add(receivers, alpha=relations), nodes * relations)

    def messages(x: Tensor, mix: Tensor, bases: Tensor) -> Tensor:
        matrices = (mix @ bases.flatten(1)).view(-1, WIDTH)
        return sums(x).view(nodes, len(matrices)) @ matrices

    return messages, sums.starts[::relations].diff()


def _by_base(graphs: GraphTensors) -> tuple[Messages, Tensor]:
    """The same, without a sum for every relation at every node. Only a CPU repeats it exactly."""
    (senders, receivers), nodes = graphs.edge_index, len(graphs.labels)

    def messages(x: Tensor, mix: Tensor, bases: Tensor) -> Tensor:
        shares = mix.index_select(0, graphs.edge_type)[:, :, None]
        each = (shares * x.index_select(0, senders)[:, None]).flatten(1)
        sums = each.new_zeros(nodes, each.shape[1])
        return sums.scatter_add_(0, receivers[:, None].expand_as(each), each) @ bases.flatten(0, 1)

    return messages, torch.bincount(receivers, minlength=nodes)


def pass_messages_in_torch(
    architecture: Architecture, weights: LayerWeights[Tensor], graphs: GraphTensors
) -> Tensor:
    dtype, device, nodes = weights.bases.dtype, weights.bases.device, len(graphs.labels)
    hears_few = len(graphs.edge_type) * BASES < nodes * architecture.relations
    if hears_few and device.type == "cpu":
        messages, heard = _by_base(graphs)
    else:
        messages, heard = _by_relation(graphs, architecture.relations)
    scale = (heard[:, None] + 3).to(dtype).rsqrt() if architecture.normalise else None

    x = torch.eye(architecture.labels, dtype=dtype, device=device).index_select(0, graphs.labels)
    states: list[Tensor] = []
    for bases, root, mix, bias in zip(*weights[:4], strict=True):
        if not states:
            bases, root = bases[:, : architecture.labels], root[: architecture.labels]
            if architecture.inputs:
                by_label = (x[:, :, None] * graphs.inputs[:, None, :]).flatten(1)
                bias = torch.addmm(bias, by_label, weights.input_maps.flatten(0, 1))
        own, sums = torch.addmm(bias, x, root), messages(x, mix, bases)
        x = torch.tanh(own + sums if scale is None else own.addcmul(sums, scale))
        states.append(x)

    count, joined = len(graphs.first_nodes) - 1, torch.cat(states, dim=1)
    targets = (graphs.first_nodes[:-1, None] + torch.arange(2, device=device)).flatten()
    if architecture.pooling == "sum":
        owners = torch.repeat_interleave(graphs.first_nodes.diff(), output_size=nodes)
        pooled = RowSums(torch.arange(nodes, device=device), owners, count)(joined)
    else:
        pooled = joined.index_select(0, targets).view(count, architecture.pooled_width)
    inputs = graphs.inputs.index_select(0, targets).view(count, 2 * architecture.inputs)
    return torch.cat([pooled, inputs], dim=1)
