"""The tables that a user may give beside the ratings."""

from dataclasses import dataclass
from typing import Any, Self

import pyarrow as pa

from igmc.errors import IgmcError
from igmc.folders.files import checksum
from igmc.nn.content import Content
from igmc.ratings.stored import encode_table
from igmc.ratings.table import Ratings
from igmc.reading.companions import read_features, read_titles, warn_of_stray_text
from igmc.reading.settings import TABLE_FLAGS, ReadSettings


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
        reading = ReadSettings(**{name: options[name] for name in options.keys() & TABLE_FLAGS})
        users, items = (_content(source, reading) for source in features)
        titles = None if titles is None else encode_table(read_titles(titles, reading))
        return cls(titles, (users, items))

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


def _content(source: Any, reading: ReadSettings) -> Content:
    if source is None:
        return Content.absent()
    features = read_features(source, reading)
    warn_of_stray_text(features)
    return Content.encode(features)
