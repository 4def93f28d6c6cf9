"""A file, local or in an object store, as bytes and as lines."""

import codecs
import io
from collections.abc import Iterator
from functools import cached_property
from pathlib import PurePosixPath

import pyarrow as pa

from igmc.errors import IgmcError
from igmc.locations import Location, locate, shown

MAX_LINE = 1 << 24  # characters: a wide sheet of a million columns fits
_COMPRESSIONS = {".gz": "gzip", ".bz2": "bz2", ".zst": "zstd"}
_ENCODINGS = ["utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "cp1252"]
_BLOCK = 1 << 16
_TELLING_BLOCKS = 64


class File:
    def __init__(self, location: Location, encoding: str | None = None) -> None:
        self.name = shown(location)
        self.filesystem, self.path = locate(location)
        lowered = PurePosixPath(self.path.lower())
        self.compression = _COMPRESSIONS.get(lowered.suffix)
        self.suffix = (lowered.with_suffix("") if self.compression else lowered).suffix
        self._given_encoding = encoding

    def open(self) -> pa.NativeFile:
        return self.filesystem.open_input_stream(self.path, compression=self.compression)

    def blocks(self) -> Iterator[bytes]:
        with io.BufferedReader(self.open(), _BLOCK) as stream:
            while block := stream.read(_BLOCK):
                yield block + stream.readline(_BLOCK)  # so as not to end inside a character

    @property
    def has_quotes(self) -> bool:
        return self._survey[1]

    @cached_property
    def encoding(self) -> str:
        name = self._given_encoding
        if name is None:
            import chardet

            data = self._survey[0] or b" "
            found = chardet.detect(data, max_bytes=len(data), include_encodings=_ENCODINGS)
            if (name := found["encoding"]) is None:
                raise IgmcError(
                    f"{self.name} is not text in a usual encoding: pass --encoding NAME, or give "
                    "the file the suffix of its format, such as .parquet, .xlsx or .gz"
                )
        return codecs.lookup(name).name.removesuffix("-sig")

    @cached_property
    def _survey(self) -> tuple[bytes, bool]:
        """The blocks that can tell encodings apart, wherever they lie, and if any has a quote."""
        telling: list[bytes] = []
        has_quotes = False
        for block in self.blocks():
            has_quotes = has_quotes or b'"' in block
            if len(telling) < _TELLING_BLOCKS and not (telling and block.isascii()):
                telling.append(block)
        return b"".join(telling), has_quotes

    def lines(self) -> Iterator[str]:
        with io.TextIOWrapper(self.open(), self.encoding, newline="") as text:
            line = text.readline(MAX_LINE).removeprefix("\ufeff")
            while line:
                if len(line) >= MAX_LINE - 1:
                    raise IgmcError(f"{self.name} has a line of over {MAX_LINE:,} characters")
                yield line
                line = text.readline(MAX_LINE)
