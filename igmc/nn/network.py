"""The network in torch: R-GCN layers, and the heads on their readout."""

import math
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from typing import Any, NamedTuple, Self

import torch
from numpy.typing import NDArray
from torch import Tensor, nn

from igmc.model.architecture import BASES, HIDDEN, WIDTH, Architecture, LayerWeights
from igmc.model.ensemble import Snapshot
from igmc.model.heads import Head
from igmc.nn.head import HeadLayers
from igmc.nn.kernel import KernelInput, pass_messages_in_kernel
from igmc.nn.scatter import pass_messages_in_torch
from igmc.nn.tensors import GraphTensors
from igmc.subgraphs.packed import NO_DROPOUT, EdgeDropout, Subgraphs


class Inputs(NamedTuple):
    graphs: KernelInput | GraphTensors
    features: Tensor | None = None  # [subgraphs, architecture.features]
    dropout_mask: Tensor | None = None  # [subgraphs, HIDDEN], already rescaled


class Network(nn.Module):
    def __init__(self, architecture: Architecture, heads: Mapping[str, Head]) -> None:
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
        # With node inputs, a linear path lets training start from the estimate among them.
        sizes, shortcut = (architecture.head_inputs, HIDDEN), architecture.inputs > 0
        self.heads: Any = nn.ModuleDict(
            {name: HeadLayers(*sizes, head.outputs, shortcut) for name, head in heads.items()}
        )

    def snapshot(self) -> Snapshot:
        return {name: weight.numpy(force=True).copy() for name, weight in self.state_dict().items()}

    def load(self, snapshot: Snapshot) -> Self:
        self.load_state_dict({name: torch.tensor(array) for name, array in snapshot.items()})
        return self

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
        for head in self.heads.values():
            head.randomise(generator)

    @property
    def device(self) -> torch.device:
        return self.bases.device

    @property
    def uses_kernel(self) -> bool:
        return self.architecture.runs_in_kernel(self.device.type)

    def stage(
        self, subgraphs: Subgraphs, threads: int, dropout: EdgeDropout = NO_DROPOUT
    ) -> KernelInput | GraphTensors:
        """Subgraphs in the form that this network's back end takes."""
        if self.uses_kernel:
            return KernelInput(subgraphs, dropout, threads)
        graphs = GraphTensors.unpack(subgraphs, self.architecture.shape, dropout)
        return GraphTensors(*map(self.on_device, graphs))

    def on_device(self, values: Tensor | NDArray[Any]) -> Tensor:
        """From pinned memory the copy does not make the host wait."""
        tensor = torch.as_tensor(values)
        if self.device.type == "cpu":
            return tensor
        return tensor.pin_memory().to(self.device, non_blocking=True)

    def forward(self, inputs: Inputs) -> dict[str, Tensor]:
        """Each head's [subgraphs, outputs]."""
        return self.through_heads(self.readout(inputs.graphs), inputs)

    def readout(self, graphs: KernelInput | GraphTensors) -> Tensor:
        weights: LayerWeights[Any] = LayerWeights(
            self.bases, self.roots, self.mix, self.biases, self.input_maps
        )
        if isinstance(graphs, KernelInput):
            return pass_messages_in_kernel(self.architecture, weights, graphs)
        return pass_messages_in_torch(self.architecture, weights, graphs)

    def through_heads(self, readout: Tensor, inputs: Inputs) -> dict[str, Tensor]:
        graphs, features, mask = inputs
        x = readout if features is None else torch.cat([readout, features], dim=1)
        if isinstance(graphs, KernelInput):
            return {name: head(x, mask, graphs.threads) for name, head in self.heads.items()}
        return {name: head.in_torch(x, mask) for name, head in self.heads.items()}

    def adjacent_rating_penalty(self) -> Tensor:
        """Σ ‖W[r+1] − W[r]‖², from the bases' Gram matrices, without forming any W."""
        bases, steps = self.bases.flatten(2), self.mix.diff(dim=1)
        return (torch.bmm(steps, torch.bmm(bases, bases.mT)) * steps).sum()


@contextmanager
def torch_threads(threads: int, *, beside_kernel: bool) -> Iterator[None]:
    """Beside the kernel, torch's own threads would only spin against it."""
    before = torch.get_num_threads()
    torch.set_num_threads(1 if beside_kernel else threads)
    try:
        yield
    finally:
        torch.set_num_threads(before)
