"""Adam in its functional form: the optimiser class takes seconds to import torch's compiler."""

import torch
from torch import Tensor
from torch.optim.adam import adam


class Adam:
    def __init__(self, weights: list[Tensor]) -> None:
        self._weights = weights
        self._means = [torch.zeros_like(weight) for weight in weights]
        self._squares = [torch.zeros_like(weight) for weight in weights]
        self._counts = [torch.zeros((), device=weight.device) for weight in weights]

    @property
    def moments(self) -> list[Tensor]:
        return [*self._means, *self._squares, *self._counts]

    def descend(self, rate: float, decay: float = 0) -> None:
        with torch.no_grad():
            adam(
                [*self._weights],
                [weight.grad for weight in self._weights if weight.grad is not None],
                self._means,
                self._squares,
                [],
                self._counts,
                fused=True,
                decoupled_weight_decay=decay > 0,
                amsgrad=False,
                beta1=0.9,
                beta2=0.999,
                lr=rate,
                weight_decay=decay,
                eps=1e-8,
                maximize=False,
            )
        for weight in self._weights:
            weight.grad = None
