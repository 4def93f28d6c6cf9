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

    def reading(self, places: list[int]) -> Self:
        """For other inputs: each is the one that was at this place, or with -1 has no weight."""
        shortcut = rows_at(self.shortcut.T, places).T.copy()
        return self._replace(hidden_weight=rows_at(self.hidden_weight, places), shortcut=shortcut)

    def apply(self, x: Floats, threads: int = 1) -> Floats:
        """[rows, inputs] to [rows, outputs]. A row's result does not depend on the others."""
        return _core.head_forward(self, x, None, False, threads)[0]


def rows_at(matrix: Floats, places: list[int]) -> Floats:
    """The place -1 gives zeros."""
    return np.pad(matrix, ((0, 1), (0, 0)))[places]
