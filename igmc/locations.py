"""Local paths and object-store URIs, behind one file system interface."""

import os
import re

from pyarrow import fs

from igmc.errors import IgmcError

Location = str | os.PathLike[str]


def is_uri(location: Location) -> bool:
    return "://" in os.fspath(location)


def shown(location: Location) -> str:
    """For messages: a URI loses its keys and its options."""
    name = os.fspath(location)
    return re.sub(r"(?<=://)[^/]*@", "", name.partition("?")[0]) if is_uri(name) else name


def locate(location: Location) -> tuple[fs.FileSystem, str]:
    if is_uri(location):
        try:
            filesystem, path = fs.FileSystem.from_uri(os.fspath(location))
        except ValueError:
            raise IgmcError(
                f"cannot open {shown(location)}: give a local path, or an s3:// or gs:// URI"
            ) from None
        return filesystem, path.rstrip("/")
    return fs.LocalFileSystem(), os.path.abspath(os.path.expanduser(location))
