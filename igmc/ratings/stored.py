"""ratings.parquet: the cleaned ratings that shard and model folders hold."""

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
from numpy.typing import NDArray

from igmc.ratings.arrays import from_numpy, from_texts, to_numpy
from igmc.ratings.split import SPLITS
from igmc.ratings.table import VALUE_COLUMNS, Ratings

RATINGS_FILE, TITLES_FILE = "ratings.parquet", "titles.parquet"
FEEDBACK_NOTE = "igmc.feedback"  # so that the file is read again with no question asked


def encode_table(table: pa.Table, notes: dict[str, str] | None = None) -> pa.Buffer:
    sink = pa.BufferOutputStream()
    with pq.ParquetWriter(
        sink,
        table.schema,
        dictionary_pagesize_limit=1 << 28,
        compression="zstd",
        write_statistics=False,  # those of ids take most of the time
        store_schema=False,  # so that other readers see dictionary columns as plain text
        write_page_checksum=True,
    ) as writer:
        writer.write_table(table, row_group_size=1 << 23)  # each group repeats the ids
        writer.add_key_value_metadata(notes or {})
    return sink.getvalue()


def decode_table(content: pa.Buffer) -> pa.Table:
    return pq.ParquetFile(pa.BufferReader(content)).read()


def encode_ratings(
    ratings: Ratings,
    parts: NDArray[np.int8] | None = None,
    marks: dict[str, NDArray[np.bool_]] | None = None,
) -> pa.Buffer:
    # An id without a row here, such as one from a test file, must not be written.
    table = ratings.without_unused_ids().to_arrow()
    if parts is not None:
        split = pa.DictionaryArray.from_arrays(from_numpy(parts), from_texts(SPLITS))
        table = table.append_column("split", split)
    for name, column in (marks or {}).items():
        table = table.append_column(name, from_numpy(column))
    return encode_table(table, {FEEDBACK_NOTE: ratings.feedback})


def decode_ratings(
    content: pa.Buffer, names: tuple[str, ...] = SPLITS
) -> tuple[Ratings, NDArray[np.int8]]:
    """The ratings, and the place in `names` of each one's split."""
    stored = pq.ParquetFile(pa.BufferReader(content)).schema.names
    labels = [name for name in stored if name in ("user", "item", "split")]
    file = pq.ParquetFile(pa.BufferReader(content), read_dictionary=labels)
    user, item = (file.read([name])[name].combine_chunks() for name in ("user", "item"))
    [feedback] = (kind for kind, name in VALUE_COLUMNS.items() if name in stored)
    values = to_numpy(file.read([VALUE_COLUMNS[feedback]]).column(0))
    times = to_numpy(file.read(["time"]).column(0)) if "time" in stored else None
    parts = np.zeros(len(values), np.int8)
    if "split" in stored:
        split = file.read(["split"])["split"].combine_chunks()
        places = [names.index(name) for name in split.dictionary.to_pylist()]
        parts = np.array(places, np.int8)[to_numpy(split.indices)]
    codes = to_numpy(user.indices), to_numpy(item.indices)
    ratings = Ratings(user.dictionary, item.dictionary, *codes, values, times, feedback=feedback)
    return ratings, parts


def decode_marks(content: pa.Buffer, name: str) -> NDArray[np.bool_] | None:
    file = pq.ParquetFile(pa.BufferReader(content))
    return to_numpy(file.read([name]).column(0)) if name in file.schema.names else None
