"""A hash of ratings' values, by which a folder knows its own data."""

import numpy as np
import pyarrow as pa

from igmc.folders.files import checksum
from igmc.ratings.table import Ratings


def fingerprint(ratings: Ratings | None) -> str | None:
    if ratings is None:
        return None
    ids = pa.concat_arrays([ratings.user_ids, ratings.item_ids]).buffers()[1:]
    columns = ratings.users, ratings.items, ratings.values, ratings.times
    numbers = (np.ascontiguousarray(column) for column in columns if column is not None)
    return checksum(ratings.feedback.encode(), *ids, *numbers)
