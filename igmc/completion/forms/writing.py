"""A filled matrix to a file: in the form that it came in, or in that of another suffix."""

import io
import os
from collections.abc import Callable, Iterator
from functools import partial
from typing import Any

import numpy as np
import pyarrow as pa
from numpy.lib import format as npy

from igmc.completion.forms.frames import as_stored
from igmc.completion.forms.matrix import Blocks, Matrix
from igmc.completion.forms.sheets import SheetMatrix
from igmc.completion.forms.text import write_text
from igmc.errors import IgmcError
from igmc.folders.files import write_file, writing
from igmc.locations import Location, shown
from igmc.reading.settings import ReadSettings
from igmc.reading.sources.file import File
from igmc.reading.sources.text import TextSheet
from igmc.reading.sources.workbook import Worksheet
from igmc.reading.write import FORMATS, check_destination, write_table

type Writer = Callable[[Blocks, Location], None]

EXCEL_SHAPE = 1_048_575, 16_384
_TEXT_SUFFIXES = {",": ".csv", ";": ".csv", "\t": ".tsv"}


def writer_for(matrix: Matrix, source: Any, out: Location, settings: ReadSettings) -> Writer:
    """It refuses what it cannot write now, before any long work."""
    own = _own_suffixes(matrix)
    suffix = check_destination(
        out, dict.fromkeys([*own, *FORMATS, ".xlsx", ".npy", ".npz", ".mtx"])
    )
    header = matrix.header is not None
    if suffix in own:
        assert isinstance(matrix, SheetMatrix)
        if isinstance(matrix.sheet, TextSheet):
            return partial(write_text, matrix, settings=settings)
        from igmc.completion.forms.workbooks import write_into_workbook

        return partial(write_into_workbook, matrix)
    if suffix == ".xlsx":
        from igmc.completion.forms.workbooks import write_new_workbook

        if np.greater(matrix.known.shape, EXCEL_SHAPE).any():
            raise IgmcError(f"{matrix.name} is too large for a workbook: end --out in .csv")
        return lambda blocks, out: write_new_workbook(matrix.tables(blocks), out, header)
    if suffix == ".npy":
        return partial(_write_npy, matrix)
    if suffix in (".npz", ".mtx"):
        return partial(_write_whole, matrix, suffix)
    if "json" in suffix and matrix.header and len(set(matrix.header)) < len(matrix.header):
        raise IgmcError(f"JSON cannot hold the repeated labels of {matrix.name}: end --out in .csv")
    if suffix == ".parquet" and (schema := _parquet_schema(matrix, source)):
        return lambda blocks, out: write_table(_as_parquet(matrix.tables(blocks), schema), out)
    return lambda blocks, out: write_table(matrix.tables(blocks), out, header)


def beside(out: Location, word: str) -> str:
    """filled.csv gives filled.low.csv."""
    location, name = os.fspath(out), os.path.basename(shown(out))
    stem, suffix = os.path.splitext(name)
    start, _, end = location.rpartition(name)
    return f"{start}{stem}.{word}{suffix}{end}"


def _own_suffixes(matrix: Matrix) -> list[str]:
    """Those under which the file that was given can be written back."""
    match getattr(matrix, "sheet", None):
        case TextSheet(file=file, facts=facts):
            return [*filter(None, (file.suffix, _TEXT_SUFFIXES.get(facts["separator"]), ".txt"))]
        case Worksheet(file=file) if file.suffix in (".xlsx", ".xlsm"):
            return [file.suffix, ".xlsx"]
    return []


def _write_npy(matrix: Matrix, blocks: Blocks, out: Location) -> None:
    with writing(out) as stream:
        for at, block in enumerate(matrix.numbers(blocks)):
            if at == 0:
                shape = matrix.known.shape[0], block.shape[1]
                top = {"descr": block.dtype.str, "fortran_order": False, "shape": shape}
                npy.write_array_header_1_0(stream, top)
            stream.write(block.tobytes())


def _write_whole(matrix: Matrix, suffix: str, blocks: Blocks, out: Location) -> None:
    from scipy.io import mmwrite
    from scipy.sparse import issparse, save_npz

    filled, content = matrix.as_array(np.vstack([fills for _, fills in blocks])), io.BytesIO()
    if suffix == ".mtx":
        mmwrite(content, filled, symmetry="general")
    else:
        (save_npz if issparse(filled) else np.savez)(content, filled)
    write_file(out, content.getbuffer())


def _parquet_schema(matrix: Matrix, source: Any) -> pa.Schema | None:
    """Of the one file that the matrix is, if it is one. It may say where pandas's index is."""
    from pyarrow import parquet

    if not (isinstance(matrix, SheetMatrix) and matrix.sheet.facts.get("format") == "Parquet"):
        return None
    file = File(source)
    if file.suffix != ".parquet" or not file.filesystem.get_file_info(file.path).is_file:
        return None
    schema = parquet.read_schema(file.raw())
    return schema if len(schema) == matrix.sheet.width else None


def _as_parquet(tables: Iterator[pa.Table], schema: pa.Schema) -> Iterator[pa.Table]:
    index = (schema.pandas_metadata or {}).get("index_columns", [])
    as_read = np.argsort([name not in index for name in schema.names], kind="stable")
    return (as_stored(table.select(np.argsort(as_read).tolist()), schema) for table in tables)
