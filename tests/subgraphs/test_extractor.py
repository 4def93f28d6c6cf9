import itertools
from collections import Counter

import numpy as np
import pyarrow as pa
import pytest
from graphs import (
    STARS,
    as_ratings,
    decode,
    extractor_for,
    ids,
    matrices,
    packed_pair,
    random_matrix,
)
from hypothesis import given
from hypothesis import strategies as st
from scipy import sparse, stats
from scipy.sparse.csgraph import dijkstra

from igmc.errors import IgmcError
from igmc.ratings.scale import Scale
from igmc.ratings.table import Ratings
from igmc.subgraphs import graph
from igmc.subgraphs.extractor import Extractor
from igmc.subgraphs.inputs import GUIDE_INPUTS
from igmc.subgraphs.settings import SubgraphSettings

hops = st.integers(1, 3)
presets = st.sampled_from(["paper", "guided"])


def a_pair(data, matrix):
    return tuple(data.draw(st.integers(0, size - 1)) for size in matrix.shape)


def assert_induced(matrix, extractor, user, item):
    """The subgraph holds every edge among its nodes but the pair's. Returns each node's label."""
    users, items = extractor.nodes(user, item)
    subgraph = decode(packed_pair(extractor, user, item))
    assert (users[0], items[0]) == (user, item)
    assert len(set(users)) == len(users) and len(set(items)) == len(items)
    expected = sparse.csr_array(matrix)[users][:, items].tolil()
    expected[0, 0] = 0
    assert (subgraph.relations != expected.tocsr()).nnz == 0
    return (
        dict(zip(users.tolist(), subgraph.user_labels.tolist(), strict=True)),
        dict(zip(items.tolist(), subgraph.item_labels.tolist(), strict=True)),
    )


def assert_matches_oracle(matrix, user, item, hops, preset="paper"):
    cells, count = sparse.csr_array(matrix), matrix.shape[0]
    whole = sparse.block_array([[None, cells], [cells.T, None]], format="csr")
    distances = dijkstra(whole, indices=[user, count + item], unweighted=True, min_only=True)
    expected = tuple(
        {node: 2 * int(hop) + side for node, hop in enumerate(of_side) if hop <= hops}
        for side, of_side in enumerate((distances[:count], distances[count:]))
    )
    extractor = extractor_for(matrix, hops=hops, preset=preset)
    assert assert_induced(matrix, extractor, user, item) == expected
    return sum(map(len, expected))


def test_a_graph_to_check_on_paper():
    matrix = np.array([[5, 3, 0], [4, 0, 1], [0, 0, 2]])
    subgraph = decode(packed_pair(extractor_for(matrix), 0, 0))
    assert subgraph.relations.toarray().tolist() == [[0, 3], [4, 0]]
    assert (subgraph.user_labels.tolist(), subgraph.item_labels.tolist()) == ([0, 2], [1, 3])


@pytest.mark.parametrize("dense_cells", [0, 100, graph.DENSE_CELLS])
@given(matrix=matrices, hops=hops, preset=presets, data=st.data())
def test_equals_the_scipy_oracle(
    instruction_set, monkeypatch, dense_cells, matrix, hops, preset, data
):
    monkeypatch.setattr(graph, "DENSE_CELLS", dense_cells)
    monkeypatch.setattr(graph, "DENSE_CELLS_PER_RATING", 0)
    assert_matches_oracle(matrix, *a_pair(data, matrix), hops, preset)


@pytest.mark.parametrize("items", [254, 255, 256, 257, 65_535, 65_536, 70_000])
@pytest.mark.parametrize("transposed", [False, True])
def test_subgraphs_past_each_index_width(items, transposed):
    matrix = random_matrix(items, 4, items, 0.5)
    matrix[0] = 3
    assert assert_matches_oracle(matrix.T if transposed else matrix, 0, 0, hops=2) > items


def test_a_hub_without_a_dense_row_is_searched(monkeypatch):
    monkeypatch.setattr(graph, "DENSE_CELLS", 0)
    monkeypatch.setattr(graph, "DENSE_CELLS_PER_RATING", 0)
    matrix = random_matrix(0, 5, 5000, 0.7)
    matrix[0, 6:] = 0
    for item in range(8):
        assert_matches_oracle(matrix, 0, item, hops=1)


