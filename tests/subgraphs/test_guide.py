"""The guide against a dense NumPy version of docs/guided.md, and past its bounds on hubs."""

import numpy as np
import pytest
from graphs import STARS, decode, extractor_for, ids, packed_pair, random_matrix

from igmc.subgraphs.extractor import Extractor


def dense_guide(matrix, user, item):
    matrix = matrix.copy()
    matrix[user, item] = 0
    rated = matrix > 0
    z = rated * (matrix - STARS.mean) / STARS.spread
    others = np.arange(len(matrix)) != user
    user_offsets = z.sum(1) / (rated.sum(1) + 3)
    item_offsets = z[others].sum(0) / (rated[others].sum(0) + 3)
    residuals = rated * (z - 0.9 * (user_offsets[:, None] + item_offsets))

    def cosine(rows, prior):
        norms = np.sqrt(np.square(rows).sum(0) + prior)
        return rows.T @ rows / np.outer(norms, norms)

    taste, audience = cosine(residuals[others], 30), cosine(1.0 * rated[others], 1)
    covariance, anchors = taste + audience + 0.3, np.flatnonzero(rated[user])
    item_scores = np.abs(taste + 0.25 * audience)[item]
    nearest = anchors[np.argsort(-item_scores[anchors])[:64]]
    noisy = covariance[np.ix_(nearest, nearest)] + 0.7 * np.eye(len(nearest))
    weights = np.linalg.solve(noisy, covariance[nearest, item])
    prior = 0.7 * user_offsets[user] + 0.8 * item_offsets
    estimate = prior[item] + weights @ (z[user] - prior)[nearest]

    counts = rated.sum(1)
    scatter = np.square(z).sum(1) - np.square(user_offsets) * (counts + 3)
    agreement = residuals @ residuals[user] / np.sqrt((scatter + 20) * (scatter[user] + 20))
    overlap = (rated & rated[user]).sum(1) / np.sqrt(np.maximum(counts, 1) * (counts[user] + 1))
    user_scores, raters = np.maximum(0, agreement + overlap), np.flatnonzero(rated[:, item])
    peers = raters[np.argsort(-user_scores[raters])[:64]]
    trust = user_scores[peers] ** 4 / (np.sum(user_scores[peers] ** 4) + 0.05)
    said, expected = (
        trust @ residuals[peers, item],
        trust @ residuals[np.ix_(peers, nearest)] @ weights,
    )
    return estimate, said, expected, (user_scores, raters), (item_scores, anchors)


@pytest.mark.parametrize(("seed", "density"), [*enumerate([0.02, 0.05, 0.1, 0.3, 0.4, 0.9])])
def test_inputs_and_neighbours_follow_the_formulas(seed, density):
    matrix = random_matrix(seed, 90, 80, density)
    extractor = extractor_for(matrix, preset="guided", max_nodes_per_hop=10)
    for user, item in np.random.default_rng(seed).integers(80, size=(8, 2)):
        estimate, said, expected, *sides = dense_guide(matrix, user, item)
        subgraph = decode(packed_pair(extractor, user, item))
        of_user, of_item = subgraph.inputs[0], subgraph.inputs[len(subgraph.user_labels)]
        assert of_user[3] == pytest.approx(estimate, abs=0.03)  # inputs are in 32nds
        assert of_item[3:5] == pytest.approx([3 * said, 4 * expected], abs=0.04)
        for kept, (scores, candidates) in zip(extractor.nodes(user, item), sides, strict=True):
            best = np.sort(scores[candidates])[::-1][:10]
            assert scores[kept[1:]] == pytest.approx(best, abs=0.003)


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
