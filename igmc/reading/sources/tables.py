"""Sources that already have typed columns: tables in memory."""

import re
from collections.abc import Callable, Mapping
from itertools import islice
from typing import Any

import pyarrow as pa

from igmc.errors import IgmcError
from igmc.ratings.arrays import Column, plain
from igmc.reading.cells import column_of, is_number, text_of
from igmc.reading.header import is_long_header
from igmc.reading.names import ITEM, USER, role_of
from igmc.reading.settings import ReadSettings
from igmc.reading.sources.sheet import SAMPLE_ROWS, Sheet, check_width

_is_automatic = re.compile(r"(f|_c|column_?|V)?\d+").fullmatch


class TableSheet(Sheet):
    """`read` gives the columns at some positions: all their rows, or at least the first few."""

    def __init__(
        self,
        name: str,
        names: list[str],
        read: Callable[[list[int], bool], list[Column]],
        settings: ReadSettings,
    ) -> None:
        check_width(name, len(names))
        self._read = read
        heads = [_first_cells(column) for column in read(list(range(len(names))), False)]
        if settings.is_wide:
            unnamed = settings.no_labels and not is_long_header(names)
        else:
            unnamed = all(map(_is_automatic, names))
        header = None if unnamed else [name.strip() for name in names]
        super().__init__(name, header, len(names), map(list, zip(*heads, strict=True)))
        self.facts = {"format": "table"}

    def load(self, positions: list[int]) -> list[Column]:
        return self._read(positions, True)


def _first_cells(column: Column) -> list[str]:
    head = plain(column[:SAMPLE_ROWS])
    if pa.types.is_temporal(head.type):  # as Python objects, these would import pandas
        head = head.cast(pa.string())
    return [text_of(value)[:1000] for value in head.to_pylist()]


def open_table(source: Any, settings: ReadSettings) -> Sheet:
    if hasattr(source, "iloc") and source.ndim == 2:
        named = _pandas_columns(source, settings)
    elif isinstance(source, Mapping) and all(map(_is_sequence, source.values())):
        named = list(source.items())
        if len({len(values) for values in source.values()}) > 1:
            raise IgmcError("the columns of the table differ in length")
    elif hasattr(source, "get_columns"):  # Polars
        named = [(series.name, series) for series in source.get_columns()]
    elif hasattr(source, "__arrow_c_stream__") and not hasattr(source, "dtype"):
        table = source if isinstance(source, pa.Table) else _collect(source)
        named = list(zip(table.column_names, table.columns, strict=True))
    else:
        raise IgmcError(
            "expected a path, a pandas, Polars or Arrow table, an array or a sparse matrix, "
            f"not {type(source).__name__}"
        )
    return table_of("the table", named, settings)


def table_of(name: str, named: list[tuple[Any, Any]], settings: ReadSettings) -> Sheet:
    def read(positions: list[int], whole: bool) -> list[Column]:
        return [column_of(named[at][1] if whole else _head(named[at][1])) for at in positions]

    return TableSheet(name, [text_of(label) for label, _ in named], read, settings)


def _head(values: Any) -> Any:
    if not hasattr(values, "dtype") and not isinstance(values, pa.Array | pa.ChunkedArray):
        return list(islice(values, SAMPLE_ROWS))
    return getattr(values, "iloc", values)[:SAMPLE_ROWS]


def _is_sequence(values: Any) -> bool:
    return hasattr(values, "__len__") and not isinstance(values, str | Mapping)


def _collect(source: Any) -> pa.Table:
    return pa.RecordBatchReader.from_stream(source).read_all()


def _pandas_columns(frame: Any, settings: ReadSettings) -> list[tuple[Any, Any]]:
    """An index is data if it has a name, or if it is where a wide table keeps its ids."""
    columns = [(name, frame.iloc[:, at]) for at, name in enumerate(frame.columns)]
    if settings.no_labels and not is_long_header(list(map(text_of, frame.columns))):
        return columns
    ids_in_index = settings.is_wide and bool(columns) and _has_ids_in_index(frame)
    levels = [
        (name, frame.index.get_level_values(at).to_series())
        for at, name in enumerate(frame.index.names)
        if ids_in_index or (name is not None and name not in frame.columns)
    ]
    return levels + columns


def _has_ids_in_index(wide: Any) -> bool:
    first = text_of(wide.columns[0])
    if role_of(first) in (USER, ITEM):
        return False
    only_counts_rows = wide.index.names == [None] and type(wide.index).__name__ == "RangeIndex"
    if not only_counts_rows or is_number(first):
        return True
    if wide.dtypes.iloc[0].kind in "OU":
        return False
    raise IgmcError(
        f"the wide table's first column, {first!r}, may hold ids or ratings: "
        "put the ids in a named index, with set_index or rename_axis, or pass no_labels=True"
    )
