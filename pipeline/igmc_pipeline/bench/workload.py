"""The ratings and the settings that a benchmark runs on."""

import math
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from igmc.locations import shown
from igmc.ratings.generate import World, generate_ratings
from igmc.ratings.scale import Scale
from igmc.ratings.table import Ratings
from igmc.reading.read import read_ratings
from igmc.reading.settings import ReadSettings
from igmc.runtime import DeviceSettings
from igmc.settings import Settings, setting
from igmc.subgraphs.extractor import Ids
from igmc.subgraphs.settings import SubgraphSettings


@dataclass(frozen=True)
class BenchSettings(Settings):
    generate: int = setting(
        100_000, "Without RATINGS, a power-law graph of this many.", within=(1000, math.inf)
    )
    rounds: int = setting(5, "Timed rounds for each contender.", within=(1, math.inf))
    seconds: float = setting(1.0, "About how long a round lasts.", within=(0.001, math.inf))


@dataclass(frozen=True)
class BenchSubgraphSettings(SubgraphSettings):
    preset: str = setting("paper", "The recipe to time.", choices=("guided", "paper"))
    draws: int = 1  # no flag, as the peers make one


BENCH_GROUPS = BenchSettings, ReadSettings, BenchSubgraphSettings, DeviceSettings


def power_law_world(ratings: int) -> World:
    """MovieLens-like proportions: 25 million ratings give 160,000 users and 60,000 items."""
    size = (ratings / 25e6) ** 0.8
    return World(max(80, round(160_000 * size)), max(60, round(60_000 * size)), ratings)


@dataclass(frozen=True)
class Workload:
    name: str
    ratings: Ratings
    subgraphs: SubgraphSettings
    bench: BenchSettings
    running: DeviceSettings

    @classmethod
    def of(cls, source: str | None, flags: Mapping[str, Any]) -> Self:
        bench, settings = BenchSettings.pick(flags), BenchSubgraphSettings.by_preset(flags)
        if source is None:
            ratings = generate_ratings(power_law_world(bench.generate), settings.seed)
        else:
            ratings = read_ratings(source, ReadSettings.pick(flags))
        name = "generated" if source is None else shown(source)
        return cls(name, ratings, settings, bench, DeviceSettings.pick(flags))

    @property
    def scale(self) -> Scale:
        return Scale.of(self.ratings.values, standard_levels=self.subgraphs.recipe.standard_levels)

    def pairs(self, count: int) -> tuple[Ids, Ids]:
        """Rated pairs at random, or for the guided preset whole users' pairs, as in a shard."""
        random = np.random.default_rng(self.subgraphs.seed)
        if self.subgraphs.recipe.shares_work_by_user:
            turns = random.permutation(len(self.ratings.user_ids))[self.ratings.users]
            rows = np.argsort(turns, kind="stable")[:count]
        else:
            rows = random.choice(len(self.ratings), min(count, len(self.ratings)), replace=False)
        return self.ratings.users[rows], self.ratings.items[rows]

    def describe(self) -> dict[str, Any]:
        sizes = {"users": len(self.ratings.user_ids), "items": len(self.ratings.item_ids)}
        return {"data": self.name, "ratings": len(self.ratings), **sizes, **vars(self.subgraphs)}
