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
NO_NODES, NO_NUMBERS = np.empty(0, np.int32), np.empty(0)

# Lookup rows for the heaviest users get this much memory: a fixed part, or a share of the graph's.
DENSE_BYTES = 64 << 20
DENSE_BYTES_PER_RATING = 8
SHARED_ITEMS = 4096  # their sums take up to 134 MB


class GraphArrays(NamedTuple):
    keys: Arrays
    sides: tuple[Arrays, Arrays]
    dense: Arrays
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
    relations, is_gone = scale.relations(values), np.isnan(values)
    relations[is_gone] = _core.NO_RATING
    scores = scale.scores(np.nan_to_num(values) if is_gone.any() else values)
    return users, items, relations, scores, values, NO_NUMBERS if times is None else times


def build_graph(ratings: Ratings, scale: Scale, *, exact: bool = False) -> GraphArrays:
    """An `exact` graph also keeps the ratings as given, and so can give them back."""
    keys = id_keys(ratings.user_ids), id_keys(ratings.item_ids)
    *edges, values, times = edges_of(
        scale, ratings.users, ratings.items, ratings.values, ratings.times
    )
    sides = _core.build_rows(keys, (*edges, values if exact else NO_NUMBERS, times))
    shared_items = SHARED_ITEMS if scale.rounds_offsets else None
    return GraphArrays(keys, sides, _dense_rows(sides, keys[ITEM], len(ratings)), shared_items)


def _dense_rows(
    sides: tuple[Arrays, Arrays], item_keys: NDArray[np.uint64], ratings: int
) -> Arrays:
    offsets, items, relations, *_ = sides[USER]
    degrees = np.diff(offsets)
    by_popularity = np.lexsort((item_keys, -np.diff(sides[ITEM][0])))
    columns = np.argsort(by_popularity).astype(np.int32)
    width = len(columns) + 1
    count = max(DENSE_BYTES, DENSE_BYTES_PER_RATING * ratings) // width
    users = np.sort(np.argsort(-degrees, kind="stable")[:count]).astype(np.int32)
    is_dense = np.zeros(len(degrees), bool)
    is_dense[users] = True
    entries = np.repeat(is_dense, degrees)
    cells = np.zeros(len(users) * width + _core.DENSE_WINDOW, np.uint8)
    row_starts = np.repeat(np.arange(len(users)) * width, degrees[users])
    cells[row_starts + columns[items[entries]]] = relations[entries] + 1
    return users, columns, cells
