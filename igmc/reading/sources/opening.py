"""From whatever the user passed to a `Sheet`."""

import os
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from typing import Any

import pyarrow as pa
from pyarrow import fs

from igmc.errors import IgmcError
from igmc.locations import STANDARD_INPUT, Location, shown, split_at_archive
from igmc.reading.names import RATING
from igmc.reading.settings import ReadSettings
from igmc.reading.sources import streams, zips
from igmc.reading.sources.blocks import as_rows, is_in_blocks
from igmc.reading.sources.bundles import Bundle, choose, folder_files, tables_in, titles_in
from igmc.reading.sources.file import File
from igmc.reading.sources.formats import format_of
from igmc.reading.sources.matrices import is_matrix, open_matrix
from igmc.reading.sources.parquet import open_parquet
from igmc.reading.sources.parts import PartsSheet
from igmc.reading.sources.records import JsonSheet
from igmc.reading.sources.saved_arrays import open_matrix_market, open_npy, open_npz
from igmc.reading.sources.sheet import AS_CSV, Sheet
from igmc.reading.sources.tables import open_table
from igmc.reading.sources.text import TextSheet
from igmc.reading.sources.wide import MeltedSheet, is_clearly_long, lacks_labels
from igmc.reading.sources.workbook import open_workbook

_OPENERS = {
    ".parquet": lambda file, settings: open_parquet(file.name, {"": file}, settings),
    ".json": JsonSheet,
    ".xlsx": open_workbook,
    ".npy": open_npy,
    ".npz": open_npz,
    ".mtx": open_matrix_market,
}


def is_file(source: Any) -> bool:
    """A path, a URI, or a file that is open."""
    return isinstance(source, str | os.PathLike) or hasattr(source, "readline")


@contextmanager
def open_sheet(
    source: Any,
    settings: ReadSettings,
    may_be_list: bool = False,
    melt: bool = True,
    wanted: str | None = RATING,
) -> Iterator[Sheet]:
    """Inside the block, failures to read or decode become messages that name the source.

    With `melt`, a wide sheet comes as one rating on each row. `wanted` says which table to take
    from a folder or an archive: that of ratings, that of titles, or with None the only one.
    """
    with naming_faults(source):
        if is_file(source):
            found = _find(source, settings.encoding)
            opened = partial(_open, _name_of(source), found, wanted, may_be_list)
            sheet = opened(settings)
            if not settings.no_labels and lacks_labels(sheet, settings):
                sheet = opened(settings := settings.as_matrix())
        elif is_matrix(source):
            sheet = open_matrix("the matrix", source, settings)
        else:
            sheet = open_table(source, settings)
        is_wide = settings.is_wide and not is_clearly_long(sheet)
        yield MeltedSheet(sheet, settings) if is_wide and melt else sheet


@contextmanager
def naming_faults(source: Any) -> Iterator[None]:
    name = _name_of(source)
    try:
        yield
    except RecursionError:
        raise IgmcError(f"{name} is nested too deeply to be a table: {AS_CSV}") from None
    except UnicodeError as error:
        raise IgmcError(
            f"{name} cannot be decoded ({error}): name its encoding with --encoding"
        ) from None
    except (OSError, EOFError, pa.ArrowException, zipfile.BadZipFile, zlib.error) as error:
        raise IgmcError(f"{name} cannot be read: {error}") from None


def bundle_at(source: Any) -> Bundle:
    """The tables of a folder or a zip file, and none for any other source. No stream is read."""
    if not isinstance(source, str | os.PathLike) or source == STANDARD_INPUT:
        return {}
    with naming_faults(source):
        kind = (file := File(source)).kind
        if kind == fs.FileType.Directory:
            return tables_in(folder_files(file))
        is_zip = kind == fs.FileType.File and file.suffix == ".zip"
        return tables_in(zips.members(file)) if is_zip else {}


def _name_of(source: Any) -> str:
    if isinstance(source, str | os.PathLike):
        return "standard input" if source == STANDARD_INPUT else shown(source)
    return "the open file" if is_file(source) else "the table"


def _find(source: Any, encoding: str | None) -> File | Bundle:
    if not isinstance(source, str | os.PathLike):
        file = streams.held(_name_of(source), source, encoding)
    elif source == STANDARD_INPUT:
        file = streams.standard_input(encoding)
    elif (kind := (file := File(source, encoding)).kind) == fs.FileType.Directory:
        return folder_files(file)
    elif kind == fs.FileType.NotFound:
        return _find_in_archive(source, encoding)
    elif kind != fs.FileType.File:
        if not Path(file.path).is_fifo():
            raise IgmcError(f"{file.name} is a device: save its contents to a file first")
        with open(file.path, "rb") as pipe:
            file = streams.held(file.name, pipe, encoding)
    if (form := format_of(file)) == ".zip":
        members = zips.members(file)
        if not (form := zips.format_with(members)):
            return members
    file.suffix = file.suffix if form in ("", ".json") and file.suffix else form
    return file


def _find_in_archive(location: Location, encoding: str | None) -> File | Bundle:
    """A file or a folder in it. The one folder that holds all the others need not be named."""
    archive, inner = split_at_archive(location)
    if not inner or (file := File(archive, encoding)).kind != fs.FileType.File:
        raise IgmcError(f"{shown(location)} does not exist")
    members = zips.members(file)
    tables = tables_in(members)
    top = next(iter(tables), "").partition("/")[0]
    for path in (inner, f"{top}/{inner}"):
        if path in members:
            return members[path]
        if within := {p: f for p, f in members.items() if p.startswith(f"{path}/")}:
            return {p.removeprefix(f"{path}/"): member for p, member in within.items()}
    raise IgmcError(f"{file.name} holds no {inner}, but {', '.join(list(tables)[:10])}")


def _open(
    name: str, found: File | Bundle, wanted: str | None, may_be_list: bool, settings: ReadSettings
) -> Sheet:
    open_file = partial(_open_file, settings=settings, may_be_list=may_be_list)
    if isinstance(found, File):
        return open_file(found)
    parts = choose(name, tables := tables_in(found), wanted)
    (path, first), *others = parts.items()
    for file in parts.values():
        file.free_growth = File.free_growth // len(parts)
    if format_of(first) == ".parquet":
        return open_parquet(name, parts, settings)
    sheet = PartsSheet(name, parts, open_file) if others or "=" in path else open_file(first)
    sheet.facts |= {} if others else {"file": path}
    used = parts | titles_in(tables)
    sheet.facts["other_files"] = [other for other in tables if other not in used][:10]
    return sheet


def _open_file(file: File, settings: ReadSettings, may_be_list: bool) -> Sheet:
    if (form := format_of(file)) == ".zip":
        raise IgmcError(f"{file.name} is an archive inside another, or among parts: unpack it")
    if form:
        return _OPENERS[form](file, settings)
    if is_in_blocks(next(filter(str.strip, file.lines()), "")):
        file, settings = as_rows(file), settings.as_table()
    return TextSheet(file, settings, may_be_list)
