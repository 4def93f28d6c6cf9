"""What a store holds: for each pair, title or deletion, the latest word on it.

A change states a result and not a step, so applying it again does nothing. That is why a store
suits the model that it began with, and as well any that was exported or refitted from the two.
"""

from collections.abc import Sequence
from enum import StrEnum
from hashlib import blake2b
from typing import NamedTuple

import numpy as np
import pyarrow as pa

from igmc.ratings.arrays import from_numpy, from_texts
from igmc.subgraphs.graph import id_keys


class Kind(StrEnum):
    RATING = "rating"  # for events, the pair's whole count
    TITLE = "title"
    FEATURES = "features"
    USER_GONE = "user gone"
    ITEM_GONE = "item gone"


class Change(NamedTuple):
    """The first three say what it is about, and a later change of the same replaces it."""

    kind: str
    pseudonym: bytes = b""  # of the user, and all that their deletion keeps of them
    item: str = ""
    user: str | None = None
    value: float | None = None
    time: float | None = None
    text: str | None = None  # a title, or features as JSON


def pseudonyms(users: Sequence[str]) -> list[bytes]:
    """The graph's key, which is quick to search by, and then a hash that cannot be forged."""
    keys = id_keys(from_texts(users)).tolist()
    return [
        key.to_bytes(8) + blake2b(user.encode(), digest_size=12).digest()
        for key, user in zip(keys, users, strict=True)
    ]


def recognised(wanted: Sequence[bytes], users: pa.StringArray) -> dict[bytes, str]:
    """Those of these users whose pseudonyms are wanted."""
    keys = np.array([int.from_bytes(pseudonym[:8]) for pseudonym in wanted], np.uint64)
    likely = users.filter(from_numpy(np.isin(id_keys(users), keys))).to_pylist()
    names = dict(zip(pseudonyms(likely), likely, strict=True))
    return {pseudonym: names[pseudonym] for pseudonym in wanted if pseudonym in names}
