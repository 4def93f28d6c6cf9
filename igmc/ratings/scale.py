"""The rating scale: its range, its moments, and which relation each rating is."""

from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from igmc import _core
from igmc.ratings.table import Ratings
from igmc.ratings.tails import has_heavy_tail

MAX_LEVELS = 100
FEW_BORDERS = 16  # between levels: comparing with each beats a search
BINS = 64  # for ratings with more distinct values than MAX_LEVELS
STANDARD_LEVELS = np.arange(-2.5, 2.01, 0.5)  # in standard deviations from the mean
LIKED_SHARE = 0.3  # of the scale, from its top
MAX_SCORE = 16  # standard deviations; keeps a score within 16 bits


@dataclass(frozen=True)
class Scale:
    low: float
    high: float
    mean: float
    spread: float
    levels: tuple[float, ...]  # one for each relation; a rating takes the nearest
    logarithmic: bool = False  # for counts: all but low and high are then of ln(1 + count)
    time_spread: float | None = None  # of the ratings' times, if they had any
    feedback: str = "ratings"
    # The guide shares its work among users only if it rounds items' offsets as it does residuals.
    # That moves predictions a little, so a model stored without it goes on without it.
    rounds_offsets: bool = True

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
    def suiting(cls, ratings: Ratings, *, standard_levels: bool) -> Self:
        values, is_events = ratings.values, ratings.feedback == "events"
        scale = cls.of(values, standard_levels=standard_levels)
        if is_events or (standard_levels and scale.low >= 0 and has_heavy_tail(values)):
            of_logs = cls.of(damped(values), standard_levels=True)
            scale = replace(of_logs, low=scale.low, high=scale.high, logarithmic=True)
        if is_events:  # where repeats are rare, their spread would make much of each
            scale = replace(scale, spread=1.0, feedback="events")
        return scale.for_times_of(ratings)

    def for_times_of(self, ratings: Ratings) -> Self:
        return replace(self, time_spread=_time_spread(ratings.times))

    def modelled(self, ratings: Any) -> Any:
        return damped(ratings) if self.logarithmic else ratings

    @property
    def liked_from(self) -> float:
        """The lowest rating in the scale's top part, less a hair for rounding. Any event."""
        if self.feedback == "events":
            return 0.0
        low, high = self.modelled(self.low), self.modelled(self.high)
        lowest = high - (LIKED_SHARE + 1e-9) * (high - low)
        return float(undamped(lowest) if self.logarithmic else lowest)

    @classmethod
    def from_json(cls, fields: dict[str, Any]) -> Self:
        return cls(**{"rounds_offsets": False, **fields, "levels": tuple(fields["levels"])})

    def relations(self, ratings: NDArray[np.float64]) -> NDArray[np.uint8]:
        levels = np.array(self.levels)
        borders, values = (levels[:-1] + levels[1:]) / 2, self.modelled(ratings)
        if len(borders) > FEW_BORDERS:
            return np.searchsorted(borders, values).astype(np.uint8)
        return (values > borders[:, None]).sum(axis=0, dtype=np.uint8)

    def scores(self, ratings: NDArray[np.float64]) -> NDArray[np.int16]:
        """Standardised ratings in fixed point, so that sums of them are exact."""
        scores = self.modelled(ratings) - self.mean
        scores *= _core.SCORE_UNIT / self.spread
        limit = MAX_SCORE * _core.SCORE_UNIT
        return scores.clip(-limit, limit, out=scores).round(out=scores).astype(np.int16)

    def clip(self, predictions: NDArray[Any]) -> NDArray[np.float64]:
        return np.clip(predictions.astype(np.float64), self.low, self.high)


def damped(counts: Any) -> Any:
    return np.log1p(np.maximum(counts, 0))


def undamped(logarithms: Any) -> Any:
    return np.expm1(np.minimum(logarithms, 700))


def _time_spread(times: NDArray[np.float64] | None) -> float | None:
    """The span of all but the outermost, which a few placeholder dates do not change."""
    if times is None or not len(known := times[~np.isnan(times)]):
        return None
    early, late = np.quantile(known, [0.05, 0.95])
    return float(late - early or np.ptp(known)) or None
