"""Made-up people who come across items over time, and take or rate some. A ranker learns on them.

What someone is exposed to depends on fame, fashion, their tastes, their mood on that visit, and
where on the shelves they last looked. Items come in families, such as one artist's albums.
"""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from igmc.ratings.arrays import from_texts
from igmc.ratings.table import Ratings

MAX_VISITS = 12


@dataclass(frozen=True)
class Market:
    """The pulls are in units of log odds, and time runs from 0 to 1."""

    users: int
    items: int
    activity: float  # the median number of a user's items
    activity_tail: float
    least_activity: int
    popularity_tail: float
    rank: int
    genres: int
    family_size: float
    taste: float
    family_pull: float  # towards the families of the items that the user has
    bundles: float  # the share of families that are taken whole
    mood: float
    shelf: float  # towards the items that are shown just after the last one taken
    fashion: float
    lifetime: float  # of a user
    visit_size: float
    levels: int  # of the ratings; 0 for events
    centre: float
    noise: float
    repeats: float  # log-normal spread of an event's count
    ticks: float  # how finely times are recorded; 0 for not at all

    @classmethod
    def random(cls, random: np.random.Generator) -> Self:
        def between(low: float, high: float) -> float:
            return float(np.exp(random.uniform(np.log(low), np.log(high))))

        activity = between(2, 25) if random.random() < 0.35 else between(25, 110)
        return cls(
            users=round(min(4000, between(10_000, 90_000) / activity)),
            items=round(between(150 + 25 * activity, 2500 + 100 * activity)),
            activity=activity,
            activity_tail=random.uniform(0.6, 1.4),
            least_activity=int(random.choice([1, 1 + activity // 3])),
            popularity_tail=random.uniform(0.7, 1.7),
            rank=round(between(4, 32)),
            genres=round(between(4, 40)),
            family_size=between(1.2, 6),
            taste=random.uniform(0.8, 2.4),
            family_pull=between(0.4, 4) if activity < 25 else between(0.3, 2),
            bundles=random.choice([0, 0.1, 0.4]) if activity < 25 else 0,
            mood=random.uniform(0.3, 1.6),
            shelf=random.choice([0, 1, 1]) * random.uniform(1, 4),
            fashion=random.uniform(1, 5),
            lifetime=between(0.0003, 0.5),
            visit_size=between(1, 2 + activity / 5),
            levels=int(random.choice([0, 0, 0, 0, 2, 5, 5, 5, 10, 10, 100])),
            centre=random.uniform(0.55, 0.82),
            noise=random.uniform(0.5, 1.0),
            repeats=random.choice([0, 0, 0.5, 2]),
            ticks=random.choice([0, 3e3, 1e8, 1e8]),
        )


class _Catalogue:
    def __init__(self, market: Market, random: np.random.Generator) -> None:
        count = round(market.items / market.family_size)
        self.family = random.integers(count, size=market.items)
        self.is_bundle = random.random(count) < market.bundles

        def inherited(*shape: int) -> NDArray[Any]:
            own = random.normal(size=(market.items, *shape))
            return 0.8 * random.normal(size=(count, *shape))[self.family] + 0.6 * own

        themes = random.normal(size=(market.genres, market.rank))
        genres = random.integers(market.genres, size=count)[self.family]
        traits = (themes[genres] + inherited(market.rank)) / np.sqrt(np.arange(2, market.rank + 2))
        self.traits = (traits / np.linalg.norm(traits, axis=1, keepdims=True)).astype(np.float32)
        renown = inherited()
        ranks = np.argsort(np.argsort(-renown)) + 1 + market.items * 10 ** random.uniform(-3, -1.3)
        self.fame = -market.popularity_tail * np.log(ranks)
        # From 0 to 1. Famous items take more of the shelves, as they are shown more often.
        order = np.lexsort(
            (inherited() - random.uniform(0, 2) * renown, genres * random.integers(2))
        )
        room = np.exp(self.fame[order] / 2)
        self.shelf = (np.cumsum(room) / room.sum())[order.argsort()]
        self.quality = 0.5 * (random.uniform(0.2, 0.9) * renown + 0.8 * inherited())
        self.release = random.uniform(-random.uniform(0.2, 3), 0.95, market.items)
        self.vogue = 10 ** random.uniform(-1.7, -0.5)


def generate_browsing(market: Market, seed: int = 0) -> Ratings:
    random = np.random.default_rng(seed)
    catalogue = _Catalogue(market, random)
    sizes = market.activity * np.exp(market.activity_tail * random.normal(size=market.users))
    sizes = sizes.round().clip(market.least_activity, market.items // 3)
    lives = [_live(market, catalogue, int(size), random) for size in sizes]
    users = np.arange(market.users, dtype=np.int32).repeat([len(life[0]) for life in lives])
    items, times, liking = map(np.concatenate, zip(*lives, strict=True))
    liking = (liking - liking.mean()) / liking.std()
    if market.levels:
        values = 1 + np.round((market.centre + 0.27 * liking).clip(0, 1) * (market.levels - 1))
    else:
        values = np.exp(market.repeats * (liking + market.repeats - 1)).round().clip(1)
    return Ratings(
        from_texts([f"user{number}" for number in range(market.users)]),
        from_texts([f"item{number}" for number in range(market.items)]),
        users,
        items.astype(np.int32),
        values,
        np.floor(times * market.ticks) if market.ticks else None,
        feedback="ratings" if market.levels else "events",
    )


def _live(
    market: Market, catalogue: _Catalogue, size: int, random: np.random.Generator
) -> tuple[NDArray[Any], NDArray[Any], NDArray[Any]]:
    """One user's items, when each was taken, and how much it was liked."""

    def leaning() -> NDArray[Any]:
        favourite = catalogue.traits[random.integers(market.items)]
        return catalogue.traits @ (
            2 * favourite + 0.8 * random.standard_normal(market.rank, np.float32)
        )

    taste, mood = leaning(), leaning()
    pull = catalogue.fame * random.uniform(0.6, 1.3) + market.taste * (
        0.8 * taste + 0.5 * leaning()
    )
    visits = int(np.clip(size / market.visit_size, 1, min(size, MAX_VISITS)))
    start = random.random()
    moments = start + np.sort(random.random(visits)) ** 2 * market.lifetime * (1 - start)
    warmth = np.zeros(len(catalogue.is_bundle))
    items, times, spot = [], [], random.random()
    for moment, count in zip(
        moments, 1 + random.multinomial(size - visits, [1 / visits] * visits), strict=True
    ):
        age = moment - catalogue.release
        mood = 0.7 * mood + 0.7 * leaning()
        odds = pull + market.mood * mood + market.family_pull * warmth[catalogue.family]
        odds += np.where(age < 0, -8, market.fashion * np.exp(-np.abs(age) / catalogue.vogue))
        odds += market.shelf / (1 + np.square((catalogue.shelf - spot - 0.03) / 0.06))
        taken = np.argpartition(-(odds - np.log(random.standard_exponential(market.items))), count)[
            :count
        ]
        bundled = catalogue.family[taken][catalogue.is_bundle[catalogue.family[taken]]]
        extra = np.flatnonzero(np.isin(catalogue.family, bundled) & (pull > -np.inf))
        taken = np.union1d(taken, extra[random.random(len(extra)) < 0.85])
        taken = taken[np.argsort(-odds[taken] - random.gumbel(size=len(taken)))]
        if market.shelf:
            spot = np.median(catalogue.shelf[taken[: 1 + len(taken) // 2]])
            taken = taken[
                np.argsort(catalogue.shelf[taken] + 0.02 * random.normal(size=len(taken)))
            ]
        pull[taken] = -np.inf
        warmth **= 1.3
        warmth[catalogue.family[taken]] = 0.95
        items.append(taken)
        times.append(moment + 1e-7 * np.arange(len(taken)))
    taken = np.concatenate(items)
    felt = catalogue.quality[taken] + 0.35 * (taste[taken] - taste[taken].mean())
    felt += 0.3 * random.normal(size=len(warmth))[catalogue.family[taken]]
    felt += 0.4 * random.normal() + market.noise * 0.8 * random.normal(size=len(taken))
    return taken, np.concatenate(times), felt
