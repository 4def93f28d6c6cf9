"""Made-up ratings with the structure of real ones, for demos, benchmarks and pretraining."""

from dataclasses import dataclass
from typing import Any, NamedTuple, Self

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from igmc.errors import IgmcError
from igmc.ratings.arrays import from_texts
from igmc.ratings.circumstances import draw_features, draw_times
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
    moodiness: float = 0  # log-normal spread of the noise, between ratings and between items
    grudges: float = 0  # share of ratings that fall far, as in the hook of a J
    habits: float = 0  # how much users keep to round levels, and to favourite ones
    mood: float | None = None  # the effect of a rating's time; with None there are no times
    item_features: float | None = None  # their effect, likewise
    user_features: float | None = None

    @classmethod
    def random(cls, random: np.random.Generator, ratings: int) -> Self:
        """Anything from two ratings for each user to hundreds, and from bell curves to piles."""

        def between(low: float, high: float) -> float:
            return float(np.exp(random.uniform(np.log(low), np.log(high))))

        def sometimes(chance: float, low: float, high: float) -> float | None:
            return max(0, random.uniform(low, high)) if random.random() < chance else None

        per_user = between(max(2, ratings / 4000), min(250, ratings**0.5 / 1.5))
        per_item = between(max(1.5, per_user / 5), max(per_user * 6, 60))
        per_item = min(per_item, ratings / per_user / 2.5)
        centre, width = random.uniform(0.45, 0.8), random.uniform(0.17, 0.34)
        if random.random() < 0.3:  # ratings pile up at the top, or less often at the bottom
            centre = (
                random.uniform(0.7, 1.15) if random.random() < 0.8 else random.uniform(-0.1, 0.3)
            )
            width = random.uniform(0.25, 0.6)
        return cls(
            users=round(ratings / per_user),
            items=round(ratings / per_item),
            ratings=ratings,
            levels=int(random.choice([2, 2, 3, 5, 5, 5, 5, 5, 10, 10, 10, 20, 100, 1000])),
            centre=centre,
            width=width,
            activity_tail=random.uniform(0.1, 1.4),
            popularity_tail=random.uniform(0.4, 1.5),
            genres=round(between(4, 30)),
            loyalty=random.uniform(0.5, 2.5),
            rank=round(between(3, 24)),
            user_bias=between(0.2, 1.1),
            item_bias=between(0.15, 1.0),
            taste=between(0.08, 0.6),
            leaning=random.uniform(0.1, 0.65),
            snobbery=between(0.05, 0.25),
            noise=random.uniform(0.55, 0.8),
            temperament=random.uniform(0.1, 0.5),
            fame=random.uniform(-0.3, 0.7),
            moodiness=random.uniform(0, 0.3),
            grudges=sometimes(0.4, 0, 0.06) or 0,
            habits=random.uniform(0, 1),
            mood=sometimes(0.5, -0.1, 0.65),
            item_features=sometimes(0.5, -0.1, 0.4),
            user_features=sometimes(0.2, -0.1, 0.25),
        )


class Generated(NamedTuple):
    ratings: Ratings
    user_features: pa.Table | None
    item_features: pa.Table | None


def generate_ratings(world: World, seed: int = 0) -> Ratings:
    return generate(world, seed).ratings


def generate(world: World, seed: int = 0) -> Generated:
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
    user_ids = from_texts([f"user{number}" for number in range(world.users)])
    item_ids = from_texts([f"item{number}" for number in range(world.items)])

    liking, times, item_table, user_table = np.zeros(len(users)), None, None, None
    if world.mood is not None:
        times, mood = draw_times(random, users, items)
        liking += world.mood * mood
    if world.item_features is not None:
        item_table, effect = draw_features(random, item_ids, genres, items, users)
        liking += world.item_features * effect
    if world.user_features is not None:
        user_table, effect = draw_features(random, user_ids, habits.argmax(axis=1), users, items)
        liking += world.user_features * effect
    if world.grudges:
        liking -= (random.random(len(users)) < world.grudges) * random.uniform(1, 4, len(users))
    discord = random.normal(size=world.items) if world.moodiness else None
    for start in range(0, len(users), CHUNK):
        rows = slice(start, start + CHUNK)
        user, item = users[rows], items[rows]
        noise = world.noise * random.normal(size=len(user))
        if discord is not None:
            noise *= np.exp(world.moodiness * (discord[item] / 2 + random.normal(size=len(user))))
        felt = world.item_bias * quality[item] + noise
        felt += world.leaning * leanings[user, genres[item]]
        felt += snobbery[user] * renown[item]
        felt += world.taste * np.einsum("ij,ij->i", tastes[user], traits[item])
        liking[rows] = leniency[user] + boldness[user] * (felt + liking[rows])
    places = (world.centre + world.width * _standardise(liking)) * (world.levels - 1)
    if world.habits:
        places = _by_habit(world, random, users, places)
    values = 1 + np.round(places.clip(0, world.levels - 1))
    ratings = Ratings(user_ids, item_ids, users, items, values, times)
    return Generated(ratings, user_table, item_table)


def _by_habit(
    world: World, random: np.random.Generator, users: NDArray[Any], places: NDArray[Any]
) -> NDArray[Any]:
    """Users are drawn to a level of their own, and some use only every second or tenth."""
    top = world.levels - 1
    usual = np.bincount(users, places)[users] / np.bincount(users)[users]
    favourites = np.round(usual + 0.12 * top * random.normal(size=world.users)[users])
    pull = world.habits * random.random(world.users) ** 2 * 0.2 * top
    places = np.where(np.abs(places - favourites) < pull[users] + 0.5, favourites, places)
    if world.levels < 10:
        return places
    step = 2 if world.levels < 100 else world.levels // 10
    keenness = (4 * (world.habits - random.random(world.users))).clip(0, 1)
    is_round = random.random(len(users)) < keenness[users]
    return np.where(is_round, top - np.round((top - places) / step) * step, places)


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
