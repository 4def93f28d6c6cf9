"""How a job runs, as opposed to what it makes: threads, device, progress and prefetch."""

import logging
import os
import sys
from collections.abc import Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass

from tqdm import tqdm

from igmc.settings import Settings, setting

log = logging.getLogger("igmc")


@dataclass(frozen=True)
class ThreadSettings(Settings):
    threads: int | None = setting(None, "Threads to use. [default: all]", within=(1, 1024))

    @property
    def thread_count(self) -> int:
        if self.threads:
            return self.threads
        cores = len(os.sched_getaffinity(0)) if sys.platform == "linux" else os.cpu_count() or 1
        return max(1, cores // int(os.environ.get("LOCAL_WORLD_SIZE", 1)))


@dataclass(frozen=True)
class DeviceSettings(ThreadSettings):
    device: str = setting("auto", "Where the model runs.", choices=("auto", "cpu", "cuda"))


@dataclass(frozen=True)
class OutputSettings(Settings):
    overwrite: bool = setting(False, "Replace a result made from other data or settings.")


def progress(description: str, total: int, unit: str = "pairs", done: int = 0) -> tqdm:
    """A bar with rate and time left: on a terminal, or wherever notes are switched on."""
    terminal = sys.stderr is not None and sys.stderr.isatty()
    return tqdm(
        desc=description,
        total=total,
        initial=done,
        unit=f" {unit}",
        unit_scale=True,
        disable=not (terminal or log.isEnabledFor(logging.INFO)),
        delay=0.5,
        mininterval=0.2 if terminal else 5,
        smoothing=0.05,
    )


def prefetch[T](items: Iterable[T]) -> Iterator[T]:
    """The same items, each made on another thread while the one before it is in use."""
    source = iter(items)
    with ThreadPoolExecutor(1) as maker:
        coming = maker.submit(next, source, None)
        while (item := coming.result()) is not None:
            coming = maker.submit(next, source, None)
            yield item
