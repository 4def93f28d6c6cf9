"""A file, local or in an object store, as bytes and as lines."""

import codecs
import copy
import io
import sys
from collections.abc import Callable, Iterator
from functools import cached_property
from pathlib import PurePosixPath
from typing import NamedTuple, Self

import pyarrow as pa
from pyarrow import fs

from igmc.errors import IgmcError
from igmc.locations import Location, locate, shown

MAX_LINE = 1 << 24  # characters
MAX_GROWTH = 200  # on unpacking; ratings grow 3 to 20 times
_FREE_GROWTH = 1 << 26  # bytes that any file may unpack to
_BLOCK = 1 << 20
_COMPRESSIONS = {".gz": "gzip", ".bz2": "bz2", ".zst": "zstd"}
_WITHOUT_LINES = ".json", ".xlsx", ".npy", ".npz", ".zip"
_ENCODINGS = ["ascii", "utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "cp1252"]


class Survey(NamedTuple):
    encoding: str | None
    has_quotes: bool


class File:
    packed_size = sys.maxsize  # in the archive that it came from
    free_growth = _FREE_GROWTH

    def __init__(self, location: Location, encoding: str | None = None) -> None:
        self.location, self.given_encoding = location, encoding
        self.filesystem, path = locate(location)
        self._call(shown(location), path)

    def _call(self, name: str, path: str) -> None:
        self.name, self.path = name, path
        lowered = PurePosixPath(path.lower())
        self.compression = _COMPRESSIONS.get(lowered.suffix)
        self.suffix = (lowered.with_suffix("") if self.compression else lowered).suffix

    def inside(self, path: str) -> Self:
        """A file in this folder."""
        file = copy.copy(self)
        file._call(f"{self.name.rstrip('/')}/{path}", f"{self.path}/{path}")
        return file

    @property
    def kind(self) -> fs.FileType:
        return self.filesystem.get_file_info(self.path).type

    def raw(self) -> pa.NativeFile:
        """As it is stored, and seekable."""
        return self.filesystem.open_input_file(self.path)

    @property
    def size(self) -> int:
        with self.raw() as raw:
            return int(raw.size())

    def open(self) -> pa.NativeFile:
        return pa.input_stream(self.raw(), compression=self.compression)

    def start(self) -> bytes:
        with self.open() as stream:
            return bytes(stream.read(64))

    def read(self) -> bytes:
        """All of it, unpacked."""
        whole = io.BytesIO()
        whole.writelines(self._blocks())
        return whole.getvalue()

    def _blocks(self) -> Iterator[bytes]:
        unpacked = unbroken = 0
        with self.raw() as raw:
            stream = pa.CompressedInputStream(raw, self.compression) if self.compression else raw
            while block := stream.read(_BLOCK):
                unpacked += len(block)
                unbroken = 0 if b"\n" in block or b"\r" in block else unbroken + len(block)
                self.check_growth(raw.tell(), unpacked)
                self._check_line(unbroken > MAX_LINE and self.suffix not in _WITHOUT_LINES)
                yield block

    def check_growth(self, packed: int, unpacked: int) -> None:
        if unpacked > max(self.free_growth, MAX_GROWTH * min(packed, self.packed_size)):
            raise IgmcError(
                f"{self.name} unpacks to over {MAX_GROWTH} times its size: if that is right, "
                "give it unpacked"
            )

    @property
    def has_quotes(self) -> bool:
        return self._survey.has_quotes

    @cached_property
    def encoding(self) -> str:
        """--encoding may be meant for another file, so it does not apply to UTF-8."""
        found = self._survey.encoding
        name = found if found in ("utf-8", "utf-8-sig") else self.given_encoding or found
        if name is None:
            raise IgmcError(
                f"{self.name} is not text in a usual encoding: pass --encoding NAME, or give "
                "the file the suffix of its format, such as .parquet, .xlsx or .gz"
            )
        return "utf-8" if name == "ascii" else codecs.lookup(name).name.removesuffix("-sig")

    @property
    def code_page_is_assumed(self) -> bool:
        return self.encoding == "cp1252" and self.given_encoding is None

    @cached_property
    def _survey(self) -> Survey:
        has_quotes = False
        for block in self._blocks():
            if not block.isascii() or b"\0" in block:
                return self._detect()
            has_quotes = has_quotes or b'"' in block
        return Survey("ascii", has_quotes)  # nothing to decode, so no need to hold it all

    def _detect(self) -> Survey:
        import chardet

        data = self.read()
        found = chardet.detect(
            data,
            max_bytes=len(data) + 1,
            include_encodings=_ENCODINGS,
            prefer_superset=False,
            compat_names=False,
            no_match_encoding=None,
        )
        return Survey(found["encoding"], b'"' in data)

    def lines(self) -> Iterator[str]:
        with io.TextIOWrapper(self.open(), self.encoding, newline="") as text:
            line = text.readline(MAX_LINE).removeprefix("\ufeff")
            while line:
                self._check_line(len(line) >= MAX_LINE - 1)
                yield line
                line = text.readline(MAX_LINE)

    def _check_line(self, is_too_long: bool) -> None:
        if is_too_long:
            raise IgmcError(
                f"{self.name} has a line of over {MAX_LINE:,} characters: give one row on each line"
            )


class HeldFile(File):
    """One that has no path of its own: it came from an archive or a stream."""

    def __init__(self, name: str, content: Callable[[], bytes], encoding: str | None) -> None:
        self.location, self.given_encoding, self._get = name, encoding, content
        self._call(name, name)

    @cached_property
    def _content(self) -> bytes:
        return self._get()

    def raw(self) -> pa.NativeFile:
        return pa.BufferReader(self._content)
