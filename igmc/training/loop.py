"""The training loop."""

import time
from collections.abc import Generator, Iterator
from dataclasses import replace

import numpy as np
import torch
from torch import Tensor
from xxhash import xxh3_128_intdigest

from igmc import _core
from igmc.errors import IgmcError
from igmc.evidence.features import NO_FEATURES, BothFeatures
from igmc.model.architecture import HIDDEN
from igmc.model.ensemble import Ensemble
from igmc.model.predictor import Predictor
from igmc.nn.network import Inputs, Network
from igmc.runtime import prefetch
from igmc.shards.folder import ShardFolder
from igmc.shards.format import TRAINING_SPLITS
from igmc.shards.stream import Batch, Epoch, stream_batches
from igmc.subgraphs.packed import EdgeDropout
from igmc.training.gradients import ByAutograd, InKernel, Step
from igmc.training.scoring import features_in
from igmc.training.settings import TrainSettings
from igmc.training.state import TrainingState
from igmc.training.team import Team

STEPS_BETWEEN_CHECKS = 100  # looking at the loss makes the host wait for a GPU


class Trainer:
    """Trains on from the one snapshot of `model`."""

    def __init__(
        self,
        model: Ensemble,
        shards: ShardFolder,
        settings: TrainSettings,
        team: Team,
        threads: int,
        features: BothFeatures = NO_FEATURES,
    ) -> None:
        self.model, self.shards, self.settings = model, shards, settings
        self.team, self.threads, self.features = team, threads, features
        network = Network(model.architecture, model.heads).load(model.snapshots[0])
        self.state = TrainingState(network.to(team.device))
        self.steps_per_epoch = settings.steps_per_epoch(shards.rows(*TRAINING_SPLITS))
        self.seconds_waited = 0.0  # for data
        self.epoch_loss = float("nan")

    def predictor(self, networks: list[Network]) -> Predictor:
        model = replace(self.model, snapshots=[network.snapshot() for network in networks])
        return Predictor(model, self.threads, str(self.team.device))

    def run(self) -> Generator[int]:
        """Takes the remaining steps, and after each yields how many pairs it held."""
        state, settings, team = self.state, self.settings, self.team
        network = state.network
        steps = self._steps() if network.uses_kernel else prefetch(self._steps())
        # Each rank finds its share of the loss, and of the gradient.
        differentiate = (InKernel if network.uses_kernel else ByAutograd)(
            network, self.model.heads, settings.arr / team.size, state.gradient
        )
        losses: float | Tensor = 0.0
        count, idle_since = 0, time.perf_counter()
        for step in steps:
            self.seconds_waited += time.perf_counter() - idle_since
            losses += differentiate(step)
            team.add_up(state.gradient)
            state.descend(settings.rate(state.step, self.steps_per_epoch))
            count += 1
            epoch, position = divmod(state.step, self.steps_per_epoch)
            if position % STEPS_BETWEEN_CHECKS == 0:
                self.epoch_loss = float(team.total(torch.as_tensor(losses))) / count
                self._stop_if_diverged()
            if position == 0:
                losses, count = 0.0, 0
                if epoch in settings.snapshot_epochs():
                    state.take_snapshot()
            yield step.pairs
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
        batches = stream_batches(self.shards, epochs, settings.batch_size, ids=any(self.features))
        for step, batch in enumerate(batches, first_step):
            yield self._stage(batch, step)

    def _stage(self, batch: Batch, step: int) -> Step:
        network, settings = self.state.network, self.settings
        start, stop = self.team.share(batch.size)
        own = batch.part(start, stop)
        # Both dropouts depend on (seed, step, row) alone, so any team or restart drops the same.
        for_edges, for_head = divmod(xxh3_128_intdigest(step.to_bytes(8), settings.seed), 1 << 64)
        edges = EdgeDropout(settings.edge_dropout, own.rows + for_edges)
        mask = None
        if settings.dropout:
            seeds = np.arange(start, stop, dtype=np.uint64) + for_head
            mask = network.on_device(_core.dropout_mask(seeds, HIDDEN, settings.dropout))
        vectors = features_in(own, self.features)
        features = None if vectors is None else network.on_device(vectors)
        heads = self.model.heads.items()
        targets = {name: network.on_device(head.targets(own.ratings)) for name, head in heads}
        graphs = network.stage(own.subgraphs, self.threads, edges)
        return Step(Inputs(graphs, features, mask), targets, batch.size)
