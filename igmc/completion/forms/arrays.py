"""NumPy arrays, masked arrays, sparse matrices, tensors and lists of rows."""

from collections.abc import Iterator
from dataclasses import replace
from typing import Any

import numpy as np
import pyarrow as pa

from igmc.completion.forms.matrix import LARGEST, Blocks, Matrix, check_shape
from igmc.completion.known import Known
from igmc.model.heads import Numbers
from igmc.ratings.arrays import from_numpy
from igmc.reading.settings import ReadSettings
from igmc.reading.sources.matrices import MatrixSheet
from igmc.reading.sources.sheet import bad_row
from igmc.reading.sources.wide import skipped_positions


class ArrayMatrix(Matrix):
    def __init__(self, sheet: MatrixSheet, settings: ReadSettings, source: Any = None) -> None:
        """`source` is the object to give back in kind, unless it is the sheet's own."""
        self.name, array = sheet.name, sheet.matrix
        self._array, self._source = array, array if source is None else source
        check_shape(self.name, *array.shape)
        self._is_sparse = hasattr(array, "tocoo")
        if self._is_sparse:
            cells = array.tocsr().tocoo()  # which adds up repeated entries, as SciPy means them
            self._whole = Known.at(cells.shape, cells.row, cells.col, cells.data.astype(np.float64))
        else:
            self._whole = Known.of(np.asarray(np.ma.filled(array.astype(np.float64), np.nan)))
        sheet.header, sheet.width = None, array.shape[1]
        self._columns = np.delete(np.arange(sheet.width), skipped_positions(sheet, settings))
        self.known = self._read(settings)

    def _read(self, settings: ReadSettings) -> Known:
        known = self._whole.take(np.isin(self._whole.columns, self._columns))
        if isinstance(mark := settings.unrated, float):
            kind = self._array.dtype if self._array.dtype.kind == "f" else np.float64
            known = known.take(known.values != np.array(mark, kind))
        is_bad = np.abs(known.values) > LARGEST
        if is_bad.any() and not settings.skip_bad_rows:
            at = is_bad.argmax()
            place = f"cell [{known.rows[at]}, {known.columns[at]}]"
            raise bad_row(self.name, place, f"{known.values[at]:g} is too large to be a value")
        return replace(
            known,
            shape=(known.shape[0], len(self._columns)),
            columns=np.searchsorted(self._columns, known.columns).astype(np.int32),
            values=np.where(is_bad, np.inf, known.values),
        )

    def numbers(self, blocks: Blocks) -> Iterator[Numbers]:
        kind = self._array.dtype if self._array.dtype.kind == "f" else np.float64
        for rows, fills in blocks:
            block = self._whole.dense(np.arange(rows.start, rows.stop))
            block[:, self._columns] = np.where(np.isnan(fills), block[:, self._columns], fills)
            yield block.astype(kind, copy=False)

    def tables(self, blocks: Blocks) -> Iterator[pa.Table]:
        for block in self.numbers(blocks):
            yield pa.table({str(at): from_numpy(column) for at, column in enumerate(block.T)})

    def as_array(self, fills: Numbers) -> Any:
        filled = super().as_array(fills)
        if not self._is_sparse:
            return filled
        from scipy.sparse import coo_array

        stored = ~np.isnan(filled)  # zeros too, or they would be holes again
        return type(self._source)(coo_array((filled[stored], stored.nonzero()), filled.shape))

    def rebuilt(self, fills: Numbers) -> Any:
        source = self._source
        if isinstance(source, np.ndarray):
            rows, columns = np.nonzero(~np.isnan(fills))
            keeps_type = source.dtype.kind in "fO" or not len(rows)
            result = source.copy("K") if keeps_type else self._array.astype(np.float64)
            if isinstance(result, np.ma.MaskedArray):
                result.soften_mask()
            result[rows, self._columns[columns]] = fills[rows, columns]
            return result
        filled = self.as_array(fills)
        if hasattr(source, "detach"):  # torch
            return (source if source.is_floating_point() else source.double()).new_tensor(filled)
        return filled if self._is_sparse else filled.tolist()
