"""A scale cut into cells, and what chances over them say about a rating."""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from igmc.model.heads import Numbers
from igmc.ratings.scale import Scale

MOST_LEVELS = 24  # with more distinct ratings, only the commonest keep a cell of their own
PILE_SHARE = 0.02
RANGES = 24
ROUNDING = 1e-9


@dataclass(frozen=True)
class Cells:
    """A cell is one value, which is a level or a pile, or else a range that is filled evenly."""

    lows: tuple[float, ...]
    highs: tuple[float, ...]
    shares: tuple[float, ...]  # of all ratings

    @classmethod
    def of(cls, ratings: Numbers, scale: Scale) -> Self:
        values, counts = np.unique(ratings, return_counts=True)
        is_pile = counts >= max(3, PILE_SHARE * len(ratings))
        is_pile |= len(values) <= max(1, min(MOST_LEVELS, len(ratings) // 2))
        # Ranges of equal width would be coarse in the bulk, and of equal share in the tails.
        rest, modelled = np.cumsum(counts * ~is_pile), scale.modelled(values)
        places = rest / (rest[-1] or 1) + (modelled - modelled[0]) / (np.ptp(modelled) or 1)
        is_first = np.diff(np.floor(places * (RANGES - ROUNDING) / 2), prepend=-1) > 0
        is_first |= is_pile | np.append(False, is_pile[:-1])
        is_last = np.append(is_first[1:], True)
        is_point = is_first & is_last & (is_pile | (counts >= 3))
        halfway = (values[:-1] + values[1:]) / 2
        lows = np.where(is_point, values, np.append(values[0], halfway))[is_first]
        highs = np.where(is_point, values, np.append(halfway, values[-1]))[is_last]
        shares = np.add.reduceat(counts, np.flatnonzero(is_first)) / len(ratings)
        return cls(*(tuple(column.tolist()) for column in (lows, highs, shares)))

    @classmethod
    def from_json(cls, fields: dict[str, Any]) -> Self:
        return cls(**{name: tuple(column) for name, column in fields.items()})

    def __len__(self) -> int:
        return len(self.shares)

    @property
    def borders(self) -> Numbers:
        """One between each two cells, so that every number falls into one."""
        lows, highs = np.array(self.lows), np.array(self.highs)
        is_range = highs > lows
        halfway = (highs[:-1] + lows[1:]) / 2
        return np.where(is_range[:-1], highs[:-1], np.where(is_range[1:], lows[1:], halfway))

    def holding(self, ratings: Numbers) -> NDArray[np.intp]:
        return np.searchsorted(self.borders, ratings)

    def at_least(self, chances: Numbers, rating: float) -> Numbers:
        lows, highs = np.array(self.lows), np.array(self.highs)
        widths = np.where(highs > lows, highs - lows, 1)
        parts = np.where(lows >= rating, 1, ((highs - rating) / widths).clip(0, 1))
        return (chances * parts).sum(axis=1).clip(0, 1)

    def narrowest(self, chances: Numbers, share: float) -> tuple[Numbers, Numbers]:
        """The ends of the narrowest interval that holds `share`, and of equals the likeliest.

        One of its ends is always the end of a cell, so only those need trying.
        """
        lows, highs = np.array(self.lows), np.array(self.highs)
        up, up_held = _reaches(lows, highs, chances, share)
        down, down_held = _reaches(-highs[::-1], -lows[::-1], chances[:, ::-1], share)
        starts = np.hstack([np.broadcast_to(lows, up.shape), -down])
        ends = np.hstack([up, np.broadcast_to(highs[::-1], up.shape)])
        widths = ends - starts
        is_narrowest = widths <= widths.min(axis=1, keepdims=True) + ROUNDING * np.ptp(highs)
        best = (np.hstack([up_held, down_held]) * is_narrowest).argmax(axis=1)
        rows = np.arange(len(chances))
        return starts[rows, best], ends[rows, best]


def _reaches(
    lows: Numbers, highs: Numbers, chances: Numbers, share: float
) -> tuple[Numbers, Numbers]:
    """From the start of each cell: where `share` is reached, or infinity, and what is then held."""
    through = chances.cumsum(axis=1)
    before = through - chances
    wanted = before + share
    last = (through[:, None, :] < wanted[:, :, None] - ROUNDING * share).sum(axis=2)
    is_reached = last < len(lows)
    last = last.clip(np.arange(len(lows)), len(lows) - 1)
    chance, total = (np.take_along_axis(array, last, axis=1) for array in (chances, through))
    unused = ((total - wanted) / np.maximum(chance, ROUNDING)).clip(0, 1)
    widths = (highs - lows)[last]
    ends = np.where(is_reached, highs[last] - unused * widths, np.inf)
    return ends, np.where(widths > 0, share, total - before)
