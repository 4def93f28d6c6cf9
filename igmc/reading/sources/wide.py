"""A wide sheet, with ids down its first column and along its header, as one rating per row."""

from collections import Counter
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from igmc.errors import IgmcError
from igmc.ratings.arrays import Column, from_numpy, from_texts, plain, to_numpy, trimmed_text
from igmc.reading.cells import MISSING, is_missing, is_number, number_in, texts_of
from igmc.reading.header import Row, is_long_header
from igmc.reading.ids import encode_ids
from igmc.reading.settings import ReadSettings
from igmc.reading.sources.sheet import Sheet, position_of
from igmc.reading.summaries import is_summary, summary_rows

COLUMNS = ["user", "item", "rating"]
_HOLES = texts_of({spelling for word in MISSING for spelling in (word, word.upper())} | {"NaN"})


class MeltedSheet(Sheet):
    """Without a header, the ids are positions from 0, among the columns that are read."""

    def __init__(self, wide: Sheet, settings: ReadSettings) -> None:
        self._wide = wide
        skipped = set(skipped_positions(wide, settings))
        used = [at for at in range(wide.width) if at not in skipped]
        if wide.header is None:
            read = used[1:] if counts_ratings(wide, used, settings) else used
            columns, footer = wide.load(read), np.empty(0, np.intp)
            labels = [from_numpy(np.arange(size)) for size in (len(columns[0]), len(read))]
            summaries = len(used) - len(read)
        else:
            header = [wide.header[at] for at in used]
            check_first_row(wide.name, header, settings.sides)
            _check_repeats(wide.name, header, settings.sides)
            width = len(used)
            while width > 2 and is_summary(header[width - 1]):
                width -= 1
            row_ids, *columns = wide.load(used[:width])
            read, footer = used[1:width], summary_rows([encode_ids(row_ids)])
            labels = [_whole(plain(row_ids)), from_texts(header[1:width])]
            summaries = len(used) - width + len(footer)
        rows, places, cells = _melt(columns)
        # User by user, so that a sheet and its transpose give the same rows.
        by_rows = settings.sides == "users-by-items"
        order = np.argsort(rows, kind="stable") if by_rows else np.arange(len(rows))
        order = order[~np.isin(rows[order], footer)] if len(footer) else order
        self._rows, self._places, self._read = rows[order], places[order], read
        ids = [
            pa.DictionaryArray.from_arrays(from_numpy(codes), names)
            for codes, names in zip((self._rows, self._places), labels, strict=True)
        ]
        self._columns = [*(ids if by_rows else ids[::-1]), cells.take(from_numpy(order))]
        super().__init__(wide.name, COLUMNS, 3, [[]] if len(order) else [])
        self.facts = wide.facts | {"layout": settings.sides, "summaries": summaries}
        self.facts |= {} if wide.header else {"first_id": 0}
        self.read_like(wide)

    def load(self, positions: list[int]) -> list[Column]:
        return [self._columns[at] for at in positions]

    def place(self, row: int) -> str:
        column = self._read[self._places[row]] + 1
        return f"{self._wide.place(int(self._rows[row]))}, column {column}"


def is_clearly_long(sheet: Sheet) -> bool:
    """--layout may be meant for another file."""
    return sheet.header is not None and is_long_header(sheet.header)


def lacks_labels(sheet: Sheet, settings: ReadSettings) -> bool:
    """Whether the first row and the first column have holes, as no ids would."""
    if settings.layout == "long" or settings.columns or sheet.width < 5:
        return False
    first = sheet.header or sheet.sample[0]
    if not all(is_number(cell) or is_missing(cell) for cell in first):
        return False
    used = sorted(set(range(sheet.width)) - set(skipped_positions(sheet, settings)))
    edges = [first[at] for at in used[1:]], [row[used[0]] for row in sheet.sample]
    along, down = (sum(_is_hole(cell, settings) for cell in edge) > 1 for edge in edges)
    return along and (down or counts_ratings(sheet, used, settings))


def skipped_positions(sheet: Sheet, settings: ReadSettings) -> list[int]:
    """Those that --skip-columns names, in order."""
    skipped = set()
    for name in settings.skip_columns.split(",") if settings.skip_columns else []:
        if (position := position_of(sheet, name.strip())) is None:
            raise IgmcError(f"--skip-columns: {sheet.name} has no column {name.strip()!r}")
        skipped.add(position)
    if skipped and len(skipped) == sheet.width:
        raise IgmcError(f"--skip-columns leaves no column of {sheet.name}")
    return sorted(skipped)


def filled_cells(column: Column) -> tuple[NDArray[np.intp], pa.Array]:
    """The rows that are no holes, and their cells: as 64-bit numbers, or else as trimmed text."""
    column = _whole(plain(column))
    if pa.types.is_float64(column.type) or pa.types.is_integer(column.type):
        cells, holes = column.cast(pa.float64(), safe=False), pc.is_null(column, nan_is_null=True)
    else:
        cells = trimmed_text(column)
        holes = pc.is_in(cells, _HOLES)
    filled = pc.invert(holes)
    return to_numpy(pc.indices_nonzero(filled)).view(np.intp), cells.filter(filled)


def check_first_row(name: str, header: Row, layout: str) -> None:
    if len(header) < 2:
        raise _needs_labels(name, layout, "it has only one column")
    if is_number(header[0]):
        problem = f"its first row starts with the number {header[0]}, so it seems to hold ratings"
        raise _needs_labels(name, layout, problem)


def _check_repeats(name: str, header: Row, layout: str) -> None:
    if repeated := [cell for cell, count in Counter(header[1:]).items() if cell and count > 1]:
        raise _needs_labels(name, layout, f"{repeated[0]!r} occurs twice in its first row")


def _needs_labels(name: str, layout: str, problem: str) -> IgmcError:
    return IgmcError(
        f"--layout {layout} needs ids down the first column of {name} and along its first row, "
        f"but {problem}. If it has no ids, pass --no-labels, and --skip-columns for any column "
        "that holds no ratings"
    )


def _is_hole(cell: str, settings: ReadSettings) -> bool:
    if settings.unrated in (None, "none"):
        return is_missing(cell)
    return is_missing(cell) or settings.unrated in (cell.lower(), number_in(cell))


def counts_ratings(sheet: Sheet, used: list[int], settings: ReadSettings) -> bool:
    """Whether the first column says how many ratings each row has, as Jester's does."""
    first, *others = used
    counts = [number_in(row[first]) for row in sheet.sample]
    if len(set(counts)) < 4 or not all(count is None or count.is_integer() for count in counts):
        return False
    right = [
        count == sum(not _is_hole(row[at], settings) for at in others)
        for count, row in zip(counts, sheet.sample, strict=True)
        if any(row)
    ]
    return sum(right) > 0.9 * len(right)


def _melt(columns: list[Column]) -> tuple[NDArray[Any], NDArray[Any], pa.ChunkedArray]:
    """The row, the column and the value of each filled cell."""
    rows, cells = zip(*map(filled_cells, columns), strict=True)
    if len({part.type for part in cells}) > 1:
        cells = tuple(part.cast(pa.string()) for part in cells)
    places = np.arange(len(columns), dtype=np.int32).repeat(list(map(len, rows)))
    return np.concatenate(rows, dtype=np.int32), places, pa.chunked_array(cells)


def _whole(column: Column) -> pa.Array:
    return column.combine_chunks() if isinstance(column, pa.ChunkedArray) else column
