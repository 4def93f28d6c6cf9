"""Local paths and object-store URIs, behind one file system interface."""

import os
import re
from urllib.parse import quote

from pyarrow import fs

from igmc.errors import IgmcError, check_utf8

type Location = str | os.PathLike[str]

STANDARD_INPUT = "-"
# key:secret@ or user@. A secret may hold slashes, as those of AWS often do.
_CREDENTIALS = re.compile(r"(?<=://)(?:[^\s/:@?]*:[^\s@]*@)?(?:[^\s/?]*@)?")


def is_uri(location: Location) -> bool:
    return "://" in os.fspath(location)


def without_credentials(text: str) -> str:
    return _CREDENTIALS.sub("", text)


def shown(location: Location) -> str:
    """For messages: a URI loses its keys and its options."""
    name = os.fspath(location)
    return without_credentials(name).partition("?")[0] if is_uri(name) else name


def split_at_archive(location: Location) -> tuple[str, str]:
    """For `data.zip/ratings.csv`, the archive and the path in it. That is "" for other places."""
    whole = os.fspath(location)
    path, mark, options = whole.partition("?") if is_uri(whole) else (whole, "", "")
    found = re.fullmatch(r"(.*\.(?:zip|npz))/(.+?)/*", path, re.IGNORECASE)
    return (f"{found[1]}{mark}{options}", found[2]) if found else (whole, "")


def locate(location: Location) -> tuple[fs.FileSystem, str]:
    """A local path comes back absolute, with every link followed but the last part's."""
    check_utf8(shown(location))
    if is_uri(location):
        filesystem, path = _open_uri(os.fspath(location))
        if not isinstance(filesystem, fs.LocalFileSystem):
            return filesystem, path.rstrip("/")
    else:
        path = os.path.expanduser(location)
    folder, name = os.path.split(path.rstrip("/") or path)
    path = os.path.normpath(os.path.join(os.path.realpath(folder), name))
    check_utf8(path)
    return fs.LocalFileSystem(), path


def escaped(uri: str) -> str:
    """With its keys percent-encoded, as a parser needs them."""
    return _CREDENTIALS.sub(
        lambda found: found[0] and quote(found[0][:-1], safe=":%") + "@", uri, count=1
    )


def _open_uri(uri: str) -> tuple[fs.FileSystem, str]:
    try:
        return fs.FileSystem.from_uri(escaped(uri))
    except ValueError:
        raise IgmcError(
            f"cannot open {shown(uri)}: give a local path, or an s3:// or gs:// URI"
        ) from None
