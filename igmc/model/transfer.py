"""Puts a trained model on the scale of other ratings."""

from dataclasses import replace

import numpy as np

from igmc.model.heads import MeanHead, Numbers
from igmc.model.profile import profile_of
from igmc.ratings.scale import Scale
from igmc.ratings.table import Ratings


def by_standardising(old: Scale, mean: MeanHead, ratings: Ratings) -> tuple[Scale, MeanHead]:
    """For a model that works in standard deviations, and so on any scale."""
    scale = replace(Scale.suiting(ratings, standard_levels=True), rounds_offsets=old.rounds_offsets)
    profile = profile_of(ratings, scale) if mean.profile else ()
    return scale, replace(MeanHead.standardising(scale), profile=profile)


def by_grouping(old: Scale, mean: MeanHead, ratings: Ratings) -> tuple[Scale, MeanHead]:
    scale, (shift, stretch) = group_like_the_paper(old, ratings.values)
    return scale.for_times_of(ratings), MeanHead(
        shift + stretch * mean.shift, stretch * mean.stretch
    )


def group_like_the_paper(old: Scale, ratings: Numbers) -> tuple[Scale, tuple[float, float]]:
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


def _step(levels: Numbers) -> float:
    return float(np.diff(levels).min()) if len(levels) > 1 else 1.0
