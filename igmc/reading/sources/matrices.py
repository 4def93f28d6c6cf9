"""Arrays and sparse matrices, whose rows and columns have positions for ids."""

from typing import Any

import numpy as np
import pyarrow as pa

from igmc.errors import IgmcError
from igmc.ratings.arrays import Column, from_numpy
from igmc.reading.cells import column_of
from igmc.reading.settings import ReadSettings
from igmc.reading.sources.sheet import Sheet, check_width
from igmc.reading.sources.tables import table_of
from igmc.reading.sources.wide import COLUMNS, skipped_positions

_NUMBERS = "biuf"


class MatrixSheet(Sheet):
    """NaN and masked cells are holes, and so is what a sparse matrix does not store."""

    def __init__(self, name: str, matrix: Any, settings: ReadSettings) -> None:
        self.name, self.matrix, self.header, self.width = name, matrix, None, matrix.shape[1]
        by_rows = settings.sides == "users-by-items"
        users, items, values = _entries(matrix if by_rows else matrix.T)
        if skipped := skipped_positions(self, settings):
            kept = ~np.isin(items if by_rows else users, skipped)
            users, items, values = users[kept], items[kept], values[kept]
        self._places = (users, items) if by_rows else (items, users)
        rows, columns = self._places
        ids = rows, (columns - np.searchsorted(skipped, columns) if skipped else columns)
        self._columns = [*map(from_numpy, ids if by_rows else ids[::-1]), from_numpy(values)]
        super().__init__(name, COLUMNS, 3, [[]] if len(values) else [])
        self.facts = {"format": "matrix", "layout": settings.sides, "first_id": 0}
        self.facts["shape"] = list(map(int, matrix.shape))

    def load(self, positions: list[int]) -> list[Column]:
        return [self._columns[at] for at in positions]

    def place(self, row: int) -> str:
        return f"cell [{self._places[0][row]}, {self._places[1][row]}]"


def is_matrix(source: Any) -> bool:
    return isinstance(source, np.ndarray) or hasattr(source, "tocoo") or hasattr(source, "detach")


def open_matrix(name: str, matrix: Any, settings: ReadSettings) -> Sheet:
    if hasattr(matrix, "detach"):  # torch
        matrix = matrix.numpy(force=True)
    if matrix.dtype.names and matrix.ndim == 1:
        return table_of(name, [(field, matrix[field]) for field in matrix.dtype.names], settings)
    if matrix.ndim != 2:
        raise IgmcError(f"{name} has the shape {matrix.shape}, and a matrix needs two dimensions")
    if hasattr(matrix, "tocoo"):
        matrix = matrix.tocoo()
    else:
        matrix = matrix if np.ma.isMaskedArray(matrix) else np.asarray(matrix)
        if _is_long(name, matrix, settings):
            check_width(name, matrix.shape[1])
            return table_of(name, list(enumerate(map(_cells, matrix.T))), settings)
        if matrix.dtype.kind in "OU":
            matrix = _as_numbers(name, matrix)
    if matrix.dtype.kind not in _NUMBERS:
        raise IgmcError(f"{name} holds {matrix.dtype} values, and ratings must be real numbers")
    return MatrixSheet(name, matrix, settings)


def _entries(matrix: Any) -> tuple[Any, Any, Any]:
    """Row by row, however it was stored."""
    if hasattr(matrix, "tocoo"):
        order = np.lexsort(matrix.coords[::-1])
        rows, columns, values = matrix.row[order], matrix.col[order], matrix.data[order]
    else:
        cells = np.asarray(np.ma.getdata(matrix))
        is_known = ~(np.isnan(cells) | np.ma.getmask(matrix))
        (rows, columns), values = np.nonzero(is_known), cells[is_known]
    is_usual = values.dtype.isnative and values.dtype.kind != "b" and values.itemsize <= 8
    return rows, columns, values if is_usual else values.astype(np.float64)


def _is_long(name: str, array: Any, settings: ReadSettings) -> bool:
    """Whether each row is one user, item and rating. A flag may be meant for another file."""
    if settings.is_wide or settings.layout == "long":
        return not settings.is_wide
    if not 2 <= array.shape[1] <= max(4, len(settings.column_list)):
        return False
    if array.dtype.kind not in _NUMBERS:
        return any(isinstance(cell, str | bytes) for cell in array[:1].flat)
    ids = np.ma.filled(array[:, :2].astype(np.float64), np.nan)
    if (ids != np.round(ids)).any() or array.dtype.kind == "b":
        return False
    if settings.columns:
        return True
    raise IgmcError(
        f"{name} has {array.shape[1]} columns, which may be items, or a user, an item and so on: "
        "pass --layout users-by-items for the first, or --layout long for the second"
    )


def _cells(column: Any) -> pa.Array:
    return column_of(column.tolist() if np.ma.isMaskedArray(column) else column)


def _as_numbers(name: str, array: Any) -> Any:
    try:
        return array.astype(np.float64)
    except (TypeError, ValueError) as error:
        raise IgmcError(f"{name} must hold numbers, with NaN for the holes: {error}") from None
