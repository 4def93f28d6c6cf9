"""What a network's outputs mean. Each head has two layers of its own on the shared readout."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, ClassVar, Protocol, Self

import numpy as np
from numpy.typing import NDArray

from igmc.model.head_weights import Floats
from igmc.ratings.scale import Scale, damped, undamped

if TYPE_CHECKING:
    from torch import Tensor

type Numbers = NDArray[np.float64]


class Head(Protocol):
    """A dataclass, whose fields config.json records."""

    __dataclass_fields__: ClassVar[dict[str, Any]]

    @property
    def outputs(self) -> int: ...

    def targets(self, ratings: Numbers) -> NDArray[Any]:
        """What `loss` compares the outputs with."""

    def loss(self, outputs: Tensor, targets: Tensor) -> Tensor:
        """Summed over the rows. Tensors' own methods spare this package importing torch."""

    def decode(self, outputs: Floats) -> Numbers:
        """One snapshot's [rows, outputs] as predictions, with a first axis of rows."""

    def mix(self, each: Iterable[Numbers]) -> Numbers:
        """One prediction from those of several snapshots, or of several draws."""


@dataclass(frozen=True)
class MeanHead:
    """The expected rating, as shift + stretch × the output."""

    shift: float
    stretch: float
    logarithmic: bool = False  # then that is the expected ln(1 + rating)
    outputs: ClassVar[int] = 1

    @classmethod
    def standardising(cls, scale: Scale) -> Self:
        return cls(scale.mean, scale.spread, scale.logarithmic)

    def targets(self, ratings: Numbers) -> Floats:
        ratings = damped(ratings) if self.logarithmic else ratings
        return ((ratings[:, None] - self.shift) / self.stretch).astype(np.float32)

    def loss(self, outputs: Tensor, targets: Tensor) -> Tensor:
        return (outputs - targets).square().sum()

    def decode(self, outputs: Floats) -> Numbers:
        means = self.shift + self.stretch * outputs[:, 0].astype(np.float64)
        return undamped(means) if self.logarithmic else means

    def mix(self, each: Iterable[Numbers]) -> Numbers:
        total: Any = 0
        count = 0
        for predictions in each:
            total, count = total + predictions, count + 1
        return total / count


MEAN = "mean"
HEADS: dict[str, type[Head]] = {MEAN: MeanHead}
