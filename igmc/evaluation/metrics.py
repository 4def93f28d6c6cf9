"""Errors on held-out ratings, for the model and for the baselines."""

from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.special import stdtrit

from igmc.ratings.bias import BiasModel
from igmc.ratings.scale import Scale
from igmc.ratings.table import Ratings


def as_measured(ratings: Ratings, scale: Scale) -> Ratings:
    """Errors in counts are taken on their log scale, or else the few largest would be all."""
    return replace(ratings, values=scale.modelled(ratings.values))


def log_note(scale: Scale) -> dict[str, bool]:
    return {"logarithmic": True} if scale.logarithmic else {}


def error_sums(misses: NDArray[np.float64]) -> NDArray[np.float64]:
    return np.array([len(misses), np.square(misses).sum(), np.abs(misses).sum()])


def summarise(sums: NDArray[np.float64]) -> dict[str, Any]:
    pairs, squares, sizes = sums.tolist()
    return {"rmse": (squares / pairs) ** 0.5, "mae": sizes / pairs, "pairs": int(pairs)}


def score_baselines(training: Ratings, held_out: Ratings) -> dict[str, dict[str, Any]]:
    bias = BiasModel.fit(training)
    guesses = bias.predict(held_out.users, held_out.items)
    misses = {"mean": bias.mean - held_out.values, "bias": guesses - held_out.values}
    scores = {name: summarise(error_sums(missed)) for name, missed in misses.items()}
    scores["bias"]["shrinkage"] = list(bias.shrinkage)
    return scores


def paired_interval(
    terms: NDArray[np.float64], users: NDArray[np.int32], *, lower_wins: bool = True
) -> dict[str, Any]:
    """One user's errors go together, so the users are the independent sample."""
    difference = float(terms.mean())
    by_user = np.bincount(np.unique(users, return_inverse=True)[1], terms - difference)
    if len(by_user) < 2:
        return {"difference": difference, "interval": None, "verdict": "too few users to tell"}
    error = by_user.std(ddof=1) * len(by_user) ** 0.5 / len(terms)
    return judged(difference, margin_of(error, len(by_user)), lower_wins=lower_wins)


def margin_of(standard_error: float, samples: int) -> float:
    """Half a 95% interval, by Student's t."""
    return float(stdtrit(samples - 1, 0.975) * standard_error)


def judged(difference: float, margin: float, *, lower_wins: bool) -> dict[str, Any]:
    low, high = difference - margin, difference + margin
    is_clear = high < 0 or low > 0
    verdict = (
        ("wins" if (high < 0) == lower_wins else "loses") if is_clear else "no clear difference"
    )
    return {"difference": difference, "interval": [low, high], "verdict": verdict}
