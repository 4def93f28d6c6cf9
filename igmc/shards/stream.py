"""Streams shards as batches, in memory that does not grow with them.

An epoch shuffles the row groups of all shards, reads a window of them at a time, and shuffles the
rows of each window. The order depends only on the shuffle's key.
"""

from collections.abc import Iterable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from typing import NamedTuple, Self

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from igmc.ratings.arrays import from_numpy, to_numpy
from igmc.runtime import prefetch
from igmc.shards.folder import RowGroup, ShardFolder
from igmc.shards.format import open_shard, subgraph_column
from igmc.subgraphs.packed import Subgraphs

WINDOW_GROUPS = 16


class Batch(NamedTuple):
    subgraphs: Subgraphs
    ratings: NDArray[np.float64]
    rows: NDArray[np.uint64]  # each pair's place in its split
    window: pa.Table
    start: int

    @classmethod
    def of(cls, table: pa.Table) -> Self:
        table = table.combine_chunks()
        subgraphs = Subgraphs.from_arrow(table["subgraph"].chunk(0))
        return cls(subgraphs, to_numpy(table["rating"]), to_numpy(table["row"]), table, 0)

    @property
    def size(self) -> int:
        return len(self.ratings)

    def part(self, start: int, stop: int) -> Self:
        views = self.ratings[start:stop], self.rows[start:stop]
        return type(self)(self.subgraphs.rows(start, stop), *views, self.window, self.start + start)

    def table(self) -> pa.Table:
        return self.window.slice(self.start, self.size)


class Epoch(NamedTuple):
    groups: Sequence[RowGroup]
    shuffle_key: Sequence[int] | None = None  # None keeps the stored order
    skipped_rows: int = 0
    turn: int = 0  # which draw to read; the count wraps around


def stream_batches(
    shards: ShardFolder, epochs: Iterable[Epoch], batch_size: int, *, ids: bool = False
) -> Iterator[Batch]:
    """Full batches, but for the last of each epoch. With `ids`, their tables have user and item."""
    columns = ["rating", *(["user", "item"] if ids else [])]
    pieces = (
        piece
        for epoch in epochs
        for piece in _aligned(_windows(shards, epoch, columns), batch_size)
    )
    for piece in prefetch(pieces):
        for whole in piece:
            for start in range(0, whole.size, batch_size):
                yield whole.part(start, start + batch_size)


def _aligned(windows: Iterator[pa.Table], batch_size: int) -> Iterator[list[Batch]]:
    """Cuts windows into whole numbers of batches. Only a batch that spans two is copied."""
    rest = None
    for window in windows:
        pieces: list[pa.Table] = []
        if rest:
            missing = batch_size - len(rest)
            rest, window = pa.concat_tables([rest, window[:missing]]), window[missing:]
            if len(rest) < batch_size:
                continue
            pieces.append(rest)
        whole = len(window) - len(window) % batch_size
        yield [Batch.of(piece) for piece in (*pieces, window[:whole]) if piece]
        rest = window[whole:]
    if rest:
        yield [Batch.of(rest)]


def _windows(shards: ShardFolder, epoch: Epoch, columns: list[str]) -> Iterator[pa.Table]:
    groups, key, skipped, turn = epoch
    draw = subgraph_column(turn % shards.settings.draws)
    if key is not None:
        turns = np.random.default_rng([*key, 0]).permutation(len(groups))
        groups = [groups[at] for at in turns.tolist()]
    for first in range(0, len(groups), WINDOW_GROUPS):
        chosen = groups[first : first + WINDOW_GROUPS]
        rows = sum(group.rows for group in chosen)
        if skipped < rows:
            # An object store's latency is hidden by asking for the whole window at once.
            with ThreadPoolExecutor(len(chosen)) as pool:
                each = map if shards.files.is_local else pool.map
                window = pa.concat_tables(each(partial(_read, shards, [*columns, draw]), chosen))
            window = window.rename_columns({draw: "subgraph"})
            if key is None:
                yield window[skipped:]
            else:
                order = np.random.default_rng([*key, 1 + first]).permutation(rows)
                yield window.take(from_numpy(order[skipped:]))
        skipped = max(0, skipped - rows)


def _read(shards: ShardFolder, columns: list[str], group: RowGroup) -> pa.Table:
    try:
        with shards.files.open(group.file) as file:
            table = open_shard(file).read_row_group(group.number, columns, use_threads=False)
        rows = np.arange(group.first_row, group.first_row + group.rows, dtype=np.uint64)
        return table.append_column("row", from_numpy(rows))
    except (OSError, pa.ArrowException) as error:
        raise shards.fault(group.file, f"could not be read: {error}") from error
