"""A text sheet written back: the same characters in the same encoding, but for its holes."""

import codecs
import io
import re
from collections.abc import Iterator
from itertools import chain

import numpy as np

from igmc.completion.forms.matrix import Blocks
from igmc.completion.forms.sheets import SheetMatrix
from igmc.folders.files import writing
from igmc.locations import Location
from igmc.reading.cells import is_number, text_of
from igmc.reading.settings import ReadSettings
from igmc.reading.sources.text import TextSheet
from igmc.reading.thousands import may_be_grouped

_BOMS = {codecs.BOM_UTF8: "utf-8", codecs.BOM_UTF16_LE: "utf-16le", codecs.BOM_UTF16_BE: "utf-16be"}
# A sign before a plain word or a number, as in -Ab12, +/- or -1,5, runs nothing.
_may_run = re.compile(r"[=@]|[-+](?![\w .,'/%$]*(?:[eE/][-+]\d*)?$)").match


def write_text(matrix: SheetMatrix, blocks: Blocks, out: Location, settings: ReadSettings) -> None:
    sheet = matrix.sheet
    assert isinstance(sheet, TextSheet)
    separator, start = sheet.facts["separator"], sheet.file.start()
    marked = [name for bom, name in _BOMS.items() if start.startswith(bom)]
    encoding = marked[0] if marked else sheet.file.encoding
    mark = "," if _has_decimal_commas(matrix, settings) else "."
    quote = '"' * (mark == separator)
    rows = zip(sheet.row_numbers(), chain.from_iterable(fills for _, fills in blocks), strict=True)
    next_line, fills = next(rows)
    with writing(out) as stream, io.TextIOWrapper(stream, encoding, newline="") as text:
        text.write("\ufeff" * len(marked))
        for line, pieces in _records(sheet, separator):
            if line == next_line:
                for hole in np.flatnonzero(~np.isnan(fills)).tolist():
                    number = text_of(fills[hole].item()).replace(".", mark)
                    pieces[2 * matrix.positions[hole] + 1] = f"{quote}{number}{quote}"
                next_line, fills = next(rows, (0, fills))
            text.writelines(pieces)


def _records(sheet: TextSheet, separator: str) -> Iterator[tuple[int, list[str]]]:
    """Each record's first line, and its text in pieces. Those at odd places are the cells."""
    between, inside = re.escape(separator), r'"(?:[^"]|"")*+'
    bare = rf"(?:(?!{between})[^\r\n])" if len(separator) > 1 else rf"[^{between}\r\n]"
    cell = rf'(?: *{inside}"|(?! *")){bare}*'
    if separator == " ":  # any number of which are one
        cells = re.compile(rf'({inside}"{bare}*|{bare}+)')
    else:
        cells = re.compile(rf"(?:^|(?<={between}))({cell})")
    is_open = re.compile(rf"(?:{cell}{between})*+ *{inside}\Z").match
    lines = enumerate(sheet.file.lines(), 1)
    for number, record in lines:
        while '"' in record and is_open(record) and (more := next(lines, None)):
            record += more[1]
        pieces = cells.split(record)
        if re.search(r"[=@+-]", record):
            pieces[1::2] = map(_defused, pieces[1::2])
        yield number, pieces


def _defused(cell: str) -> str:
    bare = cell.lstrip(' \t"')
    if not _may_run(bare.rstrip(' \t"')):
        return cell
    return f"{cell.removesuffix(bare)}'{bare}"


def _has_decimal_commas(matrix: SheetMatrix, settings: ReadSettings) -> bool:
    if settings.decimal:
        return settings.decimal == "comma"
    cells = (cell for at in matrix.positions for cell in matrix.sheet.cells(at))
    return any("," in cell and is_number(cell) and not may_be_grouped(cell) for cell in cells)
