"""The processes that train one model: one alone, or the ranks that torchrun started."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass

import torch
from torch import Tensor, distributed, nn

from igmc.nn.network import choose_device


@dataclass(frozen=True)
class Team:
    device: torch.device
    rank: int = 0
    size: int = 1

    @property
    def leads(self) -> bool:
        """Only the leader writes."""
        return self.rank == 0

    def share(self, count: int) -> tuple[int, int]:
        """This rank's slice of `count` things. It may be empty."""
        return count * self.rank // self.size, count * (self.rank + 1) // self.size

    def wrap(self, network: nn.Module) -> nn.Module:
        return nn.parallel.DistributedDataParallel(network) if self.size > 1 else network

    def total(self, values: Tensor) -> Tensor:
        if self.size > 1:
            values = values.to(self.device, copy=True)
            distributed.all_reduce(values)
        return values.cpu()

    def broadcast(self, content: bytes) -> bytes:
        """The leader's bytes, on every rank."""
        if self.size == 1:
            return content
        length = int(self.total(torch.tensor(len(content) * self.leads)))
        shared = torch.tensor(bytearray(content if self.leads else length), dtype=torch.uint8)
        return self.total(shared).numpy().tobytes() if length else b""


def team_size() -> int:
    return int(os.environ.get("WORLD_SIZE", 1))


@contextmanager
def join_team(device_name: str) -> Iterator[Team]:
    device = choose_device(device_name, int(os.environ.get("LOCAL_RANK", 0)))
    if team_size() == 1:
        yield Team(device)
        return
    if device.type == "cuda":
        torch.cuda.set_device(device)
    is_ours = not distributed.is_initialized()
    if is_ours:
        distributed.init_process_group("nccl" if device.type == "cuda" else "gloo")
    try:
        yield Team(device, distributed.get_rank(), distributed.get_world_size())
    finally:
        if is_ours:
            distributed.destroy_process_group()
