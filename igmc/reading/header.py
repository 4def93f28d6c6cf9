"""Where the table starts in a text file or worksheet, and whether it has a header."""

import re
from collections import Counter
from typing import NamedTuple

from igmc.reading.cells import is_missing, is_number
from igmc.reading.names import ITEM, RATING, is_known, role_of, simplify
from igmc.reading.settings import ReadSettings

Row = list[str]


class Top(NamedTuple):
    header: Row | None
    first_data: int  # position among the rows given
    width: int


def filled_width(row: Row) -> int:
    return next((end for end in range(len(row), 0, -1) if row[end - 1]), 0)


def find_top(rows: list[Row], settings: ReadSettings) -> Top:
    """`rows` are the first rows of a file, trimmed, without the empty ones.

    With --no-labels those count, since they hold places.
    """
    if settings.no_labels:
        top = _top_of_values(rows)
        if not any(map(is_long_header, rows[top.first_data :][:10])):
            return top
    elif settings.is_wide:
        return _top_of_wide(rows)
    if all(filled_width(row) == 1 for row in rows):
        return _top_of_list([row[0] for row in rows])
    widths = Counter(filled_width(row) for row in reversed(rows))  # a tie goes to the later rows
    usual_width = max(widths, key=lambda width: (width > 1, widths[width]))
    numeric = _numeric_columns(rows, usual_width)
    first_data = next((at for at, row in enumerate(rows) if _is_data(row, numeric)), len(rows))
    start = next((at for at, row in enumerate(rows) if not _is_title(row, usual_width)), 0)
    # Known names count only above the data: further down, they would hide the rows before them.
    above = rows[: first_data if numeric else start + 1] or rows[:1]
    scores = [_known_names(row, settings) for row in above]
    if max(scores) >= 2:
        start = scores.index(max(scores))
    elif not _is_header(rows[start], numeric):
        return Top(None, start, _width_without_header(rows[start:]))
    header = rows[start]
    if header[0] == "#" and len(header) == usual_width + 1:  # "# user item rating"
        header = header[1:]
    return Top(header[: filled_width(header)], start + 1, filled_width(header))


def is_long_header(row: Row) -> bool:
    if len(row := row[: filled_width(row)]) > 30:
        return False
    roles = [role_of(name) for name in row]
    all_named = None not in roles and len(set(roles)) == len(roles)
    return ITEM in roles and (RATING in roles or all_named)


def _top_of_values(rows: list[Row]) -> Top:
    """Empty rows at the top are holes, unless they set off a title."""
    filled = [at for at, row in enumerate(rows) if filled_width(row)]
    values = (
        at for at in filled if is_missing(rows[at][0]) or not _is_title(rows[at], len(rows[-1]))
    )
    first = next(values, len(rows))
    start = first if filled and filled[0] < first else 0
    widths = Counter(map(len, rows[start:] or rows))
    return Top(None, start, widths.most_common(1)[0][0])


def _top_of_list(cells: list[str]) -> Top:
    """Any text could be an id, so a header is a known name, or words above nothing but numbers."""
    first, *others = cells
    is_words = not is_missing(first) and not any(map(str.isdigit, first))
    above_numbers = is_words and len(others) > 1 and all(map(is_number, others))
    if is_known(first) or re.fullmatch(r"\w+(_[iI][dD]|Id|ID)s?", first) or above_numbers:
        return Top([first], 1, 1)
    return Top(None, 0, 1)


def _top_of_wide(rows: list[Row]) -> Top:
    widest = max(map(filled_width, rows))
    start = next((at for at, row in enumerate(rows) if _spans(row, widest)), 0)
    header = rows[start][: filled_width(rows[start])]
    if (
        header[0]
        and all(len(row) == len(header) + 1 for row in rows[start + 1 :])
        and widest > len(header)
    ):
        header = ["", *header]  # R writes no cell above the row names
    return Top(header, start + 1, len(header))


def _spans(row: Row, widest: int) -> bool:
    """A header too short for its rows is still the header, so that those rows are reported."""
    return sum(map(bool, row[1:])) >= min(2, widest - 2) and filled_width(row) > 1


def _numeric_columns(rows: list[Row], width: int) -> list[int]:
    """The columns that hold mostly numbers, judged where a title or header cannot be."""
    later = [row for row in rows[len(rows) // 2 :] if len(row) >= width]
    return [at for at in range(width) if 2 * sum(is_number(row[at]) for row in later) > len(later)]


def _is_data(row: Row, numeric: list[int]) -> bool:
    cells = [row[at] for at in numeric if at < len(row)]
    return len(cells) == len(numeric) and 2 * sum(map(is_number, cells)) > len(cells)


def _is_title(row: Row, usual_width: int) -> bool:
    """Anything that could be a damaged first rating is not a title, so that it is reported."""
    if row[0].startswith(("#", "%")) and filled_width(row) != usual_width:
        return True
    filled = [cell for cell in row if cell]
    return usual_width > 1 and len(filled) == 1 and not is_number(filled[0])


def _is_header(row: Row, numeric: list[int]) -> bool:
    if is_known(row[0]) or (any(map(is_known, row)) and not numeric):
        return True
    cells = [row[at] for at in numeric if at < len(row)]
    return not any(map(is_number, row)) and not all(map(is_missing, cells))


def _known_names(row: Row, settings: ReadSettings) -> int:
    given = {simplify(name) for name in settings.column_list if not name.isdecimal()}
    named = given.intersection(map(simplify, row))
    return max(len({role_of(cell) for cell in row} - {None}), 2 * len(named))


def _width_without_header(rows: list[Row]) -> int:
    """The usual number of cells, less the columns at the end that are empty throughout."""
    usual = Counter(map(len, rows)).most_common(1)[0][0]
    return max(filled_width(row) for row in rows if len(row) == usual)
