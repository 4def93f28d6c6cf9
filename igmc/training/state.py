"""All that changes during training, and its checkpoint."""

import copy

import safetensors.torch
import torch
from torch.nn.utils import parameters_to_vector, vector_to_parameters

from igmc.nn.network import Network
from igmc.training.adam import Adam


class TrainingState:
    """Batches and dropout follow from the step, so no random state needs saving."""

    def __init__(self, network: Network) -> None:
        self.network = network
        self.step = 0
        self.snapshots: list[Network] = []
        # The parameters become views of one vector, as a step costs more for each tensor than for
        # its size.
        self._weights = parameters_to_vector(network.parameters()).detach()
        vector_to_parameters(self._weights, network.parameters())
        self.gradient = torch.zeros_like(self._weights)
        self._adam = Adam([self._weights])

    def descend(self, rate: float) -> None:
        """One step against `gradient`."""
        self._weights.grad = self.gradient
        self._adam.descend(rate)
        self.step += 1

    def take_snapshot(self) -> None:
        self.snapshots.append(copy.deepcopy(self.network))

    def _tensors(self) -> dict[str, torch.Tensor]:
        networks = torch.nn.ModuleList([self.network, *self.snapshots])
        moments = enumerate(self._adam.moments)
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
