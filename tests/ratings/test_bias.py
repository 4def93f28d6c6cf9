import numpy as np
import pytest

from igmc.ratings.bias import BiasModel, choose_shrinkage
from igmc.ratings.generate import World, generate_ratings


def test_the_offsets_solve_the_ridge_problem():
    ratings = generate_ratings(World(40, 30, 400))
    design = np.hstack([np.eye(40)[ratings.users], np.eye(30)[ratings.items]])
    penalty = np.diag([2.5] * 40 + [6.0] * 30)
    centred = ratings.values - ratings.values.mean()
    expected = np.linalg.solve(design.T @ design + penalty, design.T @ centred)
    fitted = BiasModel.fit(ratings, (2.5, 6.0))
    assert np.r_[fitted.user_offsets, fitted.item_offsets] == pytest.approx(expected, abs=1e-3)


def test_the_side_with_nothing_to_learn_is_shrunk_most():
    world = World(400, 400, 6000, user_bias=1.5, item_bias=0, taste=0, leaning=0)
    for_users, for_items = choose_shrinkage(generate_ratings(world))
    assert for_users <= 2.5 and for_items >= 15
