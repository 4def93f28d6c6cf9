"""Whether 1.250 and 1,250 are a little over one or over a thousand. The whole column decides."""

import re
from typing import NamedTuple

from igmc.errors import IgmcError
from igmc.reading.cells import number_in
from igmc.reading.settings import DECIMALS

may_be_grouped = re.compile(r"[-+−]?[1-9]\d{0,2}[.,]\d{3}").fullmatch
_grouped = re.compile(
    r"[-+−]?[1-9]\d{0,2}(?P<mark>[.,'’ \xa0\u202f])\d{3}(?:(?P=mark)\d{3})*"
    r"(?:(?!(?P=mark))[.,]\d+)?"
).fullmatch


class Notation(NamedTuple):
    separator: str | None  # None unless the source is text: elsewhere a point is a decimal point
    decimal: str | None  # what --decimal says


class AmbiguousNumber(IgmcError):
    pass


def without_grouping(cells: list[str], notation: Notation) -> list[str]:
    """The distinct cells of a column, without any marks between thousands."""
    found = [_grouped(cell) for cell in cells]
    marks = {match["mark"] for match in found if match}
    grouping = {mark for mark in marks if mark not in ".," or _groups(mark, cells, notation)}
    return [
        cell.replace(match["mark"], "") if match and match["mark"] in grouping else cell
        for match, cell in zip(found, cells, strict=True)
    ]


def _groups(mark: str, cells: list[str], notation: Notation) -> bool:
    numbers = [cell for cell in cells if _grouped(cell) or number_in(cell) is not None]
    marked = [cell for cell in numbers if mark in cell]
    if not all((match := _grouped(cell)) and match["mark"] == mark for cell in marked):
        return False  # as 3.5 shows
    if not all(map(may_be_grouped, marked)):
        return True  # as 1,250,000 or 1,250.5 shows
    if mark == "." and notation.separator is None:
        return False
    if notation.decimal:
        return DECIMALS[notation.decimal] != mark
    is_usual = mark == ("," if notation.separator == ";" else ".")
    if is_usual and _read_well_as_decimals(marked, [c for c in numbers if mark not in c]):
        return False
    raise AmbiguousNumber(
        f"the {mark!r} in {marked[0]!r} may mark decimals or thousands: "
        "say which mark is the decimal one with --decimal point or --decimal comma"
    )


def _read_well_as_decimals(marked: list[str], others: list[str]) -> bool:
    """Programs write 4.000 beside 3.125, or 4 beside 3.125, but not 4.000 beside 35."""
    padded = [cell.endswith("0") for cell in marked]
    if others:
        return not any(padded) and all(abs(number_in(cell) or 0) <= 10 for cell in others)
    return not all(padded) or all(abs(number_in(cell) or 0) <= 10 for cell in marked)
