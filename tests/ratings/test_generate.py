import numpy as np
import pytest

from igmc.ratings.generate import World, generate, generate_ratings


@pytest.mark.parametrize("seed", range(12))
def test_any_world_has_its_number_of_distinct_pairs_on_its_scale(seed):
    world = World.random(np.random.default_rng(seed), 5000)
    ratings = generate_ratings(world, seed)
    assert len(set(zip(ratings.users, ratings.items, strict=True))) == len(ratings) == 5000
    assert set(ratings.values) <= set(range(1, world.levels + 1))
    assert ratings.to_arrow() == generate_ratings(world, seed).to_arrow()


@pytest.mark.parametrize("effect", [0, 0.7])
def test_times_and_features_say_as_much_as_they_should(effect):
    made = generate(World(300, 200, 20_000, mood=effect, item_features=effect), seed=1)
    table = made.ratings.to_arrow().to_pandas().sort_values(["user", "time"])
    table["miss"] = table["rating"] - table.groupby("user")["rating"].transform("mean")
    assert (table["miss"].corr(table.groupby("user")["miss"].shift()) > 0.05) == (effect > 0)
    features = made.item_features.to_pandas().set_index("id")
    assert (features["number"].corr(table.groupby("item")["miss"].mean()) > 0.15) == (effect > 0)
    assert made.user_features is None
