"""Arrow arrays to and from NumPy and text.

`pa.array`, `pa.scalar` and `to_numpy` import pandas, which takes longer than reading most files.
"""

from collections.abc import Sequence
from typing import Any
from uuid import UUID

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from igmc.errors import IgmcError

type Column = pa.Array | pa.ChunkedArray


def from_numpy(numbers: NDArray[Any]) -> pa.Array:
    if numbers.dtype == bool:
        return from_numpy(numbers.view(np.uint8)).cast(pa.bool_())
    data = pa.py_buffer(np.ascontiguousarray(numbers))
    return pa.Array.from_buffers(pa.from_numpy_dtype(numbers.dtype), len(numbers), [None, data])


def from_texts(texts: Sequence[str]) -> pa.StringArray:
    try:
        encoded = [text.encode() for text in texts]
    except UnicodeEncodeError as error:
        raise IgmcError(
            f"{error.object[:60]!a} is not valid Unicode: it was decoded with the wrong encoding"
        ) from None
    offsets = np.cumsum([0, *map(len, encoded)]).astype(np.int32)
    buffers = [None, pa.py_buffer(offsets), pa.py_buffer(b"".join(encoded))]
    return pa.Array.from_buffers(pa.string(), len(encoded), buffers)


def to_numpy(column: Column, null: float = np.nan) -> NDArray[Any]:
    """A writable copy of a numeric or Boolean column."""
    if pa.types.is_boolean(column.type):
        return to_numpy(column.cast(pa.uint8()), null=0).view(bool)
    if column.null_count:
        column = pc.coalesce(column, from_numpy(np.array([null])).cast(column.type)[0])
    chunks = column.chunks if isinstance(column, pa.ChunkedArray) else [column]
    if not len(column):
        chunks = [from_numpy(np.empty(0)).cast(column.type)]
    return np.concatenate([np.from_dlpack(chunk) for chunk in chunks])


def distinct(column: Column) -> tuple[pa.Array, NDArray[np.int32]]:
    """The values in order of first appearance, null included, and each row's place among them."""
    encoded = pc.dictionary_encode(column, null_encoding="encode")
    chunks = encoded.chunks if isinstance(encoded, pa.ChunkedArray) else [encoded]
    if not chunks:
        return pa.nulls(0, column.type), np.empty(0, np.int32)
    return chunks[-1].dictionary, to_numpy(pa.chunked_array([chunk.indices for chunk in chunks]))


def plain(column: Column) -> Column:
    """Without the encodings, from categoricals or Polars, that compute functions reject."""
    if pa.types.is_dictionary(column.type):
        chunks = column.chunks if isinstance(column, pa.ChunkedArray) else [column]
        decoded = [plain(chunk.dictionary).take(chunk.indices) for chunk in chunks]
        if not decoded:
            return plain(pa.nulls(0, column.type.value_type))
        return pa.chunked_array(decoded) if isinstance(column, pa.ChunkedArray) else decoded[0]
    if isinstance(column.type, pa.UuidType):
        values, codes = distinct(column.cast(column.type.storage_type))
        texts = [str(UUID(bytes=value)) if value else "" for value in values.to_pylist()]
        ids = from_texts(texts).take(from_numpy(codes))
        return pa.chunked_array([ids]) if isinstance(column, pa.ChunkedArray) else ids
    if isinstance(column.type, pa.BaseExtensionType):
        return plain(column.cast(column.type.storage_type))
    if pa.types.is_string_view(column.type) or pa.types.is_null(column.type):
        return column.cast(pa.large_string())
    return column.cast(pa.float32()) if pa.types.is_float16(column.type) else column


def is_text(column: Column) -> bool:
    return pa.types.is_string(column.type) or pa.types.is_large_string(column.type)


def trimmed_text(column: Column) -> Column:
    """Each value as text without surrounding space, and null as the empty text."""
    return pc.utf8_trim_whitespace(pc.coalesce(column.cast(pa.string()), from_texts([""])[0]))


def places_in_runs(owners: NDArray[Any]) -> NDArray[np.intp]:
    """Each row's place among those of its owner. `owners` is sorted."""
    return np.arange(len(owners)) - np.searchsorted(owners, owners)
