"""From whatever the user passed to a `Sheet`."""

import os
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import pyarrow as pa
from pyarrow import fs

from igmc.errors import IgmcError
from igmc.locations import shown
from igmc.reading.settings import ReadSettings
from igmc.reading.sources.file import File
from igmc.reading.sources.matrices import is_matrix, open_matrix
from igmc.reading.sources.parquet import open_parquet
from igmc.reading.sources.records import JsonSheet
from igmc.reading.sources.saved_arrays import open_matrix_market, open_npy, open_npz
from igmc.reading.sources.sheet import AS_CSV, Sheet
from igmc.reading.sources.tables import open_table
from igmc.reading.sources.text import TextSheet
from igmc.reading.sources.wide import MeltedSheet, is_clearly_long, lacks_labels
from igmc.reading.sources.workbook import open_workbook

_OPENERS = {
    **dict.fromkeys((".parquet", ".pq"), open_parquet),
    **dict.fromkeys((".json", ".jsonl", ".ndjson"), JsonSheet),
    **dict.fromkeys((".xlsx", ".xlsm", ".xlsb", ".xls", ".ods"), open_workbook),
    ".npy": open_npy,
    ".npz": open_npz,
    ".mtx": open_matrix_market,
}
_OTHER_FORMATS = {
    **dict.fromkeys((".zip", ".tar", ".tgz", ".xz", ".7z"), "an archive: unpack it first"),
    **dict.fromkeys((".mat", ".pkl"), f"a saved array or object: {AS_CSV}"),
    **dict.fromkeys(
        (".db", ".sqlite", ".sqlite3"),
        "a database. Export the table, for SQLite with: "
        "sqlite3 -header -csv FILE 'select * from TABLE' > ratings.csv",
    ),
}


@contextmanager
def open_sheet(
    source: Any, settings: ReadSettings, may_be_list: bool = False, melt: bool = True
) -> Iterator[Sheet]:
    """Inside the block, failures to read or decode become messages that name the source.

    With `melt`, a wide sheet comes as one rating on each row.
    """
    is_path = isinstance(source, str | os.PathLike)
    name = shown(source) if is_path else "the table"
    try:
        if is_path:
            sheet = _open_file(source, settings, may_be_list)
            if not settings.no_labels and lacks_labels(sheet, settings):
                sheet = _open_file(source, settings := settings.as_matrix(), may_be_list)
        elif is_matrix(source):
            sheet = open_matrix("the matrix", source, settings)
        else:
            sheet = open_table(source, settings)
        is_wide = settings.is_wide and not is_clearly_long(sheet)
        yield MeltedSheet(sheet, settings) if is_wide and melt else sheet
    except RecursionError:
        raise IgmcError(f"{name} is nested too deeply to be a table: {AS_CSV}") from None
    except UnicodeError as error:
        raise IgmcError(
            f"{name} cannot be decoded ({error}): name its encoding with --encoding"
        ) from None
    except (OSError, EOFError, pa.ArrowException, zipfile.BadZipFile, zlib.error) as error:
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
        raise IgmcError(f"{file.name} is {_OTHER_FORMATS[file.suffix]}")
    if file.suffix in _OPENERS:
        return _OPENERS[file.suffix](file, settings)
    if b"%%MatrixMarket" in file.start()[:20]:
        return open_matrix_market(file, settings)
    return TextSheet(file, settings, may_be_list)
