"""What every form of matrix can do."""

from abc import ABC, abstractmethod
from collections.abc import Iterable, Iterator
from typing import Any

import numpy as np
import pyarrow as pa

from igmc.completion.known import Known
from igmc.errors import IgmcError
from igmc.model.heads import Numbers
from igmc.reading.suspects import unrated_mark

# Some rows, and for their columns of values what fills each hole, with NaN in the other cells.
type Block = tuple[slice, Numbers]
type Blocks = Iterable[Block]

LARGEST = 1e150  # squares must be finite
MAX_ROWS, MAX_COLUMNS, MAX_CELLS = 10**7, 10**5, 10**9
MARKS = 99, 999, 9999, -99, -999, -9999


class Matrix(ABC):
    name: str
    known: Known
    header: list[str] | None = None

    @abstractmethod
    def tables(self, blocks: Blocks) -> Iterator[pa.Table]:
        """Filled, with any labels, and with numbers for values."""

    @abstractmethod
    def numbers(self, blocks: Blocks) -> Iterator[Numbers]:
        """Filled, without any labels."""

    def as_array(self, fills: Numbers) -> Any:
        return next(self.numbers([(slice(0, len(fills)), fills)]))

    def rebuilt(self, fills: Numbers) -> Any:
        """Filled, as the kind of object that it was."""
        return next(self.tables([(slice(0, len(fills)), fills)]))


def check_shape(name: str, height: int, width: int) -> None:
    if height > MAX_ROWS or width > MAX_COLUMNS or height * width > MAX_CELLS:
        raise IgmcError(
            f"{name} has {height:,} × {width:,} cells, past the limit of {MAX_ROWS:,} rows, "
            f"{MAX_COLUMNS:,} columns and {MAX_CELLS:,} cells: fit a model, and predict the pairs "
            "that you need"
        )


def refuse_marks(matrix: Matrix) -> None:
    """A matrix has holes of its own, so 0 and -1 are values there, unlike in a list of ratings."""
    values = matrix.known.values
    if np.isin(values, MARKS).sum() < 3:
        return
    levels, counts = np.unique(values[np.isfinite(values)], return_counts=True)
    if (at := unrated_mark(levels, counts)) is not None and levels[at] in MARKS:
        raise IgmcError(
            f"{matrix.name}: {levels[at]:g} looks like a mark for a hole, as {counts[at]:,} cells "
            f"have it and no other value is near. Pass --unrated {levels[at]:g} to fill them, or "
            "--unrated none if they are real"
        )
