"""Numbers that parse as ratings, but probably are not."""

import numpy as np
from numpy.typing import NDArray

_USUAL_MARKS = (-1, -9, -99, -999, -9999, 99, 999, 9999)


def unrated_mark(levels: NDArray[np.float64], counts: NDArray[np.intp]) -> int | None:
    """The position of a value that looks like "not rated", among the sorted distinct ratings."""
    if len(levels) < 3:  # likes and dislikes
        return None
    if _stands_apart(levels[-1], levels[:-1]):
        return len(levels) - 1
    if levels[0] < 0 and _stands_apart(levels[0], levels[1:]):
        return 0
    if levels[0] == -1 and levels[1] >= 0 and levels[-1] > 1:  # but -1, 0, 1 is a scale
        return 0
    if levels[0] == 0 and len(levels) > 3 and _is_spike(counts):
        return 0
    return None


def _stands_apart(value: float, others: NDArray[np.float64]) -> bool:
    gap, span = np.abs(others[[0, -1]] - value).min(), others[-1] - others[0]
    return bool(gap > 3 * span and (value in _USUAL_MARKS or len(others) >= 4))


def _is_spike(counts: NDArray[np.intp]) -> bool:
    """A real lowest rating is about as rare as the next one. Zeros for "not rated" are not."""
    zeros, following = counts[:2]
    beyond_chance = zeros - following > 2.5 * np.sqrt(zeros + following)
    return bool(zeros > 2 * following and beyond_chance and zeros >= 0.1 * counts.sum())
