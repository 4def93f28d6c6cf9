"""Refuses an output that would land on an input, however either is spelled."""

import os
from collections.abc import Iterator

from igmc.errors import IgmcError
from igmc.folders.files import Files, owners, refuse_own_file
from igmc.locations import Location, shown


def check_file_output(output: Location, inputs: list[Location]) -> None:
    file = Files(output)
    refuse_own_file(file)
    for source in map(Files, inputs):
        name = shown(source.location)
        if _is_same(file, source) or _is_linked_from(file, source):
            raise IgmcError(
                f"cannot write {shown(output)}: it would replace the input {name}: "
                "choose another name"
            )
        if any(_is_same(folder, source) for folder in _above(file)) and not source.is_ours():
            raise IgmcError(
                f"cannot write {shown(output)}: it would become a part of the input {name}: "
                "choose a place outside that folder"
            )


def check_folder_output(output: Location, inputs: list[Location]) -> None:
    """A folder as a whole may be both, as when a model is exported onto itself."""
    folder = Files(output)
    for source in map(Files, inputs):
        if any(_is_same(folder, owner) for owner in owners(source)):
            raise IgmcError(
                f"writing {folder.show('')} would replace the input {shown(source.location)}: "
                "choose another folder, or give a copy of that file"
            )


def _is_same(one: Files, other: Files) -> bool:
    if one.is_local and other.is_local:
        return _is_same_path(one.root, other.root)
    # Two URIs of one object may differ in their keys and options.
    return (one.filesystem.type_name, one.root) == (other.filesystem.type_name, other.root)


def _above(file: Files) -> Iterator[Files]:
    folder, name = file.split()
    while name:
        yield folder
        folder, name = folder.split()


def _is_linked_from(file: Files, folder: Files) -> bool:
    """Whether a link, hard or symbolic, makes `file` and a file in an input folder one."""
    if not (file.is_local and folder.is_local and os.path.isfile(file.root)):
        return False
    places = os.walk(os.path.realpath(folder.root))
    paths = (f"{place}/{name}" for place, _, names in places for name in names)
    return any(path != file.root and _is_same_path(file.root, path) for path in paths)


def _is_same_path(one: str, other: str) -> bool:
    return os.path.exists(one) and os.path.exists(other) and os.path.samefile(one, other)
