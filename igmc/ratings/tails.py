"""Counts, which have a long tail, told from a bounded scale with a few stray values."""

import numpy as np
from numpy.typing import NDArray


def has_heavy_tail(values: NDArray[np.float64]) -> bool:
    """Whether these are like plays or hours: mostly small, and thinning out far above that."""
    return is_heavy(*np.unique(values, return_counts=True))


def is_heavy(levels: NDArray[np.float64], counts: NDArray[np.intp]) -> bool:
    """The same, from the sorted distinct values and how often each occurs."""
    if not len(levels) or levels[0] < 0:
        return False
    kept = levels > 0
    kept[_end_of_scale(levels, counts) :] = False
    levels, counts = levels[kept], counts[kept]
    if len(levels) < 6 or levels[-1] <= 10 or levels[-1] == 100:  # where usual scales end
        return False
    shares = np.cumsum(counts) / counts.sum()
    median, ninth_decile = levels[np.searchsorted(shares, [0.5, 0.9])]
    return bool(levels[-1] > 10 * median and levels[-1] > 2 * ninth_decile)


def strays(levels: NDArray[np.float64], counts: NDArray[np.intp]) -> NDArray[np.float64]:
    """The few values that lie far off the scale of the others, at either end."""
    end = _end_of_scale(levels, counts)
    start = end - _end_of_scale(-levels[:end][::-1], counts[:end][::-1])
    return np.concatenate([levels[:start], levels[end:]])


def _end_of_scale(levels: NDArray[np.float64], counts: NDArray[np.intp]) -> int:
    """How many levels come before a gap of three times their span, with little beyond it."""
    total, below = counts.sum(), np.cumsum(counts)[:-1]
    before = np.arange(1, len(levels))
    is_rare = total - below <= max(3, 0.02 * total)
    is_mark = len(levels) - before <= 2  # such as 99, however often it occurs
    is_scale = (before >= 4) | ((before >= 2) & (below >= 20) & is_rare & (levels[1:] > 10))
    is_gap = np.diff(levels) > 3 * (levels[:-1] - levels[0])
    ends = before[is_gap & is_scale & (is_rare | is_mark) & (2 * below > total)]
    return int(ends[0]) if len(ends) else len(levels)
