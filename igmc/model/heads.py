"""What a network's outputs mean. Each head has two layers of its own on the shared readout."""

from collections.abc import Iterable, Sequence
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

    def loss_and_gradient(self, outputs: Floats, targets: NDArray[Any]) -> tuple[float, Floats]:
        """The same loss and its gradient, for a step that runs in the kernel without autograd."""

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
    profile: Sequence[float] = ()  # of the data set; each figure weighs a further output

    @property
    def outputs(self) -> int:
        return 1 + len(self.profile)

    @classmethod
    def standardising(cls, scale: Scale) -> Self:
        return cls(scale.mean, scale.spread, scale.logarithmic)

    def targets(self, ratings: Numbers) -> Floats:
        ratings = damped(ratings) if self.logarithmic else ratings
        return ((ratings[:, None] - self.shift) / self.stretch).astype(np.float32)

    def loss(self, outputs: Tensor, targets: Tensor) -> Tensor:
        return (outputs - targets).square().sum()

    def loss_and_gradient(self, outputs: Floats, targets: Floats) -> tuple[float, Floats]:
        errors = outputs - targets
        return float(np.vdot(errors, errors)), 2 * errors

    def decode(self, outputs: Floats) -> Numbers:
        scores = outputs[:, 0].astype(np.float64)
        if self.profile:
            scores += (outputs[:, 1:] * np.array(self.profile)).sum(axis=1)
        means = self.shift + self.stretch * scores
        return undamped(means) if self.logarithmic else means

    def mix(self, each: Iterable[Numbers]) -> Numbers:
        total: Any = 0
        count = 0
        for predictions in each:
            total, count = total + predictions, count + 1
        return total / count


MEAN = "mean"
HEADS: dict[str, type[Head]] = {MEAN: MeanHead}
