"""Fingerprints of values. Those of Parquet bytes would change with the version of pyarrow."""

import json
from collections.abc import Iterator
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from igmc.folders.files import checksum
from igmc.ratings.arrays import Column, is_text, plain, to_numpy


def table_fingerprint(table: pa.Table) -> str:
    """The same for the same names and values, however they are chunked, sliced or encoded."""
    shape = json.dumps([table.column_names, table.num_rows]).encode()
    return checksum(shape, *(checksum(*_parts(column)).encode() for column in table.columns))


def _parts(column: Column) -> Iterator[Any]:
    column = plain(column)
    yield np.packbits(to_numpy(column.is_null()))
    column = column.drop_null()
    if not len(column):
        return
    if is_text(column):
        texts = pa.concat_arrays(pa.chunked_array(column.cast(pa.large_string())).chunks)
        offsets = np.frombuffer(texts.buffers()[1], np.int64, len(texts) + 1)
        yield from (offsets, texts.buffers()[2][: offsets[-1]])
    elif pa.types.is_nested(column.type):
        yield to_numpy(pc.list_value_length(column)).astype(np.int64)
        yield from _parts(pc.list_flatten(column))
    else:
        kind = pa.float64() if pa.types.is_floating(column.type) else pa.int64()
        yield to_numpy(column.cast(kind))
