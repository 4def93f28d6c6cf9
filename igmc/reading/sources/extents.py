"""How far a workbook's filled cells reach. Calamine makes room for that whole rectangle."""

import re
import zipfile
from collections.abc import Iterator
from functools import reduce
from typing import IO
from xml.parsers import expat

type Extent = tuple[int, int]  # rows and columns

_filled_cells = re.compile(rb'<(?:\w+:)?c [^>]*?\br="([A-Z]+)(\d+)"[^>]*(?<!/)>').findall
_record_head = re.compile(rb"([\x80-\xff]?[\0-\x7f])([\x80-\xff]{0,3}[\0-\x7f])").match


def extents(archive: zipfile.ZipFile) -> Iterator[Extent]:
    """Of each sheet. Those of the old .xls, which is no zip, end at 65,536 by 256."""
    for name in archive.namelist():
        with archive.open(name) as part:
            if re.fullmatch(r"xl/worksheets/[^/]+\.xml", name):
                yield _of_xlsx(part)
            elif re.fullmatch(r"xl/worksheets/[^/]+\.bin", name):
                yield _of_xlsb(part.read(archive.getinfo(name).file_size))
            elif name == "content.xml":
                yield from _OdsExtents(part).found


def cell_name(rows: int, columns: int) -> str:
    letters = ""
    while columns:
        columns, letter = divmod(columns - 1, 26)
        letters = chr(65 + letter) + letters
    return f"{letters}{rows}"


def _of_xlsx(part: IO[bytes]) -> Extent:
    last_row, letters = 0, {b"A"}
    while block := part.read(1 << 22):
        if cells := _filled_cells(block):
            last_row = max(last_row, int(cells[-1][1]))
            letters.update(column for column, _ in cells)
    last_column = max(letters, key=lambda column: (len(column), column))
    return last_row, reduce(lambda number, letter: 26 * number + letter - 64, last_column, 0)


def _of_xlsb(records: bytes) -> Extent:
    """A record is its kind and its length, seven bits to a byte, and then its content."""
    at = row = rows = columns = 0
    while head := _record_head(records, at):
        kind, number = head[1][0], int.from_bytes(records[head.end() : head.end() + 4], "little")
        if kind == 0:
            row = number
        elif 2 <= kind <= 11:  # the cells that hold something
            rows, columns = max(rows, row + 1), max(columns, number + 1)
        at = head.end() + sum((byte & 127) << 7 * place for place, byte in enumerate(head[2]))
    return rows, columns


class _OdsExtents:
    """Rows and cells have no addresses there, only counts of repeats."""

    def __init__(self, part: IO[bytes]) -> None:
        self.found: list[Extent] = [(0, 0)]
        self._row = self._column = 0
        parser = expat.ParserCreate()
        parser.StartElementHandler = self._start
        parser.ParseFile(part)

    def _start(self, tag: str, attributes: dict[str, str]) -> None:
        if tag in ("table:table-cell", "table:covered-table-cell"):
            self._column += int(attributes.get("table:number-columns-repeated", 1))
            if "office:value-type" in attributes:
                self.found[-1] = self._row, max(self.found[-1][1], self._column)
        elif tag == "table:table-row":
            self._row += int(attributes.get("table:number-rows-repeated", 1))
            self._column = 0
        elif tag == "table:table":
            self.found.append((0, 0))
            self._row = 0
