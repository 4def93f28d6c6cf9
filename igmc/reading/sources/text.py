"""Text with a separator between cells.

Arrow reads a regular file at full speed. When it objects, the file is read again line by line,
which gets past what is harmless (aligned columns, a line of spaces) or names the line at fault.
"""

import csv
import re
from collections.abc import Iterator
from functools import cached_property
from itertools import dropwhile, islice
from string import whitespace
from typing import NamedTuple

import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv

from igmc.errors import IgmcError
from igmc.ratings.arrays import Column
from igmc.reading.cells import NUMBER, is_number
from igmc.reading.header import Row, filled_width, find_top
from igmc.reading.settings import ReadSettings
from igmc.reading.sources.file import MAX_LINE, File
from igmc.reading.sources.separators import find_separator
from igmc.reading.sources.sheet import (
    AS_CSV,
    Sheet,
    bad_row,
    check_width,
    first_rows,
    gather,
    no_rows,
)
from igmc.reading.sources.uneven import split_lines

# It would pass for a table, with the wrong meaning.
_is_libfm = re.compile(r"[-+\d.]+(\s+(qid:\d+|(\d+:){1,2}[-+\d.e]+)){2,}").match


class Record(NamedTuple):
    line: int  # where it starts, from 1
    cells: Row


class TextSheet(Sheet):
    is_spreadsheet = True
    _splits = -1  # in a line, at most

    def __init__(self, file: File, settings: ReadSettings, may_be_list: bool) -> None:
        self.file = file
        self._skip_bad_rows = settings.skip_bad_rows
        lines = first_rows(filter(str.strip, file.lines()), len, 1 << 22)
        if not lines:
            raise no_rows(file.name)
        if _is_libfm(lines[0][:1000].strip()):
            raise IgmcError(f"{file.name} is in libFM or LIBSVM format: {AS_CSV}")
        csv.field_size_limit(max(MAX_LINE, csv.field_size_limit()))
        self.code_page_is_assumed = file.code_page_is_assumed
        self._separator = find_separator(file.name, lines, settings.separator, may_be_list)
        self._padded = self._separator == " " or any(f'{self._separator} "' in x for x in lines)
        trimmed = (Record(r.line, [cell.strip() for cell in r.cells]) for r in self._records())
        counted = (r for r in trimmed if any(r.cells) or (settings.no_labels and r.cells[1:]))
        records = first_rows(counted, lambda record: len(record.cells), 500_000)
        if not records:
            raise no_rows(file.name)
        header, first_data, width = find_top([record.cells for record in records], settings)
        data = records[first_data:]
        if header is None and self._separator == " " and data:  # a line may end in a space
            width = min(width, max(filled_width(record.cells) for record in data))
        super().__init__(file.name, header, width, (record.cells for record in data))
        self._first = data[0]
        self._read_by_arrow = False
        for record in records[:first_data]:
            self._refuse_stray_quote(record)
        self.facts = {"format": "text", "separator": self._separator, "encoding": file.encoding}
        self.facts["title_rows"] = first_data - (header is not None)

    def load(self, positions: list[int]) -> list[Column]:
        columns = self._load_with_arrow(positions)
        self._read_by_arrow = columns is not None
        columns = columns or self._load_uneven(positions)
        return columns or gather((record.cells for record in self._sound_records()), positions)

    def end_with_text(self) -> None:
        """From now on the last column is the rest of its line, separators and quotes included."""
        self._splits = self.width - 1

    def place(self, row: int) -> str:
        return f"line {next(islice(self._loaded_records(), row, None)).line}"

    def row_numbers(self) -> list[int]:
        """The line where each loaded row starts."""
        return [record.line for record in self._loaded_records()]

    def _loaded_records(self) -> Iterator[Record]:
        return self._data_records() if self._read_by_arrow else self._sound_records()

    def _records(self) -> Iterator[Record]:
        lines = self.file.lines()
        # "::" has no quoting: MovieLens titles may start with a quote.
        if self._separator == "::" or self._splits > 0:
            for number, line in enumerate(lines, 1):
                if line.rstrip("\r\n"):
                    yield self._record(number, line.split(self._separator, self._splits))
            return
        reader = csv.reader(lines, delimiter=self._separator, skipinitialspace=self._padded)
        start = 1
        try:
            for cells in reader:
                if cells:
                    yield self._record(start, cells)
                start = reader.line_num + 1
        except csv.Error as error:
            raise IgmcError(
                f"{self.file.name}, line {start}: a quote seems never to be closed ({error})"
            ) from None

    def _record(self, line: int, cells: Row) -> Record:
        """Only ASCII spaces go: in a wrong code page, the others may be letters."""
        check_width(self.file.name, len(cells))
        return Record(line, [cell.strip(whitespace) for cell in cells])

    def _data_records(self) -> Iterator[Record]:
        return dropwhile(lambda record: record.line < self._first.line, self._records())

    def _sound_records(self) -> Iterator[Record]:
        self.skipped_rows = 0
        for record in self._data_records():
            self._refuse_stray_quote(record)
            if self._keeps(cells := record.cells):
                yield record
            elif self.skipped_rows and not self._skip_bad_rows:
                found = len(cells) if len(cells) < self.width else filled_width(cells)
                problem = f"expected {self.width} cells but found {found}"
                raise bad_row(self.name, f"line {record.line}", problem)

    def _keeps(self, cells: Row) -> bool:
        """Counts the rows that it turns down, unless they are blank."""
        if len(cells) >= self.width and not any(cells[self.width :]):
            return True
        self.skipped_rows += bool("".join(cells).strip())
        return False

    def _refuse_stray_quote(self, record: Record) -> None:
        """Even with --skip-bad-rows, since it is unknown how many ratings lie inside."""
        if not self.file.has_quotes:
            return
        for position, cell in enumerate(record.cells):
            if ("\n" in cell or "\r" in cell) and re.search(self._seam(position), cell):
                raise IgmcError(
                    f"{self.name}, line {record.line}: a quote opens here and swallows the "
                    "following rows. Close it or remove it"
                )

    def _seam(self, position: int) -> str:
        """A pattern for the rest of a row after this column, and the next row up to this column.

        A review may well run over several lines, but only a cell that swallowed rows holds this.
        """
        separator = re.escape(self._separator)
        rest = "".join(separator + shape for shape in self._shapes[position + 1 :])
        start = "".join(shape + separator for shape in self._shapes[:position])
        return f"{rest}[{separator}]*[\r\n]+{start}"

    @cached_property
    def _shapes(self) -> list[str]:
        number, text = f" *(?:{NUMBER})? *", f"[^{re.escape(self._separator[0])}\r\n]*"
        return [number if all(map(is_number, self.cells(at))) else text for at in range(self.width)]

    def _load_with_arrow(self, positions: list[int]) -> list[Column] | None:
        """None unless Arrow reads just what `_sound_records` would."""
        if self._splits > 0 or (self._padded and self.file.has_quotes):
            return None
        step = len(self._separator)  # "::" is read as ":" with an empty column between any two
        count = max(len(self._first.cells), self.width)
        names = [str(at) for at in range(step * (count - 1) + 1)]
        real = names[: step * self.width : step]
        wanted = [real[at] for at in positions]
        quoted = step == 1 and self.file.has_quotes
        texts = real if quoted else list(dict.fromkeys(wanted))
        types = dict.fromkeys(set(names) - set(real), pa.null()) | dict.fromkeys(texts, pa.string())
        options = (
            pyarrow.csv.ReadOptions(
                column_names=names, skip_rows=self._first.line - 1, encoding=self.file.encoding
            ),
            pyarrow.csv.ParseOptions(
                delimiter=self._separator[0], quote_char=quoted and '"', newlines_in_values=quoted
            ),
            pyarrow.csv.ConvertOptions(
                column_types=types,
                include_columns=list(types),
                null_values=[""],
                strings_can_be_null=True,
            ),
        )
        try:
            with self.file.open() as stream:
                if not quoted:
                    table = pyarrow.csv.read_csv(stream, *options)
                    return [table[name] for name in wanted]
                # A stray quote may be in any column, so look at each, but keep only those wanted.
                batches = []
                for batch in pyarrow.csv.open_csv(stream, *options):
                    if any(self._swallows_rows(batch[name], at) for at, name in enumerate(real)):
                        return None
                    batches.append(batch.select(wanted))
                return pa.Table.from_batches(batches).columns
        except pa.ArrowInvalid:
            return None

    def _load_uneven(self, positions: list[int]) -> list[Column] | None:
        """None where only `_sound_records` can tell the rows, or name the line at fault."""
        if self._splits > 0 or (self.file.has_quotes and self._separator != "::"):
            return None
        self.skipped_rows = 0
        form = self._first.line, self._separator, self.width
        try:
            columns = split_lines(self.file, *form, positions, self._keeps)
        except pa.ArrowInvalid:
            return None
        return None if self.skipped_rows and not self._skip_bad_rows else columns

    def _swallows_rows(self, cells: pa.StringArray, position: int) -> bool:
        text = cells.buffers()[2].to_pybytes()
        if b"\n" not in text and b"\r" not in text:
            return False
        return bool(pc.any(pc.match_substring_regex(cells, self._seam(position))).as_py())
