"""A Parquet file, or the parts of one table."""

from typing import Any

import pyarrow as pa
from pyarrow import parquet  # read_table and pyarrow.dataset would import pandas

from igmc.errors import IgmcError
from igmc.ratings.arrays import Column
from igmc.ratings.stored import FEEDBACK_NOTE
from igmc.ratings.table import VALUE_COLUMNS
from igmc.reading.names import role_of
from igmc.reading.settings import ReadSettings
from igmc.reading.sources.bundles import Bundle
from igmc.reading.sources.file import File
from igmc.reading.sources.parts import folder_values, join, repeated, unlike_parts
from igmc.reading.sources.sheet import SAMPLE_ROWS, Sheet, no_rows
from igmc.reading.sources.tables import TableSheet


class _Part:
    def __init__(self, path: str, file: File) -> None:
        self._file, self._constants = file, folder_values(path)
        self._is_too_wide = False
        try:
            opened = parquet.ParquetFile(file.raw())
        except pa.ArrowNotImplementedError:  # Polars' 128-bit integers
            opened = parquet.ParquetFile(file.raw(), metadata=_plain_metadata(file))
            self._is_too_wide = True
        self._metadata, self.schema = opened.metadata, opened.schema_arrow
        self.names = [
            *self.schema.names,
            *(n for n in self._constants if n not in self.schema.names),
        ]
        self.rows = opened.metadata.num_rows
        note = (opened.metadata.metadata or {}).get(FEEDBACK_NOTE.encode())
        self.feedback = next((kind for kind in VALUE_COLUMNS if kind.encode() == note), None)

    def read(self, wanted: list[str], whole: bool) -> list[Column]:
        if absent := set(wanted) - set(self.names):
            raise IgmcError(
                f"{self._file.name} lacks the column {min(absent)!r} of the files beside it"
            )
        stored = [name for name in dict.fromkeys(wanted) if name in self.schema.names]
        with self._file.raw() as raw:
            part = parquet.ParquetFile(
                raw, metadata=self._metadata, page_checksum_verification=True
            )
            table = (
                part.read(stored) if whole else next(part.iter_batches(SAMPLE_ROWS, columns=stored))
            )
        return [self._column(table, name, whole) for name in wanted]

    def _column(self, table: Any, name: str, whole: bool) -> Column:
        if name not in table.column_names:
            return repeated(self._constants[name], len(table))
        if not (self._is_too_wide and table[name].type == pa.binary(16)):
            return table[name]
        if whole:  # Parquet does not say in which order their bytes are
            raise IgmcError(f"{self._file.name}: {name} holds 128-bit integers: store it as text")
        return pa.nulls(len(table))


def open_parquet(name: str, files: Bundle, settings: ReadSettings) -> Sheet:
    parts = {path: part for path, file in files.items() if (part := _Part(path, file)).rows}
    if not parts:
        raise no_rows(name)
    if len(kinds := {_kind(part.names): path for path, part in parts.items()}) > 1:
        one, other, *_ = kinds.values()
        raise unlike_parts(name, one, other)
    first = next(iter(parts.values()))
    # pandas stores its index last, but people see it, and keep a wide table's ids in it, first.
    index = (first.schema.pandas_metadata or {}).get("index_columns", [])
    names = sorted(first.names, key=lambda column: column not in index)
    if settings.no_labels or not settings.is_wide:
        names = [column for column in names if not column.startswith("__index_level_")]

    def read(positions: list[int], whole: bool) -> list[Column]:
        wanted = [names[at] for at in positions]
        loaded = [part.read(wanted, whole) for part in (parts.values() if whole else [first])]
        return [join(columns) for columns in zip(*loaded, strict=True)]

    sheet = TableSheet(name, names, read, settings)
    sheet.facts, sheet.feedback = {"format": "Parquet"}, first.feedback if len(parts) == 1 else None
    return sheet


def _kind(names: list[str]) -> frozenset[str]:
    """Parts may differ in columns that are never read, but results are not ratings."""
    return frozenset(name for name in names if role_of(name) or name == "prediction")


def _plain_metadata(file: File) -> Any:
    """With the writer's Arrow types hidden, so that Parquet's own apply."""
    with file.raw() as raw:
        length = int.from_bytes(raw.read_at(4, raw.size() - 8), "little") + 8
        footer = raw.read_at(length, raw.size() - length)
    return parquet.read_metadata(pa.BufferReader(footer.replace(b"ARROW:schema", b"ARROW:hidden")))
