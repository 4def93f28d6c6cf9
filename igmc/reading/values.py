"""A column of ratings as numbers."""

import re
from typing import NamedTuple

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from igmc.errors import IgmcError
from igmc.ratings.arrays import Column, distinct, plain, to_numpy, trimmed_text
from igmc.reading.cells import is_missing, number_in

UNREADABLE = np.inf  # text and infinities are refused alike
_BLOCK = 1 << 16
_LIKES = {"true": 1.0, "false": 0.0}
_may_be_thousands = re.compile(r"[-+−]?[1-9]\d{0,2},\d{3}").fullmatch


class Numbers(NamedTuple):
    values: NDArray[np.float64]  # NaN for an empty cell, infinite for an unreadable one
    unrated: NDArray[np.bool_]


def parse_numbers(column: Column, unrated: float | str | None = None) -> Numbers:
    column = plain(column)
    # Through its text, a 32-bit 3.7 becomes 3.7 and not 3.700000047.
    by_text = pa.types.is_float32(column.type) or unrated == "inf"
    values = None if by_text else cast_numbers(column)
    if values is not None:
        return Numbers(values, values == (unrated if isinstance(unrated, float) else np.nan))
    try:
        spellings, codes = distinct(column)
        cells = trimmed_text(spellings).to_pylist()
    except pa.ArrowInvalid, pa.ArrowNotImplementedError:
        raise IgmcError(f"ratings must be numbers, not {column.type}") from None
    _refuse_thousands(cells)
    values = np.array([_value_of(cell) for cell in cells], np.float64)
    if isinstance(unrated, float):
        marked = values == unrated
    else:
        marked = np.array([cell.lower() == unrated != "none" for cell in cells], bool)
    return Numbers(values[codes], marked[codes])


def cast_numbers(column: Column) -> NDArray[np.float64] | None:
    """The quick way, for a column in which every number is plainly written."""
    numbers = np.empty(len(column))
    try:
        # A block at a time: no second copy of the column, and a failure, which is slow, ends early.
        for start in range(0, len(column), _BLOCK):
            block = column[start : start + _BLOCK].cast(pa.float64(), safe=False)
            numbers[start : start + _BLOCK] = to_numpy(block)
    except pa.ArrowInvalid, pa.ArrowNotImplementedError:
        return None
    return numbers


def _value_of(cell: str) -> float:
    if (number := number_in(cell)) is not None:
        return number
    return np.nan if is_missing(cell) else _LIKES.get(cell.lower(), UNREADABLE)


def _refuse_thousands(cells: list[str]) -> None:
    with_comma = [cell for cell in cells if "," in cell]
    without = [cell for cell in cells if "," not in cell and number_in(cell) is not None]
    if with_comma and without and all(map(_may_be_thousands, with_comma)):
        raise IgmcError(
            f"the comma in {with_comma[0]!r} may mark decimals or thousands: "
            "write the ratings with a decimal point and no thousands separator"
        )
