"""Small rating matrices, and a reader of packed subgraphs that shares no code with ours."""

from typing import NamedTuple

import numpy as np
import pyarrow as pa
from hypothesis import strategies as st
from scipy import sparse

from igmc.ratings.scale import Scale
from igmc.ratings.table import Ratings
from igmc.subgraphs.extractor import Extractor
from igmc.subgraphs.graph import build_graph
from igmc.subgraphs.settings import SubgraphSettings

STARS = Scale(1.0, 5.0, 3.0, 1.25, (1.0, 2.0, 3.0, 4.0, 5.0))


def random_matrix(seed, users, items, density, hubs=False):
    """Ratings 1 to 5, and 0 for none."""
    random = np.random.default_rng(seed)
    rated = random.random((users, items)) < density
    if hubs:
        rated[random.integers(users)] = rated[:, random.integers(items)] = True
    return rated * random.integers(1, 6, (users, items))


matrices = st.builds(
    random_matrix,
    st.integers(0, 2**32),
    st.integers(1, 30),
    st.integers(1, 30),
    st.sampled_from([0, 0.03, 0.1, 0.3, 0.9]),
    st.booleans(),
)


def as_ratings(matrix):
    cells = sparse.coo_array(matrix)
    user_ids = pa.array([f"u{n}" for n in range(cells.shape[0])])
    item_ids = pa.array([f"i{n}" for n in range(cells.shape[1])])
    nodes = cells.row.astype(np.int32), cells.col.astype(np.int32)
    return Ratings(user_ids, item_ids, *nodes, cells.data.astype(float))


def extractor_for(matrix, scale=STARS, **settings):
    settings = SubgraphSettings(**{"preset": "paper", **settings})
    return Extractor(build_graph(as_ratings(matrix), scale).open(), settings)


def ids(*values):
    return np.array(values, np.int32).ravel()


class Decoded(NamedTuple):
    user_labels: np.ndarray
    item_labels: np.ndarray
    inputs: np.ndarray  # users, then items
    relations: sparse.csr_array  # relation + 1


def decode(packed):
    packed = bytes(packed)
    users, items, edges, width = np.frombuffer(packed, "<u4", 4).tolist()
    index = "u1" if items < 2**8 else "<u2" if items < 2**16 else "<u4"
    layout = [("u1", users), ("u1", items), ("i1", (users + items) * width)]
    layout += [(index, users), (index, edges), ("u1", edges)]
    at, parts = 16, []
    for kind, count in layout:
        parts.append(np.frombuffer(packed, kind, count, at).astype(np.int64))
        at += count * np.dtype(kind).itemsize
    assert at == len(packed)
    user_labels, item_labels, inputs, degrees, columns, relations = parts
    rows = np.repeat(np.arange(users), degrees)
    matrix = sparse.csr_array((relations + 1, (rows, columns)), shape=(users, items))
    assert matrix.nnz == edges
    return Decoded(user_labels, item_labels, inputs.reshape(users + items, width) / 32, matrix)


def packed_pair(extractor, user, item):
    return extractor.extract(ids(user), ids(item)).subgraphs.data.tobytes()
