"""The training loop."""

import time
from collections.abc import Generator, Iterator
from dataclasses import replace
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from igmc.errors import IgmcError
from igmc.nn.ensemble import Ensemble
from igmc.nn.network import HIDDEN, Inputs
from igmc.runtime import prefetch
from igmc.shards.folder import ShardFolder
from igmc.shards.format import TRAINING_SPLITS
from igmc.shards.stream import Batch, Epoch, stream_batches
from igmc.subgraphs.tensors import EdgeDropout
from igmc.training.settings import TrainSettings
from igmc.training.state import TrainingState
from igmc.training.team import Team

STEPS_BETWEEN_CHECKS = 100  # looking at the loss makes the host wait for a GPU


class Step(NamedTuple):
    inputs: Inputs
    targets: Tensor
    pairs: int  # over all ranks


class Trainer:
    """Trains the one network of `model`."""

    def __init__(
        self,
        model: Ensemble,
        shards: ShardFolder,
        settings: TrainSettings,
        team: Team,
        threads: int,
    ) -> None:
        self.model, self.shards, self.settings = model, shards, settings
        self.team, self.threads = team, threads
        self.state = TrainingState(model.networks[0])
        self.steps_per_epoch = settings.steps_per_epoch(shards.rows(*TRAINING_SPLITS))
        self.seconds_waited = 0.0  # for data
        self.epoch_loss = float("nan")

    def trained(self) -> Ensemble:
        return replace(self.model, networks=self.state.snapshots)

    def run(self) -> Generator[int]:
        """Takes the remaining steps, and after each yields how many pairs it held."""
        state, settings, team = self.state, self.settings, self.team
        network, forward = state.network, team.wrap(state.network)
        steps = self._steps() if network.uses_kernel else prefetch(self._steps())
        losses, count = torch.zeros((), device=network.device), 0
        idle_since = time.perf_counter()
        for inputs, targets, pairs in steps:
            self.seconds_waited += time.perf_counter() - idle_since
            # DDP averages the ranks' gradients, whatever the sizes of their slices.
            loss = network.loss(forward(inputs), targets, pairs / team.size, settings.arr)
            loss.backward()
            state.descend(settings.rate(state.step, self.steps_per_epoch))
            losses += loss.detach()
            count += 1
            epoch, position = divmod(state.step, self.steps_per_epoch)
            if position % STEPS_BETWEEN_CHECKS == 0:
                self.epoch_loss = float(team.total(losses)) / (count * team.size)
                self._stop_if_diverged()
            if position == 0:
                losses, count = torch.zeros_like(losses), 0
                if epoch in settings.snapshot_epochs():
                    state.take_snapshot()
            yield pairs
            idle_since = time.perf_counter()

    def _stop_if_diverged(self) -> None:
        if not np.isfinite(self.epoch_loss):
            raise IgmcError(
                f"the loss became NaN or infinite by step {self.state.step}: lower --lr (now "
                f"{self.settings.lr:g}) or --arr, and check the ratings for extreme values"
            )

    def _steps(self) -> Iterator[Step]:
        settings, first_step = self.settings, self.state.step
        first_epoch, position = divmod(first_step, self.steps_per_epoch)
        groups, skipped = self.shards.row_groups(*TRAINING_SPLITS), position * settings.batch_size
        epochs = (
            Epoch(groups, (settings.seed, epoch), skipped if epoch == first_epoch else 0, epoch)
            for epoch in range(first_epoch, settings.epochs)
        )
        ids = self.model.uses_content
        batches = stream_batches(self.shards, epochs, settings.batch_size, ids=ids)
        for step, batch in enumerate(batches, first_step):
            yield self._stage(batch, step)

    def _stage(self, batch: Batch, step: int) -> Step:
        network, settings = self.state.network, self.settings
        start, stop = self.team.share(batch.size)
        own = batch.part(start, stop)
        # Both dropouts depend on (seed, step, row) alone, so any team or restart drops the same.
        random = np.random.default_rng([settings.seed, step])
        edges = EdgeDropout(settings.edge_dropout, own.rows + random.bit_generator.random_raw())
        mask = None
        if settings.dropout:
            kept = random.random((stop, HIDDEN), np.float32)[start:] >= settings.dropout
            mask = network.on_device(kept * np.float32(1 / (1 - settings.dropout)))
        content = self.model.content_of(own.table()) if self.model.uses_content else None
        shift, stretch = self.model.output
        targets = network.on_device(((own.ratings - shift) / stretch).astype(np.float32))
        graphs = network.stage(own.subgraphs, self.threads, edges)
        return Step(Inputs(graphs, content, mask), targets, batch.size)
