"""Training settings, and the values that each preset gives them."""

import math
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, Self

from igmc.model.recipes import RECIPES
from igmc.runtime import DeviceSettings, OutputSettings
from igmc.settings import Choice, Settings, setting

PRESET_NOTE = " [default: by preset]"
ENSEMBLE_SIZE = 4
WARM_UP = 0.03


@dataclass(frozen=True)
class TrainSettings(Settings):
    """The defaults here are the paper's."""

    epochs: int = setting(40, "Passes over the training pairs." + PRESET_NOTE, within=(1, math.inf))
    batch_size: int = setting(50, "Pairs in a step." + PRESET_NOTE, within=(1, 65536))
    lr: float = setting(0.001, "Adam's learning rate." + PRESET_NOTE, within=(0, 1e38))
    lr_step: int | None = setting(
        50,
        "Epochs between tenfold cuts of the rate; none decays it linearly." + PRESET_NOTE,
        within=(1, math.inf),
        metavar="EPOCHS|none",
    )
    edge_dropout: float = setting(
        0.2, "Chance to drop a directed edge." + PRESET_NOTE, within=(0, 1)
    )
    dropout: float = setting(0.5, "Dropout in the head." + PRESET_NOTE, within=(0, 0.99))
    arr: float = setting(0.001, "Weight of adjacent rating regularisation.", within=(0, 1e38))
    snapshot_every: int | None = setting(
        10,
        "Epochs between snapshots. The model is the mean of the last four." + PRESET_NOTE,
        within=(1, math.inf),
        metavar="EPOCHS|none",
    )
    layers: int = setting(4, "R-GCN layers." + PRESET_NOTE, within=(1, 16))
    pooling: str = setting(
        "targets", "Read out the two targets, or sum all nodes.", choices=("targets", "sum")
    )
    start: str = setting(
        "random",
        "The first weights. Pretrained ones serve guided models of the default shape."
        + PRESET_NOTE,
        choices=("pretrained", "random"),
    )
    seed: int = setting(0, "Seed of every random choice.", within=(0, 2**63 - 1))

    def steps_per_epoch(self, pairs: int) -> int:
        return math.ceil(pairs / self.batch_size)

    def rate(self, step: int, steps_per_epoch: int) -> float:
        if self.lr_step:
            return self.lr * 0.1 ** (step // steps_per_epoch // self.lr_step)
        total = self.epochs * steps_per_epoch
        return self.lr * min((step + 1) / (WARM_UP * total + 1), 1 - step / total)

    def snapshot_epochs(self) -> list[int]:
        """The last epoch is always one of them."""
        every = self.snapshot_every or self.epochs
        return [*range(every, self.epochs, every), self.epochs][-ENSEMBLE_SIZE:]


TRAIN_GROUPS = TrainSettings, DeviceSettings, OutputSettings


@dataclass(frozen=True)
class Training:
    """A call's options for this stage."""

    choice: Choice[TrainSettings]
    running: DeviceSettings
    output: OutputSettings

    @classmethod
    def pick(cls, arguments: Mapping[str, Any]) -> Self:
        choice = Choice.pick(TrainSettings, arguments)
        return cls(choice, DeviceSettings.pick(arguments), OutputSettings.pick(arguments))

    def settings_for(self, preset: str, pairs: int) -> TrainSettings:
        return self.choice.completed(RECIPES[preset].training_defaults(pairs))
