"""One table in several files, as Spark writes it. Subfolders named `column=value` are columns."""

from bisect import bisect_right
from collections.abc import Callable, Iterator
from contextlib import suppress
from urllib.parse import unquote

import pyarrow as pa

from igmc.errors import IgmcError
from igmc.ratings.arrays import Column, from_texts, plain
from igmc.reading.names import ITEM, RATING, USER, role_of
from igmc.reading.sources.bundles import Bundle, are_numbered, several_tables
from igmc.reading.sources.file import File
from igmc.reading.sources.sheet import NoRows, Sheet, no_rows


class PartsSheet(Sheet):
    """The first part stands for all. The others are opened one at a time, as they are loaded."""

    def __init__(self, name: str, parts: Bundle, open_part: Callable[[File], Sheet]) -> None:
        self._parts, self._open_part, self._are_numbered = parts, open_part, are_numbered(parts)
        self._starts: list[tuple[int, str]] = []  # the first row and the path of each part
        if (opened := next(self._filled_parts(), None)) is None:
            raise no_rows(name)
        self._first_path, self._first = path, first = opened
        if "layout" in first.facts:  # positions mean nothing across matrices
            raise several_tables(name, parts)
        header = first.header
        constants = {k: v for k, v in folder_values(path).items() if k not in (header or [])}
        if header is None and {USER, ITEM, RATING}.isdisjoint(map(role_of, constants)):
            constants = {}  # the columns' usual order still holds
        elif constants:
            header = [*(header or [""] * first.width), *constants]
        sample = ([*row, *constants.values()] for row in first.sample)
        super().__init__(name, header, first.width + len(constants), sample)
        self.facts = first.facts | {"parts": len(parts)}
        self.read_like(first)

    def load(self, positions: list[int]) -> list[Column]:
        loaded, rows, self._starts, self.skipped_rows = [], 0, [], 0
        for path, part in self._filled_parts():
            loaded.append(self._load_part(path, part, positions))
            self._starts.append((rows, path))
            rows += len(loaded[-1][0])
            self.skipped_rows += part.skipped_rows
            self.code_page_is_assumed |= part.code_page_is_assumed
        return [join(columns) for columns in zip(*loaded, strict=True)]

    def place(self, row: int) -> str:
        start, path = self._starts[bisect_right(self._starts, row, key=lambda x: x[0]) - 1]
        part = self._open_part(self._parts[path])
        part.load([0])
        return f"{path}, {part.place(row - start)}"

    def _filled_parts(self) -> Iterator[tuple[str, Sheet]]:
        for path, file in self._parts.items():
            with suppress(NoRows):
                yield path, self._open_part(file)

    def _load_part(self, path: str, part: Sheet, positions: list[int]) -> list[Column]:
        first, constants = self._first, folder_values(path)
        if part.header is None and not self._are_numbered:
            raise several_tables(self.name, self._parts)
        is_reordered = part.header not in (None, first.header)
        if (
            part.width != first.width
            or (is_reordered and sorted(part.header or []) != sorted(first.header or []))
            or constants.keys() != folder_values(self._first_path).keys()
        ):
            raise unlike_parts(self.name, self._first_path, path)
        own = [at for at in positions if at < first.width]
        moved = [(part.header or []).index(first.label(at)) for at in own] if is_reordered else own
        cells = part.load(moved or [0])
        columns = dict(zip(own, cells, strict=False))
        return [
            columns[at] if at in columns else repeated(constants[self.label(at)], len(cells[0]))
            for at in positions
        ]


def folder_values(path: str) -> dict[str, str]:
    pairs = (unquote(folder).partition("=") for folder in path.split("/")[:-1] if "=" in folder)
    return {key: value.replace("__HIVE_DEFAULT_PARTITION__", "") for key, _, value in pairs}


def repeated(text: str, count: int) -> pa.Array:
    return pa.repeat(from_texts([text])[0], count)


def unlike_parts(name: str, one: str, other: str) -> IgmcError:
    return IgmcError(
        f"{name}: {one} and {other} have different columns, so they are not parts of "
        "one table. Name one file, or move the one that does not belong out of the folder"
    )


def join(parts: tuple[Column, ...]) -> pa.ChunkedArray:
    parts = tuple(map(plain, parts))
    if len({part.type for part in parts}) > 1:
        parts = tuple(part.cast(pa.string()) for part in parts)
    chunks = [chunk for part in parts for chunk in getattr(part, "chunks", [part])]
    return pa.chunked_array(chunks, parts[0].type)
