"""Standard input, pipes and open files, which can be read only once and so are held."""

import io
import sys
from typing import IO, Any

from igmc.errors import IgmcError
from igmc.reading.sources.file import File, HeldFile

MAX_BYTES = 2 << 30
_PACKINGS = {b"\x1f\x8b\x08": "gzip", b"\x28\xb5\x2f\xfd": "zstd"}


def standard_input(encoding: str | None) -> File:
    if sys.stdin is None:
        raise IgmcError("there is no standard input to read")
    return held("standard input", getattr(sys.stdin, "buffer", sys.stdin), encoding)


def held(name: str, stream: IO[Any], encoding: str | None) -> File:
    whole = io.BytesIO()
    while block := stream.read(1 << 20):
        whole.write(block.encode() if isinstance(block, str) else block)
        if whole.tell() > MAX_BYTES:
            raise IgmcError(f"{name} is over {MAX_BYTES:,} bytes long: save it to a file first")
    content = whole.getvalue()
    file = HeldFile(name, lambda: content, encoding)
    file.compression = next((p for mark, p in _PACKINGS.items() if content.startswith(mark)), None)
    return file
