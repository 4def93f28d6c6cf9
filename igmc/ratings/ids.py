"""Columns of text ids, and their dense codes."""

from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from igmc.ratings.arrays import distinct, from_numpy, to_numpy


class Ids(NamedTuple):
    """A column of ids: row `r` holds `names[codes[r]]`. A missing id has the empty name."""

    names: pa.StringArray
    codes: NDArray[np.int32]

    def empty_rows(self) -> NDArray[np.bool_]:
        empty = to_numpy(pc.binary_length(self.names)) == 0
        return empty[self.codes] if empty.any() else np.zeros(len(self.codes), bool)

    def take(self, rows: NDArray[Any]) -> Ids:
        """These rows, with only their ids, again in order of first appearance."""
        used, codes = distinct(from_numpy(self.codes[rows]))
        return Ids(self.names.take(used), codes)

    def texts(self) -> pa.StringArray:
        return self.names.take(from_numpy(self.codes))


def extend_ids(known: pa.StringArray, more: pa.StringArray) -> Ids:
    """`known` followed by the new ids of `more`, and where each of `more` is in that."""
    names, codes = distinct(pa.concat_arrays([known, more]))
    return Ids(names, codes[len(known) :])
