"""Lists that nobody asked for, so that those who do ask find the shared sums made.

Sums over items that are rated together are made by the first lists that need them. They follow a
few changes cheaply, but begin anew after many changes with no list in between, as in a bulk load.
"""

import asyncio
import time
from contextlib import suppress
from itertools import cycle

import numpy as np

from igmc.errors import IgmcError
from igmc.subgraphs.graph import USER
from igmc_pipeline.server.lanes import Lane
from igmc_pipeline.server.live import Live

USERS = 300
SECONDS_AT_START = 3
CHANGES_PER_LIST = 20
PAUSE = 0.05


class Warmer:
    def __init__(self, live: Live, lane: Lane) -> None:
        self._live, self._lane, evidence = live, lane, live.model.evidence
        rated = np.flatnonzero(evidence.degrees(USER)).astype(np.int32)
        some = np.random.default_rng(0).permutation(rated)[:USERS]
        self._users = evidence.ids[USER].take(some).to_pylist()

    def start(self) -> None:
        deadline, model = time.monotonic() + SECONDS_AT_START, self._live.model
        lists = self._lane.workers.map(
            lambda user: time.monotonic() < deadline and model.recommend(user), self._users
        )
        for _ in lists:
            pass

    async def keep_up(self) -> None:
        """One list for every few changes, whenever the lane is idle."""
        served, users = self._live.state.position, cycle(self._users)
        while self._users:
            position = self._live.state.position
            if position - served < CHANGES_PER_LIST or self._lane.waiting:
                await asyncio.sleep(PAUSE)
                continue
            served = max(served, position - USERS * CHANGES_PER_LIST) + CHANGES_PER_LIST
            with suppress(IgmcError):
                await self._lane.run(lambda: self._live.model.recommend(next(users)))