@pytest.mark.parametrize("levels", [15, 16, 100])
@pytest.mark.parametrize("dense_users", [0, 12, 40])
@pytest.mark.parametrize("cap", [5, 200, 300])
def test_edges_keep_their_stored_order(instruction_set, monkeypatch, levels, dense_users, cap):
    random = np.random.default_rng(levels)
    rated = random.random((40, 900)) < np.geomspace(0.7, 0.002, 40)[:, None]
    rated[:, 0] = True
    matrix = rated * random.integers(1, levels + 1, rated.shape)
    monkeypatch.setattr(graph, "DENSE_CELLS", dense_users * 901)
    monkeypatch.setattr(graph, "DENSE_CELLS_PER_RATING", 0)
    ratings = as_ratings(matrix)
    arrays = graph.build_graph(ratings, Scale.of(np.arange(1.0, levels + 1)))
    extractor = Extractor(arrays.open(), SubgraphSettings("paper", 1, cap))
    keys, lengths = arrays.keys[graph.ITEM], rated.sum(axis=1)
    heaviest = np.argsort(-lengths, kind="stable")[:dense_users]
    for target in (0, 3, 20, 39):
        users, items = extractor.nodes(target, 0)
        by_column = 1 + np.lexsort((keys[items[1:]], -rated.sum(axis=0)[items[1:]]))
        places, relations = [], []
        for user in users:
            is_scanned = user not in (target, *heaviest) and lengths[user] < 48 * len(items)
            order = np.argsort(keys[items]) if is_scanned else np.r_[0, by_column]
            order = order[rated[user, items[order]]][int(user == target) :]
            places += order.tolist()
            relations += (matrix[user, items[order]] - 1).tolist()
        edges = np.array(places, np.min_scalar_type(len(items))).tobytes() + bytes(relations)
        assert extractor.extract(ids(target), ids(0)).num_edges == len(places)
        assert packed_pair(extractor, target, 0).endswith(edges)


@pytest.mark.parametrize("threads", [1, 3])
@pytest.mark.parametrize("shape", [(3, 150_000), (700, 500), (100_000, 100_000)])
def test_rows_are_sorted_by_key_and_found(shape, threads):
    random = np.random.default_rng(0)
    cells = random.choice(shape[0] * shape[1], 250_000, replace=False)
    nodes = [side.astype(np.int32) for side in np.divmod(cells, shape[1])]
    names = [pa.array(np.arange(size)).cast(pa.string()) for size in shape]
    values, times = random.uniform(1, 5, (2, len(cells)))
    ratings = Ratings(*names, *nodes, values, times)
    arrays = graph.build_graph(ratings, STARS, exact=True, threads=threads)
    for side, (_, others, relations, scores, _, row_times, _) in enumerate(arrays.sides):
        order = np.lexsort((arrays.keys[1 - side][nodes[1 - side]], nodes[side]))
        assert np.array_equal(others, nodes[1 - side][order])
        assert np.array_equal(relations, STARS.relations(values)[order])
        assert np.array_equal(scores, STARS.scores(values)[order])
        assert np.array_equal(row_times, times[order])
    assert np.array_equal(arrays.open().pair_details(*nodes)[0], values)


def test_a_result_outlives_later_calls():
    extractor = extractor_for(random_matrix(1, 200, 200, 0.5))
    users, items = np.random.default_rng(0).integers(200, size=(2, 900), dtype=np.int32)
    kept = []
    for start in range(0, 900, 150):
        data = extractor.extract(users[start:], items[start:]).subgraphs.data
        kept = [*kept[-2:], (data, data.tobytes())]
        assert all(held.tobytes() == copy for held, copy in kept)


def test_a_pair_without_ratings_is_two_lone_nodes():
    subgraph = decode(packed_pair(extractor_for(np.array([[0, 0], [0, 4]]), hops=3), 0, 0))
    assert subgraph.relations.toarray().tolist() == [[0]]


@given(matrices, hops, st.integers(1, 6), st.sampled_from([0, 0.3, 0.5, 1]), presets, st.data())
def test_each_fringe_is_subsampled_as_published(matrix, hops, cap, ratio, preset, data):
    user, item = a_pair(data, matrix)
    bounds = {"hops": hops, "max_nodes_per_hop": cap, "sample_ratio": ratio, "preset": preset}
    labels = assert_induced(matrix, extractor_for(matrix, **bounds), user, item)
    kept, visited = [{user}, {item}], [{user}, {item}]
    for hop in range(1, hops + 1):
        fringes = (
            set(np.flatnonzero(matrix[:, list(kept[1])].any(axis=1))) - visited[0],
            set(np.flatnonzero(matrix[list(kept[0])].any(axis=0))) - visited[1],
        )
        for side, fringe in enumerate(fringes):
            visited[side] |= fringe
            kept[side] = {node for node, label in labels[side].items() if label == 2 * hop + side}
            assert kept[side] <= fringe
            assert len(kept[side]) == min(int(ratio * len(fringe)), cap)


