"""The rating graph as flat arrays, which the extension reads in place."""

from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from igmc import _core
from igmc.ratings.scale import Scale
from igmc.ratings.table import Ratings

USER, ITEM = 0, 1
type Arrays = tuple[NDArray[Any], ...]
type DenseRows = tuple[NDArray[np.int32], NDArray[np.int32], NDArray[np.uint8], bool]
NO_NODES, NO_NUMBERS = np.empty(0, np.int32), np.empty(0)

# Lookup rows for the heaviest users get so many cells: a fixed number, or a share of the graph's.
# Who has such a row decides the order of a subgraph's edges, so these are part of its format.
DENSE_CELLS = 64 << 20
DENSE_CELLS_PER_RATING = 8
SHARED_ITEMS = 4096  # their sums take up to 134 MB
HALF_CELL_RELATIONS = 15  # as many as half a byte holds, beside 0 for none
CACHE_LINE = 64
CACHED_VALUES = 1 << 15  # converted at a time, so that no copy of them all is made


class GraphArrays(NamedTuple):
    keys: Arrays
    sides: tuple[Arrays, Arrays]
    dense: DenseRows
    shared_items: int | None  # among which the guide keeps its sums; see csrc/guide/commons.hpp

    def open(self, newcomers: Arrays = (NO_NODES, NO_NODES)) -> _core.Graph:
        return _core.Graph(*self, newcomers)


def id_keys(ids: pa.StringArray) -> NDArray[np.uint64]:
    """A hash of each id's text. All sampling follows from these, never from dense ids."""
    _, offsets, text = ids.buffers()
    ends = np.frombuffer(offsets, np.int32)[ids.offset : ids.offset + len(ids) + 1]
    return _core.hash_ids(np.frombuffer(text or b"", np.uint8), ends)


def edges_of(
    scale: Scale,
    users: NDArray[np.int32],
    items: NDArray[np.int32],
    values: NDArray[np.float64],
    times: NDArray[np.float64] | None = None,
) -> Arrays:
    """As the extension takes them. In an edit, a NaN takes the rating out."""
    relations, scores = np.empty(len(values), np.uint8), np.empty(len(values), np.int16)
    for start in range(0, len(values), CACHED_VALUES):
        part = slice(start, start + CACHED_VALUES)
        some = values[part]
        relations[part] = scale.relations(some)
        if (is_gone := np.isnan(some)).any():
            relations[part][is_gone], some = _core.NO_RATING, np.nan_to_num(some)
        scores[part] = scale.scores(some)
    return users, items, relations, scores, values, NO_NUMBERS if times is None else times


def build_graph(
    ratings: Ratings, scale: Scale, *, exact: bool = False, threads: int = 1
) -> GraphArrays:
    """An `exact` graph also keeps the ratings as given, and so can give them back."""
    keys = id_keys(ratings.user_ids), id_keys(ratings.item_ids)
    *edges, values, times = edges_of(
        scale, ratings.users, ratings.items, ratings.values, ratings.times
    )
    sides = _core.build_rows(keys, (*edges, values if exact else NO_NUMBERS, times), threads)
    shared_items = SHARED_ITEMS if scale.rounds_offsets else None
    return GraphArrays(keys, sides, _dense_rows(sides, keys[ITEM]), shared_items)


def _dense_rows(sides: tuple[Arrays, Arrays], item_keys: NDArray[np.uint64]) -> DenseRows:
    offsets, _, relations, *_ = sides[USER]
    by_popularity = np.lexsort((item_keys, -np.diff(sides[ITEM][0])))
    columns = np.argsort(by_popularity).astype(np.int32)
    count = max(DENSE_CELLS, DENSE_CELLS_PER_RATING * len(relations)) // (len(columns) + 1)
    users = np.sort(np.argsort(-np.diff(offsets), kind="stable")[:count]).astype(np.int32)
    halves = bool(relations.max(initial=0) < HALF_CELL_RELATIONS)
    width = (len(columns) >> halves) + 1
    if width > CACHE_LINE:
        width += -width % CACHE_LINE
    size = len(users) * width + _core.DENSE_WINDOW
    memory = np.zeros(size + CACHE_LINE, np.uint8)
    dense = users, columns, memory[-memory.ctypes.data % CACHE_LINE :][:size], halves
    _core.fill_dense_rows(sides, dense)
    return dense
