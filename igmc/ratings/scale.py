"""The rating scale: its range, its moments, and which relation each rating is."""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from igmc import _core

MAX_LEVELS = 100
BINS = 64  # for ratings with more distinct values than MAX_LEVELS
STANDARD_LEVELS = np.arange(-2.5, 2.01, 0.5)  # in standard deviations from the mean
MAX_SCORE = 16  # standard deviations; keeps a score within 16 bits


@dataclass(frozen=True)
class Scale:
    low: float
    high: float
    mean: float
    spread: float
    levels: tuple[float, ...]  # one for each relation; a rating takes the nearest

    @classmethod
    def of(cls, ratings: NDArray[np.float64], *, standard_levels: bool = False) -> Self:
        """With `standard_levels`, a relation means the same on every scale."""
        mean, spread = float(ratings.mean()), float(ratings.std()) or 1.0
        if standard_levels:
            levels = mean + spread * STANDARD_LEVELS
        elif len(levels := np.unique(ratings)) > MAX_LEVELS:
            levels = np.unique(np.quantile(ratings, (np.arange(BINS) + 0.5) / BINS))
        low, high = float(ratings.min()), float(ratings.max())
        return cls(low, high, mean, spread, tuple(levels.tolist()))

    @classmethod
    def from_json(cls, fields: dict[str, Any]) -> Self:
        return cls(**{**fields, "levels": tuple(fields["levels"])})

    def relations(self, ratings: NDArray[np.float64]) -> NDArray[np.uint8]:
        levels = np.array(self.levels)
        return np.searchsorted((levels[:-1] + levels[1:]) / 2, ratings).astype(np.uint8)

    def scores(self, ratings: NDArray[np.float64]) -> NDArray[np.int16]:
        """Standardised ratings in fixed point, so that sums of them are exact."""
        scores = ratings - self.mean
        scores *= _core.SCORE_UNIT / self.spread
        limit = MAX_SCORE * _core.SCORE_UNIT
        return scores.clip(-limit, limit, out=scores).round(out=scores).astype(np.int16)

    def clip(self, predictions: NDArray[Any]) -> NDArray[np.float64]:
        return np.clip(predictions.astype(np.float64), self.low, self.high)
