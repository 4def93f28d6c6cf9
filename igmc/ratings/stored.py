"""ratings.parquet: the cleaned ratings that shard and model folders hold."""

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
from numpy.typing import NDArray

from igmc.ratings.arrays import from_numpy, from_texts, to_numpy
from igmc.ratings.split import SPLITS
from igmc.ratings.table import Ratings

RATINGS_FILE, TITLES_FILE = "ratings.parquet", "titles.parquet"


def encode_table(table: pa.Table) -> pa.Buffer:
    sink = pa.BufferOutputStream()
    # Without the Arrow schema, other readers see dictionary columns as plain text.
    pq.write_table(table, sink, compression="zstd", store_schema=False, write_page_checksum=True)
    return sink.getvalue()


def decode_table(content: pa.Buffer) -> pa.Table:
    return pq.ParquetFile(pa.BufferReader(content)).read()


def encode_ratings(
    ratings: Ratings, parts: NDArray[np.int8] | None = None, names: tuple[str, ...] = SPLITS
) -> pa.Buffer:
    # An id without a row here, such as one from a test file, must not be written.
    table = ratings.without_unused_ids().to_arrow()
    if parts is not None:
        split = pa.DictionaryArray.from_arrays(from_numpy(parts), from_texts(names))
        table = table.append_column("split", split)
    return encode_table(table)


def decode_ratings(
    content: pa.Buffer, names: tuple[str, ...] = SPLITS
) -> tuple[Ratings, NDArray[np.int8]]:
    """The ratings, and each one's place in `names`."""
    file = pq.ParquetFile(pa.BufferReader(content))
    labels = [name for name in file.schema.names if name != "rating"]
    file = pq.ParquetFile(pa.BufferReader(content), read_dictionary=labels)
    user, item = (file.read([name])[name].combine_chunks() for name in ("user", "item"))
    values = to_numpy(file.read(["rating"])["rating"])
    parts = np.zeros(len(values), np.int8)
    if "split" in labels:
        split = file.read(["split"])["split"].combine_chunks()
        places = [names.index(name) for name in split.dictionary.to_pylist()]
        parts = np.array(places, np.int8)[to_numpy(split.indices)]
    codes = to_numpy(user.indices), to_numpy(item.indices)
    return Ratings(user.dictionary, item.dictionary, *codes, values), parts
