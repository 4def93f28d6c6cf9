"""Which files of a folder or a zip archive hold the table that is wanted."""

import re
from collections.abc import Iterable
from posixpath import basename, dirname

from pyarrow import fs

from igmc.errors import IgmcError
from igmc.folders.files import MANIFEST, RUN, Files
from igmc.reading.names import RATING, TITLE
from igmc.reading.sources.file import File
from igmc.reading.sources.formats import TABLE_SUFFIXES, format_of

type Bundle = dict[str, File]  # by the path inside

_TABLE_FORMATS = {"_delta_log": "a Delta Lake", ".hoodie": "a Hudi", "metadata": "an Iceberg"}
_TABLE_LOG = re.compile(r"(^|/)(_delta_log|\.hoodie|metadata(?=/.*\.metadata\.json$))/")
_is_aside = re.compile(r"(^|/)[._]|(^|/)(readme|licen[cs]e)[^/]*$|_\$folder\$$", re.I).search
_RATINGS = (
    r"((bx-book-|user[-_])?ratings?|interactions)[-_ (\d)]*\..*|u\.data|.*\.inter|"
    r"(combined_data|mv)_\d+\..*"
)
_TITLES = r"(movies|films|(movie_)?titles|(bx-)?books|anime|items|products)\..*|.*\.item"
_COMPANIONS = rf"{_TITLES}|((bx-)?users|links|tags)\..*|.*\.user"
_is_split = re.compile(r"(?<![a-z])(train|test|val|dev|probe|holdout|pred)", re.I).search


def folder_files(folder: File) -> Bundle:
    """Without igmc's own shard and model folders."""
    _refuse_table_format(folder)
    listed = folder.filesystem.get_file_info(fs.FileSelector(folder.path, recursive=True))
    recorded = {i.path.removesuffix(i.base_name) for i in listed if i.base_name in (MANIFEST, RUN)}
    ours = tuple(inner for inner in recorded if _is_ours(folder, inner))
    if f"{folder.path}/" in ours:
        raise IgmcError(f"{folder.name} holds igmc's own shards or model: name the ratings file")
    paths = (
        info.path.removeprefix(f"{folder.path}/")
        for info in listed
        if info.is_file
        and not info.path.startswith(ours)
        and (info.extension or info.size)  # some stores mark a folder with an empty file
    )
    return {path: folder.inside(path) for path in paths}


def tables_in(bundle: Bundle) -> Bundle:
    for path, file in bundle.items():
        if log := _TABLE_LOG.search(path):
            raise _keeps_deleted_rows(file.name.removesuffix(path[log.start() :]), log[2])
    files = {path: file for path, file in bundle.items() if not _is_aside(path)}
    if len(files) > 1:
        files = {p: f for p, f in files.items() if f.suffix.rstrip(".0123456789") in TABLE_SUFFIXES}
    # Part 10 comes after part 9.
    paths = sorted(files, key=lambda path: re.sub(r"\d+", lambda digits: digits[0].zfill(20), path))
    return {path: files[path] for path in paths}


def titles_in(tables: Bundle) -> Bundle:
    return _named(tables, _TITLES)


def choose(name: str, tables: Bundle, wanted: str | None) -> Bundle:
    """One file, or the parts of one table. `wanted` is the role that names a kind of table."""
    if not tables:
        raise IgmcError(f"{name} is a folder or an archive without any table: name the file")
    files = (wanted == TITLE and titles_in(tables)) or tables
    if wanted == RATING:
        files = {p: f for p, f in files.items() if not _is_named(p, _COMPANIONS)} or files
    if parquet := _parquet_in(files):
        return parquet
    named = _named(files, _RATINGS) if wanted == RATING else {}
    if are_numbered(files := named or files):
        return files
    places = {(_folder_kind(path), file.suffix) for path, file in files.items()}
    if wanted == RATING and not named and len(places) == 1 and not any(map(_is_split, files)):
        return files  # their headers will show
    raise several_tables(name, files)


def are_numbered(paths: Iterable[str]) -> bool:
    """Whether the names differ only in numbers, and in folders such as `year=2024`."""
    names = {(_folder_kind(path), basename(path).lower()) for path in paths}
    numbers = r"(?<=^part)[-_][^.]*|[0-9a-f]{8}[-0-9a-f]{24,}|\d+"
    return len({(folder, re.sub(numbers, "", name)) for folder, name in names}) == 1


def several_tables(name: str, paths: Iterable[str]) -> IgmcError:
    first, *others = paths
    listed = ", ".join([first, *others[:7]]) + ", …" * (len(others) > 7)
    return IgmcError(
        f"{name} holds several files that could be meant ({listed}): "
        f"name one, as in {name.rstrip('/')}/{first}"
    )


def _folder_kind(path: str) -> str:
    return "/".join(x for x in dirname(path).split("/") if "=" not in x and not x.isdecimal())


def _is_named(path: str, pattern: str) -> bool:
    return re.fullmatch(pattern, basename(path), re.I) is not None


def _named(files: Bundle, pattern: str) -> Bundle:
    """Only the outermost: those further in are old or deleted."""
    depths = {path: path.count("/") for path in files if _is_named(path, pattern)}
    outermost = min(depths.values(), default=0)
    return {path: files[path] for path, depth in depths.items() if depth == outermost}


def _parquet_in(files: Bundle) -> Bundle:
    bare = next((file for file in files.values() if not file.suffix), None)  # as Hive names them
    suffixes = {".parquet", ".pq"} | ({""} if bare and format_of(bare) == ".parquet" else set())
    return {path: file for path, file in files.items() if file.suffix in suffixes}


def _is_ours(file: File, folder: str) -> bool:
    inside = folder.removeprefix(file.path).strip("/")
    return Files(Files(file.location).inside(inside) if inside else file.location).is_ours()


def _refuse_table_format(file: File) -> None:
    """Their folders keep the files of deleted and replaced rows, which only a log tells apart."""
    root = re.sub(r"(/[^/]+=[^/]*)+$", "", file.path)
    for marker in _TABLE_FORMATS:
        if file.filesystem.get_file_info(f"{root}/{marker}").type != fs.FileType.Directory:
            continue
        inside = file.filesystem.get_file_info(fs.FileSelector(f"{root}/{marker}"))
        if marker != "metadata" or any(i.path.endswith(".metadata.json") for i in inside):
            raise _keeps_deleted_rows(file.name, marker)


def _keeps_deleted_rows(name: str, marker: str) -> IgmcError:
    return IgmcError(
        f"{name} is {_TABLE_FORMATS[marker]} table, whose files include deleted rows: export its "
        "current rows as plain Parquet, or in Python pass them as a table"
    )
