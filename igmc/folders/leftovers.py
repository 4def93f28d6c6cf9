"""Deletes what a run left behind. Only run.json and manifests say what is ours to delete."""

import re
from typing import Any

from igmc.folders.files import DRAFT, MANIFEST, RUN, TAG, Files, checksum, tagged

REPLACED = "replaced"  # the manifest before a commit, kept until the files that it lists are gone


def sweep(
    files: Files, run: dict[str, Any], manifest: dict[str, Any] | None, is_resumed: bool = False
) -> None:
    """`run` is the one in run.json. The result in `manifest` stays, as does work that resumes."""
    tag, present = tagged(str(run.get("fingerprint"))), files.names()
    kept = manifest["files"] if manifest else {}
    shard = re.compile(rf"[^/]+/{re.escape(tag)}-\d+\.parquet")
    staged = re.compile(rf"[^/]+\.{TAG.pattern}\.staged")
    checkpoint, replaced = f"checkpoint-{tag}", f"{REPLACED}-{tag}"
    # A finished run lists all its shards, so any other file of such a name is someone's copy.
    is_abandoned = not is_resumed and (manifest or {}).get("fingerprint") != run.get("fingerprint")

    def is_leftover(name: str) -> bool:
        if (whole := DRAFT.sub("", name)) != name:
            is_record = whole in (RUN, MANIFEST, checkpoint, replaced)
            return is_record or bool(shard.fullmatch(whole) or staged.fullmatch(whole))
        return bool(staged.fullmatch(name) or (is_abandoned and shard.fullmatch(name)))

    for name, entry in (files.record(replaced) or {}).get("files", {}).items():
        if name in present and name not in kept and _is_unchanged(files, name, entry):
            files.delete(name)
    for name in filter(is_leftover, present.difference(kept)):
        files.delete(name)
    files.delete(replaced)
    if not is_resumed:
        files.delete(checkpoint)
        files.delete_folder(f"shards-{tag}")


def _is_unchanged(files: Files, name: str, entry: dict[str, Any]) -> bool:
    """A fixed name may since have been taken by a file of the user's."""
    return bool(TAG.search(name)) or checksum(files.read(name)) == entry["checksum"]
