"""The tables that a user may give beside the ratings."""

from dataclasses import dataclass
from typing import Any, Self

import pyarrow as pa

from igmc.evidence.features import (
    FEATURE_FILES,
    NO_FEATURES,
    SIDES,
    BothFeatures,
    companion_tables,
    fit_features,
)
from igmc.folders.fingerprints import table_fingerprint
from igmc.folders.reader import digest
from igmc.model.encoding import Encoding
from igmc.ratings.stored import TITLES_FILE
from igmc.ratings.table import Ratings
from igmc.reading.companions import read_titles
from igmc.reading.settings import ReadSettings


@dataclass(frozen=True)
class Extras:
    titles: pa.Table | None = None
    encodings: tuple[Encoding, Encoding] = (Encoding(), Encoding())
    features: BothFeatures = NO_FEATURES

    @classmethod
    def read(cls, titles: Any, users: Any, items: Any, reading: ReadSettings) -> Self:
        encodings, features = zip(*(fit_features(s, reading) for s in (users, items)), strict=True)
        return cls(None if titles is None else read_titles(titles, reading), encodings, features)

    def tables(self) -> dict[str, pa.Table]:
        return companion_tables(self.titles, self.features)

    def fingerprints(self) -> dict[str, Any]:
        found = {name: table_fingerprint(table) for name, table in self.tables().items()}
        prints: dict[str, Any] = {"item titles": found.get(TITLES_FILE)}
        for side, name, encoding in zip(SIDES, FEATURE_FILES, self.encodings, strict=True):
            # Rescaled numbers give the same vectors, and another encoding.
            prints[f"{side} features"] = found.get(name) and digest([found[name], encoding.columns])
        return prints

    def check_ids(self, ratings: Ratings) -> None:
        for side, ids in enumerate((ratings.user_ids, ratings.item_ids)):
            if features := self.features[side]:
                features.check_ids(side, ids)
