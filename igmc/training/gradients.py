"""A step's loss and gradient: straight from the kernel where it runs, and else by autograd."""

from collections.abc import Mapping
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from igmc import _core
from igmc.model.architecture import LayerWeights
from igmc.model.ensemble import Snapshot, head_prefix
from igmc.model.head_weights import Floats, HeadWeights
from igmc.model.heads import Head
from igmc.nn.kernel import KernelInput
from igmc.nn.network import Inputs, Network


class Step(NamedTuple):
    inputs: Inputs
    targets: dict[str, Tensor]  # of each head
    pairs: int  # over all ranks


class ByAutograd:
    """A call writes the gradient of all parameters into one vector, and returns the loss."""

    def __init__(self, network: Network, heads: Mapping[str, Head], arr: float, into: Tensor):
        self._network, self._heads, self._arr, self._into = network, heads, arr, into

    def __call__(self, step: Step) -> Tensor:
        network, outputs = self._network, self._network(step.inputs)
        first, *others = (
            head.loss(outputs[name], step.targets[name]) for name, head in self._heads.items()
        )
        loss = sum(others, first) / step.pairs
        if self._arr:
            loss = loss.add(network.adjacent_rating_penalty(), alpha=self._arr)
        weights = [weight for weight in network.parameters() if weight.numel()]
        torch.cat([part.flatten() for part in torch.autograd.grad(loss, weights)], out=self._into)
        return loss.detach()


class InKernel:
    """The same, on NumPy views of the tensors. Autograd would take a third of a small step."""

    def __init__(self, network: Network, heads: Mapping[str, Head], arr: float, into: Tensor):
        model = network.architecture
        self._model, self._arr = (model.shape, model.layers, model.normalise), arr
        weights = {name: weight.detach().numpy() for name, weight in network.named_parameters()}
        parts = into.split([weight.size for weight in weights.values()])
        sums: Snapshot = {
            name: part.view(weight.shape).numpy()
            for (name, weight), part in zip(weights.items(), parts, strict=True)
        }
        self._layers, self._layer_sums = (
            tuple(arrays[name] for name in LayerWeights._fields) for arrays in (weights, sums)
        )
        self._heads = heads
        self._head_weights, self._head_sums = (
            {name: HeadWeights.among(arrays, head_prefix(name)) for name in heads}
            for arrays in (weights, sums)
        )

    @np.errstate(all="ignore")  # a loss that diverges gets a message of its own
    def __call__(self, step: Step) -> float:
        graphs, features, dropout_mask = step.inputs
        assert isinstance(graphs, KernelInput)
        threads, mask = graphs.threads, None if dropout_mask is None else dropout_mask.numpy()
        layers = _core.Pass(*self._model, self._layers, threads)
        readout = layers.forward(*graphs.subgraphs, *graphs.dropout, True)
        x = readout if features is None else np.hstack([readout, features.numpy()])
        total, parts = 0.0, list[Floats]()
        for name, head in self._heads.items():
            weights, sums = self._head_weights[name], self._head_sums[name]
            outputs, hidden = _core.head_forward(weights, x, mask, True, threads)
            loss, slope = head.loss_and_gradient(outputs, step.targets[name].numpy())
            slope /= step.pairs
            parts += _core.head_backward(weights, x, mask, hidden, slope, True, threads, sums)[:1]
            total += loss / step.pairs
        d_readout = sum(parts[1:], parts[0])[:, : readout.shape[1]]
        return total + layers.backward(d_readout, self._layer_sums, self._arr)
