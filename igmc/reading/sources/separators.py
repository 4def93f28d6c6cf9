"""What lies between the cells of a text file.

Spaces and commas are also part of titles and numbers, so each has to earn its place.
"""

import re
from collections import Counter

from igmc.errors import IgmcError
from igmc.reading.cells import NUMBER, is_number
from igmc.reading.names import is_known
from igmc.reading.settings import SEPARATORS

WHOLE_LINE = "\x1f"  # a separator that no list holds
_MARKS = "\t;|,"
_QUOTED = re.compile(r'(?<![^\s,;|])"[^"]*+(?:""[^"]*+)*+"')
_COMMA_IN_TEXT = re.compile(r"(?<=[^\W\d]), (?=[^\W\d])")
_two_numbers = re.compile(rf"(?<![^ ,]){NUMBER} +{NUMBER}(?![^ ,])").search


def find_separator(name: str, lines: list[str], given: str | None, may_be_list: bool) -> str:
    """`lines` are the first filled lines. `given` counts only in a file that it could separate."""
    lines = _outline(lines)
    if given and _is_usual(SEPARATORS[given], lines):
        return SEPARATORS[given]
    if any("::" in line for line in lines) and all(
        "::" in line or set(line).isdisjoint(_MARKS) for line in lines
    ):
        return "::"
    if may_be_list and not any(_makes_table(mark, lines) for mark in f"{_MARKS} "):
        return WHOLE_LINE
    marks = [mark for mark in _MARKS if _is_usual(mark, lines)]
    wordless = [_COMMA_IN_TEXT.sub(" ", line) for line in lines]
    if "," in marks and any(_has_decimal_commas(mark, wordless) for mark in marks if mark != ","):
        marks.remove(",")
    if marks == [","] and _is_usual(" ", lines) and _has_decimal_commas(" ", lines):
        return _space_or_comma(name, lines)
    if len(marks) > 1:
        import clevercsv

        dialect = clevercsv.Detector().detect("\n".join(lines), marks, method="consistency")
        if not dialect or not dialect.delimiter:
            raise _ambiguous(name, lines, marks)
        return str(dialect.delimiter)
    return marks[0] if marks else " " if _is_usual(" ", lines) else ","


def _outline(lines: list[str]) -> list[str]:
    """The start of each row, with a word in place of each quoted cell."""
    rows = re.split(r"[\r\n]+", _QUOTED.sub("text", "".join(lines)).replace("\0", ""))
    return [row[:1000].strip(" ") for row in rows if row.strip()]


def _is_usual(mark: str, lines: list[str]) -> bool:
    later = lines[len(lines) // 2 :]  # past any title
    return any(2 * sum(mark in line for line in part) > len(part) for part in (lines, later))


def _cells(line: str, mark: str) -> list[str]:
    return line.split() if mark == " " else [cell.strip() for cell in line.split(mark)]


def _has_decimal_commas(mark: str, lines: list[str]) -> bool:
    """Whether `mark` gives even rows, in which every comma is inside a number."""
    rows = [_cells(line, mark) for line in lines[len(lines) // 4 :]]
    [(width, count)] = Counter(map(len, rows)).most_common(1)
    numbers = all(is_number(cell) for row in rows for cell in row if "," in cell)
    return width > 1 and count > 0.8 * len(rows) and numbers


def _space_or_comma(name: str, lines: list[str]) -> str:
    """`318 4,5` has a decimal comma, but `Apollo 13,4` may not."""
    if any(" " not in line for line in lines if "," in line):
        return ","
    width = len(lines[-1].split())
    if any("," not in line and len(line.split()) == width for line in lines):
        return " "
    if all(_two_numbers(line) for line in lines if "," in line):
        return " "
    if len({len(line.split()) for line in lines if "," in line}) > 1:
        return ","
    raise _ambiguous(name, lines, [",", " "])


def _makes_table(mark: str, lines: list[str]) -> bool:
    """In what may be a list of titles, a mark separates only under a header or on every line."""
    rows = [_cells(line, mark) for line in lines]
    if mark == " ":
        body = rows[1:] if all(map(is_known, rows[0])) else rows
        numbers = bool(body) and all(is_number(row[-1]) for row in body)
        named_or_numeric = len(body) < len(rows) or all(is_number(row[0]) for row in body)
        return len(set(map(len, rows))) == 1 < len(rows[0]) and numbers and named_or_numeric
    if any(len(row) > 1 and sum(map(is_known, row)) > 1 for row in rows[:10]):
        return True
    separating = re.compile(re.escape(mark) + ("" if mark == "\t" else r"(?! +[^\d ])")).search
    return all(map(separating, lines))


def _ambiguous(name: str, lines: list[str], marks: list[str]) -> IgmcError:
    words = [word for word, mark in SEPARATORS.items() if mark in marks]
    return IgmcError(
        f"{name}: the cells of {lines[-1][:60]!r} may be separated by {' or by '.join(words)}. "
        f"Pass {' or '.join(f'--separator {word}' for word in words)}"
    )
