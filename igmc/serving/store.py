"""Model folders, to and from the parts of a model."""

from collections.abc import Callable
from functools import partial
from threading import Lock
from typing import Any

import pyarrow as pa

from igmc.errors import IgmcError
from igmc.evidence.evidence import Evidence
from igmc.evidence.stored import decode_evidence, encode_evidence
from igmc.evidence.titles import Titles
from igmc.folders.files import checksum
from igmc.folders.fingerprints import table_fingerprint
from igmc.folders.reader import FolderReader, digest, encode_json
from igmc.folders.writer import FolderWriter, describe_run
from igmc.locations import Location
from igmc.model.ensemble import Ensemble
from igmc.model.stored import METRICS_FILE, WEIGHTS_FILE, encode_ensemble
from igmc.ratings.fingerprint import fingerprint
from igmc.ratings.scale import Scale
from igmc.ratings.stored import RATINGS_FILE, TITLES_FILE, decode_table, encode_table


class Deferred:
    """Evidence that is built when it is first needed: once, however many threads ask."""

    def __init__(self, source: Evidence | Callable[[], Evidence]) -> None:
        self._source, self._lock = source, Lock()

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self), (self._source,)

    def get(self) -> Evidence:
        if not isinstance(self._source, Evidence):
            with self._lock:
                if not isinstance(self._source, Evidence):
                    self._source = self._source()
        return self._source


def save(
    location: Location,
    ensemble: Ensemble,
    report: dict[str, Any],
    overwrite: bool,
    evidence: Evidence | None = None,
    tables: dict[str, pa.Table] | None = None,
    origin: dict[str, Any] | None = None,
) -> None:
    files = encode_ensemble(ensemble) | {METRICS_FILE: encode_json(report)}
    run = origin or _describe(files, evidence, tables or {})
    with FolderWriter(location, run, overwrite) as folder:
        if folder.is_finished:
            return
        files |= {name: encode_table(table) for name, table in (tables or {}).items()}
        if evidence is not None:
            files[RATINGS_FILE] = encode_evidence(evidence)
        for name, content in files.items():
            folder.put(name, content)
        folder.commit()


def _describe(
    files: dict[str, bytes], evidence: Evidence | None, tables: dict[str, pa.Table]
) -> dict[str, Any]:
    parts: dict[str, Any] = {name: checksum(content) for name, content in files.items()}
    parts |= {name: table_fingerprint(table) for name, table in tables.items()}
    if evidence is not None:
        ratings, newcomers = evidence.contents()
        parts[RATINGS_FILE] = [fingerprint(ratings), *map(checksum, newcomers)]
    return describe_run("model", {}, {"weights": parts[WEIGHTS_FILE], "contents": digest(parts)})


def stored_titles(folder: FolderReader) -> Titles:
    return Titles(decode_table(folder.read(TITLES_FILE)) if TITLES_FILE in folder else None)


def stored_evidence(folder: FolderReader, scale: Scale, threads: int) -> Deferred:
    if RATINGS_FILE not in folder:
        return Deferred(_no_ratings)
    return Deferred(partial(decode_evidence, folder.read(RATINGS_FILE), scale, threads))


def _no_ratings() -> Evidence:
    raise IgmcError(
        "this model holds weights but no ratings: give it some with --ratings (in Python, ratings=)"
    )
