"""The network on a matrix of scores: rows are its users, and columns its items."""

from functools import cache
from typing import Any

import numpy as np
import pyarrow as pa

from igmc.completion.known import Guess, Known, Places, places
from igmc.evidence.evidence import Evidence
from igmc.fitting import fit
from igmc.folders.reader import FolderReader
from igmc.model.ensemble import Ensemble
from igmc.model.heads import Numbers
from igmc.model.stored import PRETRAINED, read_ensemble
from igmc.ratings.arrays import from_numpy
from igmc.ratings.table import Ratings
from igmc.serving.scoring import Scorer
from igmc.serving.uncertainty import forecast_of
from igmc.settings import BY_PRESET

MAX_TRAIN_PAIRS = 100_000


class Network:
    def __init__(self, scores: Known, weights: Ensemble, threads: int) -> None:
        ratings = _as_ratings(scores)
        self._arguments = scores, weights, threads
        self._scorer = Scorer(weights.transferred(ratings), threads)
        self._evidence = Evidence.build(ratings, self._scorer.ensemble.scale)

    def __reduce__(self) -> tuple[Any, ...]:
        """Pickled evidence would drop the empty rows and columns, and so move the others."""
        return type(self), self._arguments

    def guess(self, rows: Places, columns: Places, with_spreads: bool = False) -> Guess:
        spreads = np.zeros(len(rows))
        if not with_spreads:
            return Guess(self._scorer.unclipped(self._evidence, rows, columns), spreads)
        forecast = forecast_of(self._scorer, self._evidence, rows, columns, None)
        cells, means = forecast.distribution.cells, forecast.described[:, 0]
        centres = np.add(cells.lows, cells.highs) / 2
        for some, chances in forecast.chances(self._scorer.threads):
            spreads[some] = np.sqrt(np.vecdot(chances, np.square(centres - means[some, None])))
        return Guess(means, spreads)

    def predict_new(self, rows: Numbers) -> Numbers:
        """For the holes of other rows, each of which joins the matrix alone."""
        evidence, [new], _ = self._evidence.locate(_names(-1, 0), _names(0, 0))

        def predict(row: Numbers) -> Numbers:
            [known], [holes] = places(~np.isnan(row)), places(np.isnan(row))
            with_row = evidence.edited(np.full_like(known, new), known, row[known])
            return self._scorer.unclipped(with_row, np.full_like(holes, new), holes)

        return np.concatenate([*map(predict, rows)])


@cache
def pretrained_weights() -> Ensemble:
    return read_ensemble(FolderReader(PRETRAINED, "model"))


def trained_weights(scores: Known, epochs: int | None, seed: int, threads: int) -> Ensemble:
    model = fit(
        _as_ratings(scores).without_unused_ids(),
        test_fraction=0,
        list_examples=0,
        max_train_pairs=MAX_TRAIN_PAIRS,
        epochs=epochs or BY_PRESET,
        seed=seed,
        threads=threads,
    )
    return model.scorer.ensemble


def _as_ratings(scores: Known) -> Ratings:
    height, width = scores.shape
    return Ratings(_names(0, height), _names(0, width), scores.rows, scores.columns, scores.values)


def _names(start: int, stop: int) -> pa.StringArray:
    return from_numpy(np.arange(start, stop)).cast(pa.string())
