"""pandas, Polars and Arrow tables. A column keeps its type unless that cannot hold fractions."""

import json
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from igmc.completion.forms.sheets import SheetMatrix
from igmc.model.heads import Numbers
from igmc.ratings.arrays import Column, from_numpy, is_text, plain
from igmc.reading.settings import ReadSettings
from igmc.reading.sources.tables import table_of


def is_frame(source: Any) -> bool:
    is_pandas = hasattr(source, "iloc") and source.ndim == 2
    return is_pandas or hasattr(source, "get_columns") or isinstance(source, pa.Table)


class FrameMatrix(SheetMatrix):
    def __init__(self, frame: Any, settings: ReadSettings) -> None:
        self._frame = frame
        if isinstance(frame, pa.Table):
            named = list(zip(frame.column_names, frame.columns, strict=True))
        elif hasattr(frame, "iloc"):
            named = list(frame.items())
        else:
            named = [(series.name, series) for series in frame.get_columns()]
        super().__init__(table_of("the table", named, settings), settings)

    def rebuilt(self, fills: Numbers) -> Any:
        frame = self._frame
        placed = zip(self.positions, fills.T, strict=True)
        changed = {at: own for at, own in placed if not np.isnan(own).all()}
        if hasattr(frame, "iloc"):
            frame = frame.copy()
            for at, own in changed.items():
                frame.isetitem(at, _filled_series(frame.iloc[:, at], own))
            return frame
        filled = {at: _filled_column(self.columns[at], own) for at, own in changed.items()}
        if isinstance(frame, pa.Table):
            columns = [filled.get(at, column) for at, column in enumerate(frame.columns)]
            return as_stored(pa.Table.from_arrays(columns, frame.column_names), frame.schema)
        series = type(frame.to_series())
        return frame.with_columns(series(frame.columns[at], own) for at, own in filled.items())


def as_stored(table: pa.Table, schema: pa.Schema) -> pa.Table:
    """With a schema's metadata, less what would make pandas turn fractions back into integers."""
    metadata = dict(schema.metadata or {})
    if notes := schema.pandas_metadata:
        same = {
            old.name for old, new in zip(schema, table.schema, strict=True) if old.type == new.type
        }
        notes["columns"] = [note for note in notes["columns"] if note["field_name"] in same]
        metadata[b"pandas"] = json.dumps(notes)
    return table.rename_columns(schema.names).replace_schema_metadata(metadata or None)


def _filled_column(column: Column, fills: Numbers) -> Column:
    keeps_type = pa.types.is_floating(column.type) or (
        is_text(plain(column[:0])) and column.null_count < len(column)
    )
    kind = column.type if keeps_type else pa.float64()
    old = plain(column) if keeps_type else column.cast(kind, safe=False)
    new = from_numpy(fills).cast(old.type, safe=False)
    return pc.if_else(from_numpy(np.isnan(fills)), old, new).cast(kind)


def _filled_series(series: Any, fills: Numbers) -> Any:
    import pandas as pd

    kind, is_hole = series.dtype, ~np.isnan(fills)
    if isinstance(kind, pd.ArrowDtype):
        return pd.arrays.ArrowExtensionArray(_filled_column(pa.array(series), fills))
    if kind.kind in "iub":
        kind = np.float64 if isinstance(kind, np.dtype | pd.SparseDtype) else pd.Float64Dtype()
    cells = series.to_numpy(object if series.dtype.kind == "O" else np.float64, True, np.nan)
    cells[is_hole] = fills[is_hole]
    return pd.Series(cells, series.index, cells.dtype).astype(kind)
