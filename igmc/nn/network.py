"""The model: R-GCN layers, a two-layer head, and the loss."""

import math
from collections.abc import Iterator
from contextlib import contextmanager
from typing import NamedTuple

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor, nn
from torch.nn import functional

from igmc import _core
from igmc.errors import IgmcError
from igmc.nn.layers import BASES, WIDTH, Architecture, KernelInput, LayerWeights, pass_messages
from igmc.subgraphs.packed import Subgraphs
from igmc.subgraphs.tensors import NO_DROPOUT, EdgeDropout, GraphTensors

HIDDEN = 128


class Inputs(NamedTuple):
    graphs: KernelInput | GraphTensors
    content: Tensor | None = None  # [subgraphs, architecture.content]
    dropout_mask: Tensor | None = None  # [subgraphs, HIDDEN], already rescaled


class Network(nn.Module):
    def __init__(self, architecture: Architecture) -> None:
        super().__init__()
        self.architecture = architecture
        layers = architecture.layers

        def zeros(*shape: int) -> nn.Parameter:
            return nn.Parameter(torch.zeros(shape))

        self.bases = zeros(layers, BASES, WIDTH, WIDTH)
        self.roots = zeros(layers, WIDTH, WIDTH)
        self.mix = zeros(layers, architecture.relations, BASES)
        self.biases = zeros(layers, WIDTH)
        self.input_maps = zeros(architecture.labels, architecture.inputs, WIDTH)
        self.hidden_weight = zeros(HIDDEN, architecture.readout_width + architecture.content)
        self.hidden_bias = zeros(HIDDEN)
        self.output_weight = zeros(HIDDEN)
        self.output_bias = zeros(1)
        # With node inputs, a linear path lets training start from the estimate among them.
        self.shortcut = zeros(self.hidden_weight.shape[1]) if architecture.inputs else None

    @torch.no_grad()
    def randomise(self, seed: int, *, as_published: bool) -> None:
        generator = torch.Generator().manual_seed(seed)

        def uniform(bound: float, *tensors: Tensor) -> None:
            for tensor in tensors:
                tensor.uniform_(-bound, bound, generator=generator)

        for layer in range(self.architecture.layers):
            width = WIDTH if layer else self.architecture.labels
            matrices = self.bases[layer, :, :width], self.roots[layer, :width]
            if as_published:
                uniform((BASES * width) ** -0.5, *matrices, self.mix[layer], self.biases[layer])
            else:
                uniform(math.sqrt(6 / (width + WIDTH)), *matrices)
                # Smooth from the start, so that a rare level acts like its neighbours.
                ranks = torch.linspace(0, math.pi, self.architecture.relations)
                self.mix[layer] = torch.cos(ranks[:, None] * torch.arange(BASES)) / 2
        uniform(math.sqrt(6 / (self.architecture.inputs + WIDTH)), self.input_maps)
        uniform(self.hidden_weight.shape[1] ** -0.5, self.hidden_weight, self.hidden_bias)
        uniform(HIDDEN**-0.5, self.output_weight, self.output_bias)
        if self.shortcut is not None:
            first_input = self.architecture.readout_width - 2 * self.architecture.inputs
            self.shortcut[first_input + _core.ESTIMATE_INPUT] = 1

    @property
    def device(self) -> torch.device:
        return self.bases.device

    @property
    def uses_kernel(self) -> bool:
        return self.device.type == "cpu" and self.architecture.fits_kernel

    def stage(
        self, subgraphs: Subgraphs, threads: int, dropout: EdgeDropout = NO_DROPOUT
    ) -> KernelInput | GraphTensors:
        """Subgraphs in the form that this network's back end takes."""
        if self.uses_kernel:
            return KernelInput(subgraphs, dropout, threads)
        graphs = GraphTensors.unpack(subgraphs, self.architecture.shape, dropout)
        return GraphTensors(*map(self.on_device, graphs))

    def on_device(self, values: Tensor | NDArray[np.float32]) -> Tensor:
        """From pinned memory the copy does not make the host wait."""
        tensor = torch.as_tensor(values)
        if self.device.type == "cpu":
            return tensor
        return tensor.pin_memory().to(self.device, non_blocking=True)

    def forward(self, inputs: Inputs) -> Tensor:
        return self.head(self.readout(inputs.graphs), inputs)

    def readout(self, graphs: KernelInput | GraphTensors) -> Tensor:
        weights = LayerWeights(self.bases, self.roots, self.mix, self.biases, self.input_maps)
        return pass_messages(self.architecture, weights, graphs)

    def head(self, readout: Tensor, inputs: Inputs) -> Tensor:
        if inputs.content is not None:
            readout = torch.cat([readout, inputs.content], dim=1)
        hidden = functional.linear(readout, self.hidden_weight, self.hidden_bias).relu_()
        if inputs.dropout_mask is not None:
            hidden = hidden * inputs.dropout_mask
        outputs = hidden.mv(self.output_weight) + self.output_bias
        return outputs if self.shortcut is None else outputs + readout.mv(self.shortcut)

    def adjacent_rating_penalty(self) -> Tensor:
        """Σ ‖W[r+1] − W[r]‖², from the bases' Gram matrices, without forming any W."""
        bases, steps = self.bases.flatten(2), self.mix.diff(dim=1)
        return (torch.bmm(steps, torch.bmm(bases, bases.mT)) * steps).sum()

    def loss(self, outputs: Tensor, targets: Tensor, batch_size: float, arr: float) -> Tensor:
        loss = functional.mse_loss(outputs, targets, reduction="sum") / batch_size
        return loss.add(self.adjacent_rating_penalty(), alpha=arr) if arr else loss


def choose_device(name: str, index: int = 0) -> torch.device:
    if name != "cpu" and torch.cuda.is_available():
        return torch.device("cuda", index)
    if name == "cuda":
        raise IgmcError("--device cuda was given, but this PyTorch finds no CUDA device")
    return torch.device("cpu")


@contextmanager
def torch_threads(network: Network, threads: int) -> Iterator[None]:
    """Beside the kernel, torch's own threads would only spin against it."""
    before = torch.get_num_threads()
    torch.set_num_threads(1 if network.uses_kernel else threads)
    try:
        yield
    finally:
        torch.set_num_threads(before)
