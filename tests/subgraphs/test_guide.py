"""The guide against a dense NumPy version of docs/guided.md, and past its bounds on hubs."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np
import pytest
from graphs import STARS, as_ratings, decode, extractor_for, ids, packed_pair, random_matrix

from igmc import _core
from igmc.subgraphs.extractor import Extractor
from igmc.subgraphs.graph import NO_NODES, build_graph, edges_of, id_keys
from igmc.subgraphs.inputs import CONTEXT_INPUTS, GUIDE_INPUTS
from igmc.subgraphs.settings import Context, SubgraphSettings

KEPT = 70  # a side: past the 64 that have weights


SPREAD = 1e7


class Facts(NamedTuple):
    """A time for every cell, and features for all but the last user and the last item."""

    times: np.ndarray
    users: np.ndarray  # the expected offset, then the vector
    items: np.ndarray

    @classmethod
    def draw(cls, shape):
        random = np.random.default_rng(1)
        times = 1e9 + np.round(10 ** random.uniform(-1, 7, shape))
        times[random.random(shape) < 0.05] = np.nan
        rows = [random.uniform(-0.7, 0.7, (count, 6)).astype(np.float32) for count in shape]
        rows[0][-1] = rows[1][-1] = 0
        return cls(times, *rows)

    def extractor(self, matrix, settings, thinned_side=None, newcomers=(NO_NODES, NO_NODES)):
        ratings = as_ratings(matrix)
        ratings = replace(ratings, times=self.times[ratings.users, ratings.items])
        sides = (ratings.user_ids, self.users), (ratings.item_ids, self.items)
        traits = (_core.Traits(id_keys(names[:-1]), rows[:-1], 5) for names, rows in sides)
        graph = build_graph(ratings, STARS).open(newcomers)
        return Extractor(graph, settings, thinned_side, Context(SPREAD, *traits))

    def packed(self, extractor, user, item):
        found = extractor.extract(ids(user), ids(item), times=self.times[[user], item])
        return found.subgraphs.data.tobytes()


def centred(values):
    return values - values.sum() / max(1, len(values))


def slope(x, y, prior):
    return centred(x) @ y / (centred(x) @ centred(x) + prior)


def lift(weights, y, prior):
    return weights @ centred(y) / (weights.sum() + prior)


def closeness(gaps):
    fractions, exponents = np.frexp(gaps + 1e-8)
    return np.nan_to_num(0.015 * np.maximum(0, -3 - (exponents - 2 + 2 * fractions)))


def nearness(gaps, rate):
    return np.nan_to_num((1 + rate * gaps) ** -2.0)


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


def dense_guide(matrix, graph, user, item, chosen, newcomers, facts):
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
    own, voters = surprise[candidates], first_in_key_order(graph, 1, item, 2048, but=user)

    def effect(of_items, prior):
        beyond = of_items[item] - of_items[candidates].sum() / max(1, len(candidates))
        return 6 * slope(of_items[candidates], own, prior) * beyond

    target_user |= {
        "mean_surprise": 3 * own.sum() / (len(own) + 3),
        "items_offset": 4 * item_offsets[candidates].sum() / (len(own) + 3),
        "offset_effect": effect(item_offsets, 5),
        "popularity_effect": effect(np.log1p(popularity), 50),
        "taste_effect": slope(taste[item, candidates], own, 0.3),
        "audience_effect": 4 * lift(audience[item, candidates] ** 4, own, 0.05),
    }
    target_item |= {
        "mean_residual": 6 * said[voters].sum() / (len(voters) + 5),
        "raters_offset": 6 * 0.9 * user_offsets[voters].sum() / (len(voters) + 5),
        "mean_taste": 40 * agreement[voters].sum() / (len(voters) + 1),
        "taste_effect": slope(agreement[voters], said[voters], 0.3),
        "audience_effect": 60 * centred(overlap[voters]) @ said[voters] / (len(voters) + 20),
    }

    def shift(more, share):
        """Near ties at the 64th anchor may fall either way, so each way is a right answer."""
        scores = np.abs(taste + 0.25 * audience + share * more)[item, candidates]
        order, fuller = candidates[np.argsort(-scores, stable=True)], covariance + more
        is_tied = len(order) > 64 and np.ptp(np.sort(scores)[-65:-63]) < 2e-4
        found = []
        for best in [order[:64], *([np.delete(order[:65], 63)] if is_tied else [])]:
            noisy = fuller[np.ix_(best, best)] + 0.7 * np.eye(len(best))
            found.append(np.linalg.solve(noisy, fuller[best, item]) @ surprise[best])
        return {*(4 * (np.array(found) - alpha @ surprise))}

    history = first_in_key_order(graph, 0, user, 4096, but=item)
    times, lead = facts.times[user], surprise[history]
    time_gaps = np.abs(times[:, None] - times) / SPREAD
    since, item_gaps = time_gaps[item, history], np.abs(facts.times[voters, item] - times[item])
    of_times = {
        "time_shift": shift(closeness(time_gaps), 0.25),
        "mood_instant": 3 * lift(nearness(since, 1e7), lead, 1),
        "mood_short": 3 * lift(nearness(since, 3e5), lead, 2),
        "mood_long": 3 * lift(nearness(since, 1e3), lead, 3),
        "burst": np.log1p(nearness(since, 1e7).sum()) / 2,
    }
    is_past = (times[rated[user]] >= times[item]).any()
    target_user |= of_times if is_past else dict.fromkeys(of_times, 0)
    target_item["drift"] = is_past * 6 * lift(nearness(item_gaps / SPREAD, 5), said[voters], 5)

    peers, alike = voters[:256], facts.items[:, 1:] @ facts.items[:, 1:].T
    target_user |= {
        "expected_by_doubt": 18 * facts.users[user, 0] / (counts[user] + 3),
        "alike_slope": 4 * slope(facts.users[peers, 1:] @ facts.users[user, 1:], said[peers], 10),
    }
    target_item |= {
        "expected_offset": 3 * facts.items[item, 0],
        "expected_by_doubt": 18 * facts.items[item, 0] / (popularity[item] + 3),
        "likeness_shift": shift(0.4 * alike, 0.5) if facts.items[item].any() else 0,
        "alike_slope": 4 * slope(alike[item, history], lead, 10),
        "alike_mean": 4 * lift(np.maximum(0, alike[item, history]) ** 3, lead, 1),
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
        if isinstance(values, set):
            values = min(values, key=lambda value: abs(value - found[place]))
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
    facts, last = Facts.draw(shape), np.subtract(shape, 1)
    extractor = facts.extractor(matrix, SubgraphSettings(max_nodes_per_hop=KEPT), None, newcomers)
    drawn = np.random.default_rng(0).integers(shape, size=(5, 2))
    for user, item in [(0, 0), (0, 5), (5, 0), (1, 1), (1, 6), (2, 3), (6, 1), last, *drawn]:
        chosen = [nodes[1:] for nodes in extractor.nodes(user, item)]
        expected = dense_guide(matrix, extractor.graph, user, item, chosen, newcomers, facts)
        inputs = decode(facts.packed(extractor, user, item)).inputs
        users, items = np.split(inputs, [1 + len(chosen[0])])
        found = {"user": users[0], "item": items[0], "rater": users[1:], "anchor": items[1:]}
        for role, values in found.items():
            assert_inputs(values, role, expected[role])


def test_times_and_features_change_their_own_inputs_alone():
    matrix = random_matrix(0, 40, 50, 0.5)
    facts, settings = Facts.draw(matrix.shape), SubgraphSettings(max_nodes_per_hop=16)
    fuller = facts.extractor(matrix, settings)
    plain, changed = Extractor(fuller.graph, settings), set()
    for pair in range(10):
        old, new = (decode(facts.packed(of, pair, pair)) for of in (plain, fuller))
        differs = old.inputs != new.inputs
        assert not old.inputs[differs].any() and (old.relations != new.relations).nnz == 0
        roles = {0: "user", len(old.user_labels): "item"}
        changed |= {GUIDE_INPUTS[roles[node]][at] for node, at in np.argwhere(differs)}
    assert changed == set(CONTEXT_INPUTS)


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
    "shape", [(12, 512), (12, 513), (12, 514), (12, 700), (3, 4098), (2049, 6), (2300, 6)]
)
@pytest.mark.parametrize("thinned_side", [None, 0, 1])
def test_no_leak_at_and_past_the_bounds_on_hubs(shape, thinned_side):
    matrix = random_matrix(0, *shape, 0.6)
    matrix[0] = matrix[:, 0] = 4
    facts = Facts.draw(shape)

    def extractor(of):
        return facts.extractor(of, SubgraphSettings(max_nodes_per_hop=20), thinned_side)

    items = np.arange(shape[1], dtype=np.int32)
    together = extractor(matrix).extract(np.zeros_like(items), items, times=facts.times[0])
    in_key_order = extractor(matrix).graph.neighbours(0, ids(0), 5000)[0]
    for item in {
        0,
        np.nanargmax(facts.times[0]),
        *in_key_order[:2],
        *in_key_order[510:515],
        *in_key_order[-3:],
    }:
        for other_rating in (0, 1):
            changed = matrix.copy()
            changed[0, item] = other_rating
            assert (
                facts.packed(extractor(changed), 0, item)
                == together.subgraphs.to_arrow()[item].as_py()
            )


@pytest.mark.parametrize("shape", [(3, 600), (2200, 3)])
def test_without_a_cap_a_hub_keeps_every_neighbour(shape):
    users, items = extractor_for(np.full(shape, 3), preset="guided").nodes(1, 1)
    assert (sorted(users), sorted(items)) == tuple(list(range(size)) for size in shape)


@pytest.mark.parametrize(("shape", "density"), [((70, 60), 0.4), ((2120, 12), 0.97)])
def test_shared_sums_change_no_subgraph_through_edits_and_their_undoing(shape, density):
    random, settings = np.random.default_rng(0), SubgraphSettings(max_nodes_per_hop=8)
    arrays = build_graph(as_ratings(random_matrix(0, *shape, density)), STARS)
    histories = [[arrays._replace(shared_items=count).open()] for count in (0, 9, 4096)]
    no_keys = (np.empty(0, np.uint64),) * 2
    for step in range(40):
        # Few pairs at first, so that some sums are first made after edits.
        pairs = random.integers(shape, size=(1 + step, 2), dtype=np.int32).T.copy()
        users, items = random.integers(shape, size=(3, 2), dtype=np.int32).T.copy()
        edits = edges_of(STARS, users, items, random.choice([1, 5, np.nan], 3))
        source = -1 if step % 4 else random.integers(step + 1)
        found = set()
        for graphs in histories:
            graphs.append(graphs[source].edited(no_keys, edits))
            extractor = Extractor(graphs[-1], settings, [None, None, 0, 1][step % 4])
            found.add(extractor.extract(*pairs, threads=2).subgraphs.data.tobytes())
        assert len(found) == 1
