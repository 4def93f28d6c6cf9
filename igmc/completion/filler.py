"""Fills holes with a blend of the network, a normal model of the rows, and the column means."""

from collections.abc import Iterator
from dataclasses import dataclass
from statistics import NormalDist
from typing import Self

import numpy as np

from igmc.completion.gaussian import Gaussian
from igmc.completion.known import Guess, Known, Places, places
from igmc.completion.network import Network
from igmc.completion.units import Units
from igmc.model.ensemble import Ensemble
from igmc.model.heads import Numbers

MEMBERS = "network", "linear", "column_means"
NETWORK, LINEAR, COLUMN_MEANS = range(len(MEMBERS))
BLOCK_CELLS = 1 << 18
LEAST_SPREAD = 1e-3


def blocks(height: int, width: int) -> Iterator[Places]:
    """The rows of a matrix, as many at a time as are cheap to hold."""
    size = max(1, BLOCK_CELLS // width)
    for start in range(0, height, size):
        yield np.arange(start, min(height, start + size), dtype=np.int32)


class Members:
    """All work in scores, and see the same cells.

    Their guesses come as [means and spreads, cells, members], with 0 for an unwanted member.
    """

    def __init__(
        self, scores: Known, weights: Ensemble, gaussian: Gaussian | None, threads: int
    ) -> None:
        self.scores, self.gaussian = scores, gaussian
        self.network = Network(scores, weights, threads)
        means, counts = scores.column_means(), scores.column_counts()
        squares = scores.column_means(np.square(scores.values - means[scores.columns]))
        self.by_column = np.array([means, np.sqrt((counts * squares + 1) / (counts + 1))])

    def guess(self, rows: Places, columns: Places, wanted: Numbers, with_spreads: bool) -> Numbers:
        """For holes of the matrix, in order of rows."""
        found = self._from_columns(columns)
        if wanted[NETWORK]:
            found[..., NETWORK] = self.network.guess(rows, columns, with_spreads)
        if wanted[LINEAR] and self.gaussian:
            distinct, at = np.unique(rows, return_inverse=True)
            for block in blocks(len(distinct), self.scores.shape[1]):
                cells = slice(*np.searchsorted(at, [block[0], block[-1] + 1]))
                given = self.scores.dense(distinct[block]), at[cells] - block[0], columns[cells]
                found[:, cells, LINEAR] = self.gaussian.guess(*given)
        return found

    def guess_new(self, rows: Numbers, wanted: Numbers) -> Numbers:
        """For every hole of other rows."""
        at, columns = places(np.isnan(rows))
        found = self._from_columns(columns)
        if wanted[NETWORK]:
            found[0, :, NETWORK] = self.network.predict_new(rows)
        if wanted[LINEAR] and self.gaussian:
            found[..., LINEAR] = self.gaussian.guess(rows, at, columns)
        return found

    def _from_columns(self, columns: Places) -> Numbers:
        found = np.zeros((2, len(columns), len(MEMBERS)))
        found[..., COLUMN_MEANS] = self.by_column[:, columns]
        return found


@dataclass(frozen=True, eq=False)
class Blend:
    shares: Numbers  # of the members
    misses: Numbers  # of hidden cells, each over the spread that was given to it

    @classmethod
    def of(cls, shares: Numbers, guesses: Numbers, truths: Numbers) -> Self:
        means, spreads = cls(shares, np.empty(0)).mix(guesses)
        return cls(shares, (truths - means) / spreads)

    def mix(self, guesses: Numbers) -> Guess:
        means, spreads = (guesses * self.shares).sum(axis=-1)
        return Guess(means, spreads + LEAST_SPREAD)

    def reach(self, share: float) -> float:
        """How many spreads either way hold this share of the hidden cells, and of the next one."""
        sizes = np.sort(np.abs(self.misses))
        if (rank := int(np.ceil(share * (len(sizes) + 1)))) <= len(sizes):
            return float(sizes[rank - 1])
        return float(sizes.max(initial=NormalDist().inv_cdf((1 + share) / 2)))


@dataclass(frozen=True, eq=False)
class Filler:
    known: Known
    units: Units
    members: Members
    blend: Blend

    def predict(self, rows: Places, columns: Places, interval: float | None = None) -> Numbers:
        """[values, or also the lows and the highs; holes]. The holes are in order of rows."""
        guesses = self.members.guess(rows, columns, self.blend.shares, interval is not None)
        means, spreads = self.blend.mix(guesses)
        sides = [0] if interval is None else np.array([0, -1, 1]) * self.blend.reach(interval)
        return self.units.values(means + np.outer(sides, spreads), columns)

    def fills(self, rows: Places, interval: float | None = None) -> Numbers:
        """[values, or also lows and highs; these sorted rows; columns], NaN outside the holes."""
        at, columns = places(np.isnan(self.known.dense(rows)))
        predicted = self.predict(rows[at], columns, interval)
        fills = np.full((len(predicted), len(rows), self.known.shape[1]), np.nan)
        fills[:, at, columns] = predicted
        return fills

    def fill_new(self, rows: Numbers) -> Numbers:
        """Other rows with the same columns. None depends on another."""
        guesses = self.members.guess_new(self.units.scores(rows), self.blend.shares)
        at, columns = places(np.isnan(rows))
        filled = rows.copy()
        filled[at, columns] = self.units.values(self.blend.mix(guesses).means, columns)
        return filled
