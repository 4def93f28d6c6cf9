"""Ids are text: 7, "7" and a spreadsheet's 7.0 are one id, and 007 is another."""

import reprlib
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from igmc.errors import IgmcError
from igmc.ratings.arrays import Column, distinct, from_texts, plain, to_numpy, trimmed_text
from igmc.ratings.ids import Ids
from igmc.reading.cells import column_of, is_collection, texts_of
from igmc.reading.formulas import restore_formulas
from igmc.reading.sources.sheet import Sheet
from igmc.reading.suspects import refuse_wrong_code_page


def encode_ids(column: Column, sheet: Sheet | None = None) -> Ids:
    """`sheet` is where the column was read, if that may have changed its spelling."""
    # Spelling is settled once for each distinct value, not once for each row.
    try:
        spellings, codes = _spellings(column)
        written = as_written(spellings, _canonical(spellings), sheet)
        if written.equals(spellings):
            return Ids(written, codes)
        names, merged = distinct(written)
    except pa.ArrowInvalid, pa.ArrowNotImplementedError:
        raise IgmcError(f"ids must be text or numbers, not {column.type}") from None
    return Ids(names, codes if len(names) == len(spellings) else merged[codes])


def _spellings(column: Column) -> tuple[pa.Array, NDArray[np.int32]]:
    if isinstance(column, pa.DictionaryArray):  # its codes are quicker to hash than its texts
        used, codes = distinct(column.indices)
        return plain(column.dictionary).take(used), codes
    return distinct(plain(column))


def as_written(cells: Column, trimmed: Column, sheet: Sheet | None) -> Column:
    """Ids or titles as they were before the file was saved."""
    if sheet and sheet.code_page_is_assumed:
        refuse_wrong_code_page(cells, trimmed)
    return restore_formulas(trimmed) if sheet and sheet.is_spreadsheet else trimmed


def as_ids(values: Any) -> pa.StringArray:
    """A list, NumPy array, Series or Arrow array of ids, spelled as the reader spells them."""
    if not is_collection(values) or getattr(values, "ndim", 1) > 1:
        raise IgmcError(f"ids must come as a flat list or array, not as {type(values).__name__}")
    if _holds_objects(values):
        values = list(values)
        if not set(map(type, values)) <= {str, int} and any(map(is_collection, values)):
            raise IgmcError("ids must come as a flat list or array, not as lists inside a list")
    ids = encode_ids(column_of(values))
    if (empty := ids.empty_rows()).any():
        raise IgmcError(f"the id at position {empty.argmax()} is empty")
    return ids.texts()


def as_id(value: Any) -> pa.StringArray:
    """One id, as an array of one."""
    if is_collection(value):
        raise IgmcError(f"expected one id, not the {type(value).__name__} {reprlib.repr(value)}")
    if type(value) in (str, int) and (text := str(value)).isascii() and text.isalnum():
        return from_texts([text])  # it has no other spelling, and a list is asked for in a hurry
    return as_ids([value])


def _holds_objects(values: Any) -> bool:
    is_arrow = isinstance(values, pa.Array | pa.ChunkedArray)
    return not is_arrow and str(getattr(values, "dtype", "object")) == "object"


def _canonical(spellings: pa.Array) -> pa.StringArray:
    if pa.types.is_floating(spellings.type):
        numbers = to_numpy(spellings)
        if (rounded := np.abs(numbers) >= 2.0 ** (np.finfo(numbers.dtype).nmant + 1)).any():
            raise IgmcError(
                f"the id {numbers[rounded.argmax()]} is a floating-point number too large to be "
                "exact, so different ids may have merged: store ids as text or integers"
            )
        spellings = texts_of(numbers)
    if pa.types.is_decimal(spellings.type):  # Arrow would write 0E-18
        spellings = texts_of(spellings.to_pylist())
    texts = pc.ascii_rtrim(trimmed_text(spellings), "\0")  # the padding of fixed-width exports
    return pc.replace_substring_regex(texts, r"^(0|-?[1-9][0-9]*)\.0+$", r"\1")
