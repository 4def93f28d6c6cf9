"""The files in a zip archive."""

import io
import zipfile
from collections.abc import Sequence
from functools import partial

from igmc.errors import IgmcError
from igmc.reading.sources.file import File, HeldFile

_ENCRYPTED = 1


def members(file: File) -> dict[str, File]:
    """By their paths inside. Each is unpacked only when it is read."""
    archive = zipfile.ZipFile(io.BytesIO(file.read()) if file.compression else file.raw())
    listed = [member for member in archive.infolist() if not member.is_dir()]
    check_members(file, file.size, listed)

    def unpack(member: zipfile.ZipInfo) -> bytes:
        with archive.open(member) as stream:
            return stream.read(member.file_size)  # and no more, if that size is untrue

    found: dict[str, File] = {}
    for member in listed:
        path = member.filename.replace("\\", "/")
        found[path] = HeldFile(f"{file.name}/{path}", partial(unpack, member), file.given_encoding)
        found[path].packed_size = member.compress_size
    return found


def format_with(members: dict[str, File]) -> str:
    """Workbooks and NumPy's .npz are zip archives too. "" for any other."""
    if members.keys() & {"[Content_Types].xml", "mimetype"}:
        return ".xlsx"
    return ".npz" if {file.suffix for file in members.values()} == {".npy"} else ""


def check_members(file: File, size: int, listed: Sequence[zipfile.ZipInfo]) -> None:
    file.check_growth(size, sum(member.file_size for member in listed))
    for member in listed:
        if member.flag_bits & _ENCRYPTED:
            raise IgmcError(f"{file.name} has a password: unpack it first")
        # Python unpacks the other methods without a bound.
        if member.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED):
            raise IgmcError(f"{file.name} is packed by an unusual method: unpack it first")
