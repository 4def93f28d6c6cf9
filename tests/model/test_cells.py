import numpy as np
import pytest

from igmc.model.cells import Cells
from igmc.ratings.scale import Scale

KINDS = {
    "stars": lambda random: random.integers(1, 6, 3000) * 1.0,
    "smooth": lambda random: random.normal(size=3000),
    "floor": lambda random: np.maximum(5, random.normal(4.3, 1.4, 3000)),
    "counts": lambda random: np.round(random.lognormal(1, 2, 3000)),
    "one value": lambda random: np.full(9, 0.7),
    "few": lambda random: random.random(3),
}


def cells_of(ratings):
    return Cells.of(ratings, Scale.of(ratings))


@pytest.mark.parametrize("kind", KINDS)
def test_every_rating_lies_in_its_cell(kind):
    ratings = KINDS[kind](np.random.default_rng(0))
    cells = cells_of(ratings)
    places = cells.holding(ratings)
    assert (np.array(cells.lows)[places] <= ratings).all()
    assert (np.array(cells.highs)[places] >= ratings).all()
    assert np.bincount(places) / len(ratings) == pytest.approx(cells.shares)


def test_levels_and_piles_are_points():
    stars, floor = (cells_of(KINDS[kind](np.random.default_rng(0))) for kind in ("stars", "floor"))
    assert stars.lows == stars.highs == (1, 2, 3, 4, 5)
    assert floor.lows[0] == floor.highs[0] == 5 and 15 < len(floor) <= 25
    assert np.greater(floor.highs[1:], floor.lows[1:]).all()


def test_intervals_on_paper():
    cells = Cells((1, 2, 3, 4), (1, 2, 3, 4), (0.25,) * 4)
    chances = np.array([[0.9, 0.1, 0, 0], [0.11, 0.7, 0.19, 0], [0.45, 0.05, 0.05, 0.45]])
    assert np.transpose(cells.narrowest(chances, 0.8)).tolist() == [[1, 1], [2, 3], [1, 4]]
    assert cells.at_least(chances, 2.5) == pytest.approx([0, 0.19, 0.5])


@pytest.mark.parametrize("share", [0.05, 0.5, 0.8, 0.999])
@pytest.mark.parametrize("kind", KINDS)
def test_intervals_and_chances_match_those_of_drawn_ratings(kind, share):
    random, draws = np.random.default_rng(1), 100_000
    cells = cells_of(KINDS[kind](random))
    chances = random.dirichlet(np.ones(len(cells)), 4)
    for row, low, high in zip(chances, *cells.narrowest(chances, share), strict=True):
        places = random.choice(len(cells), draws, p=row)
        drawn = np.sort(random.uniform(np.array(cells.lows)[places], np.array(cells.highs)[places]))
        assert ((low <= drawn) & (drawn <= high)).mean() > share - 0.006
        held = min(draws - 1, int((share + 0.006) * draws))
        assert held == draws - 1 or high - low <= (drawn[held:] - drawn[:-held]).min()
        middle = drawn[draws // 2]
        assert cells.at_least(row[None], middle) == pytest.approx(
            (drawn >= middle).mean(), abs=0.01
        )
