"""Results as CSV, TSV, Parquet or JSON."""

import csv
import io
import json
import os
import sys
from collections.abc import Collection, Iterable, Iterator
from typing import Any, TextIO

import pyarrow as pa
import pyarrow.compute as pc
from pyarrow import fs

from igmc.errors import IgmcError
from igmc.folders.files import writing
from igmc.locations import Location, is_uri, locate, shown
from igmc.ratings.arrays import Column, from_texts, is_text, plain
from igmc.reading.formulas import defuse_formulas

FORMATS = (".csv", ".tsv", ".parquet", ".json", ".jsonl")
_BLOCK_ROWS = 65_536


def check_destination(destination: Location, formats: Collection[str] = FORMATS) -> str:
    """The format's suffix. Call this before long work, so that a mistake does not waste it."""
    name = shown(destination)
    suffix = os.path.splitext(name)[1].lower()
    if suffix not in formats:
        raise IgmcError(
            f"cannot tell which format {name} should have: end it in one of {', '.join(formats)}"
        )
    filesystem, path = locate(destination)
    if filesystem.get_file_info(path).type == fs.FileType.Directory:
        raise IgmcError(f"cannot write {name}: it is a folder")
    if not is_uri(destination) and not os.path.isdir(os.path.dirname(path)):
        raise IgmcError(f"cannot write {name}: its folder does not exist")
    return suffix


def write_table(
    batches: pa.Table | Iterable[pa.Table], destination: Location | None, header: bool = True
) -> None:
    """Writes tables of one schema as they come. Without a destination, CSV goes to stdout.

    Without `header`, CSV and TSV have no row of names.
    """
    tables = iter([batches] if isinstance(batches, pa.Table) else batches)
    if destination is None:
        if isinstance(sys.stdout, io.TextIOWrapper):  # the locale may not be able to spell an id
            sys.stdout.reconfigure(encoding="utf-8")
        _write_delimited(tables, sys.stdout, ",", header)
        return
    suffix = check_destination(destination)
    with writing(destination) as stream:
        _write(tables, stream, suffix, header)


def _write(tables: Iterator[pa.Table], stream: pa.NativeFile, suffix: str, header: bool) -> None:
    if suffix == ".parquet":
        _write_parquet(tables, stream)
        return
    with io.TextIOWrapper(stream, "utf-8", newline="") as text:
        if suffix in (".csv", ".tsv"):
            _write_delimited(tables, text, "," if suffix == ".csv" else "\t", header)
        elif suffix == ".jsonl":
            text.writelines(f"{record}\n" for record in _json_records(tables))
        else:
            text.write("[")
            for at, record in enumerate(_json_records(tables)):
                text.write(f"{',' if at else ''}\n{record}")
            text.write("\n]\n")


def _write_parquet(tables: Iterator[pa.Table], stream: pa.NativeFile) -> None:
    from pyarrow import parquet

    first = next(tables, pa.table({}))
    with parquet.ParquetWriter(stream, first.schema, write_page_checksum=True) as writer:
        writer.write_table(first)
        for table in tables:
            writer.write_table(table)


def _write_delimited(
    tables: Iterator[pa.Table], text: TextIO, separator: str, header: bool
) -> None:
    writer = csv.writer(text, delimiter=separator, lineterminator="\n")
    for at, table in enumerate(tables):
        if header and at == 0:
            writer.writerow(_spreadsheet_cells(from_texts(table.column_names)))
        for block in table.to_batches(_BLOCK_ROWS):
            writer.writerows(zip(*map(_spreadsheet_cells, block.columns), strict=True))


def _spreadsheet_cells(column: Column) -> list[Any]:
    column = plain(column)
    if pa.types.is_list(column.type):
        column = pc.binary_join(column, from_texts([" | "])[0])
    return _python_values(defuse_formulas(column) if is_text(column) else column)


def _json_records(tables: Iterator[pa.Table]) -> Iterator[str]:
    for table in tables:
        for block in table.to_batches(_BLOCK_ROWS):
            for row in zip(*map(_python_values, block.columns), strict=True):
                yield json.dumps(
                    dict(zip(block.schema.names, row, strict=True)), ensure_ascii=False
                )


def _python_values(column: Column) -> list[Any]:
    if pa.types.is_float32(column.type):  # 3.7, not 3.700000047683716
        column = column.cast(pa.string()).cast(pa.float64())
    if pa.types.is_floating(column.type):  # JSON has no NaN
        column = pc.if_else(pc.is_finite(column), column, pa.nulls(1, column.type)[0])
    return column.to_pylist()
