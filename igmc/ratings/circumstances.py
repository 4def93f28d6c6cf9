"""Made-up times and features for generated ratings, and what they add to each rating."""

from typing import Any

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

type Numbers = NDArray[np.float64]

SPAN = 1e8  # seconds, about three years
TAGS = 20
TAG_OFFSETS = np.cos(2.4 * np.arange(TAGS)) * 2**0.5  # the same in every world


def draw_times(
    random: np.random.Generator, users: NDArray[Any], items: NDArray[Any]
) -> tuple[Numbers, Numbers]:
    """Users rate in sittings. Returns the times, and a mood of about unit spread."""
    count, degrees = len(users), np.bincount(users)
    per_sitting = random.uniform(1, 3.5) + random.normal(size=len(degrees))
    sittings = np.ceil(degrees / np.exp(per_sitting)).astype(int)
    sitting = (sittings.cumsum() - sittings)[users] + random.integers(sittings[users])
    owners = np.arange(len(degrees)).repeat(sittings)
    stays = SPAN * 10 ** random.uniform(-3, 0, len(degrees))
    arrivals = (SPAN - stays) * random.random(len(degrees))
    starts = arrivals[owners] + stays[owners] * random.random(len(owners))

    # Ratings of one sitting are neighbours here, and some share a page and so a time.
    order = np.argsort(sitting, kind="stable")
    is_page = random.random(count) < random.uniform(0.4, 1)
    clock = np.cumsum(is_page * random.exponential(10 ** random.uniform(0.7, 2), count))
    times, streak = np.empty(count), np.empty(count)
    times[order] = clock - clock[np.searchsorted(sitting[order], sitting[order])]
    times += starts[sitting]
    memory = random.uniform(0.5, 0.9) ** np.arange(24)
    shocks = np.convolve(random.normal(size=count), memory / np.linalg.norm(memory))
    streak[order] = shocks[np.maximum.accumulate(np.arange(count) * is_page)]

    def drift(nodes: NDArray[Any]) -> Numbers:
        speeds, phases = random.normal(0, 4, nodes.max() + 1), random.random(nodes.max() + 1)
        return 2**0.5 * np.sin(speeds[nodes] * times / SPAN + 2 * np.pi * phases[nodes])

    parts = [streak, random.normal(size=len(owners))[sitting], drift(users), drift(items)]
    weights = random.uniform(0.3, 1, 4) * [1, 0.7, 0.5, 0.3]
    step = 86_400 if random.random() < 0.2 else 1
    return times // step * step, weights @ parts / np.linalg.norm(weights)


def draw_features(
    random: np.random.Generator,
    ids: pa.StringArray,
    kinds: NDArray[Any],
    nodes: NDArray[Any],
    others: NDArray[Any],
) -> tuple[pa.Table, Numbers]:
    """Tags, of which the first follows `kinds`, and a number.

    Returns them, and an effect of about unit spread on the ratings between `nodes` and `others`.
    """
    tags = np.column_stack([kinds % TAGS, random.integers(TAGS, size=(len(ids), 2))])
    tags = np.where(random.random(tags.shape) < 0.6, tags, tags[:, :1])
    numbers = random.normal(size=len(ids))
    effects = random.normal(size=(others.max() + 1, TAGS + 1)) * random.uniform(0.3, 1)
    effects += np.append(TAG_OFFSETS, 1) * random.uniform(0.3, 1)
    effect = effects[others[:, None], tags[nodes]].sum(axis=1) / 2
    effect += effects[others, TAGS] * numbers[nodes] / 2
    texts = ["|".join(f"tag{tag}" for tag in sorted({*row})) for row in tags.tolist()]
    return pa.table({"id": ids, "tags": texts, "number": numbers}), effect
