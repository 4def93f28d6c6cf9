"""Excel and OpenDocument workbooks."""

import io
import zipfile
import zlib
from collections.abc import Iterator
from xml.parsers.expat import ExpatError

from igmc.errors import IgmcError
from igmc.ratings.arrays import Column
from igmc.reading.cells import text_of
from igmc.reading.header import Row, filled_width, find_top
from igmc.reading.names import role_of
from igmc.reading.settings import ReadSettings
from igmc.reading.sources.extents import cell_name, extents
from igmc.reading.sources.file import File
from igmc.reading.sources.sheet import SAMPLE_ROWS, Sheet, gather, no_rows
from igmc.reading.sources.zips import check_members

MAX_CELLS = 25_000_000  # from the first filled cell to the last; each takes 32 bytes, even if empty


class Worksheet(Sheet):
    is_spreadsheet = True

    def __init__(self, file: File, tab: str, rows: dict[int, Row], settings: ReadSettings) -> None:
        """`rows` are the filled rows, by their number in the spreadsheet."""
        self.file = file
        if settings.no_labels:  # a row of holes keeps its place
            holes = [""] * len(next(iter(rows.values())))
            rows = {number: rows.get(number, holes) for number in range(1, max(rows) + 1)}
        filled = list(rows.values())
        header, first_data, _ = find_top(filled[:SAMPLE_ROWS], settings)
        self._numbers, self._rows = list(rows)[first_data:], filled[first_data:]
        # Cells cannot slip sideways here, so a note beside the table is only one more column.
        width = max(map(filled_width, [header or [], *self._rows]))
        header = header and header + [""] * (width - len(header))
        super().__init__(file.name, header, width, self._rows[:SAMPLE_ROWS])
        self.facts = {"format": "workbook", "sheet": tab}
        self.facts["title_rows"] = first_data - (header is not None)

    def load(self, positions: list[int]) -> list[Column]:
        return gather(self._rows, positions)

    def place(self, row: int) -> str:
        return f"row {self._numbers[row]}"

    def row_numbers(self) -> list[int]:
        return self._numbers


def open_workbook(file: File, settings: ReadSettings) -> Worksheet:
    """The sheet whose header names the most roles: the others hold notes, titles or totals."""
    sheets, hidden = [], set()
    for tab, is_visible, rows in _read_tabs(file, from_a=settings.no_labels):
        if rows and find_top(list(rows.values())[:SAMPLE_ROWS], settings).first_data < len(rows):
            sheets.append(Worksheet(file, tab, rows, settings))
            hidden |= set() if is_visible else {sheets[-1]}
    if not sheets:
        raise no_rows(file.name)
    # A hidden sheet is read only if no visible one is a table.
    able = [s for s in sheets if s not in hidden and s.width > 1] or sheets
    best = [sheet for sheet in able if _promise(sheet) == max(map(_promise, able))]
    if len(best) > 1:
        tabs = ", ".join(repr(sheet.facts["sheet"]) for sheet in best)
        raise IgmcError(
            f"{file.name} has several sheets that could be meant ({tabs}): "
            "save the right one, or all their rows, as a file with one sheet"
        )
    best[0].facts["other_sheets"] = [s.facts["sheet"] for s in sheets if s is not best[0]]
    return best[0]


def _promise(sheet: Worksheet) -> tuple[int, int]:
    roles = {role_of(name) for name in sheet.header or []} & {"user", "item", "rating"}
    return min(sheet.width, 3), len(roles)


def _read_tabs(file: File, from_a: bool) -> Iterator[tuple[str, bool, dict[int, Row]]]:
    """Rows start at the first filled column, or else `from_a`, the very first."""
    from python_calamine import CalamineError, CalamineWorkbook, SheetVisibleEnum

    content = file.read()
    try:
        if zipfile.is_zipfile(io.BytesIO(content)):
            _check_size(file, content)
        book = CalamineWorkbook.from_filelike(io.BytesIO(content))
        for tab in book.sheets_metadata:
            sheet = book.get_sheet_by_name(tab.name, load_merged_cells=False)
            rows = enumerate(sheet.iter_rows() if sheet.start else [], 1)
            filled = ((number, row) for number, row in rows if row.count("") < len(row))
            margin = [""] * (sheet.start[1] if sheet.start and from_a else 0)
            texts = ((number, [*margin, *map(text_of, row)]) for number, row in filled)
            is_visible = tab.visible == SheetVisibleEnum.Visible
            yield tab.name, is_visible, {number: row for number, row in texts if any(row)}
    except (CalamineError, ExpatError, zipfile.BadZipFile, zlib.error) as error:
        raise IgmcError(f"{file.name} cannot be read as a workbook: {error}") from None


def _check_size(file: File, content: bytes) -> None:
    with zipfile.ZipFile(io.BytesIO(content)) as archive:
        check_members(file, len(content), archive.infolist())
        for rows, columns in extents(archive):
            if rows * columns > MAX_CELLS:
                raise IgmcError(
                    f"{file.name} has a sheet that reaches {cell_name(rows, columns)}, past the "
                    f"limit of {MAX_CELLS:,} cells: delete any stray cells, or save it as CSV"
                )
