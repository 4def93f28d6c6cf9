"""Optional facts about users and items, as vectors for the guide or for the readout."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any, Self

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from igmc import _core
from igmc.errors import IgmcError
from igmc.evidence.index import IdIndex
from igmc.folders.fingerprints import table_fingerprint
from igmc.folders.reader import FolderReader
from igmc.model.encoding import Encoding
from igmc.model.head_weights import Floats
from igmc.model.traits import BothEncodings, TraitEncoding
from igmc.ratings.arrays import from_numpy, to_numpy
from igmc.ratings.scale import Scale
from igmc.ratings.stored import TITLES_FILE, decode_table
from igmc.ratings.table import Ratings
from igmc.reading.companions import read_features, warn_of_stray_text
from igmc.reading.settings import ReadSettings
from igmc.runtime import log
from igmc.subgraphs.graph import id_keys
from igmc.subgraphs.settings import Context

SIDES = "user", "item"
FEATURE_FILES = "user_features.parquet", "item_features.parquet"
ROWS_AT_ONCE = 512

type Rows = NDArray[np.intp]
type BothFeatures = tuple[Features | None, Features | None]
NO_FEATURES: BothFeatures = None, None
type Tables = tuple[pa.Table | None, pa.Table | None]  # as they were read
NO_TABLES: Tables = None, None


@dataclass(frozen=True, eq=False)
class Features:
    """One side's vectors. An id without a row gets zeros."""

    ids: pa.StringArray
    vectors: Floats

    @classmethod
    def encode(cls, table: pa.Table, encoding: Encoding | TraitEncoding) -> Self:
        return cls(table.column(0).combine_chunks(), encoding.apply(table))

    @classmethod
    def from_table(cls, table: pa.Table, width: int) -> Self:
        vectors = to_numpy(pc.list_flatten(table["vector"])).reshape(len(table), width)
        return cls(table["id"].combine_chunks(), vectors)

    def to_table(self) -> pa.Table:
        numbers, width = from_numpy(self.vectors.ravel()), self.vectors.shape[1]
        vectors = pa.FixedSizeListArray.from_arrays(numbers, width)
        return pa.Table.from_arrays([self.ids, vectors], ["id", "vector"])

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self), (self.ids, self.vectors)

    @cached_property
    def traits(self) -> _core.Traits:
        """For vectors from a TraitEncoding."""
        return _core.Traits(id_keys(self.ids), self.vectors, self.vectors.shape[1] - 1)

    @cached_property
    def directions(self) -> Floats:
        """Those vectors at unit length."""
        vectors = self.vectors[:, 1:]
        directions: Floats = vectors / (np.linalg.norm(vectors, axis=1, keepdims=True) + 1e-6)
        return directions

    @cached_property
    def _last_search(self) -> dict[tuple[bytes, bytes, int], tuple[Rows, Floats]]:
        return {}

    def nearest(self, rows: Rows, among: Rows, count: int) -> tuple[Rows, Floats]:
        """For each row, the most alike and their cosines. Few edits change the question."""
        question = rows.tobytes(), among.tobytes(), count
        if found := self._last_search.get(question):
            return found
        places, cosines = [], []
        for some in np.array_split(rows, len(rows) // ROWS_AT_ONCE + 1):
            every = self.directions[some] @ self.directions[among].T
            places.append(np.argpartition(-every, min(count, len(among)) - 1)[:, :count].copy())
            cosines.append(np.take_along_axis(every, places[-1], axis=1))
        found = among[np.concatenate(places)], np.concatenate(cosines)
        self._last_search.clear()
        self._last_search[question] = found
        return found

    def rows_of(self, ids: pa.StringArray) -> NDArray[np.int32]:
        """-1 for an id without features."""
        return self._index.find(ids)

    @cached_property
    def _index(self) -> IdIndex:
        return IdIndex.of(self.ids)

    def of(self, ids: pa.StringArray) -> Floats:
        rows = self.rows_of(ids)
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


def read_tables(users: Any, items: Any, reading: ReadSettings) -> Tables:
    tables = [None if given is None else read_features(given, reading) for given in (users, items)]
    for table in tables:
        if table is not None:
            warn_of_stray_text(table)
    return tables[0], tables[1]


def text_columns(encoding: Encoding | TraitEncoding) -> list[str]:
    if isinstance(encoding, TraitEncoding):
        return [b["columns"][0] for b in encoding.blocks if b["kind"] in ("tags", "year")]
    return [name for name, how in (encoding.columns or {}).items() if "categories" in how]


def table_fingerprints(tables: Tables) -> dict[str, str]:
    sides = zip(SIDES, tables, strict=True)
    return {f"{side} features": table_fingerprint(t) for side, t in sides if t is not None}


def check_ids(side: int, ids: Any, rated: pa.StringArray) -> None:
    if not pc.any(pc.is_in(ids, rated)).as_py():
        name = SIDES[side]
        raise IgmcError(f"no id in the first column of --{name}-features is a rated {name}")


def fit_side(
    side: int, table: pa.Table | None, ratings: Ratings, scale: Scale, for_guide: bool
) -> tuple[Encoding | TraitEncoding, Features | None]:
    if table is None:
        return Encoding(), None
    if scale.feedback == "events" and SIDES[side] == "user":
        raise IgmcError("user features help only to predict ratings, and these are events")
    ids, nodes = (ratings.item_ids, ratings.items) if side else (ratings.user_ids, ratings.users)
    check_ids(side, table.column(0), ids)
    encoding: Encoding | TraitEncoding
    if for_guide:
        places = to_numpy(pc.index_in(table.column(0), ids), null=len(ids))
        scores = scale.scores(ratings.values) / _core.SCORE_UNIT
        counts, sums = (np.bincount(nodes, of, len(ids) + 1)[places] for of in (None, scores))
        encoding = TraitEncoding.fit(table, counts, sums / np.maximum(counts, 1))
    else:
        encoding = Encoding.fit(table)
    if not encoding.width:
        log.warning(f"No column of --{SIDES[side]}-features says which are alike, so none is used.")
        return Encoding(), None
    return encoding, Features.encode(table, encoding)


def fit_features(
    tables: Tables, ratings: Ratings, scale: Scale, for_guide: bool
) -> tuple[BothEncodings, BothFeatures]:
    users, items = (fit_side(side, t, ratings, scale, for_guide) for side, t in enumerate(tables))
    return (users[0], items[0]), (users[1], items[1])


def stored_features(folder: FolderReader, encodings: BothEncodings) -> BothFeatures:
    users, items = (
        Features.from_table(decode_table(folder.read(name)), side.width) if name in folder else None
        for name, side in zip(FEATURE_FILES, encodings, strict=True)
    )
    return users, items


def context_of(scale: Scale, features: BothFeatures) -> Context:
    return Context(scale.time_spread, *(side.traits if side else None for side in features))


def features_of(features: BothFeatures, *ids: pa.StringArray) -> Floats:
    """For pairs: the user's vector, then the item's."""
    return np.hstack([side.of(own) for side, own in zip(features, ids, strict=True) if side])


def companion_tables(titles: pa.Table | None, features: BothFeatures) -> dict[str, pa.Table]:
    """Those that a model folder holds beside its ratings, by the names of their files."""
    sides = zip(FEATURE_FILES, features, strict=True)
    tables = {name: side.to_table() for name, side in sides if side}
    return tables if titles is None else tables | {TITLES_FILE: titles}
