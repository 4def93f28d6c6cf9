"""A Parquet file, or a folder of them whose `name=value` subfolders are columns too."""

import re
from typing import Any
from urllib.parse import unquote

import pyarrow as pa
from pyarrow import fs, parquet  # read_table and pyarrow.dataset would import pandas

from igmc.errors import IgmcError
from igmc.folders.files import MANIFEST, RUN, Files
from igmc.ratings.arrays import Column, from_texts, plain
from igmc.reading.names import role_of
from igmc.reading.settings import ReadSettings
from igmc.reading.sources.file import File
from igmc.reading.sources.sheet import SAMPLE_ROWS, Sheet, no_rows
from igmc.reading.sources.tables import TableSheet

_TABLE_FORMATS = {"_delta_log": "a Delta Lake", ".hoodie": "a Hudi", "metadata": "an Iceberg"}


def open_parquet(file: File, settings: ReadSettings) -> Sheet:
    def open_part(path: str) -> Any:
        return parquet.ParquetFile(
            path, filesystem=file.filesystem, page_checksum_verification=True
        )

    def folder_values(path: str) -> dict[str, str]:
        folders = path.removeprefix(file.path).split("/")[:-1]
        pairs = (unquote(folder).partition("=") for folder in folders if "=" in folder)
        return {key: value.replace("__HIVE_DEFAULT_PARTITION__", "") for key, _, value in pairs}

    def read_part(path: str, wanted: list[str], whole: bool) -> list[pa.ChunkedArray]:
        constants = folder_values(path)
        with open_part(path) as part:
            stored = [name for name in dict.fromkeys(wanted) if name in part.schema_arrow.names]
            if absent := set(wanted) - {*stored, *constants}:
                raise IgmcError(f"{path} lacks the column {min(absent)!r} of the files beside it")
            if whole:
                table = part.read(stored)
            else:
                table = pa.Table.from_batches(
                    [next(part.iter_batches(SAMPLE_ROWS, columns=stored))]
                )
        for name in constants.keys() - set(stored):
            table = table.append_column(
                name, pa.repeat(from_texts([constants[name]])[0], len(table))
            )
        return [plain(table[name]) for name in wanted]

    def read(positions: list[int], whole: bool) -> list[Column]:
        wanted = [names[at] for at in positions]
        parts = [read_part(path, wanted, whole) for path in (paths if whole else paths[:1])]
        return [_join(columns) for columns in zip(*parts, strict=True)]

    paths, kinds = [], {}
    for path in _parquet_paths(file):
        with open_part(path) as part:
            if part.metadata.num_rows:
                paths.append(path)
                kinds[_kind([*part.schema_arrow.names, *folder_values(path)])] = path
    if not paths:
        raise no_rows(file.name)
    if len(kinds) > 1:
        one, other, *_ = (path.removeprefix(f"{file.path}/") for path in kinds.values())
        raise IgmcError(
            f"{file.name}: {one} and {other} have different columns, so they are not parts of "
            "one table. Move the one that does not belong out of the folder"
        )
    schema = open_part(paths[0]).schema_arrow
    # pandas stores its index last, but people see it, and keep a wide table's ids in it, first.
    index = (schema.pandas_metadata or {}).get("index_columns", [])
    names = sorted(schema.names, key=lambda name: name not in index)
    has_ids = settings.is_wide and not settings.no_labels
    names = [name for name in names if has_ids or not name.startswith("__index_level_")]
    names += [name for name in folder_values(paths[0]) if name not in names]
    sheet = TableSheet(file.name, names, read, settings)
    sheet.facts = {"format": "Parquet"}
    return sheet


def _kind(names: list[str]) -> frozenset[str]:
    """Parts may differ in columns that are never read, but results are not ratings."""
    return frozenset(name for name in names if role_of(name) or name == "prediction")


def _parquet_paths(file: File) -> list[str]:
    if file.filesystem.get_file_info(file.path).is_file:
        return [file.path]
    _refuse_table_format(file)
    listed = file.filesystem.get_file_info(fs.FileSelector(file.path, recursive=True))
    recorded = {i.path.removesuffix(i.base_name) for i in listed if i.base_name in (MANIFEST, RUN)}
    ours = tuple(folder for folder in recorded if _is_ours(file, folder))
    if f"{file.path}/" in ours:
        raise IgmcError(f"{file.name} holds igmc's own shards or model: name the ratings file")
    paths = [
        info.path
        for info in listed
        if info.is_file
        and info.extension.lower() in ("parquet", "pq", "")
        and not re.search(r"/[._]|/README$|_\$folder\$$", info.path.removeprefix(file.path))
        and not info.path.startswith(ours)
        and (info.extension or info.size)  # some stores mark a folder with an empty file
    ]
    if not paths:
        raise IgmcError(f"{file.name} is a folder without Parquet files: name the ratings file")
    # Part 10 comes after part 9.
    return sorted(paths, key=lambda path: re.sub(r"\d+", lambda digits: digits[0].zfill(20), path))


def _is_ours(file: File, folder: str) -> bool:
    inside = folder.removeprefix(file.path).strip("/")
    return Files(Files(file.location).inside(inside) if inside else file.location).is_ours()


def _refuse_table_format(file: File) -> None:
    """Their folders keep the files of deleted and replaced rows, which only a log tells apart."""
    root = re.sub(r"(/[^/]+=[^/]*)+$", "", file.path)
    for marker, name in _TABLE_FORMATS.items():
        if file.filesystem.get_file_info(f"{root}/{marker}").type != fs.FileType.Directory:
            continue
        inside = file.filesystem.get_file_info(fs.FileSelector(f"{root}/{marker}"))
        if marker != "metadata" or any(i.path.endswith(".metadata.json") for i in inside):
            raise IgmcError(
                f"{file.name} is {name} table, whose files include deleted rows: export its "
                "current rows as plain Parquet, or in Python pass them as a table"
            )


def _join(parts: tuple[pa.ChunkedArray, ...]) -> pa.ChunkedArray:
    if len({part.type for part in parts}) > 1:
        parts = tuple(part.cast(pa.string()) for part in parts)
    return pa.chunked_array([chunk for part in parts for chunk in part.chunks], parts[0].type)
