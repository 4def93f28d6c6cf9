"""Whole files in a folder, written so that none is ever seen half done."""

import copy
import glob
import json
import os
import re
import secrets
from collections.abc import Iterator
from contextlib import AbstractContextManager, ExitStack, contextmanager, suppress
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, Self

import pyarrow as pa
import xxhash
from pyarrow import fs

from igmc.errors import IgmcError
from igmc.locations import Location, escaped, locate, shown

RUN, MANIFEST, LOCK = "run.json", "manifest.json", ".igmc-lock"
# Every name that is not fixed carries a tag: of its run, of its content, or a random one.
TAG = re.compile(r"igmc-[0-9a-f]{16}")
DRAFT = re.compile(rf"\.{TAG.pattern}\.partial$")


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
        folder = shown(self.location)
        return f"{folder.rstrip('/')}/{name}" if folder else name

    def inside(self, name: str) -> str:
        """The location of a subfolder."""
        if self.is_local:
            return self.path(name)
        base, mark, options = escaped(self.location).partition("?")
        return f"{base.rstrip('/')}/{name}{mark}{options}"

    def split(self) -> tuple[Self, str]:
        """The folder that holds this file or folder, and its name there."""
        parent = copy.copy(self)
        parent.location = os.path.dirname(shown(self.location).rstrip("/"))
        parent.root, name = os.path.split(self.root)
        return parent, name

    def exists(self, name: str) -> bool:
        return bool(self.filesystem.get_file_info(self.path(name)).type == fs.FileType.File)

    def names(self) -> set[str]:
        """What the folder and its subfolders hold. On disk, that includes the subfolders."""
        if not self.is_local:  # some stores list no folders, only the files at any depth
            return {path[len(self.root) + 1 :] for path in self._objects_under(self.root)}
        found = (glob.glob(at, root_dir=self.root, include_hidden=True) for at in ("*", "*/*"))
        return set().union(*found)

    def top_names(self) -> list[str]:
        """Quick even for a whole bucket, but a store may leave out the subfolders."""
        if self.is_local:
            return glob.glob("*", root_dir=self.root, include_hidden=True)
        found = self.filesystem.get_file_info(fs.FileSelector(self.root, allow_not_found=True))
        return [info.base_name for info in found]

    def _objects_under(self, path: str) -> list[str]:
        selector = fs.FileSelector(path, allow_not_found=True, recursive=True)
        return [info.path for info in self.filesystem.get_file_info(selector) if info.is_file]

    def open(self, name: str) -> pa.NativeFile:
        return self.filesystem.open_input_file(self.path(name))

    def read(self, name: str) -> pa.Buffer:
        with self.open(name) as file:
            return file.read_buffer()

    def record(self, name: str) -> dict[str, Any] | None:
        """run.json or a manifest, if it is there and reads as ours."""
        try:
            record = json.loads(self.read(name).to_pybytes()) if self.exists(name) else None
        except ValueError, RecursionError:
            return None
        is_ours = isinstance(record, dict) and record.get("product") == "igmc"
        return record if is_ours else None

    def is_ours(self) -> bool:
        """Whether this is a shard or model folder, finished or not."""
        return bool(self.record(RUN) or self.record(MANIFEST))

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
        elif not self.is_local:
            for path in self._objects_under(self.path(name)):
                self.filesystem.delete_file(path)


def owners(file: Files) -> Iterator[Files]:
    """The shard and model folders whose own file this is, as it is named or through a link."""
    spellings = [file, Files(os.path.realpath(file.root))] if file.is_local else [file]
    for spelling in spellings:
        parent, name = spelling.split()
        grandparent, split = parent.split()
        for folder, inner in (parent, name), (grandparent, f"{split}/{name}"):
            with suppress(OSError):  # the right to write need not include the right to look around
                if folder.root and folder.is_ours():
                    listed = (folder.record(MANIFEST) or {}).get("files", ())
                    if inner.lower() in {RUN, MANIFEST, LOCK, *listed} or TAG.search(inner):
                        yield folder


def refuse_own_file(file: Files) -> None:
    for folder in owners(file):
        raise IgmcError(
            f"cannot write {shown(file.location)}: it is one of the files that igmc keeps in "
            f"{folder.show('') or './'}: choose another name"
        )


def writing(location: Location) -> AbstractContextManager[pa.NativeFile]:
    """A stream to a file that the user named. The file appears whole, or not at all."""
    file = Files(location)
    refuse_own_file(file)
    folder, name = file.split()
    return folder.writing(name)


def write_file(location: Location, content: Any) -> None:
    with writing(location) as stream:
        stream.write(content)
