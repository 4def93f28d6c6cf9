"""A head's two layers in torch: through the kernel on a CPU, and in plain torch elsewhere."""

from typing import Any

import torch
from torch import Tensor, nn

from igmc import _core
from igmc.model.head_weights import HeadWeights


class HeadLayers(nn.Module):
    """Its parameters are those of HeadWeights, in that order."""

    def __init__(self, inputs: int, hidden: int, outputs: int = 1, shortcut: bool = False) -> None:
        super().__init__()
        self.hidden_weight = nn.Parameter(torch.zeros(inputs, hidden))
        self.hidden_bias = nn.Parameter(torch.zeros(hidden))
        self.output_weight = nn.Parameter(torch.zeros(outputs, hidden))
        self.output_bias = nn.Parameter(torch.zeros(outputs))
        self.shortcut = nn.Parameter(torch.zeros(outputs * shortcut, inputs), shortcut)

    @torch.no_grad()
    def randomise(self, generator: torch.Generator) -> None:
        """As torch's linear layers do. The shortcut is left alone."""
        inputs, hidden = self.hidden_weight.shape
        for fan_in, *tensors in [
            (inputs, self.hidden_weight.T, self.hidden_bias),
            (hidden, self.output_weight, self.output_bias),
        ]:
            bound = fan_in**-0.5
            for tensor in tensors:
                tensor.copy_(torch.empty(tensor.shape).uniform_(-bound, bound, generator=generator))

    def weights(self) -> HeadWeights:
        return HeadWeights(*(weight.numpy(force=True).copy() for weight in self.parameters()))

    def load(self, weights: HeadWeights) -> None:
        self.load_state_dict({name: torch.tensor(a) for name, a in weights.named("").items()})

    def forward(self, x: Tensor, mask: Tensor | None = None, threads: int = 1) -> Tensor:
        """[rows, inputs] to [rows, outputs]. A dropout mask is [rows, hidden], already rescaled."""
        if not x.is_cpu:
            return self.in_torch(x, mask)
        return _Kernel.apply(x, mask, torch.is_grad_enabled(), threads, *self.parameters())

    def in_torch(self, x: Tensor, mask: Tensor | None = None) -> Tensor:
        hidden = torch.addmm(self.hidden_bias, x, self.hidden_weight).relu_()
        hidden = hidden if mask is None else hidden * mask
        outputs = torch.addmm(self.output_bias, hidden, self.output_weight.T)
        return outputs.addmm(x, self.shortcut.T) if len(self.shortcut) else outputs


class _Kernel(torch.autograd.Function):
    @staticmethod
    def forward(
        ctx: Any, x: Tensor, mask: Tensor | None, remember: bool, threads: int, *weights: Tensor
    ) -> Tensor:
        arrays = tuple(weight.detach().numpy() for weight in weights)
        call = arrays, x.detach().numpy(), None if mask is None else mask.numpy()
        outputs, hidden = _core.head_forward(*call, remember, threads)
        ctx.kept = *call, hidden, threads
        return torch.from_numpy(outputs)

    @staticmethod
    def backward(ctx: Any, *d_outputs: Tensor) -> tuple[Tensor | None, ...]:
        to_inputs = ctx.needs_input_grad[0]
        weights, x, mask, hidden, threads = ctx.kept
        d_x, gradients = _core.head_backward(
            weights, x, mask, hidden, d_outputs[0].numpy(), to_inputs, threads
        )
        first = torch.from_numpy(d_x) if to_inputs else None
        return first, None, None, None, *map(torch.from_numpy, gradients)
