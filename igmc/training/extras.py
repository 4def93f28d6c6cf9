"""The tables that a user may give beside the ratings."""

from dataclasses import dataclass
from typing import Any, Self

import pyarrow as pa

from igmc.errors import IgmcError
from igmc.evidence.features import (
    NO_TABLES,
    SIDES,
    BothFeatures,
    Tables,
    fit_features,
    read_tables,
    table_fingerprints,
)
from igmc.folders.fingerprints import table_fingerprint
from igmc.model.traits import BothEncodings
from igmc.ratings.split import TRAIN
from igmc.reading.companions import read_titles
from igmc.reading.settings import ReadSettings
from igmc.shards.folder import ShardFolder


@dataclass(frozen=True)
class Extras:
    titles: pa.Table | None = None
    tables: Tables = NO_TABLES

    @classmethod
    def read(cls, titles: Any, users: Any, items: Any, reading: ReadSettings) -> Self:
        tables = read_tables(users, items, reading)
        return cls(None if titles is None else read_titles(titles, reading), tables)

    def fingerprints(self) -> dict[str, Any]:
        titles = None if self.titles is None else table_fingerprint(self.titles)
        return {"item titles": titles} | table_fingerprints(self.tables)

    def are_new_to(self, shards: ShardFolder) -> bool:
        """Whether these features differ from those that the shards were made with."""
        given, held = table_fingerprints(self.tables), shards.manifest["inputs"]
        if given.items() <= held.items():
            return False
        for side in SIDES:
            if held.get(f"{side} features") and f"{side} features" not in given:
                raise IgmcError(
                    f"the shards were made with {side} features, and these replace all that they "
                    f"hold: give --{side}-features too"
                )
        return True

    def features_for(self, shards: ShardFolder) -> tuple[BothEncodings, BothFeatures]:
        if not self.are_new_to(shards):
            return shards.features()
        ratings, parts = shards.ratings()
        for_guide = shards.settings.recipe.uses_context
        return fit_features(self.tables, ratings.take(parts == TRAIN), shards.scale, for_guide)
