"""JSON: one object on each line, or one array of objects."""

import io
import json
from collections.abc import Iterator
from itertools import islice
from typing import Any

import pyarrow as pa
import pyarrow.json

from igmc.errors import IgmcError
from igmc.ratings.arrays import Column
from igmc.reading.cells import text_of
from igmc.reading.settings import ReadSettings
from igmc.reading.sources.file import File
from igmc.reading.sources.sheet import SAMPLE_ROWS, Sheet, bad_row, gather

_ARROW_TYPES = {str: pa.string(), int: pa.int64(), float: pa.float64()}


class JsonSheet(Sheet):
    def __init__(self, file: File, settings: ReadSettings) -> None:
        self._file = file
        self._skip_bad_rows = settings.skip_bad_rows
        self._array = self._read_array()
        self._objects = [record for _, record in islice(self._records(), SAMPLE_ROWS)]
        self._keys = list(dict.fromkeys(key for record in self._objects for key in record))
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
        with io.TextIOWrapper(self._file.open(), self._file.encoding) as text:
            start = text.read(1000).removeprefix("\ufeff")
            if not start.lstrip().startswith("["):
                return None
            try:
                return list(json.loads(start + text.read()))
            except json.JSONDecodeError as error:
                raise IgmcError(
                    f"{self._file.name}, line {error.lineno}: not valid JSON ({error.msg})"
                ) from None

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


def _parse(line: str) -> Any:
    try:
        return json.loads(line)
    except ValueError:
        return None
