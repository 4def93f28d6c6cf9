"""The processes that train one model: one alone, or the ranks that torchrun started."""

import json
import os
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from datetime import timedelta
from tempfile import TemporaryDirectory

import torch
from torch import Tensor, distributed

from igmc.devices import choose_device
from igmc.errors import IgmcError
from igmc.folders.files import MANIFEST, Files
from igmc.folders.reader import FolderReader, encode_json
from igmc.locations import Location

# The others wait while the leader checks, scores or uploads, which can outlast torch's default of
# 10 minutes for NCCL and 30 for gloo. A rank that dies is noticed by torchrun, not by this.
PATIENCE = timedelta(days=1)


@dataclass(frozen=True)
class Team:
    device: torch.device
    rank: int = 0
    size: int = 1

    @property
    def leads(self) -> bool:
        """Only the leader touches the output, which other machines may not see."""
        return self.rank == 0

    def share(self, count: int) -> tuple[int, int]:
        """This rank's slice of `count` things. It may be empty."""
        return count * self.rank // self.size, count * (self.rank + 1) // self.size

    def add_up(self, values: Tensor) -> None:
        """Replaces a tensor on this rank's device by its sum over all ranks."""
        if self.size > 1:
            try:
                distributed.all_reduce(values)
            except RuntimeError as error:
                raise IgmcError(f"rank {self.rank} lost the other ranks: {error}") from error

    def total(self, values: Tensor) -> Tensor:
        if self.size > 1:
            self.add_up(values := values.to(self.device, copy=True))
        return values.cpu()

    def broadcast(self, content: bytes) -> bytes:
        """The leader's bytes, on every rank."""
        if self.size == 1:
            return content
        length = int(self.total(torch.tensor(len(content) * self.leads)))
        if not length:
            return b""
        shared = torch.frombuffer(bytearray(content if self.leads else length), dtype=torch.uint8)
        return self.total(shared).numpy().tobytes()

    @contextmanager
    def shared_model(self, out: Location) -> Iterator[Location]:
        """The leader's finished model folder. The other ranks get a temporary copy."""
        if self.leads:
            if self.size > 1:
                model = FolderReader(out, "model")
                self.broadcast(encode_json(model.manifest))
                for name in model.manifest["files"]:
                    self.broadcast(model.read(name).to_pybytes())
            yield out
            return
        with TemporaryDirectory(prefix="igmc-") as scratch:
            copy, manifest = Files(scratch), self.broadcast(b"")
            copy.write(MANIFEST, manifest)
            for name in json.loads(manifest)["files"]:
                copy.write(name, self.broadcast(b""))
            yield scratch


def team_size() -> int:
    return int(os.environ.get("WORLD_SIZE", 1))


@contextmanager
def join_team(device_name: str) -> Iterator[Team]:
    device = torch.device(choose_device(device_name))
    if team_size() == 1:
        yield Team(device)
        return
    if device.type == "cuda":
        torch.cuda.set_device(device)
    is_ours = not distributed.is_initialized()
    if is_ours:
        distributed.init_process_group(
            "nccl" if device.type == "cuda" else "gloo", timeout=PATIENCE
        )
    try:
        yield Team(device, distributed.get_rank(), distributed.get_world_size())
    finally:
        if is_ours:
            distributed.destroy_process_group()
