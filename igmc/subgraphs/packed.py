"""Packed subgraphs in memory. csrc/packed/packed.hpp gives the layout of each."""

from typing import NamedTuple, Self

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray


class Shape(NamedTuple):
    """What every subgraph of a data set has in common."""

    labels: int
    relations: int
    inputs: int


class EdgeDropout(NamedTuple):
    """Whether a directed edge is dropped is a hash of its subgraph's seed and its place."""

    rate: float
    seeds: NDArray[np.uint64]


NO_DROPOUT = EdgeDropout(0.0, np.empty(0, np.uint64))


class Subgraphs(NamedTuple):
    """An Arrow binary column as NumPy views. Nothing here copies the bytes."""

    data: NDArray[np.uint8]
    offsets: NDArray[np.int64]

    @classmethod
    def from_arrow(cls, column: pa.LargeBinaryArray) -> Self:
        _, offsets, data = column.buffers()
        ends = np.frombuffer(offsets, np.int64)[column.offset : column.offset + len(column) + 1]
        return cls(np.frombuffer(data, np.uint8), ends)

    def to_arrow(self) -> pa.LargeBinaryArray:
        buffers = [None, pa.py_buffer(self.offsets), pa.py_buffer(self.data)]
        return pa.Array.from_buffers(pa.large_binary(), self.size, buffers)

    @property
    def size(self) -> int:
        return len(self.offsets) - 1

    def rows(self, start: int, stop: int) -> Self:
        return type(self)(self.data, self.offsets[start : stop + 1])
