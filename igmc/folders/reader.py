"""Opens a finished folder, and checks each file against its manifest."""

import json
from contextlib import suppress
from typing import Any

import pyarrow as pa

from igmc.errors import IgmcError
from igmc.folders.files import MANIFEST, RUN, TAG, Files, checksum, tagged
from igmc.locations import Location

FORMAT_VERSIONS = {"shards": 2, "model": 2}


class ReplacedError(IgmcError):
    pass


def encode_json(document: Any) -> bytes:
    return (json.dumps(document, indent=2, allow_nan=False) + "\n").encode()


def digest(document: Any) -> str:
    return checksum(json.dumps(document, sort_keys=True).encode())


def staged_name(name: str, entry: dict[str, Any]) -> str:
    """Where a file of fixed name waits, from before the commit until just after it."""
    return f"{name}.{tagged(entry['checksum'])}.staged"


def is_intact(manifest: dict[str, Any]) -> bool:
    return manifest.get("checksum") == digest({**manifest, "checksum": None})


def read_manifest(files: Files) -> dict[str, Any]:
    manifest = files.record(MANIFEST)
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
    """A model is read whole on opening, so it is one run's even while another replaces it.

    Shards are too large for that, and are read as they are asked for.
    """

    def __init__(self, location: Location, kind: str) -> None:
        self.files = Files(location)
        failures = 0
        while True:
            try:
                self._open(kind)
                return
            except ReplacedError:
                failures = 0
            except IgmcError:  # damage, unless the result was replaced and put back meanwhile
                if (failures := failures + 1) == 3:
                    raise

    def _open(self, kind: str) -> None:
        self.manifest = read_manifest(self.files)
        if self.manifest["kind"] != kind:
            found = self.manifest["kind"]
            raise IgmcError(f"{self.files.show('')} is a {found} folder, not a {kind} folder")
        names = self.manifest["files"] if kind == "model" else ()
        self._contents = {name: self._fetch(name) for name in names}

    def __contains__(self, name: str) -> bool:
        return name in self.manifest["files"]

    def read(self, name: str) -> pa.Buffer:
        return self._contents[name] if name in self._contents else self._fetch(name)

    def _fetch(self, name: str) -> pa.Buffer:
        entry = self.manifest["files"][name]
        # In this order, a file that is taking its fixed name is found under one of the two.
        for place in [name] if TAG.search(name) else [staged_name(name, entry), name]:
            with suppress(FileNotFoundError):
                content = self.files.read(place)
                break
        else:
            raise self.fault(name, "is missing")
        if len(content) != entry["bytes"]:
            cause = f"it has {len(content):,} bytes, and the manifest says {entry['bytes']:,}"
        elif checksum(content) != entry["checksum"]:
            cause = "it does not match the manifest's checksum"
        else:
            return content
        raise self.fault(name, f"is damaged or from another run: {cause}")

    def fault(self, name: str, what: str) -> IgmcError:
        """Blames a file, unless another run has replaced the result since it was opened."""
        if self.files.record(MANIFEST) not in (self.manifest, None):
            return ReplacedError(
                f"another run replaced {self.files.show('')} while it was being read: start again"
            )
        return IgmcError(f"{self.files.show(name)} {what}")

    def read_json(self, name: str) -> Any:
        return json.loads(self.read(name).to_pybytes())

    def verify(self) -> None:
        for name in self.manifest["files"]:
            self.read(name)
