"""Values as standard scores: on one scale for the whole matrix, or on one for each column."""

from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np

from igmc.completion.known import Known
from igmc.model.heads import Numbers
from igmc.ratings.scale import damped, undamped

SHARED, COUNTS, BY_COLUMN = "shared", "counts", "by column"
ALL = slice(None)
DIGITS = 5


@dataclass(frozen=True, eq=False)
class Units:
    """Each array has an entry for each column."""

    kind: str  # for COUNTS, centres and spreads are of ln(1 + count)
    centres: Numbers
    spreads: Numbers  # 0 where all values are the same
    lows: Numbers
    highs: Numbers

    @classmethod
    def of(cls, known: Known, kind: str) -> Self:
        width = known.shape[1]
        if kind != BY_COLUMN:
            values = damped(known.values) if kind == COUNTS else known.values
            figures = values.mean(), values.std(), known.values.min(), known.values.max()
            return cls(kind, *(np.full(width, figure) for figure in figures))
        lows, highs = np.full(width, np.inf), np.full(width, -np.inf)
        np.minimum.at(lows, known.columns, known.values)
        np.maximum.at(highs, known.columns, known.values)
        centres = known.column_means()
        spreads = np.sqrt(known.column_means(np.square(known.values - centres[known.columns])))
        spreads[lows == highs] = 0  # a mean's rounding would leave a trace
        # Nothing tells the unit of an empty column, so it borrows that of a middling one.
        held = np.flatnonzero(lows <= highs)
        middling = held[np.argsort(centres[held])[len(held) // 2]]
        like = np.where(lows <= highs, np.arange(width), middling)
        return cls(kind, centres[like], spreads[like], lows[like], highs[like])

    def scores(self, values: Numbers, columns: Any = ALL) -> Numbers:
        deviations = (damped(values) if self.kind == COUNTS else values) - self.centres[columns]
        return deviations / np.where(self.spreads > 0, self.spreads, np.inf)[columns]

    def scored(self, known: Known) -> Known:
        return replace(known, values=self.scores(known.values, known.columns))

    def values(self, scores: Numbers, columns: Any = ALL) -> Numbers:
        """Back from scores, and within the range of the known values."""
        values = self.centres[columns] + scores * self.spreads[columns]
        values = undamped(values) if self.kind == COUNTS else values
        return np.clip(values, self.lows[columns], self.highs[columns])

    def rounded(self, values: Numbers, columns: Any = ALL) -> Numbers:
        """Without the digits that are far below a column's spread."""
        sizes = np.floor(np.log10(np.where(self.spreads > 0, self.spreads, 1)))[columns]
        factors = 10.0 ** np.abs(decimals := DIGITS - 1 - sizes)
        fine, coarse = np.round(values * factors) / factors, np.round(values / factors) * factors
        return np.where(decimals > 0, fine, coarse).clip(self.lows[columns], self.highs[columns])
