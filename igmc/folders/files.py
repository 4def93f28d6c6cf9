"""Whole files in a folder, written so that none is ever seen half done."""

import os
import re
import secrets
from typing import Any

import pyarrow as pa
import xxhash
from pyarrow import fs

from igmc.errors import IgmcError
from igmc.locations import Location, is_uri, locate, shown

# Every name that is not fixed carries a tag, which is how our files are told from the user's.
TAG = re.compile(r"igmc-[0-9a-f]{16}")


def checksum(*contents: Any) -> str:
    hasher = xxhash.xxh3_64()
    for content in contents:
        hasher.update(content)
    return hasher.hexdigest()


def tagged(digest: str) -> str:
    return f"igmc-{digest}"


class Files:
    def __init__(self, location: Location) -> None:
        self.location = os.fspath(location)
        self.is_local = not is_uri(location)
        self.filesystem, self.root = locate(location)

    def path(self, name: str) -> str:
        return f"{self.root}/{name}"

    def show(self, name: str) -> str:
        return f"{shown(self.location).rstrip('/')}/{name}"

    def inside(self, name: str) -> str:
        """The location of a subfolder."""
        if self.is_local:
            return self.path(name)
        base, mark, options = self.location.partition("?")
        return f"{base.rstrip('/')}/{name}{mark}{options}"

    def exists(self, name: str) -> bool:
        return bool(self.filesystem.get_file_info(self.path(name)).type == fs.FileType.File)

    def names(self, *, recursive: bool = True) -> list[str]:
        found = self.filesystem.get_file_info(fs.FileSelector(self.root, True, recursive))
        return [info.path[len(self.root) + 1 :] for info in found if info.is_file or not recursive]

    def open(self, name: str) -> pa.NativeFile:
        return self.filesystem.open_input_file(self.path(name))

    def read(self, name: str) -> pa.Buffer:
        with self.open(name) as file:
            return file.read_buffer()

    def write(self, name: str, content: Any) -> None:
        """An object appears whole by itself. On disk that takes a rename."""
        draft = f"{name}.{tagged(secrets.token_hex(8))}.partial" if self.is_local else name
        try:
            if self.is_local:
                os.makedirs(os.path.dirname(self.path(name)), exist_ok=True)
            with self.filesystem.open_output_stream(self.path(draft), compression=None) as file:
                file.write(content)
            if draft != name:
                self.move(draft, name)
        except OSError as error:
            if draft != name:
                self.delete(draft)
            cause = os.strerror(error.errno) if error.errno else error
            raise IgmcError(f"could not write {self.show(name)}: {cause}") from error

    def flush(self, name: str) -> None:
        """Waits until a file, or a folder's list of names, would survive a power cut."""
        if self.is_local:
            descriptor = os.open(self.path(name), os.O_RDONLY)
            try:
                os.fsync(descriptor)
            finally:
                os.close(descriptor)

    def move(self, name: str, new_name: str) -> None:
        self.filesystem.move(self.path(name), self.path(new_name))

    def delete(self, name: str) -> None:
        if self.exists(name):
            self.filesystem.delete_file(self.path(name))

    def delete_folder(self, name: str) -> None:
        if self.filesystem.get_file_info(self.path(name)).type == fs.FileType.Directory:
            self.filesystem.delete_dir(self.path(name))


def write_file(location: Location, content: Any) -> None:
    path, mark, options = (
        os.fspath(location).partition("?") if is_uri(location) else (location, "", "")
    )
    folder, name = os.path.split(path)
    Files(f"{folder or '.'}{mark}{options}").write(name, content)
