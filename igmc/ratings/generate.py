"""Made-up ratings with the structure of real ones, for demos, benchmarks and pretraining."""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from igmc.errors import IgmcError
from igmc.ratings.arrays import from_texts
from igmc.ratings.table import Ratings

CHUNK = 1 << 20


@dataclass(frozen=True)
class World:
    """The sizes of effects are standard deviations, before ratings are put on their scale."""

    users: int
    items: int
    ratings: int
    levels: int = 5  # ratings run from 1 to this
    centre: float = 0.64  # of the mean rating, from 0 (lowest) to 1 (highest)
    width: float = 0.28  # the ratings' spread, as a share of the scale
    activity_tail: float = 1.0  # log-normal spread of the users' numbers of ratings
    popularity_tail: float = 1.0  # exponent of the items' power law
    genres: int = 12
    loyalty: float = 1.0  # how much users keep to the genres that they like
    rank: int = 8
    user_bias: float = 0.4
    item_bias: float = 0.4
    taste: float = 0.45
    leaning: float = 0.25  # each user's own offset for each genre
    snobbery: float = 0.1  # each user's own slope on an item's popularity
    noise: float = 0.7
    temperament: float = 0.3  # log-normal spread of how widely users rate
    fame: float = 0.3  # correlation of an item's quality with its popularity

    @classmethod
    def random(cls, random: np.random.Generator, ratings: int) -> Self:
        """Anything from a few ratings for each user to hundreds."""

        def between(low: float, high: float) -> float:
            return float(np.exp(random.uniform(np.log(low), np.log(high))))

        per_user = between(max(2, ratings / 5000), min(250, ratings**0.5 / 2))
        per_item = min(between(max(2, per_user / 4), per_user * 6), ratings / per_user / 5)
        return cls(
            users=round(ratings / per_user),
            items=round(ratings / per_item),
            ratings=ratings,
            levels=int(random.choice([2, 3, 5, 5, 5, 5, 5, 10, 10, 10, 20, 100, 1000])),
            centre=random.uniform(0.45, 0.8),
            width=random.uniform(0.17, 0.34),
            activity_tail=random.uniform(0.5, 1.4),
            popularity_tail=random.uniform(0.4, 1.5),
            genres=round(between(4, 30)),
            loyalty=random.uniform(1, 2.5),
            rank=round(between(3, 24)),
            user_bias=between(0.25, 1.0),
            item_bias=between(0.12, 0.6),
            taste=between(0.08, 0.6),
            leaning=random.uniform(0.25, 0.75),
            snobbery=between(0.05, 0.25),
            noise=random.uniform(0.55, 0.8),
            temperament=random.uniform(0.1, 0.5),
            fame=random.uniform(-0.1, 0.6),
        )


def generate_ratings(world: World, seed: int = 0) -> Ratings:
    if world.ratings > world.users * world.items / 2:
        raise IgmcError("at most half of all pairs can be given a rating")
    random = np.random.default_rng(seed)
    strengths = 1 / np.sqrt(np.arange(1, world.rank + 1))
    tastes = random.normal(size=(world.users, world.rank)) * strengths / np.linalg.norm(strengths)
    themes = random.normal(size=(world.genres, world.rank))
    genres = np.sort(random.integers(world.genres, size=world.items))
    traits = 0.7 * (themes[genres] + random.normal(size=(world.items, world.rank)))

    ranks = random.permutation(world.items) + 1 + world.items / 200
    popularity = ranks**-world.popularity_tail
    # Users seek what they like, but also have habits that say little about their ratings.
    leanings, habits = random.normal(size=(2, world.users, world.genres))
    habits += 0.25 * (tastes @ themes.T + leanings)
    users, items = _draw_pairs(world, random, np.exp(world.loyalty * habits), genres, popularity)

    renown = _standardise(np.log(popularity))
    quality = world.fame * renown + (1 - world.fame**2) ** 0.5 * random.normal(size=world.items)
    leniency = world.user_bias * random.normal(size=world.users)
    boldness = np.exp(world.temperament * random.normal(size=world.users))
    snobbery = world.snobbery * random.normal(size=world.users)
    liking = np.empty(len(users))
    for start in range(0, len(users), CHUNK):
        user, item = users[start : start + CHUNK], items[start : start + CHUNK]
        felt = world.item_bias * quality[item] + world.noise * random.normal(size=len(user))
        felt += world.leaning * leanings[user, genres[item]]
        felt += snobbery[user] * renown[item]
        felt += world.taste * np.einsum("ij,ij->i", tastes[user], traits[item])
        liking[start : start + CHUNK] = leniency[user] + boldness[user] * felt
    shares = (world.centre + world.width * _standardise(liking)).clip(0, 1)
    user_ids = from_texts([f"user{number}" for number in range(world.users)])
    item_ids = from_texts([f"item{number}" for number in range(world.items)])
    return Ratings(user_ids, item_ids, users, items, 1 + np.round(shares * (world.levels - 1)))


def _standardise(values: NDArray[Any]) -> NDArray[Any]:
    return (values - values.mean()) / (values.std() or 1)


def _draw_pairs(
    world: World,
    random: np.random.Generator,
    appetites: NDArray[Any],
    genres: NDArray[Any],
    popularity: NDArray[Any],
) -> tuple[NDArray[np.int32], NDArray[np.int32]]:
    """Distinct pairs in random order: a user and a genre, then an item of it by popularity."""
    supply = np.bincount(genres, popularity, world.genres)
    chances = appetites * supply
    activity = np.exp(world.activity_tail * random.normal(size=(world.users, 1)))
    chances *= activity / chances.sum(axis=1, keepdims=True)
    chances = chances.ravel() / chances.sum()
    genre_starts, item_ends = np.cumsum(supply) - supply, np.cumsum(popularity)
    pairs, draws = np.empty(0, np.int64), world.ratings
    while len(pairs) < world.ratings:
        cells = np.repeat(np.arange(len(chances)), random.multinomial(draws, chances))
        users, genre = np.divmod(cells, world.genres)
        spots = genre_starts[genre] + supply[genre] * random.random(draws)
        items = np.searchsorted(item_ends, spots).clip(max=world.items - 1)
        merged = np.sort(np.append(pairs, users * world.items + items))
        merged = merged[np.append(True, merged[1:] != merged[:-1])]
        yield_rate = max(0.05, (len(merged) - len(pairs)) / draws)
        draws = min(world.ratings, round(1.5 * (world.ratings - len(merged)) / yield_rate) + 100)
        pairs = merged
    users, items = np.divmod(random.permutation(pairs)[: world.ratings], world.items)
    return users.astype(np.int32), items.astype(np.int32)
