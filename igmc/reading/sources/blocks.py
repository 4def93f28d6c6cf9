"""The Netflix Prize's files: a line `item:`, and under it that item's users, ratings and dates."""

import re

from igmc.reading.sources.file import File, HeldFile
from igmc.reading.times import is_surely_time

_HEAD = re.compile(rb"\n(\d{1,12}):[,;\t ]*(?=\n|\Z)")  # a spreadsheet pads it with separators
_ROW_START = re.compile(rb"\n(?=[,;\t ]*[^\n,;\t ])")


def is_in_blocks(first_line: str) -> bool:
    return _HEAD.fullmatch(b"\n" + first_line.strip().encode()) is not None


def as_rows(file: File) -> File:
    """With the item on each row, and each row on the line where it was."""
    text = file.read().decode(file.encoding).removeprefix("\ufeff").encode()
    if b"\r" in text:
        text = text.replace(b"\r\n", b"\n").replace(b"\r", b"\n")
    before, *parts = _HEAD.split(b"\n" + text)
    del text
    items, blocks = parts[::2], parts[1::2]
    first = next((block[:1000].strip() for block in blocks if block.strip()), b"").split(b"\n")[0]
    mark = next((mark for mark in (b"\t", b";") if mark in first), b",")
    cells = first.decode(errors="replace").rstrip(mark.decode()).split(mark.decode())
    # The probe file has users alone, and the qualifying one has dates but no ratings.
    names = [b"item", b"user", b"rating", b"date"]
    if len(cells) == 2 and is_surely_time(cells[1]):
        names.remove(b"rating")
    rows = b"\n".join(
        _ROW_START.sub(b"\n" + item + mark, block)
        for item, block in zip(items, blocks, strict=True)
    )
    content = b"".join([before, mark.join(names[: len(cells) + 1]), rows])
    rewritten = HeldFile(file.name, lambda: content, None)
    rewritten.compression = None
    return rewritten
