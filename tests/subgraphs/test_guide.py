"""The guide against a dense NumPy version of docs/guided.md, and past its bounds on hubs."""

import numpy as np
import pytest
from graphs import STARS, as_ratings, decode, extractor_for, ids, packed_pair, random_matrix

from igmc.subgraphs.extractor import Extractor
from igmc.subgraphs.graph import build_graph
from igmc.subgraphs.inputs import GUIDE_INPUTS
from igmc.subgraphs.settings import SubgraphSettings

KEPT = 70  # a side: past the 64 that have weights


def first_in_key_order(graph, side, node, count, but):
    row = graph.neighbours(side, ids(node), 10**6)[0]
    return row[row != but][:count]


def statistics(z, rated):
    """Of each row: the count, offset, scatter and spread."""
    counts = rated.sum(1)
    offsets = z.sum(1) / (counts + 3)
    scatter = np.square(z).sum(1) - np.square(offsets) * (counts + 3)
    return counts, offsets, scatter, np.sqrt((scatter + 3) / (counts + 3))


def shared_inputs(counts, offsets, _, spreads):
    return {
        "log_count": (np.log1p(counts) - 3.5) / 2,
        "offset": 1.5 * offsets,
        "spread": 3 * (spreads - 0.9),
    }


def assert_ranked(chosen, candidates, scores):
    """Near ties may fall either way, so the formulas go on from the guide's own order."""
    assert set(chosen) <= set(candidates) and len(set(chosen)) == min(KEPT, len(candidates))
    assert scores[chosen] == pytest.approx(np.sort(scores[candidates])[::-1][:KEPT], abs=0.003)


def dense_guide(matrix, graph, user, item, chosen, newcomers):
    """Each role's inputs by name, for the targets and for the `chosen` raters and anchors."""
    matrix, (raters, anchors) = matrix.copy(), chosen
    matrix[user, item] = 0
    rated = matrix > 0
    z = rated * (matrix - STARS.mean) / STARS.spread
    others = np.arange(len(matrix)) != user
    counts, user_offsets, scatter, spreads = of_users = statistics(z, rated)
    popularity, item_offsets, *_ = of_items = statistics(z[others].T, rated[others].T)
    residuals = z - 0.9 * (user_offsets[:, None] + item_offsets)

    seen = np.zeros_like(rated)
    for column in range(matrix.shape[1]):
        seen[first_in_key_order(graph, 1, column, 2048, but=user), column] = True
    votes, candidates = seen * residuals, first_in_key_order(graph, 0, user, 512, but=item)

    def cosine(rows, prior):
        norms = np.sqrt(np.square(rows).sum(0) + prior)
        return rows.T @ rows / np.outer(norms, norms)

    taste, audience = cosine(votes, 30), cosine(1.0 * seen, 1)
    assert_ranked(anchors, candidates, np.abs(taste + 0.25 * audience)[item])
    covariance, nearest = taste + audience + 0.3, anchors[:64]
    noisy = covariance[np.ix_(nearest, nearest)] + 0.7 * np.eye(len(nearest))
    alpha = np.zeros(matrix.shape[1])
    alpha[nearest] = np.linalg.solve(noisy, covariance[nearest, item])
    prior = 0.7 * user_offsets[user] + 0.8 * item_offsets
    surprise = z[user] - prior

    agreement = votes[:, candidates] @ residuals[user, candidates]
    agreement /= np.sqrt((scatter + 20) * (scatter[user] + 20))
    overlap = seen[:, candidates].sum(1) / np.sqrt(np.maximum(counts, 1) * (counts[user] + 1))
    likeness = np.maximum(0, agreement + overlap)
    assert_ranked(raters, np.flatnonzero(seen[:, item]), likeness)
    is_near = np.isin(np.arange(len(matrix)), raters[:64])
    trust = is_near * likeness**4 / (np.sum(is_near * likeness**4) + 0.05)
    said, expected = votes[:, item], is_near * (votes @ alpha)
    gaps = said - expected

    def newness(is_newcomer, count):
        return 16 / (count + 7) if is_newcomer and count else 0

    def of(nodes, inputs):
        return {name: values[nodes] for name, values in inputs.items()}

    target_user = {
        "estimate": prior[item] + alpha @ surprise,
        "weight_sum": 2 * (alpha.sum() - 1),
        "popularity_gap": alpha @ (np.log1p(popularity) - np.log1p(popularity[item])),
        "mean_taste": 30 * taste[item, candidates].sum() / (len(candidates) + 1),
        "variance": 2 * (covariance[item, item] - alpha @ covariance[item] - 1),
        "newness": newness(user in newcomers[0], counts[user]),
    }
    target_item = {
        "said": 3 * trust @ said,
        "expected": 4 * trust @ expected,
        "gap": 3 * trust @ gaps,
        "weight_sum": 2 * trust.sum() - 1,
        "gap_by_spread": 3 * trust @ gaps * spreads[user],
        "newness": newness(item in newcomers[1], popularity[item]),
    }
    rater = {
        "gap": gaps,
        "taste": 6 * agreement,
        "audience": 3 * overlap,
        "weight": 10 * trust,
        "gap_by_weight": 10 * trust * gaps,
        "said_by_taste": 6 * agreement * said,
    }
    anchor = {
        "surprise": surprise,
        "taste": 6 * taste[item],
        "audience": 3 * audience[item],
        "weight": 10 * alpha,
        "surprise_by_weight": 10 * alpha * surprise,
        "surprise_by_taste": 6 * taste[item] * surprise,
    }
    by_user, by_item = shared_inputs(*of_users), shared_inputs(*of_items)
    return {
        "user": of(user, by_user) | target_user,
        "item": of(item, by_item) | target_item,
        "rater": of(raters, by_user | rater),
        "anchor": of(anchors, by_item | anchor),
    }


