"""Opens a finished folder, and checks each file against its manifest."""

import json
from typing import Any

import pyarrow as pa

from igmc.errors import IgmcError
from igmc.folders.files import Files, checksum, tagged
from igmc.locations import Location

RUN, MANIFEST = "run.json", "manifest.json"
FORMAT_VERSIONS = {"shards": 1, "model": 1}


def encode_json(document: Any) -> bytes:
    return (json.dumps(document, indent=2, allow_nan=False) + "\n").encode()


def digest(document: Any) -> str:
    return checksum(json.dumps(document, sort_keys=True).encode())


def staged_name(name: str, entry: dict[str, Any]) -> str:
    """Where a file of fixed name waits, from before the commit until just after it."""
    return f"{name}.{tagged(entry['checksum'])}.staged"


def read_record(files: Files, name: str) -> dict[str, Any] | None:
    """run.json or manifest.json, if it is there and reads as ours."""
    try:
        record = json.loads(files.read(name).to_pybytes()) if files.exists(name) else None
    except ValueError:
        return None
    is_ours = isinstance(record, dict) and record.get("product") == "igmc"
    return record if is_ours else None


def is_intact(manifest: dict[str, Any]) -> bool:
    return manifest.get("checksum") == digest({**manifest, "checksum": None})


def read_manifest(files: Files) -> dict[str, Any]:
    manifest = read_record(files, MANIFEST)
    if manifest is None:
        if files.exists(MANIFEST):
            raise IgmcError(f"{files.show(MANIFEST)} is damaged, or was not written by igmc")
        if files.exists(RUN):
            raise IgmcError(
                f"{files.show(MANIFEST)} is missing, so the folder is unfinished: "
                "run the command that makes it again"
            )
        raise IgmcError(f"{files.show(MANIFEST)} is missing: that is no shard or model folder")
    version, newest = manifest.get("format_version"), FORMAT_VERSIONS.get(str(manifest.get("kind")))
    if isinstance(version, int) and newest and version > newest:
        raise IgmcError(
            f"{files.show(MANIFEST)} has format version {version}, and this igmc reads up to "
            f"{newest}: upgrade igmc"
        )
    if not is_intact(manifest):
        raise IgmcError(f"{files.show(MANIFEST)} is damaged: it does not match its checksum")
    return manifest


class FolderReader:
    def __init__(self, location: Location, kind: str) -> None:
        self.files = Files(location)
        self.manifest = read_manifest(self.files)
        if self.manifest["kind"] != kind:
            found = self.manifest["kind"]
            raise IgmcError(f"{self.files.show('')} is a {found} folder, not a {kind} folder")

    def __contains__(self, name: str) -> bool:
        return name in self.manifest["files"]

    def read(self, name: str) -> pa.Buffer:
        entry = self.manifest["files"][name]
        places = [place for place in (staged_name(name, entry), name) if self.files.exists(place)]
        if not places:
            raise IgmcError(f"{self.files.show(name)} is missing")
        content = self.files.read(places[0])
        if len(content) != entry["bytes"]:
            cause = f"it has {len(content):,} bytes, and the manifest says {entry['bytes']:,}"
        elif checksum(content) != entry["checksum"]:
            cause = "it does not match the manifest's checksum"
        else:
            return content
        raise IgmcError(f"{self.files.show(name)} is damaged or from another run: {cause}")

    def read_json(self, name: str) -> Any:
        return json.loads(self.read(name).to_pybytes())

    def verify(self) -> None:
        for name in self.manifest["files"]:
            self.read(name)
