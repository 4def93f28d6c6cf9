"""What no subgraph shows about a set of ratings, such as whether its users or items differ more.

A trained model has learned that. The pretrained one is told.
"""

import numpy as np
from numpy.typing import NDArray

from igmc.model.heads import Numbers
from igmc.ratings.scale import Scale
from igmc.ratings.table import Ratings

USUAL_SHARE = 0.17  # of the variance, for each side's offsets
PRIOR = 100  # ratings, which are taken to be as usual


def profile_of(ratings: Ratings, scale: Scale) -> tuple[float, ...]:
    """Each figure is near 0 for usual data, and within ±3."""
    scores = ((scale.modelled(ratings.values) - scale.mean) / scale.spread).clip(-4, 4)
    profile = [np.arcsinh(np.mean(scores * scores * scores) + 0.5)]
    for nodes in ratings.users, ratings.items:
        counts = np.bincount(nodes)
        sums, squares = (np.bincount(nodes, terms)[counts > 0] for terms in (scores, scores**2))
        profile += _of_a_side(counts[counts > 0], sums, squares)
    return tuple(np.clip(profile, -3, 3).round(4).tolist())


def _of_a_side(counts: NDArray[np.intp], sums: Numbers, squares: Numbers) -> list[float]:
    """The offsets' share of the variance, their slope on log counts, and the usual log count."""
    logs = np.log1p(counts)
    usual = np.average(logs, weights=counts)
    weights = 1 / (counts + 3)  # a node's mean is worth only so much, however many ratings it has
    centred = logs - np.average(logs, weights=weights * counts)
    slope = (weights * centred) @ sums / ((weights * counts) @ centred**2 + PRIOR / 10)
    # Two ratings of one node have only its offset in common.
    products, pairs = weights**2 @ (sums**2 - squares), weights**2 @ (counts * (counts - 1))
    share = max(0, (products + USUAL_SHARE * PRIOR / 20) / (pairs + PRIOR / 20))
    return [7 * (share**0.5 - USUAL_SHARE**0.5), 8 * slope, (usual - 3) / 1.5]
