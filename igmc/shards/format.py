"""A shard: one Parquet file with a row for each pair."""

import pyarrow as pa
import pyarrow.parquet as pq

from igmc.subgraphs.graph import ITEM, USER

# Guided shards repeat some training pairs with one target's history cut short. Real data holds
# few newcomers, so the model practises on these.
THINNED_SIDES = {"new-user": USER, "new-item": ITEM}
TRAINING_SPLITS = ("train", *THINNED_SIDES)
ENCODINGS_FILE = "features.json"
NODE_INPUTS = "node inputs"  # among a run's inputs: their names
# Bytes of a mean subgraph. Past this, zstd takes several times as long as extraction does, and lz4
# is about twice as fast to write and to read, for a quarter more disk.
LARGE = 4000


def subgraph_column(draw: int) -> str:
    """Each draw has a column of its own, so that an epoch reads only the one it needs."""
    return f"subgraph_{draw + 1}" if draw else "subgraph"


def shard_schema(draws: int) -> pa.Schema:
    columns = {"user": pa.string(), "item": pa.string(), "rating": pa.float64()}
    columns |= dict.fromkeys(("num_users", "num_items", "num_edges"), pa.int32())
    columns |= dict.fromkeys(map(subgraph_column, range(draws)), pa.large_binary())
    return pa.schema(pa.field(name, kind, nullable=False) for name, kind in columns.items())


def encode_shard(table: pa.Table, rows_per_group: int) -> pa.Buffer:
    """The same table gives the same bytes, as its columns are single chunks."""
    is_large = "subgraph" in table.column_names and table["subgraph"].nbytes > LARGE * len(table)
    sink = pa.BufferOutputStream()
    pq.write_table(
        table,
        sink,
        row_group_size=rows_per_group,
        compression="lz4" if is_large else "zstd",
        compression_level=1,
        use_dictionary=False,
        write_statistics=False,
        write_page_checksum=True,
    )
    return sink.getvalue()


def open_shard(source: pa.NativeFile) -> pq.ParquetFile:
    return pq.ParquetFile(source, page_checksum_verification=True, pre_buffer=False)
