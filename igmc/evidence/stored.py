"""A model's ratings.parquet. It marks newcomers, so that they still are when it is loaded."""

import numpy as np
import pyarrow as pa

from igmc.evidence.evidence import Evidence, Nodes
from igmc.ratings.scale import Scale
from igmc.ratings.stored import decode_marks, decode_ratings, encode_ratings

MARKS = "by_newcomer", "of_newcomer"  # the user is one; the item is one
VERSION_1_ARRIVALS = ("established", "newcomer")  # in `split`, for a rating with either


def encode_evidence(evidence: Evidence) -> pa.Buffer:
    ratings, newcomers = evidence.contents()
    sides = zip(MARKS, (ratings.users, ratings.items), newcomers, strict=True)
    return encode_ratings(
        ratings, marks={name: np.isin(ends, new) for name, ends, new in sides if len(new)}
    )


def decode_evidence(content: pa.Buffer, scale: Scale, threads: int = 1) -> Evidence:
    ratings, arrivals = decode_ratings(content, VERSION_1_ARRIVALS)

    def newcomers(name: str, ends: Nodes) -> Nodes:
        if arrivals.any():
            return np.setdiff1d(ends[arrivals == 1], ends[arrivals == 0])
        marks = decode_marks(content, name)
        return ends[:0] if marks is None else np.unique(ends[marks])

    users, items = map(newcomers, MARKS, (ratings.users, ratings.items), strict=True)
    return Evidence.build(ratings, scale, (users, items), threads)
