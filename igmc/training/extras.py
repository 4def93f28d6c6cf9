"""The tables that a user may give beside the ratings."""

from dataclasses import dataclass
from typing import Any, Self

import pyarrow as pa

from igmc.errors import IgmcError
from igmc.folders.files import checksum
from igmc.nn.content import Content
from igmc.ratings.companions import read_features, read_titles
from igmc.ratings.stored import encode_table
from igmc.ratings.table import Ratings


@dataclass(frozen=True)
class Extras:
    titles: pa.Buffer | None  # as Parquet
    content: tuple[Content, Content]

    @classmethod
    def take_from(cls, options: dict[str, Any]) -> Self:
        """Reads the tables that `options` names, and removes them from it."""
        titles, *features = (
            options.pop(name, None) for name in ("items", "user_features", "item_features")
        )
        users, items = (
            Content.absent() if table is None else Content.encode(read_features(table))
            for table in features
        )
        return cls(None if titles is None else encode_table(read_titles(titles)), (users, items))

    def fingerprints(self) -> dict[str, str | None]:
        return {
            "item titles": None if self.titles is None else checksum(self.titles),
            "user features": self.content[0].fingerprint,
            "item features": self.content[1].fingerprint,
        }

    def check_ids(self, ratings: Ratings) -> None:
        sides = zip(("user", "item"), (ratings.user_ids, ratings.item_ids), strict=True)
        for (name, ids), side in zip(sides, self.content, strict=True):
            if side.width and not side.knows_any(ids):
                raise IgmcError(f"no id in the first column of --{name}-features is a rated {name}")
