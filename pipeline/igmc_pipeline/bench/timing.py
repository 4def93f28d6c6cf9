"""Rates from interleaved rounds, so that a noisy machine treats every contender alike."""

import platform
import statistics
import time
from collections.abc import Callable
from typing import Any

from igmc import _core
from igmc.runtime import ThreadSettings, progress

Work = Callable[[], int]  # does a round's work, and returns how many subgraphs that was


def lasting(seconds: float, step: Work) -> Work:
    """Work that repeats a step until the time is up."""

    def work() -> int:
        deadline, count = time.perf_counter() + seconds, step()
        while time.perf_counter() < deadline:
            count += step()
        return count

    return work


def race(contenders: dict[str, Work], rounds: int) -> dict[str, dict[str, float]]:
    """Subgraphs per second: the median, least and most of `rounds` rounds, after one to warm up."""
    rates: dict[str, list[float]] = {name: [] for name in contenders}
    with progress("Timing", (rounds + 1) * len(contenders), "rounds") as bar:
        for _ in range(rounds + 1):
            for name, work in contenders.items():
                start = time.perf_counter()
                count = work()
                rates[name].append(count / (time.perf_counter() - start))
                bar.update()
    return {
        name: {"median": statistics.median(found[1:]), "min": min(found[1:]), "max": max(found[1:])}
        for name, found in rates.items()
    }


def against_fastest_peer(rates: dict[str, dict[str, float]], ours: str) -> dict[str, Any]:
    peers = {name: rate["median"] for name, rate in rates.items() if not name.startswith("igmc")}
    if not peers:
        return {"rates": rates, "fastest_peer": None, "ratio": None}
    fastest = max(peers, key=peers.__getitem__)
    for rate in rates.values():
        rate["ratio"] = rate["median"] / peers[fastest]
    return {"rates": rates, "fastest_peer": fastest, "ratio": rates[ours]["ratio"]}


def machine() -> dict[str, Any]:
    return {
        "processor": platform.machine(),
        "cores": ThreadSettings().thread_count,
        "instruction_set": _core.instruction_sets()[-1],
    }
