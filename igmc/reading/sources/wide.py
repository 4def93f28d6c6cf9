"""A wide sheet, with ids down its first column and along its header, as one rating per row."""

from collections import Counter

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from igmc.errors import IgmcError
from igmc.ratings.arrays import Column, from_numpy, from_texts, plain, to_numpy, trimmed_text
from igmc.reading.cells import is_number
from igmc.reading.ids import encode_ids
from igmc.reading.sources.sheet import Sheet
from igmc.reading.summaries import is_summary, summary_rows


class MeltedSheet(Sheet):
    def __init__(self, wide: Sheet, layout: str) -> None:
        self._wide = wide
        header = wide.header or []
        _check_header(wide.name, header, layout)
        width = wide.width
        while width > 2 and is_summary(header[width - 1]):
            width -= 1
        row_ids, *columns = wide.load(list(range(width)))
        filled = [_filled_cells(column) for column in columns]
        rows = np.concatenate([rows for rows, _ in filled])
        places = np.repeat(np.arange(1, width), [len(rows) for rows, _ in filled])
        # User by user, so that a sheet and its transpose give the same rows.
        by_rows = layout == "users-by-items"
        order = np.argsort(rows, kind="stable") if by_rows else np.arange(len(rows))
        footer = summary_rows([encode_ids(row_ids)])
        order = order[~np.isin(rows[order], footer)]
        self._rows, self._places = rows[order], places[order]
        ids = [
            plain(row_ids).take(from_numpy(self._rows)),
            from_texts(header).take(from_numpy(self._places)),
        ]
        ratings = pa.chunked_array([cells for _, cells in filled]).take(from_numpy(order))
        self._columns = [*(ids if by_rows else ids[::-1]), ratings]
        super().__init__(wide.name, ["user", "item", "rating"], 3, [[]] if len(order) else [])
        self.facts = wide.facts | {"layout": layout, "summaries": wide.width - width + len(footer)}
        self.skipped_rows = wide.skipped_rows
        self.is_spreadsheet = wide.is_spreadsheet
        self.code_page_is_assumed = wide.code_page_is_assumed

    def load(self, positions: list[int]) -> list[Column]:
        return [self._columns[at] for at in positions]

    def place(self, row: int) -> str:
        return f"{self._wide.place(int(self._rows[row]))}, column {self._places[row] + 1}"


def _filled_cells(column: Column) -> tuple[np.ndarray, pa.StringArray]:
    column = plain(column)
    rows = np.flatnonzero(~to_numpy(pc.is_null(column, nan_is_null=True)))
    cells = trimmed_text(column.take(from_numpy(rows)))
    filled = to_numpy(pc.binary_length(cells)) > 0
    cells = cells.filter(from_numpy(filled))
    return rows[filled], cells.combine_chunks() if isinstance(cells, pa.ChunkedArray) else cells


def _check_header(name: str, header: list[str], layout: str) -> None:
    repeated = [cell for cell, count in Counter(header[1:]).items() if cell and count > 1]
    if len(header) < 2:
        problem = "it has only one column"
    elif is_number(header[0]):
        problem = f"its first row starts with the number {header[0]}, so it seems to hold ratings"
    elif repeated:
        problem = f"{repeated[0]!r} occurs twice in its first row"
    else:
        return
    raise IgmcError(
        f"--layout {layout} needs ids down the first column of {name} and along its first row, "
        f"but {problem}"
    )
