"""A report's figures for groups of test ratings: by counts, by time, and by what was predicted."""

from collections.abc import Callable, Iterator
from datetime import UTC, datetime
from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from igmc.evaluation.errors import Errors
from igmc.evaluation.ranking import Lists
from igmc.evaluation.timeline import stretches
from igmc.evaluation.uncertainty import calibration_error, even_cut
from igmc.model.heads import Numbers
from igmc.subgraphs.graph import ITEM, USER

COUNT_EDGES = 0, 1, *(step * 10**power for power in range(9) for step in (3, 10))
STRETCHES = 6
BANDS = 10
DATES = 1e8, 5e9  # seconds since 1970 that are believable: from 1973 to 2128
TICKS = 1, 1e3, 1e6, 1e9  # in a second

type Groups = Iterator[tuple[str, NDArray[np.bool_]]]


class Row(NamedTuple):
    label: str
    size: int
    values: dict[str, float]  # the model's, and each baseline's


class Curve(NamedTuple):
    """What came true against what was said, for bands of the test."""

    said: list[float]
    true: list[float]
    sizes: list[int]


def error_rows(errors: Errors) -> dict[str, list[Row]]:
    """RMSE."""
    squares = {name: np.square(missed) for name, missed in errors.misses.items()}
    groups = {"user": _by_count(errors.counts[USER]), "item": _by_count(errors.counts[ITEM])}
    groups["time"] = _by_time(errors.test.times)
    return {by: _rows(of, squares, np.sqrt) for by, of in groups.items()}


def list_rows(lists: Lists) -> dict[str, list[Row]]:
    """By user, NDCG. Otherwise the share of the liked items that were listed."""
    liked, names = lists.liked, ("model", "popularity")
    ndcg = {name: lists.qualities[name].ndcg for name in names}
    found = {name: _hits(lists, name).any(axis=1) for name in names}
    return {
        "user": _rows(_by_count(lists.activity), ndcg),
        "item": _rows(_by_count(lists.popularity), found),
        "time": _rows(_by_time(liked.times), found),
    }


def place_rows(lists: Lists) -> list[Row]:
    """The share of the lists' places that held a liked item."""
    count = len(lists.users)
    shares = {name: _hits(lists, name).sum(axis=0) / count for name in ("model", "popularity")}
    places = np.arange(len(shares["model"]))
    bands = [band.tolist() for band in np.array_split(places, min(5, len(places)))]
    groups = ((_span(band[0] + 1, band[-1] + 1), np.isin(places, band)) for band in bands)
    return [row._replace(size=row.size * count) for row in _rows(groups, shares)]


def rating_curve(errors: Errors) -> Curve:
    said, true = map(errors.unit.modelled, (errors.predictions, errors.test.values))
    return _curve(stretches(said, BANDS), said, true)


def chance_curve(errors: Errors) -> tuple[float, Curve, float] | None:
    """A rating, the curve of the chances of reaching it, and their mean gap from the truth."""
    if not errors.forecast:
        return None
    cut, cells = even_cut(errors.test.values), errors.forecast.distribution.cells
    said = np.concatenate([cells.at_least(each, cut) for _, each in errors.forecast.chances()])
    true = errors.test.values >= cut
    return cut, _curve(stretches(said, BANDS), said, true), calibration_error(said, true)


def _curve(bands: NDArray[np.intp], said: Numbers, true: NDArray[Any]) -> Curve:
    sizes = np.bincount(bands)
    said, true = (np.bincount(bands, each) / sizes for each in (said, true))
    return Curve(said.tolist(), true.tolist(), sizes.tolist())


def _hits(lists: Lists, name: str) -> NDArray[np.bool_]:
    """[liked items, places in their lists]."""
    return np.equal(lists.items[name][lists.liked.users], lists.liked.items[:, None])


def _rows(
    groups: Groups, terms: dict[str, NDArray[Any]], finish: Callable[[Any], Any] = float
) -> list[Row]:
    return [
        Row(label, int(rows.sum()), {of: finish(each[rows].mean()) for of, each in terms.items()})
        for label, rows in groups
        if rows.any()
    ]


def count_band(count: int) -> str:
    return next(label for label, rows in _by_count(np.array([count])) if rows.any())


def _by_count(counts: NDArray[np.int64]) -> Groups:
    for low, high in pairwise(COUNT_EDGES):
        yield _span(low, high - 1), (low <= counts) & (counts < high)


def _span(low: int, high: int) -> str:
    return f"{low:,}" if low == high else f"{low:,}–{high:,}"


def _by_time(times: Numbers | None) -> Groups:
    if times is None or not (is_known := ~np.isnan(times)).any():
        return
    parts, spell = np.full(len(times), -1), _speller(times[is_known])
    parts[is_known] = stretches(times[is_known], STRETCHES)
    for part in range(parts.max() + 1):
        own = times[rows := parts == part]
        yield " to ".join(dict.fromkeys(map(spell, (own.min(), own.max())))), rows
    yield "unknown", ~is_known


def _speller(times: Numbers) -> Callable[[float], str]:
    """Times have no unit, so they are shown as dates only if all are believable ones."""
    fitting = (k for k in TICKS if DATES[0] < times.min() / k and times.max() / k < DATES[1])
    if not (ticks := next(fitting, None)):
        return "{:.15g}".format
    form = "%Y-%m-%d %H:%M" if np.ptp(times) / ticks < STRETCHES * 86_400 else "%Y-%m-%d"
    return lambda time: f"{datetime.fromtimestamp(time / ticks, UTC):{form}}"
