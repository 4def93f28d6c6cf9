import numpy as np
import pytest

from igmc.ratings.generate import World, generate_ratings


@pytest.mark.parametrize("seed", range(12))
def test_any_world_has_its_number_of_distinct_pairs_on_its_scale(seed):
    world = World.random(np.random.default_rng(seed), 5000)
    ratings = generate_ratings(world, seed)
    assert len(set(zip(ratings.users, ratings.items, strict=True))) == len(ratings) == 5000
    assert set(ratings.values) <= set(range(1, world.levels + 1))
    assert ratings.to_arrow() == generate_ratings(world, seed).to_arrow()
