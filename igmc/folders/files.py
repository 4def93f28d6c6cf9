"""Whole files in a folder, written so that none is ever seen half done."""

import os
import re
import secrets
from collections.abc import Iterator
from contextlib import AbstractContextManager, ExitStack, contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory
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
        self.filesystem, self.root = locate(location)
        self.is_local = isinstance(self.filesystem, fs.LocalFileSystem)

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

    @contextmanager
    def writing(self, name: str) -> Iterator[pa.NativeFile]:
        """A stream that becomes the file when the block ends. If the block fails, nothing does."""
        try:
            with self._draft(name) as draft:
                with pa.OSFile(draft, "wb") as stream:
                    yield stream
                if self.is_local:
                    self.move(draft.removeprefix(self.path("")), name)
                else:
                    fs.copy_files(draft, self.path(name), fs.LocalFileSystem(), self.filesystem)
        except OSError as error:
            cause = os.strerror(error.errno) if error.errno else error
            raise IgmcError(f"could not write {self.show(name)}: {cause}") from error

    @contextmanager
    def _draft(self, name: str) -> Iterator[str]:
        """Always on disk: Arrow cannot abandon an upload, and would publish half an object."""
        with ExitStack() as cleanup:
            if self.is_local:
                os.makedirs(os.path.dirname(self.path(name)), exist_ok=True)
                draft = self.path(f"{name}.{tagged(secrets.token_hex(8))}.partial")
                cleanup.callback(Path(draft).unlink, missing_ok=True)
            else:
                draft = os.path.join(cleanup.enter_context(TemporaryDirectory()), "draft")
            yield draft

    def write(self, name: str, content: Any) -> None:
        with self.writing(name) as stream:
            stream.write(content)

    def flush(self, name: str) -> None:
        """Waits until a file, or a folder's list of names, would survive a power cut."""
        if self.is_local:
            descriptor = os.open(self.path(name), os.O_RDONLY)
            try:
                os.fsync(descriptor)
            finally:
                os.close(descriptor)

    def move(self, name: str, new_name: str) -> None:
        if self.is_local:
            self.filesystem.move(self.path(name), self.path(new_name))
        else:  # a store renames by copying, which S3 refuses above 5 GiB
            self.write(new_name, self.read(name))
            self.delete(name)

    def delete(self, name: str) -> None:
        if self.exists(name):
            self.filesystem.delete_file(self.path(name))

    def delete_folder(self, name: str) -> None:
        if self.filesystem.get_file_info(self.path(name)).type == fs.FileType.Directory:
            self.filesystem.delete_dir(self.path(name))


def writing(location: Location) -> AbstractContextManager[pa.NativeFile]:
    """A stream to a file that the user named. The file appears whole, or not at all."""
    path, mark, options = (
        os.fspath(location).partition("?") if is_uri(location) else (location, "", "")
    )
    folder, name = os.path.split(path)
    return Files(f"{folder or '.'}{mark}{options}").writing(name)


def write_file(location: Location, content: Any) -> None:
    with writing(location) as stream:
        stream.write(content)
