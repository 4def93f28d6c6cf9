"""What a single cell says: text, a number or nothing."""

import re
from collections.abc import Iterable
from contextlib import suppress
from decimal import Decimal
from typing import Any

import numpy as np
import pyarrow as pa

from igmc.ratings.arrays import Column, from_numpy, from_texts

MISSING = frozenset({"", "na", "n/a", "#n/a", "<na>", "nan", "nat", "null", "none", "\\n"})
FORMULA_ERRORS = frozenset({"#div/0!", "#num!", "#ref!", "#value!", "#name?", "#null!"})
NUMBER = r"[-+−]?(?:\d+(?:[.,]\d*)?|[.,]\d+)(?:[eE][-+]?\d+)?"
_is_number = re.compile(NUMBER).fullmatch


def number_in(cell: str) -> float | None:
    """The number in a trimmed cell, which may have a decimal comma."""
    return float(cell.replace(",", ".").replace("−", "-")) if _is_number(cell) else None


def is_number(cell: str) -> bool:
    return _is_number(cell) is not None


def is_missing(cell: str) -> bool:
    return cell.lower() in MISSING


def text_of(value: Any) -> str:
    """A Python value as a CSV file would hold it."""
    if isinstance(value, str):
        return value.strip()
    if type(value) is int:
        return str(value)
    if isinstance(value, float | np.floating):
        if value != value:
            return ""
        # Past 2^53 the digits of a float are not the ones that were typed.
        is_whole = float(value).is_integer() and abs(float(value)) < 2**53
        return str(int(value)) if is_whole else str(value)
    if isinstance(value, bool | np.bool_):
        return str(value).lower()
    if isinstance(value, Decimal):
        return "" if value.is_nan() else f"{value:f}"
    if isinstance(value, bytes):
        return value.decode(errors="backslashreplace").strip()
    if getattr(value, "ndim", None) == 0 and not isinstance(value, np.generic):
        return text_of(value.item())  # a tensor or an array of no dimensions
    if isinstance(value, pa.Scalar):
        return text_of(value.as_py())
    return "" if value is None or type(value).__name__ in ("NAType", "NaTType") else str(value)


def is_collection(value: Any) -> bool:
    """Whether this holds values, rather than being one."""
    if isinstance(value, str | bytes | pa.Scalar):
        return False
    return bool(getattr(value, "ndim", isinstance(value, Iterable)))


def texts_of(values: Iterable[Any]) -> pa.StringArray:
    return from_texts([text_of(value) for value in values])


def column_of(values: Any) -> Column:
    """Any sequence as an Arrow column. Python objects, whose types may be mixed, become text."""
    if isinstance(values, pa.Array | pa.ChunkedArray):
        return values
    if hasattr(values, "detach"):  # torch
        values = values.numpy(force=True)
    if isinstance(values, np.ndarray) and values.dtype.kind in "iuf" and values.dtype.isnative:
        return from_numpy(values)
    # Arrow lacks some types: 128-bit integers, sparse columns, categories of mixed types.
    with suppress(pa.ArrowException, TypeError):
        if hasattr(values, "to_arrow"):  # Polars
            return values.to_arrow()
        if hasattr(values, "iloc") and values.dtype != object:  # pandas
            return pa.array(values)
    return texts_of(values)
