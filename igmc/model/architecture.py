"""The shape of the network, which both the kernel and torch follow."""

from dataclasses import dataclass
from typing import NamedTuple

from igmc import _core
from igmc.subgraphs.packed import Shape

WIDTH, BASES = _core.WIDTH, _core.BASES
HIDDEN = 128  # a head's width


@dataclass(frozen=True)
class Architecture:
    labels: int
    relations: int
    inputs: int
    layers: int
    normalise: bool  # divide a node's sum by sqrt(messages + 3)
    pooling: str = "targets"
    features: int = 0  # numbers from feature tables

    @property
    def shape(self) -> Shape:
        return Shape(self.labels, self.relations, self.inputs)

    @property
    def pooled_width(self) -> int:
        return self.layers * WIDTH * (2 if self.pooling == "targets" else 1)

    @property
    def head_inputs(self) -> int:
        """The pooled states, the target user's inputs, the target item's, and the features."""
        return self.pooled_width + 2 * self.inputs + self.features

    def runs_in_kernel(self, device: str) -> bool:
        fits = self.pooling == "targets" and self.labels <= _core.MAX_KERNEL_LABELS
        return fits and device == "cpu"


class LayerWeights[Array](NamedTuple):
    """All layers in one array each, since a step costs more for each array than for its size.

    The first layer uses only as many rows of its bases and root as there are labels.
    """

    bases: Array  # [layers, bases, width, width]
    roots: Array  # [layers, width, width]
    mix: Array  # [layers, relations, bases]
    biases: Array  # [layers, width]
    input_maps: Array  # [labels, inputs, width]
