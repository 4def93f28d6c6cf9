"""Rows as draws from one multivariate normal distribution, fitted by EM.

In a dense table, one column is often close to a linear function of the others. The network, whose
inputs are bytes, cannot match that precision.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np

from igmc.completion.known import Fold, Guess, Known, Places
from igmc.model.heads import Numbers

MAX_COLUMNS = 1000
MAX_HOLES = 200  # in a usual row, which costs the cube of that
MOST_WORK = 5e8  # of one pass over the rows, in rough nanoseconds
PRIOR_CORRELATION = 0.2
WEAKEST_PRIOR = 0.02
LEAST_GAIN = 0.002
FURTHEST = 8  # standard deviations; a nearly constant column may hide a cell at any distance
STEPS = 2  # of EM, for each strength of the prior
PADDING = 6
BATCH_NUMBERS = 1 << 18


@dataclass(frozen=True, eq=False)
class Gaussian:
    mean: Numbers
    covariance: Numbers
    strength: float  # how many rows the prior is worth

    @staticmethod
    def suits(known: Known) -> bool:
        height, width = known.shape
        return 2 <= width <= MAX_COLUMNS and known.holes <= MAX_HOLES * height

    @classmethod
    def tuned(cls, folds: Sequence[Fold]) -> list[Self]:
        """One for each fold. The prior is halved for as long as the hidden cells gain by it."""
        width = folds[0].rest.shape[1]
        samples = [rest.dense(_affordable_rows(rest, rest.rows)) for rest, _ in folds]
        tests = [
            (rest.dense(rows), hidden.dense(rows).clip(-FURTHEST, FURTHEST))
            for rest, hidden in folds
            for rows in [_affordable_rows(rest, hidden.rows)]
        ]
        best = models = [cls(np.zeros(width), _prior(width), 4.0 * width)] * len(folds)
        least, failures = np.inf, 0
        while failures < 2 and (strength := models[0].strength / 2) > WEAKEST_PRIOR:
            models = [
                replace(model, strength=strength)._improved(sample)
                for model, sample in zip(models, samples, strict=True)
            ]
            error = sum(
                np.nansum(np.square(model._expected(rest)[0] - hidden))
                for model, (rest, hidden) in zip(models, tests, strict=True)
            )
            failures = 0 if error < (1 - LEAST_GAIN) * least else failures + 1
            if error < least:
                best, least = models, error
        return best

    def refitted(self, scores: Known) -> Self:
        """For nearly the same cells."""
        return self._improved(scores.dense(_affordable_rows(scores, scores.rows)))

    def guess(self, rows: Numbers, at: Places, columns: Places) -> Guess:
        """For holes of these rows. No row depends on another."""
        means, variances = self._expected(rows)
        return Guess(means[at, columns], np.sqrt(variances[at, columns]))

    def _expected(self, rows: Numbers) -> tuple[Numbers, Numbers]:
        deviations, variances = np.empty_like(rows), np.zeros_like(rows)
        for at, holes, filled, covariances in self._conditionals(rows):
            deviations[at] = filled
            variances[at[:, None], holes] = covariances.diagonal(0, 1, 2)
        return self.mean + deviations, variances

    @cached_property
    def _precision(self) -> Numbers:
        return np.linalg.inv(self.covariance).astype(np.float64)

    def _conditionals(self, rows: Numbers) -> Iterator[tuple[np.ndarray, ...]]:
        """Some rows' places, holes and deviations, and the holes' covariances.

        Known cells, of no covariance, pad the holes, so that many rows make a batch.
        """
        is_hole, width = np.isnan(rows), len(self.mean)
        counts = np.minimum(width, (is_hole.sum(axis=1) // PADDING + 1) * PADDING)
        for count in np.unique(counts).tolist():
            alike, size = np.flatnonzero(counts == count), BATCH_NUMBERS // (count**2 + width) + 1
            for start in range(0, len(alike), size):
                at = alike[start : start + size]
                holes = np.argsort(~is_hole[at], kind="stable")[:, :count]
                in_holes = np.arange(len(at))[:, None], holes
                is_real = is_hole[at][in_holes]
                are_real = is_real[:, :, None] & is_real[:, None]
                precisions = self._precision[holes[:, :, None], holes[:, None]]
                covariances = np.linalg.inv(np.where(are_real, precisions, np.eye(count)))
                covariances *= are_real
                deviations = np.where(is_hole[at], 0, rows[at] - self.mean)
                pulls = np.matvec(self._precision, deviations)[in_holes]
                deviations[in_holes] -= np.matvec(covariances, pulls)
                yield at, holes, deviations, covariances

    def _improved(self, rows: Numbers) -> Self:
        model, width = self, len(self.mean)
        for _ in range(STEPS):
            deviations, unseen = np.empty_like(rows), np.zeros(width * width)
            for at, holes, filled, covariances in model._conditionals(rows):
                deviations[at] = filled
                pairs = holes[:, :, None] * width + holes[:, None]
                np.add.at(unseen, pairs.ravel(), covariances.ravel())
            shift = (deviations.sum(axis=0) - model.mean) / (len(rows) + 1)
            deviations -= shift
            sums = deviations.T @ deviations + unseen.reshape(width, width)
            covariance = (sums + self.strength * _prior(width)) / (len(rows) + self.strength)
            model = replace(model, mean=model.mean + shift, covariance=covariance)
        return model


def _prior(width: int) -> Numbers:
    return PRIOR_CORRELATION + (1 - PRIOR_CORRELATION) * np.eye(width)


def _affordable_rows(scores: Known, among: Places) -> Places:
    """All of them, or as many as one pass can afford, at random."""
    height, width = scores.shape
    rows = np.random.default_rng(0).permutation(np.unique(among))
    holes = width - np.bincount(scores.rows, minlength=height)[rows]
    work = holes**3 / 10 + 30 * holes**2 + width**2 / 2 + 1000
    return np.sort(rows[: 1 + np.searchsorted(np.cumsum(work), MOST_WORK)])
