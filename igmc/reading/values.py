"""A column of ratings, counts or amounts as numbers."""

import re
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from igmc.errors import IgmcError
from igmc.ratings.arrays import Column, distinct, is_text, plain, to_numpy, trimmed_text
from igmc.reading.cells import FORMULA_ERRORS, NUMBER, is_missing, number_in
from igmc.reading.thousands import Notation, may_be_grouped, without_grouping

UNREADABLE = np.inf  # text and infinities are refused alike
_BLOCK = 1 << 16
_LIKES = {"true": 1.0, "false": 0.0}
_stars = re.compile(rf"({NUMBER}) *+(?:(?:/|out of|of) *(\d+))? *(?:stars?|★)?", re.I).fullmatch
_drawn_stars = re.compile(r"(?=.)([★⭐]*)(½?)☆*").fullmatch


class Numbers(NamedTuple):
    values: NDArray[np.float64]  # NaN for an empty cell, infinite for an unreadable one
    unrated: NDArray[np.bool_]


def parse_numbers(
    column: Column, notation: Notation, unrated: float | str | None = None, stars: bool = False
) -> Numbers:
    """With `stars`, 3/5, "3 stars" and ★★★ are numbers too."""
    column = plain(column)
    # Through its text, a 32-bit 3.7 becomes 3.7 and not 3.700000047.
    by_text = pa.types.is_float32(column.type) or unrated == "inf" or _has_groups(column, notation)
    values = None if by_text else cast_numbers(column)
    if values is not None:
        return Numbers(values, values == (unrated if isinstance(unrated, float) else np.nan))
    try:
        spellings, codes = distinct(column)
        cells = trimmed_text(spellings).to_pylist()
    except pa.ArrowInvalid, pa.ArrowNotImplementedError:
        raise IgmcError(f"ratings must be numbers, not {column.type}") from None
    numbers = without_grouping(_without_stars(cells) if stars else cells, notation)
    values = np.array([_value_of(cell) for cell in numbers], np.float64)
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


def _has_groups(column: Column, notation: Notation) -> bool:
    """Whether points may mark thousands. One early 3.5 settles that they do not."""
    if notation.separator is None or not is_text(column):
        return False
    first_cells = trimmed_text(column[:200]).to_pylist()
    if any("." in cell and not may_be_grouped(cell) for cell in first_cells):
        return False
    return (pc.max(pc.binary_length(column)).as_py() or 0) >= len("1.000")


def _value_of(cell: str) -> float:
    if (number := number_in(cell)) is not None:
        return number
    is_empty = is_missing(cell) or cell.lower() in FORMULA_ERRORS
    return np.nan if is_empty else _LIKES.get(cell.lower(), UNREADABLE)


def _without_stars(cells: list[str]) -> list[str]:
    found = [_stars(cell) for cell in cells]
    if len(tops := sorted({match[2] for match in found if match and match[2]})) > 1:
        raise IgmcError(f"some ratings are out of {tops[0]} and others out of {tops[1]}: use one")
    return [match[1] if match else _counted(cell) for match, cell in zip(found, cells, strict=True)]


def _counted(cell: str) -> str:
    drawn = _drawn_stars(cell.replace("\ufe0f", ""))
    return str(len(drawn[1]) + len(drawn[2]) / 2) if drawn else cell
