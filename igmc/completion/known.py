"""The known cells of a matrix, which may be far too large to hold with its holes."""

from dataclasses import dataclass, replace
from typing import Any, NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from igmc.model.heads import Numbers

type Places = NDArray[np.int32]
type Mask = NDArray[np.bool_]


@dataclass(frozen=True, eq=False)
class Known:
    """In order of rows. An infinite value is a cell that is neither a number nor a hole."""

    shape: tuple[int, int]
    rows: Places
    columns: Places
    values: Numbers

    @classmethod
    def at(cls, shape: tuple[int, int], rows: Any, columns: Any, values: Numbers) -> Self:
        """From cells in any order, of which those with NaN are holes."""
        order = np.lexsort((columns, rows))
        order = order[~np.isnan(values[order])]
        return cls(
            shape, rows[order].astype(np.int32), columns[order].astype(np.int32), values[order]
        )

    @classmethod
    def of(cls, matrix: Numbers) -> Self:
        rows, columns = places(is_known := ~np.isnan(matrix))
        return cls((len(matrix), matrix.shape[1]), rows, columns, matrix[is_known])

    def __len__(self) -> int:
        return len(self.values)

    @property
    def holes(self) -> int:
        return self.shape[0] * self.shape[1] - len(self)

    def take(self, cells: NDArray[Any]) -> Self:
        rows, columns, values = self.rows[cells], self.columns[cells], self.values[cells]
        return replace(self, rows=rows, columns=columns, values=values)

    def hiding(self, cells: NDArray[Any]) -> Fold:
        is_hidden = np.zeros(len(self), bool)
        is_hidden[cells] = True
        return Fold(self.take(~is_hidden), self.take(is_hidden))

    def setting_aside(self, is_aside: Mask) -> Self:
        """With neither numbers nor holes in these rows."""
        if not is_aside.any():
            return self
        kept, width = self.take(~is_aside[self.rows]), self.shape[1]
        aside = np.flatnonzero(is_aside)
        rows = np.append(kept.rows, aside.repeat(width))
        columns = np.append(kept.columns, np.tile(np.arange(width), len(aside)))
        values = np.append(kept.values, np.full(len(aside) * width, np.inf))
        return self.at(self.shape, rows, columns, values)

    def transposed(self) -> Self:
        return self.at(self.shape[::-1], self.columns, self.rows, self.values)

    def dense(self, rows: NDArray[Any]) -> Numbers:
        """These rows, which are sorted and distinct, with NaN in their holes."""
        block = np.full((len(rows), self.shape[1]), np.nan)
        if len(rows):
            span = np.searchsorted(self.rows, np.array([rows[0], rows[-1] + 1], np.int32))
            near = self.take(np.arange(*span))
            cells = near.take(np.isin(near.rows, rows))
            block[np.searchsorted(rows, cells.rows), cells.columns] = cells.values
        return block

    def column_counts(self) -> NDArray[np.intp]:
        return np.bincount(self.columns, minlength=self.shape[1])

    def column_means(self, values: Numbers | None = None) -> Numbers:
        """Of its own values, or of others for the same cells. An empty column gets their mean."""
        values, counts = self.values if values is None else values, self.column_counts()
        sums = np.bincount(self.columns, values, self.shape[1])
        return np.where(counts > 0, sums / counts.clip(1), values.mean())


class Fold(NamedTuple):
    rest: Known
    hidden: Known


class Guess(NamedTuple):
    """For some cells."""

    means: Numbers
    spreads: Numbers  # standard deviations


def places(mask: Mask) -> list[Places]:
    return [along.astype(np.int32) for along in np.nonzero(mask)]
