"""Threads that do the work, behind queues of limited length."""

import asyncio
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor

from igmc.errors import IgmcError

MAX_WAITING = 128  # in one lane
MAX_SECONDS = 10


class BusyError(IgmcError):
    pass


class Lane:
    """For use from the event loop alone."""

    def __init__(self, name: str, workers: int, too_late: str = "the server is too busy") -> None:
        self.name, self.waiting, self._too_late = name, 0, too_late
        self.workers = ThreadPoolExecutor(workers, name)

    def check_room(self) -> None:
        if self.waiting >= MAX_WAITING:
            raise BusyError("the server has too much work waiting: try again")

    async def run[T](self, work: Callable[[], T]) -> T:
        """Work that has not begun when the time is up never does."""
        self.check_room()
        self.waiting += 1
        try:
            async with asyncio.timeout(MAX_SECONDS):
                return await asyncio.wrap_future(self.workers.submit(work))
        except TimeoutError:
            raise BusyError(self._too_late) from None
        finally:
            self.waiting -= 1
