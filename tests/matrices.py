"""Small matrices whose holes can be worked out."""

import numpy as np


def low_rank(height=40, width=8, noise=0.1, seed=0):
    """Values around 3, of which two factors explain nearly all."""
    random = np.random.default_rng(seed)
    factors = random.normal(size=(height, 2)) @ random.uniform(0.3, 1, (2, width))
    return (3 + factors + noise * random.normal(size=factors.shape)).round(2)


def holed(truth, share=0.2, seed=1):
    return np.where(np.random.default_rng(seed).random(truth.shape) < share, np.nan, truth)


def error(filled, truth, given):
    """RMSE in the holes, in each column's standard deviations. Column means score about 1."""
    misses = (np.asarray(filled, float) - truth) / truth.std(axis=0)
    return np.sqrt(np.mean(misses[np.isnan(given)] ** 2))