@given(matrices, hops, st.integers(0, 60), presets, st.data())
def test_max_edges_keeps_the_longest_prefix_that_fits(matrix, hops, limit, preset, data):
    user, item = a_pair(data, matrix)
    settings = {"hops": hops, "max_nodes_per_hop": 8, "preset": preset}
    labels = assert_induced(matrix, extractor_for(matrix, **settings), user, item)
    expected = [[user], [item]]
    turns = [
        (side, node)
        for hop in range(1, hops + 1)
        for both in itertools.zip_longest(
            *([node for node, label in side.items() if label // 2 == hop] for side in labels)
        )
        for side, node in enumerate(both)
        if node is not None
    ]
    for side, node in turns:
        expected[side].append(node)
        if np.count_nonzero(matrix[np.ix_(*expected)].ravel()[1:]) > limit:
            expected[side].pop()
            break
    bounded = assert_induced(matrix, extractor_for(matrix, max_edges=limit, **settings), user, item)
    assert [list(side) for side in bounded] == expected


@pytest.mark.parametrize("hop", [1, 2])
def test_subsampling_is_uniform_over_ordered_samples(hop):
    # Item 0 has raters 0 to 6. At two hops, user 0 reaches them through item 0.
    matrix = np.zeros((7, 2), int)
    matrix[:, 0] = 3
    built = extractor_for(matrix).graph
    draws = Counter()
    for seed in range(6000):
        settings = SubgraphSettings("paper", hop, 2, seed=seed)
        users, _ = Extractor(built, settings).nodes(0, hop - 1)
        draws[tuple(users[1:])] += 1
    assert set(draws) == set(itertools.permutations(range(1, 7), 2))
    assert stats.chisquare(list(draws.values())).pvalue > 0.01


def test_pairs_draw_independently_under_one_seed():
    matrix = np.zeros((4010, 1), int)
    matrix[:10] = 3
    extractor = extractor_for(matrix, max_nodes_per_hop=2)
    draws = Counter(tuple(extractor.nodes(user, 0)[0][1:]) for user in range(10, 4010))
    assert len(draws) == 90
    assert stats.chisquare(list(draws.values())).pvalue > 0.01


@given(matrices, hops, st.sampled_from([None, 3]), presets, st.integers(0, 5), st.data())
def test_a_pair_cannot_see_its_own_rating(matrix, hops, cap, preset, other_rating, data):
    user, item = a_pair(data, matrix)
    changed = matrix.copy()
    changed[user, item] = other_rating  # 0 takes it out
    settings = {"hops": hops, "max_nodes_per_hop": cap, "preset": preset}
    before, after = (
        packed_pair(extractor_for(m, **settings), user, item) for m in (matrix, changed)
    )
    assert before == after


@pytest.mark.parametrize("preset", ["paper", "guided"])
def test_bytes_do_not_depend_on_threads_or_company(preset):
    extractor = extractor_for(random_matrix(1, 60, 50, 0.3), max_nodes_per_hop=7, preset=preset)
    users, items = np.random.default_rng(0).integers(50, size=(2, 400), dtype=np.int32)
    alone = b"".join(packed_pair(extractor, *pair) for pair in zip(users, items, strict=True))
    for threads in (1, 2, 5):
        assert extractor.extract(users, items, threads).subgraphs.data.tobytes() == alone


@given(matrices, presets, st.integers(0, 2**32), st.data())
def test_an_edited_graph_equals_one_built_afresh(matrix, preset, seed, data):
    random = np.random.default_rng(seed)
    final = np.pad(matrix, (0, 2))
    edits = [random.integers(size, size=25, dtype=np.int32) for size in final.shape]
    values = random.integers(0, 6, 25)
    for user, item, value in zip(*edits, values, strict=True):
        final[user, item] = value
    ratings = as_ratings(final)
    new_keys = graph.id_keys(ratings.user_ids[-2:]), graph.id_keys(ratings.item_ids[-2:])
    base, fresh = (extractor_for(m, max_nodes_per_hop=5, preset=preset) for m in (matrix, final))
    edited = base.graph.edited(
        new_keys, graph.edges_of(STARS, *edits, np.where(values, values, np.nan))
    )
    pair = a_pair(data, final)
    got, expected = (
        decode(packed_pair(e, *pair)) for e in (Extractor(edited, base.settings), fresh)
    )
    assert (got.relations != expected.relations).nnz == 0
    if preset == "guided":  # but for the targets' input that marks a newcomer
        targets, newness = [0, len(got.user_labels)], GUIDE_INPUTS["user"].index("newness")
        is_new = np.array([not np.pad(matrix, (0, 2)).take(pair[s], s).any() for s in (0, 1)])
        assert not got.inputs[targets, newness][~is_new].any()
        got.inputs[targets, newness] = 0
    assert np.array_equal(got.inputs, expected.inputs)


@pytest.mark.parametrize(("users", "items"), [([3], [0]), ([0], [-1]), ([0, 1], [0])])
def test_bad_pairs_are_refused(users, items):
    with pytest.raises(IgmcError):
        extractor_for(np.ones((3, 3), int)).extract(ids(users), ids(items))


def test_a_subgraph_past_the_node_limit_is_refused():
    extractor = extractor_for(np.ones((1, 2**20 + 1), np.int8))
    with pytest.raises(IgmcError, match="1,048,576 nodes"):
        extractor.extract(ids(0), ids(0))
