"""How a job runs, as opposed to what it makes: threads, device, progress and prefetch."""

import logging
import math
import os
from collections.abc import Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from dataclasses import dataclass
from functools import cache
from pathlib import Path

from igmc.bars import Bar
from igmc.settings import Settings, setting

log = logging.getLogger("igmc")


@cache
def cpu_quota(root: Path = Path("/")) -> float:
    """The cores' worth of time that Linux grants this process's control group and those above."""
    quotas = [math.inf]
    groups = root / "proc/self/cgroup"
    for line in groups.read_text(errors="replace").splitlines() if groups.exists() else ():
        _, controllers, path = line.split(":", 2)
        if controllers and "cpu" not in controllers.split(","):
            continue
        # Version 2 has no controllers. In a container, the top of the tree is its own group.
        top = root / "sys/fs/cgroup" / ("cpu" if controllers else "")
        names = ["cpu.cfs_quota_us", "cpu.cfs_period_us"] if controllers else ["cpu.max"]
        for group in (own := Path(path.lstrip("/")), *own.parents):
            with suppress(OSError, ValueError):  # no such file, or "max"
                words = " ".join((top / group / name).read_text() for name in names).split()
                quota, period = map(int, words)
                quotas += [quota / period] if quota > 0 else []
    return min(quotas)


@dataclass(frozen=True)
class ThreadSettings(Settings):
    threads: int | None = setting(None, "Threads to use. [default: all]", within=(1, 1024))

    @property
    def thread_count(self) -> int:
        if self.threads:
            return self.threads
        cores = math.ceil(min(os.process_cpu_count() or 1, cpu_quota()))
        return max(1, cores // int(os.environ.get("LOCAL_WORLD_SIZE", 1)))


@dataclass(frozen=True)
class DeviceSettings(ThreadSettings):
    device: str = setting(
        "auto", "Where the model runs; auto is the CPU.", choices=("auto", "cpu", "cuda")
    )


@dataclass(frozen=True)
class OutputSettings(Settings):
    overwrite: bool = setting(False, "Replace a result made from other data or settings.")


def progress(description: str, total: int, unit: str = "pairs", done: int = 0) -> Bar:
    """A bar with rate and time left: on a terminal, or wherever notes are switched on."""
    return Bar(description, total, unit, done, log.isEnabledFor(logging.INFO))


def prefetch[T](items: Iterable[T]) -> Iterator[T]:
    """The same items, each made on another thread while the one before it is in use."""
    source = iter(items)
    with ThreadPoolExecutor(1) as maker:
        coming = maker.submit(next, source, None)
        while (item := coming.result()) is not None:
            coming = maker.submit(next, source, None)
            yield item
