"""Excel and OpenDocument workbooks."""

import io

from igmc.errors import IgmcError
from igmc.ratings.arrays import Column
from igmc.reading.cells import text_of
from igmc.reading.header import Row, filled_width, find_top
from igmc.reading.names import role_of
from igmc.reading.settings import ReadSettings
from igmc.reading.sources.file import File
from igmc.reading.sources.sheet import SAMPLE_ROWS, Sheet, gather, no_rows


class Worksheet(Sheet):
    def __init__(self, name: str, tab: str, rows: dict[int, Row], settings: ReadSettings) -> None:
        """`rows` are the filled rows, by their number in the spreadsheet."""
        filled = list(rows.values())
        header, first_data, _ = find_top(filled[:SAMPLE_ROWS], settings)
        self._numbers, self._rows = list(rows)[first_data:], filled[first_data:]
        # Cells cannot slip sideways here, so a note beside the table is only one more column.
        width = max(map(filled_width, [header or [], *self._rows]))
        header = header and header + [""] * (width - len(header))
        super().__init__(name, header, width, self._rows[:SAMPLE_ROWS])
        self.facts = {"format": "workbook", "sheet": tab}
        self.facts["title_rows"] = first_data - (header is not None)

    def load(self, positions: list[int]) -> list[Column]:
        return gather(self._rows, positions)

    def place(self, row: int) -> str:
        return f"row {self._numbers[row]}"


def open_workbook(file: File, settings: ReadSettings) -> Worksheet:
    """The sheet whose header names the most roles: the others hold notes, titles or totals."""
    sheets = [
        Worksheet(file.name, tab, rows, settings)
        for tab, rows in _read_tabs(file).items()
        if rows and find_top(list(rows.values())[:SAMPLE_ROWS], settings).first_data < len(rows)
    ]
    if not sheets:
        raise no_rows(file.name)
    best = [sheet for sheet in sheets if _promise(sheet) == max(map(_promise, sheets))]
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


def _read_tabs(file: File) -> dict[str, dict[int, Row]]:
    from python_calamine import CalamineError, CalamineWorkbook

    try:
        with file.open() as stream:
            book = CalamineWorkbook.from_filelike(io.BytesIO(stream.read()))
        tabs = {}
        for tab in book.sheet_names:
            sheet = book.get_sheet_by_name(tab, load_merged_cells=False)
            rows = enumerate(sheet.to_python(), 1 + (sheet.start or (0, 0))[0])
            texts = ((number, [text_of(cell) for cell in row]) for number, row in rows)
            tabs[tab] = {number: row for number, row in texts if any(row)}
        return tabs
    except CalamineError as error:
        raise IgmcError(f"{file.name} cannot be read as a workbook: {error}") from None
