"""Puts a trained model on the scale of other ratings."""

from dataclasses import replace

import numpy as np
from numpy.typing import NDArray

from igmc.nn.ensemble import Ensemble
from igmc.ratings.scale import Scale


def transfer(ensemble: Ensemble, ratings: NDArray[np.float64]) -> Ensemble:
    if ensemble.subgraphs.guided:  # it works in standard deviations, on any scale
        scale = Scale.of(ratings, standard_levels=True)
        return replace(ensemble, scale=scale, output=(scale.mean, scale.spread))
    scale, (shift, stretch) = group_like_the_paper(ensemble.scale, ratings)
    output = shift + stretch * ensemble.output[0], stretch * ensemble.output[1]
    return replace(ensemble, scale=scale, output=output)


def group_like_the_paper(
    old: Scale, ratings: NDArray[np.float64]
) -> tuple[Scale, tuple[float, float]]:
    """A scale for `ratings` with the old one's relations, and the line from old ratings to new.

    Both scales are taken to start one step below their lowest rating, and the new one is cut into
    groups of equal width: for five old levels, 1 to 100 becomes ceil(rating / 20).
    """
    values, levels = np.unique(ratings), np.array(old.levels)
    if values[-1] == old.high and np.isin(values, levels).all():
        return old, (0.0, 1.0)
    scale, old_step, step = Scale.of(ratings), _step(levels), _step(values)
    old_start, start = old.low - old_step, scale.low - step
    stretch = (scale.high - start) / (old.high - old_start)
    shift = start - stretch * old_start
    centres = shift + stretch * (levels - old_step / 2) + step / 2
    return replace(scale, levels=tuple(centres.tolist())), (shift, stretch)


def _step(levels: NDArray[np.float64]) -> float:
    return float(np.diff(levels).min()) if len(levels) > 1 else 1.0
