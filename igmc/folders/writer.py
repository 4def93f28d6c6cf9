"""Claims an output folder for one run, and commits its result."""

import os
from contextlib import ExitStack
from typing import Any, Self

from pyarrow import fs

from igmc.errors import IgmcError
from igmc.folders.files import DRAFT, LOCK, MANIFEST, RUN, TAG, Files, checksum, tagged
from igmc.folders.leftovers import REPLACED, sweep
from igmc.folders.reader import (
    FORMAT_VERSIONS,
    FolderReader,
    digest,
    encode_json,
    is_intact,
    staged_name,
)
from igmc.locations import Location, shown
from igmc.runtime import log
from igmc.settings import flag

type Entry = dict[str, Any]


def file_entry(content: Any) -> Entry:
    return {"bytes": len(content), "checksum": checksum(content)}


def describe_run(kind: str, settings: dict[str, Any], inputs: dict[str, Any]) -> dict[str, Any]:
    """All that decides a folder's content. `inputs` holds a fingerprint of each source."""
    run = {"product": "igmc", "kind": kind, "format_version": FORMAT_VERSIONS[kind]}
    run |= {"settings": settings, "inputs": inputs}
    return run | {"fingerprint": digest(run)}


def run_of(manifest: dict[str, Any]) -> dict[str, Any]:
    return {key: manifest[key] for key in describe_run(manifest["kind"], {}, {})}


def differences(old: dict[str, Any], new: dict[str, Any]) -> str:
    """A run need not record an input that it lacks, or a setting at its default."""
    if old.get("format_version") != new["format_version"]:
        return "another version of igmc"
    inputs, settings = old.get("inputs", {}), old.get("settings", {})
    found = [
        f"other {name}"
        for name in new["inputs"] | inputs
        if inputs.get(name) != new["inputs"].get(name)
    ]
    for name in new["settings"] | settings:
        was, now = (side.get(name, "at its default") for side in (settings, new["settings"]))
        if was != now:
            found.append(f"{flag(name)} {was} (now {now})".replace("None", "none"))
    return ", ".join(found) or "another version of igmc"


class FolderWriter:
    """Entering it refuses a folder that is not ours to write, and locks one that is."""

    def __init__(self, location: Location, run: dict[str, Any], overwrite: bool) -> None:
        self.files = Files(location)
        # A loaded model keeps the fingerprint of its run, but is saved in today's format.
        self.run: dict[str, Any] = run | {"format_version": FORMAT_VERSIONS[run["kind"]]}
        self.tag = tagged(run["fingerprint"])
        self.is_finished = False
        self.earlier: dict[str, Any] | None = None  # the manifest of a result that is there now
        self._overwrite = overwrite
        self._entries: dict[str, Entry] = {}
        self._held = ExitStack()

    def __enter__(self) -> Self:
        self._refuse_if_foreign()
        with ExitStack() as held:
            if self.files.is_local:
                self._lock(held)
            self._claim()
            self._held = held.pop_all()
        return self

    def __exit__(self, *_: object) -> None:
        self._held.close()

    def _refuse_if_foreign(self) -> None:
        files = self.files
        if files.filesystem.get_file_info(files.root).type == fs.FileType.File:
            raise IgmcError(f"{shown(files.location)} is a file: the output needs a folder")
        # A run that was killed at once leaves only its lock, and a draft of its claim.
        if not files.is_ours() and any(
            name != LOCK and not (name.startswith(RUN) and DRAFT.search(name))
            for listing in (files.top_names, files.names)
            for name in listing()
        ):
            raise IgmcError(
                f"{files.show('')} holds files that igmc did not make: choose a new or empty folder"
            )

    def _lock(self, held: ExitStack) -> None:
        from filelock import FileLock, Timeout

        try:
            os.makedirs(self.files.root, exist_ok=True)
            held.enter_context(FileLock(self.files.path(LOCK), timeout=0))
        except Timeout:
            raise IgmcError(f"another run is writing to {self.files.show('')}") from None

    def _claim(self) -> None:
        manifest, started = self.files.record(MANIFEST), self.files.record(RUN)
        owner = manifest or started or self.run
        name = self.files.show("")
        if owner.get("kind") != self.run["kind"]:
            raise IgmcError(f"{name} is a {owner.get('kind')} folder: choose another one")
        is_same = owner.get("fingerprint") == self.run["fingerprint"]
        if not (is_same or self._overwrite):
            raise IgmcError(
                f"{name} was made with {differences(owner, self.run)}: "
                "choose another folder, or pass --overwrite"
            )
        if manifest and is_intact(manifest):
            self.earlier = manifest
            self._settle(manifest)
            self.is_finished = is_same and self._is_whole()
        claim = run_of(owner) if self.is_finished else self.run
        if started:  # before run.json forgets whose the leftovers are
            is_resumed = started.get("fingerprint") == claim["fingerprint"] and not self.is_finished
            sweep(self.files, started, self.earlier, is_resumed)
        if started != claim:
            self.files.write(RUN, encode_json(claim))

    def _is_whole(self) -> bool:
        try:
            FolderReader(self.files.location, self.run["kind"]).verify()
        except IgmcError as error:
            log.warning("%s; making it again", error)
            return False
        return True

    def put(self, name: str, content: Any) -> None:
        """Adds a file of fixed name, which takes that name only after the commit."""
        self._entries[name] = file_entry(content)
        if self.files.exists(name) and not self._may_replace(name):
            raise IgmcError(
                f"{self.files.show(name)} is not a file that igmc wrote, and its name is needed: "
                "move it away and run the command again, or choose another folder"
            )
        self.files.write(staged_name(name, self._entries[name]), content)

    def _may_replace(self, name: str) -> bool:
        if self.earlier:
            return name in self.earlier["files"]
        return file_entry(self.files.read(name)) == self._entries[name]  # if a manifest was lost

    def add(self, name: str, entry: Entry) -> None:
        """Lists a file that was written under a name with this run's tag."""
        self._entries[name] = entry

    def write_checkpoint(self, content: bytes) -> None:
        self.files.write(f"checkpoint-{self.tag}", checksum(content).encode() + content)

    def read_checkpoint(self) -> bytes:
        """Empty if there is none to resume from."""
        name = f"checkpoint-{self.tag}"
        stored = self.files.read(name).to_pybytes() if self.files.exists(name) else b""
        stamp, content = stored[:16], stored[16:]
        if stored and stamp != checksum(content).encode():
            log.warning(f"{self.files.show(name)} is damaged, so training starts again.")
            return b""
        return content

    def commit(self, **facts: Any) -> None:
        files = self.files
        if files.record(RUN) != self.run:  # object stores have no locks
            raise IgmcError(f"another run took over {files.show('')}")
        entries = dict(sorted(self._entries.items()))
        manifest = {**self.run, **facts, "files": entries, "checksum": None}
        manifest["checksum"] = digest(manifest)
        # Only replacing a result can lose anything in a power cut, so only that waits for the disk.
        if self.earlier:
            for name, entry in entries.items():
                files.flush(name if TAG.search(name) else staged_name(name, entry))
            files.write(f"{REPLACED}-{self.tag}", encode_json(self.earlier))
        files.write(MANIFEST, encode_json(manifest))
        if self.earlier:
            files.flush(MANIFEST)
            files.flush(".")
        self._settle(manifest)
        sweep(files, self.run, manifest)

    def _settle(self, manifest: dict[str, Any]) -> None:
        present = self.files.names()
        for name, entry in manifest["files"].items():
            if staged_name(name, entry) in present:
                self.files.move(staged_name(name, entry), name)
