"""Puts a trained model on the scale of other ratings."""

from dataclasses import replace

import numpy as np
from numpy.typing import NDArray

from igmc.nn.ensemble import Ensemble
from igmc.ratings.scale import Scale


def transfer(ensemble: Ensemble, ratings: NDArray[np.float64]) -> Ensemble:
    scale = Scale.of(ratings, standard_levels=True)
    if ensemble.subgraphs.guided:  # it works in standard deviations, on any scale
        return replace(ensemble, scale=scale, output=(scale.mean, scale.spread))

    old, values = ensemble.scale, np.unique(ratings)
    if scale.high == old.high and np.isin(values, old.levels).all():
        return ensemble
    # As in the paper, both scales start one step below their lowest rating, and the new one is
    # cut into as many groups of equal width as the model has levels: 1-100 becomes ceil(r / 20).
    levels = np.array(old.levels)
    old_step, step = _step(levels), _step(values)
    old_start, start = old.low - old_step, scale.low - step
    stretch = (scale.high - start) / (old.high - old_start)
    shift = start - stretch * old_start
    centres = shift + stretch * (levels - old_step / 2) + step / 2
    output = shift + stretch * ensemble.output[0], stretch * ensemble.output[1]
    return replace(ensemble, scale=replace(scale, levels=tuple(centres.tolist())), output=output)


def _step(levels: NDArray[np.float64]) -> float:
    return float(np.diff(levels).min()) if len(levels) > 1 else 1.0
