"""The weights of a head's two layers, which the kernel applies to the rows of any matrix."""

from collections.abc import Mapping
from typing import NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from igmc import _core

type Floats = NDArray[np.float32]


class HeadWeights(NamedTuple):
    """A ReLU layer, whose width is a multiple of 32, a linear layer, and a path past both."""

    hidden_weight: Floats  # [inputs, hidden]
    hidden_bias: Floats  # [hidden]
    output_weight: Floats  # [outputs, hidden]
    output_bias: Floats  # [outputs]
    shortcut: Floats  # [outputs, inputs], or [0, inputs] for none

    @classmethod
    def among(cls, arrays: Mapping[str, Floats], prefix: str) -> Self:
        return cls(*(arrays[prefix + name] for name in cls._fields))

    def named(self, prefix: str) -> dict[str, Floats]:
        return {prefix + name: array for name, array in self._asdict().items()}

    def apply(self, x: Floats, threads: int = 1) -> Floats:
        """[rows, inputs] to [rows, outputs]. A row's result does not depend on the others."""
        return _core.head_forward(self, x, None, False, threads)[0]
