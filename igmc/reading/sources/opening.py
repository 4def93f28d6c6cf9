"""From whatever the user passed to a `Sheet`."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import pyarrow as pa
from pyarrow import fs

from igmc.errors import IgmcError
from igmc.locations import shown
from igmc.reading.names import ITEM, RATING, role_of
from igmc.reading.settings import ReadSettings
from igmc.reading.sources.file import File
from igmc.reading.sources.parquet import open_parquet
from igmc.reading.sources.records import JsonSheet
from igmc.reading.sources.sheet import AS_CSV, Sheet
from igmc.reading.sources.tables import open_table
from igmc.reading.sources.text import TextSheet
from igmc.reading.sources.wide import MeltedSheet
from igmc.reading.sources.workbook import open_workbook

_OPENERS = {
    **dict.fromkeys((".parquet", ".pq"), open_parquet),
    **dict.fromkeys((".json", ".jsonl", ".ndjson"), JsonSheet),
    **dict.fromkeys((".xlsx", ".xlsm", ".xlsb", ".xls", ".ods"), open_workbook),
}
_OTHER_FORMATS = {
    **dict.fromkeys((".zip", ".tar", ".tgz", ".xz", ".7z"), "an archive: unpack it first"),
    **dict.fromkeys((".mat", ".npz", ".npy", ".pkl"), f"a saved array or object: {AS_CSV}"),
    **dict.fromkeys(
        (".db", ".sqlite", ".sqlite3"),
        "a database. Export the table, for SQLite with: "
        "sqlite3 -header -csv FILE 'select * from TABLE' > ratings.csv",
    ),
}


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
        is_wide = settings.is_wide and not _is_clearly_long(sheet)
        yield MeltedSheet(sheet, str(settings.layout)) if is_wide else sheet
    except RecursionError:
        raise IgmcError(f"{name} is nested too deeply to be a table: {AS_CSV}") from None
    except UnicodeError as error:
        raise IgmcError(
            f"{name} cannot be decoded ({error}): name its encoding with --encoding"
        ) from None
    except (OSError, pa.ArrowException) as error:
        raise IgmcError(f"{name} cannot be read: {error}") from None


def _is_clearly_long(sheet: Sheet) -> bool:
    """--layout may be meant for another file."""
    if sheet.header is None or sheet.width > 20:
        return False
    roles = [role_of(name) for name in sheet.header]
    all_named = None not in roles and len(set(roles)) == len(roles)
    return ITEM in roles and (RATING in roles or all_named)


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
        raise IgmcError(f"{file.name} is {_OTHER_FORMATS[file.suffix]}")
    if file.suffix in _OPENERS:
        return _OPENERS[file.suffix](file, settings)
    return TextSheet(file, settings, may_be_list)
