"""From whatever the user passed to a `Sheet`."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import pyarrow as pa
from pyarrow import fs

from igmc.errors import IgmcError
from igmc.locations import shown
from igmc.reading.settings import ReadSettings
from igmc.reading.sources.file import File
from igmc.reading.sources.parquet import open_parquet
from igmc.reading.sources.records import JsonSheet
from igmc.reading.sources.sheet import Sheet
from igmc.reading.sources.tables import open_table
from igmc.reading.sources.text import TextSheet
from igmc.reading.sources.wide import MeltedSheet
from igmc.reading.sources.workbook import open_workbook

_OPENERS = {
    **dict.fromkeys((".parquet", ".pq"), open_parquet),
    **dict.fromkeys((".json", ".jsonl", ".ndjson"), JsonSheet),
    **dict.fromkeys((".xlsx", ".xlsm", ".xlsb", ".xls", ".ods"), open_workbook),
}
# Matrix Market would pass for text, with its line of sizes as a rating.
_OTHER_FORMATS = (".zip", ".tar", ".tgz", ".xz", ".mtx", ".mat", ".npz", ".npy", ".pkl")


@contextmanager
def open_sheet(source: Any, settings: ReadSettings, may_be_list: bool = False) -> Iterator[Sheet]:
    """Inside the block, failures to read or decode become messages that name the source."""
    is_path = isinstance(source, str | os.PathLike)
    name = shown(source) if is_path else "the table"
    if hasattr(source, "tocoo"):  # its layout only says which side the users are on
        yield open_table(source, settings)
        return
    try:
        sheet = (
            _open_file(source, settings, may_be_list) if is_path else open_table(source, settings)
        )
        yield MeltedSheet(sheet, str(settings.layout)) if settings.is_wide else sheet
    except UnicodeError as error:
        raise IgmcError(
            f"{name} cannot be decoded ({error}): name its encoding with --encoding"
        ) from None
    except (OSError, pa.ArrowException) as error:
        raise IgmcError(f"{name} cannot be read: {error}") from None


def _open_file(location: Any, settings: ReadSettings, may_be_list: bool) -> Sheet:
    file = File(location, settings.encoding)
    kind = file.filesystem.get_file_info(file.path).type
    if kind == fs.FileType.Directory:
        return open_parquet(file, settings)
    if kind == fs.FileType.NotFound:
        raise IgmcError(f"{file.name} does not exist")
    if kind != fs.FileType.File:
        raise IgmcError(f"{file.name} is a pipe or a device: save its contents to a file first")
    if file.suffix in _OTHER_FORMATS:
        raise IgmcError(
            f"{file.name}: {file.suffix} files are not read. Unpack or convert it to text, "
            "Parquet, JSON Lines or xlsx"
        )
    if file.suffix in _OPENERS:
        return _OPENERS[file.suffix](file, settings)
    return TextSheet(file, settings, may_be_list)
