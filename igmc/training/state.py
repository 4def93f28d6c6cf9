"""All that changes during training, and its checkpoint."""

import copy

import safetensors.torch
import torch
from torch.optim.adam import adam

from igmc.nn.network import Network


class TrainingState:
    """Batches and dropout follow from the step, so no random state needs saving."""

    def __init__(self, network: Network) -> None:
        self.network = network
        self.step = 0
        self.snapshots: list[Network] = []
        self._weights = [weight for weight in network.parameters() if weight.numel()]
        self._means = [torch.zeros_like(weight) for weight in self._weights]
        self._squares = [torch.zeros_like(weight) for weight in self._weights]
        self._counts = [torch.zeros((), device=network.device) for _ in self._weights]

    def descend(self, rate: float) -> None:
        """Adam's functional form: the optimiser class takes seconds to import torch's compiler."""
        with torch.no_grad():
            gradients = [weight.grad for weight in self._weights if weight.grad is not None]
            adam(
                [*self._weights],
                gradients,
                self._means,
                self._squares,
                [],
                self._counts,
                fused=True,
                amsgrad=False,
                beta1=0.9,
                beta2=0.999,
                lr=rate,
                weight_decay=0,
                eps=1e-8,
                maximize=False,
            )
        for weight in self._weights:
            weight.grad = None
        self.step += 1

    def take_snapshot(self) -> None:
        self.snapshots.append(copy.deepcopy(self.network))

    def _tensors(self) -> dict[str, torch.Tensor]:
        networks = torch.nn.ModuleList([self.network, *self.snapshots])
        moments = enumerate([*self._means, *self._squares, *self._counts])
        return networks.state_dict() | {f"adam.{number}": moment for number, moment in moments}

    def checkpoint(self) -> bytes:
        progress = torch.tensor([self.step, len(self.snapshots)])
        return safetensors.torch.save(self._tensors() | {"progress": progress})

    def restore(self, checkpoint: bytes) -> None:
        saved = safetensors.torch.load(checkpoint)
        self.step, snapshots = saved["progress"].tolist()
        for _ in range(snapshots):
            self.take_snapshot()
        for name, tensor in self._tensors().items():
            tensor.copy_(saved[name])
