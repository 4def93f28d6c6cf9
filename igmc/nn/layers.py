"""The R-GCN layers' parameters, and message passing on either of two back ends."""

from dataclasses import dataclass
from typing import Any, NamedTuple

import torch
from torch import Tensor

from igmc import _core
from igmc.subgraphs.packed import Shape, Subgraphs
from igmc.subgraphs.tensors import EdgeDropout, GraphTensors

WIDTH, BASES = _core.WIDTH, _core.BASES


@dataclass(frozen=True)
class Architecture:
    labels: int
    relations: int
    inputs: int
    layers: int
    normalise: bool  # divide a node's sum by sqrt(messages + 3)
    pooling: str = "targets"
    content: int = 0  # numbers from feature tables, appended to the readout

    @property
    def shape(self) -> Shape:
        return Shape(self.labels, self.relations, self.inputs)

    @property
    def readout_width(self) -> int:
        return self.layers * WIDTH * (2 if self.pooling == "targets" else 1) + 2 * self.inputs

    @property
    def fits_kernel(self) -> bool:
        return self.pooling == "targets" and self.labels <= _core.MAX_KERNEL_LABELS


class LayerWeights(NamedTuple):
    """All layers in one tensor each, since a step costs more for each tensor than for its size.

    The first layer uses only as many rows of its bases and root as there are labels.
    """

    bases: Tensor  # [layers, bases, width, width]
    roots: Tensor  # [layers, width, width]
    mix: Tensor  # [layers, relations, bases]
    biases: Tensor  # [layers, width]
    input_maps: Tensor  # [labels, inputs, width]


class KernelInput(NamedTuple):
    subgraphs: Subgraphs
    dropout: EdgeDropout
    threads: int


def pass_messages(
    architecture: Architecture, weights: LayerWeights, graphs: KernelInput | GraphTensors
) -> Tensor:
    """The readout of each subgraph: [subgraphs, architecture.readout_width]."""
    if isinstance(graphs, KernelInput):
        return _Kernel.apply(architecture, graphs, torch.is_grad_enabled(), *weights)
    from igmc.nn.pyg import pass_messages_with_pyg  # importing PyG takes seconds

    return pass_messages_with_pyg(architecture, weights, graphs)


class _Kernel(torch.autograd.Function):
    @staticmethod
    def forward(
        ctx: Any, architecture: Architecture, graphs: KernelInput, remember: bool, *weights: Tensor
    ) -> Tensor:
        ctx.weights = tuple(weight.detach().numpy() for weight in weights)
        model = architecture.shape, architecture.layers, architecture.normalise
        ctx.run = _core.Pass(*model, ctx.weights, graphs.threads)
        return torch.from_numpy(ctx.run.forward(*graphs.subgraphs, *graphs.dropout, remember))

    @staticmethod
    def backward(ctx: Any, *d_readout: Tensor) -> tuple[Tensor | None, ...]:
        gradients = ctx.run.backward(d_readout[0].numpy(), ctx.weights)
        ctx.run = None  # its memory serves the next step, however long the graph lives
        return None, None, None, *map(torch.from_numpy, gradients)
