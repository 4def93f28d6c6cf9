"""The mean of some folds' scores, and how sure it is."""

import math
from typing import Any

import numpy as np

from igmc.evaluation.metrics import judged, margin_of

HIGHEST = {"rmse": math.inf, "mae": math.inf, "ndcg": 1.0, "recall": 1.0, "coverage": 1.0}
NESTED = "ranking", "baselines", "mean", "bias", "popularity"

type Scores = dict[str, Any]


def mean_and_margin(scores: list[float], test_to_train: float) -> tuple[float, float]:
    """Half a 95% interval, with the correction of Nadeau and Bengio (2003).

    Folds share their training data, so their scores agree more than independent ones would.
    """
    variance = np.var(scores, ddof=1) * (1 / len(scores) + test_to_train)
    return float(np.mean(scores)), margin_of(np.sqrt(variance), len(scores))


def summarise_folds(folds: list[Scores]) -> Scores:
    """`mean` and `interval` are laid out like a fold."""
    ratio = sum(fold["pairs"] for fold in folds) / sum(fold["train"] for fold in folds)
    mean, interval = _means_and_intervals(folds, ratio)
    summary = {"mean": mean, "interval": interval}
    lists = [fold["ranking"] for fold in folds if "ranking" in fold]
    for name, parts in ("versus_bias", folds), ("versus_popularity", lists):
        if gaps := [part[name]["difference"] for part in parts if name in part]:
            summary[name] = judged(*mean_and_margin(gaps, ratio), lower_wins=parts is folds)
    return summary


def _means_and_intervals(parts: list[Scores], ratio: float) -> tuple[Scores, Scores]:
    means: Scores = {}
    intervals: Scores = {}
    for name in parts[0]:
        if name in NESTED:
            means[name], intervals[name] = _means_and_intervals([of[name] for of in parts], ratio)
        elif name in HIGHEST:
            mean, margin = mean_and_margin([of[name] for of in parts], ratio)
            means[name] = mean
            intervals[name] = [max(0.0, mean - margin), min(HIGHEST[name], mean + margin)]
    return means, intervals
