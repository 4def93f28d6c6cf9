"""Message passing in the C++ kernel, as a step of torch's autograd."""

from typing import Any, NamedTuple

import numpy as np
import torch
from torch import Tensor

from igmc import _core
from igmc.model.architecture import Architecture, LayerWeights
from igmc.subgraphs.packed import EdgeDropout, Subgraphs


class KernelInput(NamedTuple):
    subgraphs: Subgraphs
    dropout: EdgeDropout
    threads: int


def pass_messages_in_kernel(
    architecture: Architecture, weights: LayerWeights[Tensor], graphs: KernelInput
) -> Tensor:
    return _Kernel.apply(architecture, graphs, torch.is_grad_enabled(), *weights)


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
        gradients = tuple(map(np.empty_like, ctx.weights))
        ctx.run.backward(d_readout[0].numpy(), gradients, 0)
        ctx.run = None  # its memory serves the next step, however long the graph lives
        return None, None, None, *map(torch.from_numpy, gradients)
