"""How good a model's distributions are, beside a normal of fixed spread around its predictions."""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray
from scipy.special import ndtr, ndtri

from igmc.model.distribution import Forecast
from igmc.model.heads import Numbers
from igmc.ratings.scale import undamped

SMALLEST_CHANCE = 1e-12
MEASURES = "log_loss", "coverage", "width"


@dataclass(frozen=True, eq=False)
class Trial:
    share: float
    model: Numbers  # [MEASURES, pairs]
    normal: Numbers

    @classmethod
    def of(cls, forecast: Forecast, ratings: Numbers, share: float) -> Self:
        cells = forecast.distribution.cells
        places, found = cells.holding(ratings), np.empty((3, len(ratings)))
        for rows, chances in forecast.chances():
            found[0, rows] = chances[np.arange(len(chances)), places[rows]]
            found[1:, rows] = cells.narrowest(chances, share)
        normal = _of_a_normal(forecast, ratings, share)
        return cls(share, _measures(ratings, *found), _measures(ratings, *normal))

    def summary(self, rows: NDArray[np.bool_] | slice) -> dict[str, Any]:
        model, normal = (
            dict(zip(MEASURES, each[:, rows].mean(axis=1).tolist(), strict=True))
            for each in (self.model, self.normal)
        )
        return {"interval": self.share, **model, "normal": normal}


def _measures(ratings: Numbers, chances: Numbers, lows: Numbers, highs: Numbers) -> Numbers:
    is_covered = (lows <= ratings) & (ratings <= highs)
    return np.array([-np.log(chances.clip(SMALLEST_CHANCE)), is_covered, highs - lows])


def _of_a_normal(forecast: Forecast, ratings: Numbers, share: float) -> list[Numbers]:
    """Its spread is the best there is, these very pairs' RMSE, and its intervals are clipped."""
    scale, cells = forecast.scale, forecast.distribution.cells
    means, places = scale.modelled(forecast.predictions), cells.holding(ratings)
    spread = np.sqrt(np.square(means - scale.modelled(ratings)).mean()) or SMALLEST_CHANCE
    borders = np.hstack([-np.inf, scale.modelled(cells.borders), np.inf])
    below, through = (ndtr((borders[at] - means) / spread) for at in (places, places + 1))
    ends = (means + sign * spread * ndtri((1 + share) / 2) for sign in (-1, 1))
    return [through - below, *(scale.clip(undamped(e) if scale.logarithmic else e) for e in ends)]


def calibration_error(chances: Numbers, happened: NDArray[np.bool_], bins: int = 10) -> float:
    """The gap between the mean chance and the share that came true, over bins weighted by size."""
    places = (chances * bins).astype(int).clip(max=bins - 1)
    return float(np.abs(np.bincount(places, chances - happened)).sum() / len(chances))


def even_cut(ratings: Numbers) -> float:
    """The rating that about half of them reach."""
    cuts = np.unique(np.quantile(ratings, np.linspace(0, 1, 21), method="lower"))
    return float(min(cuts, key=lambda cut: abs(np.mean(ratings >= cut) - 0.5)))
