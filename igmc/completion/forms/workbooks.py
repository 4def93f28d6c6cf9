"""Excel workbooks out: the one that was given, with its holes filled, or else a new one."""

import io
from collections.abc import Iterable
from itertools import chain
from typing import Any

import numpy as np
import pyarrow as pa
from openpyxl import Workbook, load_workbook
from openpyxl.cell import MergedCell, WriteOnlyCell
from openpyxl.cell.cell import ILLEGAL_CHARACTERS_RE

from igmc.completion.forms.matrix import Blocks
from igmc.completion.forms.sheets import SheetMatrix
from igmc.folders.files import write_file
from igmc.locations import Location
from igmc.reading.sources.workbook import Worksheet


def write_into_workbook(matrix: SheetMatrix, blocks: Blocks, out: Location) -> None:
    sheet = matrix.sheet
    assert isinstance(sheet, Worksheet)
    content, name = sheet.file.read(), sheet.facts["sheet"]
    book = load_workbook(io.BytesIO(content), keep_vba=str(out).lower().endswith(".xlsm"))
    tab = book[name]
    filled = [cell for row in tab.iter_rows() for cell in row if cell.value is not None]
    if formulas := [cell for cell in filled if cell.data_type == "f"]:
        # Saving drops what formulas came to, and only a spreadsheet could work that out again.
        results = load_workbook(io.BytesIO(content), data_only=True)[name]
        for cell in formulas:
            if (result := results[cell.coordinate]).value is not None:
                cell.value, cell.data_type = result.value, result.data_type
    first = min(cell.column for cell in filled) if sheet.header else 1
    rows = chain.from_iterable(fills for _, fills in blocks)
    for number, fills in zip(sheet.row_numbers(), rows, strict=True):
        for hole in np.flatnonzero(~np.isnan(fills)).tolist():
            cell = tab.cell(number, first + matrix.positions[hole])
            if not isinstance(cell, MergedCell):  # no hole: another cell covers it
                cell.value = fills[hole].item()
    _save(book, out)


def write_new_workbook(tables: Iterable[pa.Table], out: Location, header: bool) -> None:
    book = Workbook(write_only=True)
    tab = book.create_sheet()

    def cell(value: Any) -> Any:
        if value is None or isinstance(value, int | float):
            return value
        text = WriteOnlyCell(tab, ILLEGAL_CHARACTERS_RE.sub("\ufffd", str(value)))
        text.data_type = "s"  # never a formula
        return text

    for at, table in enumerate(tables):
        top = [table.column_names] if header and at == 0 else []
        for row in chain(top, zip(*(c.to_pylist() for c in table.columns), strict=True)):
            tab.append([*map(cell, row)])
    _save(book, out)


def _save(book: Workbook, out: Location) -> None:
    book.save(content := io.BytesIO())
    write_file(out, content.getbuffer())
