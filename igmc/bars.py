"""Progress bars. One appears after half a second, so a quick command never imports tqdm."""

import math
import sys
import threading
import time
from functools import cache, partial
from typing import Any, Self

DELAY = 0.5
_running: set[Bar] = set()


class Bar:
    def __init__(self, description: str, total: int, unit: str, done: int, always: bool) -> None:
        terminal = sys.stderr is not None and sys.stderr.isatty()
        self.n = done
        self._due = time.monotonic() + DELAY if terminal or always else math.inf
        self._open = partial(_open, description, total, unit, 0.2 if terminal else 5)
        self._shown: Any = None

    def __enter__(self) -> Self:
        if _running:  # a part of some larger work, which has its own bar
            self._due = math.inf
        _running.add(self)
        return self

    def __exit__(self, *_: object) -> None:
        _running.discard(self)
        if self._shown is not None:
            self._shown.close()

    def update(self, count: int = 1) -> None:
        self.n += count
        if self._shown is not None:
            self._shown.update(count)
        elif time.monotonic() >= self._due:
            self._shown = self._open(self.n)

    def set_postfix_str(self, status: str, refresh: bool = True) -> None:
        if self._shown is not None:
            self._shown.set_postfix_str(status, refresh)


def _open(description: str, total: int, unit: str, interval: float, done: int) -> Any:
    return _tqdm_with_thread_lock()(
        desc=description,
        total=total,
        initial=done,
        unit=f" {unit}",
        unit_scale=True,
        mininterval=interval,
        smoothing=0.05,
    )


@cache
def _tqdm_with_thread_lock() -> type:
    """tqdm's own lock is a process lock, and making one fixes the caller's start method."""
    from tqdm import tqdm

    class Ours(tqdm):
        pass

    Ours.set_lock(threading.RLock())
    return Ours