def assert_inputs(found, role, expected):
    assert list(expected) == GUIDE_INPUTS[role]
    for place, (name, values) in enumerate(expected.items()):
        wanted = np.clip(values, -127 / 32, 127 / 32)  # stored in 32nds
        assert found[..., place] == pytest.approx(wanted, abs=0.025), (role, name)
    assert not found[..., len(expected) :].any()


@pytest.mark.parametrize(
    ("shape", "density"),
    [
        *(((90, 80), density) for density in (0.02, 0.05, 0.1, 0.3, 0.9)),
        ((40, 700), 0.85),  # past the bound on a user's items
        ((2500, 9), 0.9),  # and on an item's raters
    ],
)
def test_every_input_follows_its_formula(shape, density):
    matrix = random_matrix(round(100 * density), *shape, density)
    matrix[0] = matrix[:, 0] = 0  # the cold user and item
    matrix[1, 4:] = matrix[4:, 1] = 0
    matrix[1, 1:4] = matrix[1:4, 1] = 5
    newcomers = ids(0, 1, 2), ids(0, 1, 3)
    graph = build_graph(as_ratings(matrix), STARS).open(newcomers)
    extractor = Extractor(graph, SubgraphSettings(max_nodes_per_hop=KEPT))
    drawn = np.random.default_rng(0).integers(shape, size=(5, 2))
    for user, item in [(0, 0), (0, 5), (5, 0), (1, 1), (1, 6), (2, 3), (6, 1), *drawn]:
        chosen = [nodes[1:] for nodes in extractor.nodes(user, item)]
        expected = dense_guide(matrix, graph, user, item, chosen, newcomers)
        inputs = decode(packed_pair(extractor, user, item)).inputs
        users, items = np.split(inputs, [1 + len(chosen[0])])
        found = {"user": users[0], "item": items[0], "rater": users[1:], "anchor": items[1:]}
        for role, values in found.items():
            assert_inputs(values, role, expected[role])


def test_outer_nodes_carry_their_statistics_alone():
    matrix = random_matrix(0, 60, 50, 0.1)
    extractor = extractor_for(matrix, preset="guided", hops=2)
    subgraph, z = decode(packed_pair(extractor, 3, 4)), (matrix - STARS.mean) / STARS.spread
    labels = subgraph.user_labels, subgraph.item_labels
    inputs = np.split(subgraph.inputs, [len(labels[0])])
    for side, nodes in enumerate(extractor.nodes(3, 4)):
        outer = labels[side] >= 4
        rated, scores = ((both.T if side else both)[nodes[outer]] for both in (matrix > 0, z))
        assert outer.any()
        assert_inputs(
            inputs[side][outer], "outer", shared_inputs(*statistics(rated * scores, rated))
        )


@pytest.mark.parametrize(
    "shape", [(12, 512), (12, 513), (12, 514), (12, 700), (2049, 6), (2300, 6)]
)
@pytest.mark.parametrize("thinned_side", [None, 0, 1])
def test_no_leak_at_and_past_the_bounds_on_hubs(shape, thinned_side):
    matrix = random_matrix(0, *shape, 0.6)
    matrix[0] = matrix[:, 0] = 4

    def extractor(of):
        plain = extractor_for(of, preset="guided", max_nodes_per_hop=20)
        return Extractor(plain.graph, plain.settings, thinned_side)

    items = np.arange(shape[1], dtype=np.int32)
    together = extractor(matrix).extract(np.zeros_like(items), items).subgraphs.to_arrow()
    in_key_order = extractor(matrix).graph.neighbours(0, ids(0), 1000)[0]
    for item in {0, *in_key_order[:2], *in_key_order[510:515], in_key_order[-1]}:
        for other_rating in (0, 1):
            changed = matrix.copy()
            changed[0, item] = other_rating
            assert packed_pair(extractor(changed), 0, item) == together[item].as_py()


@pytest.mark.parametrize("shape", [(3, 600), (2200, 3)])
def test_without_a_cap_a_hub_keeps_every_neighbour(shape):
    users, items = extractor_for(np.full(shape, 3), preset="guided").nodes(1, 1)
    assert (sorted(users), sorted(items)) == tuple(list(range(size)) for size in shape)
