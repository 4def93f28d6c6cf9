"""Packed subgraphs as one graph of tensors, for message passing outside the kernel."""

from typing import NamedTuple, Self

import torch
from torch import Tensor

from igmc import _core
from igmc.subgraphs.packed import NO_DROPOUT, EdgeDropout, Shape, Subgraphs


class GraphTensors(NamedTuple):
    """In each subgraph the target user comes first and the target item second."""

    first_nodes: Tensor  # of each subgraph, then the total
    first_edges: Tensor
    labels: Tensor
    inputs: Tensor  # [nodes, inputs per node]
    edge_index: Tensor  # [2, directed edges]
    edge_type: Tensor

    @classmethod
    def unpack(cls, subgraphs: Subgraphs, shape: Shape, dropout: EdgeDropout = NO_DROPOUT) -> Self:
        arrays = _core.unpack(*subgraphs, shape, *dropout)
        nodes, edges, labels, inputs, ends, relations = map(torch.from_numpy, arrays)
        inputs, ends = inputs.view(len(labels), shape.inputs), ends.view(2, len(relations))
        return cls(nodes, edges, labels, inputs, ends, relations)
