"""Model folders, to and from the parts of a model."""

from collections.abc import Callable
from typing import Any

import pyarrow as pa

from igmc.errors import IgmcError
from igmc.evidence.evidence import Evidence
from igmc.evidence.stored import decode_evidence, encode_evidence
from igmc.evidence.titles import Titles
from igmc.folders.files import checksum
from igmc.folders.reader import FolderReader, encode_json
from igmc.folders.writer import FolderWriter, describe_run
from igmc.locations import Location
from igmc.nn.ensemble import WEIGHTS_FILE, Ensemble
from igmc.ratings.scale import Scale
from igmc.ratings.stored import (
    RATINGS_FILE,
    TITLES_FILE,
    decode_table,
    encode_table,
)
from igmc.training.settings import METRICS_FILE


def save(
    location: Location,
    ensemble: Ensemble,
    report: dict[str, Any],
    overwrite: bool,
    evidence: Evidence | None = None,
    titles: pa.Table | None = None,
    origin: dict[str, Any] | None = None,
) -> None:
    files = ensemble.files(content=evidence is not None) | {METRICS_FILE: encode_json(report)}
    if evidence is not None:
        files[RATINGS_FILE] = encode_evidence(evidence)
    if titles is not None:
        files[TITLES_FILE] = encode_table(titles)
    inputs = {"weights": checksum(files[WEIGHTS_FILE]), "contents": checksum(*files.values())}
    with FolderWriter(location, origin or describe_run("model", {}, inputs), overwrite) as folder:
        if not folder.is_finished:
            for name, content in files.items():
                folder.put(name, content)
            folder.commit()


def stored_titles(folder: FolderReader) -> Titles:
    return Titles(decode_table(folder.read(TITLES_FILE)) if TITLES_FILE in folder else None)


def stored_evidence(folder: FolderReader, scale: Scale) -> Callable[[], Evidence]:
    """Reads and checks the file now, but leaves building the graph until it is needed."""
    content: pa.Buffer | None = folder.read(RATINGS_FILE) if RATINGS_FILE in folder else None

    def build() -> Evidence:
        if content is None:
            raise IgmcError(
                "this model holds weights but no ratings: give it some with --ratings "
                "(in Python, ratings=)"
            )
        return decode_evidence(content, scale)

    return build
