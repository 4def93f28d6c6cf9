"""What every source looks like once it is open: perhaps a header, a few rows, and columns."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from itertools import batched, islice
from typing import Any

import pyarrow as pa

from igmc.errors import IgmcError
from igmc.ratings.arrays import Column, from_texts
from igmc.reading.cells import is_missing
from igmc.reading.header import Row
from igmc.reading.names import simplify

SAMPLE_ROWS = 200
MAX_COLUMNS = 100_000
AS_CSV = "write it as CSV, with one user, item and rating on each row"


class Sheet(ABC):
    """The sample settles which columns are wanted, so that only those are ever loaded."""

    is_spreadsheet = False  # whether a leading ' may only be there to defuse a formula
    code_page_is_assumed = False
    feedback: str | None = None  # in a file that igmc wrote, whose values it has already judged

    def __init__(self, name: str, header: Row | None, width: int, sample: Iterable[Row]) -> None:
        check_width(name, width)
        self.name = name
        self.header = header
        self.width = width
        self.sample = [fit(row, width) for row in sample]
        self.facts: dict[str, Any] = {}  # how the source was understood
        self.skipped_rows = 0
        if not self.sample:
            raise no_rows(name)

    @abstractmethod
    def load(self, positions: list[int]) -> list[Column]: ...

    def place(self, row: int) -> str:
        """Where a person would find a row of the loaded columns."""
        return f"row {row + 1}"

    def read_like(self, other: Sheet) -> None:
        """For a sheet that is made of another's cells, once those are loaded."""
        self.skipped_rows = other.skipped_rows
        self.is_spreadsheet = other.is_spreadsheet
        self.code_page_is_assumed = other.code_page_is_assumed

    def label(self, position: int) -> str:
        return (self.header and self.header[position]) or f"column {position + 1}"

    @contextmanager
    def blaming(self, position: int) -> Iterator[None]:
        """Puts the names of the source and of a column before any message."""
        try:
            yield
        except IgmcError as error:
            raise IgmcError(f"{self.name}, {self.label(position)}: {error}") from None

    def cells(self, position: int) -> list[str]:
        """The filled cells of one column of the sample."""
        return [row[position] for row in self.sample if row[position]]

    def holds(self, position: int, test: Callable[[str], bool], share: float = 0.5) -> bool:
        """Whether over this share of a column's values in the sample pass the test."""
        cells = [cell for cell in self.cells(position) if not is_missing(cell)]
        return sum(map(test, cells)) > share * len(cells)

    def repeats(self, position: int) -> bool:
        return len(set(cells := self.cells(position))) < len(cells)


def position_of(sheet: Sheet, name: str) -> int | None:
    if name.isdecimal() and 1 <= int(name) <= sheet.width:
        return int(name) - 1
    for spelling in (str, simplify):
        found = [
            at for at, cell in enumerate(sheet.header or []) if spelling(cell) == spelling(name)
        ]
        if len(found) > 1:
            raise IgmcError(f"{sheet.name} has two columns {name!r}: name it by its position")
        if found:
            return found[0]
    return None


class NoRows(IgmcError):
    """An empty source, which only a list of ids may be."""


def no_rows(name: str) -> NoRows:
    return NoRows(f"{name} has no rows of data")


def bad_row(name: str, place: str, problem: str) -> IgmcError:
    return IgmcError(f"{name}, {place}: {problem}. Correct it, or pass --skip-bad-rows")


def check_width(name: str, width: int) -> None:
    if width > MAX_COLUMNS:
        raise IgmcError(f"{name} has over {MAX_COLUMNS:,} columns: {AS_CSV}")


def first_rows[T](rows: Iterable[T], size: Callable[[T], int], room: int) -> list[T]:
    """A sample, which is shorter if the rows are huge."""
    sample = []
    for row in islice(rows, SAMPLE_ROWS):
        sample.append(row)
        if (room := room - size(row)) < 0 and len(sample) >= 4:
            break
    return sample


def fit(row: Row, width: int) -> Row:
    return row[:width] + [""] * (width - len(row))


def gather(rows: Iterable[Row], positions: list[int]) -> list[Column]:
    """Columns from rows, a block at a time, since Python strings take ten times the memory."""
    chunks: list[list[pa.Array]] = [[] for _ in positions]
    for block in batched(rows, max(50, 100_000 // len(positions)), strict=False):
        for column, position in zip(chunks, positions, strict=True):
            column.append(from_texts([row[position] for row in block]))
    return [pa.chunked_array(column, pa.string()) for column in chunks]
