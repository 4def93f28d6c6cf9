"""A column of times as numbers in the same order."""

import re
from contextlib import suppress
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from igmc.errors import IgmcError
from igmc.ratings.arrays import Column, distinct, from_numpy, is_text, plain, to_numpy, trimmed_text
from igmc.reading.cells import is_collection, is_missing, is_number, number_in
from igmc.reading.values import cast_numbers

# Read after each run of date punctuation has become one space.
_DATES = ("%Y %m %d", "%d %b %Y", "%b %d %Y", "%d %m %y", "%m %d %y", "%d %m %Y", "%m %d %Y")
_CLOCKS = ("", " %H:%M", " %H:%M:%S", " %I:%M %p", " %I:%M:%S %p")
_TICKS_PER_SECOND = {"s": 1, "ms": 1e3, "us": 1e6, "ns": 1e9}
_is_date = re.compile(r"\d{1,4}[-/. ]\w{1,9}[-/., ]+\d{1,4}\b|[A-Za-z]{3,9} \d\d?, \d{4}").match


def looks_like_time(cell: str) -> bool:
    """A date, or a number too large to be a rating."""
    return (number_in(cell) or 0) >= 1000 if is_number(cell) else _is_date(cell) is not None


def is_surely_time(cell: str) -> bool:
    """A date, or a number too large to be a count: 20240131, or seconds since 1970."""
    return (number_in(cell) or 0) >= 1e7 if is_number(cell) else _is_date(cell) is not None


def parse_times(column: Column) -> NDArray[np.float64]:
    """Numbers as they are, dates as seconds since 1970, and NaN for anything else."""
    column = plain(column)
    if pa.types.is_date(column.type):
        column = column.cast(pa.timestamp("s"))
    if pa.types.is_timestamp(column.type):
        return _seconds(column)
    if (numbers := cast_numbers(column)) is not None:
        return numbers
    if not is_text(column):
        raise IgmcError(f"its values are {column.type}")
    if (seconds := _iso_seconds(column)) is not None:
        return seconds
    spellings, codes = distinct(column)
    return _spelled_times(trimmed_text(spellings))[codes]


def as_times(times: Any, count: int) -> NDArray[np.float64] | None:
    """For `count` pairs, from one time for all or one for each. A missing one becomes NaN."""
    if times is None:
        return None
    try:
        if not isinstance(times, pa.Array | pa.ChunkedArray):
            times = pa.array(times if is_collection(times) else [times], from_pandas=True)
        parsed = parse_times(times)
    except (pa.ArrowException, OverflowError, IgmcError) as error:
        raise IgmcError(f"times must be all numbers or all dates: {error}") from None
    if len(parsed) not in (1, count):
        raise IgmcError(f"there are {count:,} pairs but {len(parsed):,} times")
    unread = np.isnan(parsed) & to_numpy(pc.is_valid(times))
    if odd := [t for t in times.filter(from_numpy(unread)).to_pylist() if not is_missing(str(t))]:
        raise IgmcError(f"the time {odd[0]!r} is neither a number nor a date")
    return np.broadcast_to(parsed, count).copy()


def _seconds(stamps: Column) -> NDArray[np.float64]:
    ticks = stamps.cast(pa.int64()).cast(pa.float64(), safe=False)
    return to_numpy(ticks) / _TICKS_PER_SECOND[stamps.type.unit]


def _iso_seconds(texts: Column) -> NDArray[np.float64] | None:
    for unit, zone in (("us", None), ("us", "UTC"), ("ns", None), ("ns", "UTC")):
        with suppress(pa.ArrowInvalid):
            texts[:100].cast(pa.timestamp(unit, zone))  # a failing cast is slow
            return _seconds(texts.cast(pa.timestamp(unit, zone)))
    return None


def _spelled_times(texts: pa.StringArray) -> NDArray[np.float64]:
    times = np.full(len(texts), np.nan)
    numeric = pc.match_substring_regex(texts, r"^-?\d+([.,]\d+)?$")
    times[to_numpy(numeric)] = cast_numbers(pc.replace_substring(texts.filter(numeric), ",", "."))
    if to_numpy(numeric).sum() * 2 >= len(texts):
        return times
    times[:] = np.nan  # a number among dates has no known unit
    texts = pc.replace_substring_regex(texts, r" ?(UTC|GMT)$", "Z")
    texts = pc.replace_substring_regex(texts, r" ([-+]\d\d:?\d\d)$", r"\1")
    iso = pc.match_substring_regex(texts, r"^\d{4}-\d\d-\d\d([T ]\d\d:|$)")
    if to_numpy(iso).any() and (seconds := _iso_seconds(texts.filter(iso))) is not None:
        times[to_numpy(iso)] = seconds
        return times
    return _local_dates(texts)


def _local_dates(texts: pa.StringArray) -> NDArray[np.float64]:
    spaced = pc.replace_substring_regex(texts, r"(\d)(?:T(\d))", r"\1 \2")
    spaced = pc.replace_substring_regex(spaced, r"[-/., ]+", " ")
    readings = [_read_as(spaced, date) for date in _DATES]
    readings.sort(key=lambda reading: np.isnan(reading).sum())
    best, second = readings[:2]
    differs = (best != second) & ~np.isnan(best)
    if np.isnan(best).sum() == np.isnan(second).sum() and differs.any():
        raise IgmcError(
            f"{texts.filter(from_numpy(differs))[0].as_py()!r} may have the day or the month "
            "first; write dates as YYYY-MM-DD"
        )
    return best


def _read_as(texts: pa.StringArray, date: str) -> NDArray[np.float64]:
    seconds = np.full(len(texts), np.nan)
    for clock in _CLOCKS:
        seconds = np.fmax(seconds, _seconds(pc.strptime(texts, date + clock, "s", True)))
    # %Y would take "03" for the year 3.
    return np.where(seconds > -1e10, seconds, np.nan)
