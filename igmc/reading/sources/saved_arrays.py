"""Files of NumPy, SciPy and Matrix Market.

Their libraries make room for whatever size a header declares, so it is checked against the file.
"""

import codecs
import io
import math
import zipfile
from collections.abc import Iterator
from contextlib import contextmanager
from typing import IO, Any

import numpy as np
from numpy.lib import format as npy

from igmc.errors import IgmcError
from igmc.reading.settings import ReadSettings
from igmc.reading.sources.file import File
from igmc.reading.sources.matrices import open_matrix
from igmc.reading.sources.sheet import Sheet
from igmc.reading.sources.tables import table_of
from igmc.reading.sources.zips import check_members

MAX_SIDE = 2**31 - 1


def open_npy(file: File, settings: ReadSettings) -> Sheet:
    content = file.read()
    with _naming(file, "a NumPy array"):
        _check_header(io.BytesIO(content), len(content))
        array = np.load(io.BytesIO(content), allow_pickle=False)
    return open_matrix(file.name, array, settings)


def open_npz(file: File, settings: ReadSettings) -> Sheet:
    content = file.read()
    with _naming(file, "NumPy arrays"), zipfile.ZipFile(io.BytesIO(content)) as archive:
        check_members(file, len(content), archive.infolist())
        for member in archive.infolist():
            with archive.open(member) as stream:
                _check_header(stream, member.file_size)
        saved = np.load(io.BytesIO(content), allow_pickle=False)
        is_sparse = {"format", "shape", "data"} <= saved.keys()
        arrays = {"": _sparse(content)} if is_sparse else dict(saved)
        if arrays.keys() == {"data", "mask"}:
            arrays = {"": np.ma.masked_array(**arrays)}
    shapes = {array.shape for array in arrays.values()}
    if len(arrays) == 1:
        return open_matrix(file.name, arrays.popitem()[1], settings)
    if len(shapes) == 1 and len(shapes.pop()) == 1:
        return table_of(file.name, list(arrays.items()), settings)
    raise IgmcError(
        f"{file.name} holds {len(arrays):,} arrays ({', '.join(list(arrays)[:10])}): "
        f"name one, as {file.name}/NAME.npy"
    )


def open_matrix_market(file: File, settings: ReadSettings) -> Sheet:
    from scipy.io import mminfo, mmread

    content = file.read().removeprefix(codecs.BOM_UTF8).strip() + b"\n"
    with _naming(file, "Matrix Market"):
        rows, columns, entries, form, *_ = mminfo(io.BytesIO(content))
        _check_size((rows, columns), rows * columns if form == "array" else entries, len(content))
        matrix = mmread(io.BytesIO(content), spmatrix=False)
    return open_matrix(file.name, matrix, settings if settings.is_wide else settings.as_matrix())


def _sparse(content: bytes) -> Any:
    from scipy.sparse import load_npz

    matrix = load_npz(io.BytesIO(content))
    _check_size(matrix.shape, 0, 0)
    if matrix.format == "dia":  # converting it takes memory for every declared row
        raise ValueError("it is stored by diagonals; save its .tocsr()")
    if matrix.format != "coo":
        matrix.check_format()  # SciPy's loops trust the indices
    return matrix


def _check_header(stream: IO[bytes], size: int) -> None:
    is_first = npy.read_magic(stream) == (1, 0)
    shape, _, kind = (npy.read_array_header_1_0 if is_first else npy.read_array_header_2_0)(stream)
    if kind.hasobject:
        raise ValueError("it holds pickled objects, which could run code; save numbers or text")
    _check_size(shape, math.prod(shape) * max(kind.itemsize, 1), size)


def _check_size(shape: tuple[int, ...], least_bytes: int, size: int) -> None:
    if max(shape, default=0) > MAX_SIDE:
        raise ValueError(f"its shape, {shape}, is past the limit of {MAX_SIDE:,} a side")
    if least_bytes > size:
        raise ValueError(f"it declares more values than its {size:,} bytes can hold")


@contextmanager
def _naming(file: File, form: str) -> Iterator[None]:
    try:
        yield
    except IgmcError:
        raise
    except (ValueError, TypeError, KeyError, OverflowError, NotImplementedError) as error:
        raise IgmcError(f"{file.name} cannot be read as {form}: {error}") from None
