"""Candidates and their inputs against dense NumPy, and the guarantees that they keep."""

from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from graphs import matrices, random_matrix
from hypothesis import given
from hypothesis import strategies as st
from list_worlds import SCALE, assert_same, column, evidence_of, find, history, random_times

from igmc.errors import IgmcError
from igmc.lists.candidates import SHORTLIST, taste_curves


def by_rating(curve, matrix):
    steps = (SCALE.scores(matrix * 1.0).astype(int) + 32768) >> 5
    return (matrix > 0) * taste_curves(SCALE)[curve][steps].astype(float)


def planes(others):
    rated = 1.0 * (others > 0)
    level = np.floor(np.log2(rated.sum(1, keepdims=True) + 10)) - 3
    weights = np.floor(31 * by_rating(0, others) * 2 ** (-level / 4) + 0.5)
    return {"rated": rated, "liked": weights * 2 / 31}


def assert_relative(found, name, values):
    scaled = 8 * values / (np.abs(values[:SHORTLIST]).max() + 1e-4)
    assert column(found, name) == pytest.approx(np.sign(scaled) * np.log1p(abs(scaled)), abs=3e-3)


@pytest.mark.parametrize(("items", "density"), [(40, 0.3), (300, 0.15)])
@pytest.mark.parametrize("kept_items", [0, 25, 4096])
def test_inputs_follow_the_formulas(instruction_set, items, density, kept_items):
    matrix = random_matrix(3, 90, items, density)
    times = random_times(matrix)
    found = find(evidence_of(matrix, times, kept_items), history(0, matrix[0], times[0]), 200)
    own, others, listed = np.flatnonzero(matrix[0]), matrix[1:], found.items
    assert len(listed) == min(200, items - len(own)) and not set(listed) & set(own)
    assert found.raters.tolist() == (others > 0).sum(0)[listed].tolist()
    interest, liking = by_rating(1, matrix[0]), by_rating(0, matrix[0])

    basis = np.r_[listed[:SHORTLIST], own]
    for name, rows in planes(others).items():
        query = interest * (liking if name == "liked" else 1)
        gram = rows.T @ rows
        squares = gram.diagonal() + 2
        cosines = gram / np.sqrt(np.outer(squares, squares))
        assert_relative(found, f"{name} cosine", (cosines @ query)[listed])
        assert_relative(found, f"{name} share", (gram @ (query / squares))[listed])
        assert column(found, f"{name} nearest") == pytest.approx(
            3 * (cosines * query).max(1)[listed], abs=1e-4
        )

        rest = (rows.sum(1) - rows[:, basis].sum(1)) / 16
        for strength, share in {"loose": 0.5, "firm": 2.5}.items():
            ridge = share * gram.diagonal()[basis].sum() / (len(basis) + 1) + 1

            def regressed(item, rows=rows, rest=rest, ridge=ridge, query=query):
                others = basis[basis != item]
                design = np.c_[rows[:, others], rest]
                moments = design.T @ rows[:, item]
                moments[-1] -= 0 if item in basis else rows[:, item] @ rows[:, item] / 16
                normal = design.T @ design + ridge * np.eye(len(moments))
                return np.linalg.solve(normal, moments)[:-1] @ query[others]

            assert_relative(found, f"{name} {strength}", np.array([*map(regressed, listed)]))

    turns = np.where(matrix > 0, times, np.inf).argsort(1).argsort(1)
    gaps = turns[1:, own, None] - turns[1:, None, listed]  # positive if the candidate came first
    both = (others[:, own, None] > 0) & (others[:, None, listed] > 0) & (abs(gaps) <= 20)
    nearness = both * (60 // (abs(gaps) + 2))
    recency = 0.5 ** ((len(own) - 1 - turns[0, own]) / 6)
    weights = interest[own] * recency / ((others > 0).sum(0)[own] + 2) / 20
    assert_relative(found, "recent after", weights @ (nearness * (gaps < 0)).sum(0))
    assert_relative(found, "recent before", weights @ (nearness * (gaps > 0)).sum(0))
    ago = (times[0, own].max() - times[1:, listed]) / 1000
    is_earlier = (others[:, listed] > 0) & (ago >= 0)
    assert_relative(found, "long trend", (is_earlier / (1 + (4 * ago) ** 2)).sum(0))


def test_peers_vote_and_are_regressed_on():
    matrix = random_matrix(5, 70, 60, 0.3)
    found = find(evidence_of(matrix), history(0, matrix[0]))
    others, interest, liking = matrix[1:], by_rating(1, matrix[0]), by_rating(0, matrix[0])
    rated, liked = others > 0, by_rating(0, others)
    overlap = (liked + rated / 4) @ ((interest > 0) * (liking + interest / 4))
    weights = np.square(overlap / np.sqrt(rated.sum(1) + 5))
    assert_relative(found, "peers liked", (weights / weights.max() @ liked)[found.items])
    rows = (liked * (rated.sum(1, keepdims=True) + 5) ** -0.25)[overlap > 0]
    kernel = rows @ rows.T
    shares = np.linalg.solve(
        kernel + 3 * kernel.diagonal().mean() * np.eye(len(rows)), rows @ (interest * liking)
    )
    exact = (shares @ rows)[found.items]
    approximate = np.expm1(abs(column(found, "peers regressed"))) * np.sign(
        column(found, "peers regressed")
    )
    assert approximate / 8 == pytest.approx(exact / abs(exact).max(), abs=0.02)


@given(matrices, st.sampled_from([0, 7, 4096]), st.booleans(), st.integers(0, 99))
def test_nothing_of_the_owners_leaks_into_their_inputs(matrix, kept_items, is_timed, seed):
    times = random_times(matrix) if is_timed else None
    shown = matrix[0] * (np.random.default_rng(seed).random(matrix.shape[1]) < 0.7)
    query, further = history(0, shown, times[0] if is_timed else None), np.int32([0])
    absent = matrix * (np.arange(len(matrix)) > 0)[:, None]
    assert_same(
        *(find(evidence_of(m, times, kept_items), query, further=further) for m in (matrix, absent))
    )


@pytest.mark.parametrize("shape", [(1400, 6), (5, 2300)])
def test_no_leak_past_the_bounds_on_hubs(shape):
    matrix = random_matrix(1, *shape, 0.95)
    times = random_times(matrix)
    for owner in range(4):
        query, absent = (
            history(owner, matrix[owner] * (np.arange(shape[1]) % 2), times[owner]),
            matrix.copy(),
        )
        absent[owner] = 0
        assert_same(*(find(evidence_of(m, times, 100), query) for m in (matrix, absent)))


@given(matrices, st.sampled_from([0, 7, 4096]), st.integers(0, 2**32))
def test_the_kept_sums_follow_edits_back_and_forth(matrix, kept_items, seed):
    random, times = np.random.default_rng(seed), random_times(matrix)
    versions = [(evidence_of(matrix, times, kept_items), matrix, times)]
    for step in range(6):
        evidence, matrix, times = versions[random.integers(len(versions))]
        find(evidence, evidence.histories(evidence.nodes(0)))
        users, items = (random.integers(size, size=1, dtype=np.int32) for size in matrix.shape)
        matrix, times = matrix.copy(), times.copy()
        matrix[users, items], times[users, items] = random.integers(6), random.random() * 900 + step
        values = np.where(matrix[users, items], matrix[users, items], np.nan)
        edited = evidence.edited(users, items, values, times[users, items])
        versions.append((edited, matrix, times))
        everyone = edited.histories(edited.nodes(0))
        assert_same(find(edited, everyone), find(evidence_of(matrix, times), everyone))


def test_threads_that_ask_of_different_graphs_get_their_own_answers():
    base = evidence_of(random_matrix(2, 200, 150, 0.2))
    versions = [base.edited(np.int32([n]), np.int32([n]), np.array([5.0])) for n in range(4)] * 5

    def answer(evidence, threads=1):
        return find(evidence, evidence.histories(np.arange(20, dtype=np.int32)), threads=threads)

    with ThreadPoolExecutor(4) as pool:
        together = [*pool.map(answer, versions, [3] * 20)]
    for evidence, found in zip(versions, together, strict=True):
        assert_same(found, answer(evidence))


def test_an_items_inputs_do_not_depend_on_its_company():
    matrix = random_matrix(4, 60, 900, 0.1)
    evidence, query = evidence_of(matrix), history(0, matrix[0])
    everything = find(evidence, query, 900)
    for rows in ([3], [700, 2, 200]):
        alone = find(evidence, query, 0, further=everything.items[rows])
        np.testing.assert_array_equal(alone.inputs, everything.inputs[rows])


def test_bad_queries_are_refused():
    evidence = evidence_of(np.ones((3, 3), int))
    good = history(0, np.ones(3))
    for bad in ({"owners": [3]}, {"items": [0, 1, 3]}, {"items": [0, 1, 1]}):
        with pytest.raises(IgmcError):
            find(evidence, good._replace(**{name: np.int32(v) for name, v in bad.items()}))
    with pytest.raises(IgmcError, match="another graph"):
        evidence.finder.find(evidence_of(np.ones((3, 3), int)).graph, good)
