"""Text with a separator between cells.

Arrow reads a regular file at full speed. When it objects, the file is read again row by row, which
either gets past what is harmless (aligned columns, a line of spaces) or names the line at fault.
"""

import csv
import re
from collections.abc import Iterator
from itertools import dropwhile, islice
from typing import NamedTuple

import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv

from igmc.errors import IgmcError
from igmc.ratings.arrays import Column
from igmc.ratings.cells import NUMBER, is_number
from igmc.ratings.header import Row, filled_width, find_top
from igmc.ratings.settings import ReadSettings
from igmc.ratings.sources.file import File
from igmc.ratings.sources.sheet import SAMPLE_ROWS, Sheet, bad_row, gather, no_rows

_SEPARATORS = ",\t;| "


class Record(NamedTuple):
    line: int  # where it starts, from 1
    cells: Row


class TextSheet(Sheet):
    def __init__(self, file: File, settings: ReadSettings) -> None:
        self._file = file
        self._skip_bad_rows = settings.skip_bad_rows
        lines = list(islice(filter(str.strip, file.lines()), SAMPLE_ROWS // 2))
        self._separator = _find_separator(lines)
        self._padded = self._separator == " " or any(f'{self._separator} "' in x for x in lines)
        records = list(islice((r for r in self._records() if any(r.cells)), SAMPLE_ROWS))
        if not records:
            raise no_rows(file.name)
        header, first_data, width = find_top([record.cells for record in records], settings)
        data = records[first_data:]
        super().__init__(file.name, header, width, (record.cells for record in data))
        self._first = data[0]
        self._read_by_arrow = False
        self._swallowed_row = self._row_pattern()
        self.facts = {"format": "text", "separator": self._separator, "encoding": file.encoding}
        self.facts["title_rows"] = first_data - (header is not None)

    def load(self, positions: list[int]) -> list[Column]:
        columns = self._load_with_arrow(positions)
        self._read_by_arrow = columns is not None
        return columns or gather((record.cells for record in self._sound_records()), positions)

    def place(self, row: int) -> str:
        records = self._data_records() if self._read_by_arrow else self._sound_records()
        return f"line {next(islice(records, row, None)).line}"

    def _records(self) -> Iterator[Record]:
        lines = self._file.lines()
        if self._separator == "::":  # has no quoting: MovieLens titles may start with a quote
            for number, line in enumerate(lines, 1):
                if line.rstrip("\r\n"):
                    yield Record(number, [cell.strip() for cell in line.split("::")])
            return
        reader = csv.reader(lines, delimiter=self._separator, skipinitialspace=self._padded)
        start = 1
        try:
            for cells in reader:
                if cells:
                    yield Record(start, [cell.strip() for cell in cells])
                start = reader.line_num + 1
        except csv.Error as error:
            raise IgmcError(
                f"{self._file.name}, line {start}: a quote seems never to be closed ({error})"
            ) from None

    def _data_records(self) -> Iterator[Record]:
        return dropwhile(lambda record: record.line < self._first.line, self._records())

    def _sound_records(self) -> Iterator[Record]:
        self.skipped_rows = 0
        for record in self._data_records():
            cells = record.cells
            if self._file.has_quotes and self._swallowed_row.search("\0".join(cells)):
                # Not a row to skip: how many ratings lie inside it is unknown.
                raise IgmcError(
                    f"{self.name}, line {record.line}: a quote opens here and swallows the "
                    "following rows. Close it or remove it"
                )
            if len(cells) >= self.width and not any(cells[self.width :]):
                yield record
            elif any(cells) and self._skip_bad_rows:
                self.skipped_rows += 1
            elif any(cells):
                found = len(cells) if len(cells) < self.width else filled_width(cells)
                problem = f"expected {self.width} cells but found {found}"
                raise bad_row(self.name, f"line {record.line}", problem)

    def _row_pattern(self) -> re.Pattern[str]:
        """Matches a line break followed by what looks like the start of one of this file's rows."""
        separator = re.escape(self._separator)
        numeric = [all(map(is_number, self.cells(at) or [""])) for at in range(min(self.width, 6))]
        while len(numeric) > 1 and any(numeric) and not numeric[-1]:
            numeric.pop()
        cells = [f" *{NUMBER} *" if number else f"[^{separator}\r\n]*" for number in numeric]
        end = separator if len(cells) < self.width else f"(?:$|[{separator}\r\n])"
        return re.compile("[\r\n]" + separator.join(cells) + end)

    def _load_with_arrow(self, positions: list[int]) -> list[Column] | None:
        """None unless Arrow reads just what `_sound_records` would."""
        if self._padded and self._file.has_quotes:
            return None
        step = len(self._separator)  # "::" is read as ":" with an empty column between any two
        count = max(len(self._first.cells), self.width)
        names = [str(at) for at in range(step * (count - 1) + 1)]
        real = names[: step * self.width : step]
        wanted = [real[at] for at in positions]
        quoted = step == 1 and self._file.has_quotes
        texts = real if quoted else list(dict.fromkeys(wanted))
        types = dict.fromkeys(set(names) - set(real), pa.null()) | dict.fromkeys(texts, pa.string())
        options = (
            pyarrow.csv.ReadOptions(
                column_names=names, skip_rows=self._first.line - 1, encoding=self._file.encoding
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
            with self._file.open() as stream:
                if not quoted:
                    table = pyarrow.csv.read_csv(stream, *options)
                    return [table[name] for name in wanted]
                # A stray quote may be in any column, so look at each, but keep only those wanted.
                batches = []
                for batch in pyarrow.csv.open_csv(stream, *options):
                    if any(self._swallows_rows(batch[name]) for name in real):
                        return None
                    batches.append(batch.select(wanted))
                return pa.Table.from_batches(batches).columns
        except pa.ArrowInvalid:
            return None

    def _swallows_rows(self, cells: pa.StringArray) -> bool:
        text = cells.buffers()[2].to_pybytes()
        if b"\n" not in text and b"\r" not in text:
            return False
        return bool(pc.any(pc.match_substring_regex(cells, self._swallowed_row.pattern)).as_py())


def _find_separator(lines: list[str]) -> str:
    if any("::" in line for line in lines) and all(
        "::" in line or set(line).isdisjoint(_SEPARATORS.strip(" ")) for line in lines
    ):
        return "::"
    import clevercsv

    sample = "".join(line[:1000].rstrip("\r\n") + "\n" for line in lines)
    dialect = clevercsv.Detector().detect(sample, list(_SEPARATORS), method="consistency")
    return (dialect and dialect.delimiter) or ","
