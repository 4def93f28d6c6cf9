"""Model folders, to and from the parts of a model."""

from collections.abc import Callable
from typing import Any

import numpy as np
import pyarrow as pa

from igmc.errors import IgmcError
from igmc.folders.files import checksum
from igmc.folders.reader import FolderReader, encode_json
from igmc.folders.writer import FolderWriter, describe_run
from igmc.locations import Location
from igmc.nn.ensemble import WEIGHTS_FILE, Ensemble
from igmc.ratings.scale import Scale
from igmc.ratings.stored import (
    RATINGS_FILE,
    TITLES_FILE,
    decode_ratings,
    decode_table,
    encode_ratings,
    encode_table,
)
from igmc.serving.evidence import Evidence
from igmc.serving.titles import Titles
from igmc.training.settings import METRICS_FILE

# A newcomer's ratings are marked, so that it is still a newcomer when the model is loaded.
ARRIVALS = ("established", "newcomer")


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
        is_new = evidence.involves_newcomer(evidence.ratings)
        marks = is_new.view(np.int8) if is_new.any() else None
        files[RATINGS_FILE] = encode_ratings(evidence.ratings, marks, ARRIVALS)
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
        ratings, is_new = decode_ratings(content, ARRIVALS)
        if not is_new.any():
            return Evidence.build(ratings, scale)
        established = ratings.take(is_new == 0).without_unused_ids()
        return Evidence.build(established, scale).with_ratings(ratings.take(is_new == 1))

    return build
