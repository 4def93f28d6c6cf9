"""Local paths and object-store URIs, behind one file system interface."""

import os

from pyarrow import fs

Location = str | os.PathLike[str]


def is_uri(location: Location) -> bool:
    return "://" in os.fspath(location)


def locate(location: Location) -> tuple[fs.FileSystem, str]:
    if is_uri(location):
        filesystem, path = fs.FileSystem.from_uri(os.fspath(location))
        return filesystem, path.rstrip("/")
    return fs.LocalFileSystem(), os.path.abspath(os.path.expanduser(location))
