"""Runs reads side by side, and writes one at a time, and keeps up with other replicas."""

import asyncio
from collections.abc import AsyncIterator, Callable
from concurrent.futures import Future
from contextlib import asynccontextmanager, suppress
from typing import Any

from igmc.runtime import log
from igmc_pipeline.server.database import StoreError
from igmc_pipeline.server.lanes import MAX_WAITING, BusyError, Lane
from igmc_pipeline.server.live import Batch, Live
from igmc_pipeline.server.messages import MAX_BATCH
from igmc_pipeline.server.metrics import Metrics
from igmc_pipeline.server.store import Outcome
from igmc_pipeline.server.warming import Warmer

POLL_SECONDS = 0.2

notes = log.getChild("server")


class Service:
    def __init__(self, live: Live, workers: int) -> None:
        self.live = live
        self.quick = Lane("lists", workers)
        self.slow = Lane("long", max(1, workers // 2))  # so that no list waits behind these
        self.writer = Lane(
            "writes",
            1,
            "the store does not answer, so this may or may not be stored: send it again",
        )
        self.lanes = self.quick, self.slow, self.writer
        self.warmer = Warmer(live, self.quick)
        self.metrics = Metrics(live, self.lanes)
        self.metrics.store_up.set_function(lambda: self.can_read_store)
        self.can_read_store = self.can_write_store = True
        self._unwritten: dict[Future[Outcome], Batch] = {}

    async def read[T](self, answer: Callable[..., T], *asked: Any, is_slow: bool = False) -> T:
        lane = self.slow if is_slow else self.quick
        return await lane.run(lambda: answer(self.live.model, *asked))

    async def write[T](self, answer: Callable[..., T], *asked: Any) -> T:
        try:
            result = await self.writer.run(lambda: answer(self.live, *asked))
        except StoreError as error:
            if self.can_write_store:
                notes.error(f"A write was refused: {error}")
            self.can_write_store = False
            raise
        self.can_write_store = True
        return result

    async def rate(self, batch: Batch) -> Outcome:
        """Batches that wait together are stored together, and share one flush to the disk."""
        self.writer.check_room()
        self._unwritten[result := Future[Outcome]()] = batch
        try:
            await self.write(self._write_unwritten, result)
            return result.result()
        finally:
            self._unwritten.pop(result, None)

    def _write_unwritten(self, live: Live, own: Future[Outcome]) -> None:
        if batch := self._unwritten.pop(own, None):
            group, count = {own: batch}, len(batch.rows)
            for result in list(self._unwritten):
                if count < MAX_BATCH and (batch := self._unwritten.pop(result, None)):
                    group[result], count = batch, count + len(batch.rows)
            try:
                for result, outcome in zip(group, live.rate(*group.values()), strict=True):
                    result.set_result(outcome)
            except Exception as error:  # none may try again: a failed commit may have been stored
                for result in group:
                    result.set_exception(error)
        if own.done():  # or else its request has given up
            own.result()

    @asynccontextmanager
    async def running(self, _: object) -> AsyncIterator[None]:
        chores = [asyncio.create_task(chore()) for chore in (self._follow, self.warmer.keep_up)]
        yield
        for chore in chores:
            chore.cancel()
        # A store that hangs must not hold up the end.
        with suppress(BusyError):
            await self.writer.run(self.live.store.close)
        for lane in self.lanes:
            lane.workers.shutdown(wait=False, cancel_futures=True)

    async def _follow(self) -> None:
        while True:
            await asyncio.sleep(POLL_SECONDS)
            if self.writer.waiting >= MAX_WAITING:  # each of those catches up too
                continue
            try:
                await self.writer.run(self.live.catch_up)
            except Exception as error:  # whatever it is, the next turn may go better
                if self.can_read_store:
                    cause = "it does not answer" if isinstance(error, BusyError) else error
                    notes.error(f"Answering without news from the store: {cause}")
                self.can_read_store = False
            else:
                if not self.can_read_store:
                    notes.info("The store is back.")
                    self.can_read_store = self.can_write_store = True
