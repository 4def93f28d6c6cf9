"""The head that gives a chance to each cell of the scale.

One small network scores every cell, from inputs that mean the same on any scale. It reads the
predicted mean and changes nothing about it.
"""

from collections.abc import Iterator
from dataclasses import asdict, dataclass, replace
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from igmc import _core
from igmc.model.cells import Cells
from igmc.model.head_weights import Floats, HeadWeights
from igmc.model.heads import Numbers
from igmc.model.summary import SUMMARY_WIDTH
from igmc.model.tallies import Tallies
from igmc.ratings.scale import Scale
from igmc.ratings.table import Ratings
from igmc.subgraphs.extractor import Ids
from igmc.subgraphs.graph import ITEM, USER

HIDDEN = 32
INPUTS = 11 + 2 * 7 + SUMMARY_WIDTH
PREFIX = "distribution."
CHUNK = 2048
FURTHEST = 8  # standard deviations


@dataclass(frozen=True, eq=False)
class Distribution:
    cells: Cells
    weights: HeadWeights

    @classmethod
    def stored(cls, config: dict[str, Any] | None, arrays: dict[str, Floats]) -> Self | None:
        return cls(Cells.from_json(config), HeadWeights.among(arrays, PREFIX)) if config else None

    def config(self) -> dict[str, Any]:
        return asdict(self.cells)

    def arrays(self) -> dict[str, Floats]:
        return self.weights.named(PREFIX)

    def transferred(self, ratings: Ratings, scale: Scale) -> Self:
        return replace(self, cells=Cells.of(ratings.values, scale))


@dataclass(frozen=True, eq=False)
class Forecast:
    """The distributions of some pairs."""

    distribution: Distribution
    scale: Scale
    described: Numbers  # each pair's predicted mean, and its subgraph's summary
    tallies: tuple[Tallies, Tallies]

    @classmethod
    def of(
        cls,
        distribution: Distribution,
        scale: Scale,
        described: Numbers,
        graph: _core.Graph,
        *pairs: Ids,
    ) -> Self:
        cells = distribution.cells
        users, items = (Tallies.of(graph, cells, side, *pairs) for side in (USER, ITEM))
        return cls(distribution, scale, described, (users, items))

    @property
    def predictions(self) -> Numbers:
        return self.scale.clip(self.described[:, 0])

    def chances(self, threads: int = 1) -> Iterator[tuple[slice, Numbers]]:
        """Some rows at a time, and their [rows, cells]."""
        for start in range(0, len(self.described), CHUNK):
            inputs = self.inputs(rows := slice(start, start + CHUNK))
            scores = self.distribution.weights.apply(inputs.reshape(-1, INPUTS), threads)
            scores = scores.reshape(len(inputs), -1)
            odds = np.exp(scores - scores.max(axis=1, keepdims=True), dtype=np.float64)
            yield rows, odds / odds.sum(axis=1, keepdims=True)

    def inputs(self, rows: NDArray[Any] | slice, hidden_side: int | None = None) -> Floats:
        """[rows, cells, INPUTS]. On `hidden_side`, no rating is tallied."""
        cells, described = self.distribution.cells, self.described[rows]
        lows, highs, shares = np.array(cells.lows), np.array(cells.highs), np.float32(cells.shares)
        centres, means = self._standard((lows + highs) / 2), self._standard(described[:, :1])
        borders = np.hstack([-np.inf, self._standard(cells.borders), np.inf], dtype=np.float32)
        misses, places = centres - means, np.arange(len(cells))

        def log_mass(mean: Any, width: float) -> Floats:
            """Of a logistic distribution."""
            return np.log(np.diff(np.tanh((borders - mean) / width)) / 2 + 1e-4)

        columns: list[Any] = [
            *(log_mass(means, 0.9) / 2 + 1, log_mass(means, 0.4) / 3 + 1),
            *(np.log(shares) - log_mass(0, 1.1), np.log(shares * len(cells)) / 2),
            *(misses / 2, np.log1p(misses**2), centres / 2, means),
            *(places == 0, places == len(cells) - 1, lows == highs),
        ]
        for side, tallies in enumerate(self.tallies):
            columns += _habits(tallies.take(rows) * (side != hidden_side), shares, centres, means)
        inputs = np.empty((len(described), len(cells), INPUTS), np.float32)
        for place, column in enumerate(columns):
            inputs[:, :, place] = column
        inputs[:, :, len(columns) :] = described[:, None, 1:]
        return inputs

    def _standard(self, ratings: Numbers) -> Floats:
        scores = (self.scale.modelled(ratings) - self.scale.mean) / self.scale.spread
        return scores.clip(-FURTHEST, FURTHEST).astype(np.float32)


def _habits(counts: Floats, shares: Any, centres: Floats, means: Floats) -> list[Floats]:
    """How much more than everyone this user or item uses each cell, and where its ratings lie."""

    def total(weights: Any) -> Floats:
        """Unlike a product of matrices, this gives a row the same bits among any others."""
        return np.einsum("rc,ck->rk", counts, weights)

    n, sums, squares = np.hsplit(total(centres[:, None] ** np.float32([0, 1, 2])), 3)
    usual = sums / (n + 3)
    variance = (squares + 3) / (n + 3) - usual**2 + 0.02
    near = np.exp(-2 * np.square(centres[:, None] - centres)) * shares
    smoothed = total(near / near.sum(axis=1, keepdims=True))
    return [
        np.log((counts / shares + 2) / (n + 2)) / 2,
        np.log((counts / shares + 12) / (n + 12)),
        np.log((smoothed / shares + 4) / (n + 4)) / 2,
        np.arcsinh((centres - usual) * (means - usual) / variance),
        np.log1p(np.square(centres - means) / variance) / 2,
        means - usual,
        np.log(variance),
    ]
