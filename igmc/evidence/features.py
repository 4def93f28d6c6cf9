"""Optional facts about users and items, as vectors that join the readout."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any, Self

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from igmc.errors import IgmcError
from igmc.evidence.index import IdIndex
from igmc.model.encoding import Encoding
from igmc.model.head_weights import Floats
from igmc.ratings.arrays import from_numpy, to_numpy
from igmc.ratings.stored import TITLES_FILE
from igmc.reading.companions import read_features, warn_of_stray_text
from igmc.reading.settings import ReadSettings

SIDES = "user", "item"
FEATURE_FILES = "user_features.parquet", "item_features.parquet"

type BothFeatures = tuple[Features | None, Features | None]
NO_FEATURES: BothFeatures = None, None


@dataclass(frozen=True, eq=False)
class Features:
    """One side's vectors. An id without a row gets zeros."""

    ids: pa.StringArray
    vectors: Floats

    @classmethod
    def encode(cls, table: pa.Table, encoding: Encoding) -> Self:
        return cls(table.column(0).combine_chunks(), encoding.apply(table))

    @classmethod
    def from_table(cls, table: pa.Table, width: int) -> Self:
        vectors = to_numpy(pc.list_flatten(table["vector"])).reshape(len(table), width)
        return cls(table["id"].combine_chunks(), vectors)

    def to_table(self) -> pa.Table:
        numbers, width = from_numpy(self.vectors.ravel()), self.vectors.shape[1]
        vectors = pa.FixedSizeListArray.from_arrays(numbers, width)
        return pa.Table.from_arrays([self.ids, vectors], ["id", "vector"])

    @cached_property
    def _index(self) -> IdIndex:
        return IdIndex.of(self.ids)

    def of(self, ids: pa.StringArray) -> Floats:
        rows = self._index.find(ids)
        found = np.zeros((len(rows), self.vectors.shape[1]), np.float32)
        found[rows >= 0] = self.vectors[rows[rows >= 0]]
        return found

    def without(self, ids: pa.StringArray) -> Self:
        if not len(ids):
            return self
        kept = pc.invert(pc.is_in(self.ids, ids))
        return type(self)(self.ids.filter(kept), self.vectors[to_numpy(kept)])

    def updated(self, newer: Self) -> Self:
        kept = self.without(newer.ids)
        ids = pa.concat_arrays([kept.ids, newer.ids])
        return type(self)(ids, np.concatenate([kept.vectors, newer.vectors]))

    def check_ids(self, side: int, rated: pa.StringArray) -> None:
        if (self._index.find(rated) < 0).all():
            name = SIDES[side]
            raise IgmcError(f"no id in the first column of --{name}-features is a rated {name}")


def fit_features(source: Any, reading: ReadSettings) -> tuple[Encoding, Features | None]:
    if source is None:
        return Encoding(), None
    table = read_features(source, reading)
    warn_of_stray_text(table)
    encoding = Encoding.fit(table)
    return encoding, Features.encode(table, encoding) if encoding.width else None


def features_of(features: BothFeatures, *ids: pa.StringArray) -> Floats:
    """For pairs: the user's vector, then the item's."""
    return np.hstack([side.of(own) for side, own in zip(features, ids, strict=True) if side])


def companion_tables(titles: pa.Table | None, features: BothFeatures) -> dict[str, pa.Table]:
    """Those that a model folder holds beside its ratings, by the names of their files."""
    sides = zip(FEATURE_FILES, features, strict=True)
    tables = {name: side.to_table() for name, side in sides if side}
    return tables if titles is None else tables | {TITLES_FILE: titles}
