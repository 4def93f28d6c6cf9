"""JSON: one object on each line, an array of objects, or one object of columns."""

import io
import json
import re
from collections.abc import Iterator
from itertools import islice
from typing import Any

import pyarrow as pa
import pyarrow.json

from igmc.errors import IgmcError
from igmc.ratings.arrays import Column
from igmc.reading.cells import text_of
from igmc.reading.names import is_known
from igmc.reading.settings import ReadSettings
from igmc.reading.sources.file import File
from igmc.reading.sources.sheet import AS_CSV, SAMPLE_ROWS, Sheet, bad_row, check_width, gather

_ARROW_TYPES = {str: pa.string(), int: pa.int64(), float: pa.float64()}
_starts_object = re.compile(r'\s*\{\s*(\n|"[^"]*"\s*:\s*[\[{])').match  # unlike a row


class JsonSheet(Sheet):
    def __init__(self, file: File, settings: ReadSettings) -> None:
        self._file = file
        self._skip_bad_rows = settings.skip_bad_rows
        self._array = self._read_array()
        if self._array and not any(isinstance(record, dict) for record in self._array):
            raise IgmcError(f"{file.name} holds lists, not objects with named fields: {AS_CSV}")
        self._objects = [record for _, record in islice(self._records(), SAMPLE_ROWS)]
        self._keys = list(dict.fromkeys(key for record in self._objects for key in record))
        check_width(file.name, len(self._keys))
        self.code_page_is_assumed = file.code_page_is_assumed
        header = [key.strip() for key in self._keys]
        sample = ([text_of(record.get(key)) for key in self._keys] for record in self._objects)
        super().__init__(file.name, header, len(header), sample)
        self.facts = {"format": "JSON"}

    def load(self, positions: list[int]) -> list[Column]:
        keys = [self._keys[at] for at in positions]
        rows = ([text_of(record.get(key)) for key in keys] for _, record in self._records())
        return self._load_with_arrow(keys) or gather(rows, list(range(len(keys))))

    def place(self, row: int) -> str:
        return next(islice(self._records(), row, None))[0]

    def _read_array(self) -> list[Any] | None:
        """The records of a file that is one document. None for one object on each line."""
        with io.TextIOWrapper(self._file.open(), self._file.encoding) as text:
            start = text.read(1000).removeprefix("\ufeff")
            is_array = start.lstrip().startswith("[")
            if not is_array and (self._file.suffix != ".json" or not _starts_object(start)):
                return None
            try:
                return _records_in(json.loads(start + text.read()))
            except ValueError as error:
                if not is_array and "Extra data" in str(error):
                    return None
                raise IgmcError(f"{self._file.name} is not a valid JSON table: {error}") from None

    def _records(self) -> Iterator[tuple[str, dict[str, Any]]]:
        self.skipped_rows = 0
        if self._array is None:
            lines = enumerate(self._file.lines(), 1)
            parsed = ((f"line {at}", _parse(line)) for at, line in lines if line.strip())
        else:
            parsed = ((f"record {at}", record) for at, record in enumerate(self._array, 1))
        for place, record in parsed:
            if isinstance(record, dict):
                yield place, record
            elif self._skip_bad_rows:
                self.skipped_rows += 1
            else:
                raise bad_row(self._file.name, place, "this is not a whole JSON object")

    def _load_with_arrow(self, keys: list[str]) -> list[Column] | None:
        """None unless each key keeps to one type, and then the file is read line by line."""
        if self._array is not None or self._file.encoding != "utf-8":
            return None
        types = {}
        for key in keys:
            kinds = {type(record.get(key)) for record in self._objects}
            types[key] = next(
                (_ARROW_TYPES[k] for k in (str, float, int) if k in kinds), pa.bool_()
            )
        options = pyarrow.json.ParseOptions(pa.schema(types), unexpected_field_behavior="ignore")
        try:
            with self._file.open() as stream:
                table = pyarrow.json.read_json(stream, parse_options=options)
            table.validate(full=True)
        except pa.ArrowInvalid:
            return None
        return [table[key] for key in keys]


def _records_in(document: Any) -> list[Any]:
    """Also from the other forms that pandas writes: by columns, by index, split and table."""
    if isinstance(document, list):
        return [row if isinstance(row, dict | list) else {"id": row} for row in document]
    if isinstance(rows := document.get("data"), list):
        names = document.get("columns")
        return [dict(zip(names, row, strict=True)) for row in rows] if names else rows
    if all(isinstance(cells, list) for cells in document.values()):
        return [dict(zip(document, r, strict=True)) for r in zip(*document.values(), strict=True)]
    if not all(isinstance(cells, dict) for cells in document.values()):
        return [document]
    if any(map(is_known, next(iter(document.values())))) and not any(map(is_known, document)):
        return list(document.values())
    labels = dict.fromkeys(label for cells in document.values() for label in cells)
    if any(len(cells) != len(labels) for cells in document.values()):
        raise ValueError(f"its columns differ in their rows; {AS_CSV}")
    return [{name: cells[label] for name, cells in document.items()} for label in labels]


def _parse(line: str) -> Any:
    try:
        return json.loads(line)
    except ValueError:
        return None
