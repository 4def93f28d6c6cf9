"""The one reader of ratings."""

from typing import Any

import numpy as np
import pyarrow as pa
from pyarrow import csv, parquet

from igmc.ratings.settings import ReadSettings
from igmc.ratings.table import Ratings


def read_ratings(
    source: Any, settings: ReadSettings | None = None, *, partial: bool = False
) -> Ratings:
    if isinstance(source, Ratings):
        return source
    if isinstance(source, pa.Table):
        table = source
    elif str(source).endswith(".parquet"):
        table = parquet.read_table(source)
    elif str(source).endswith(".csv"):
        table = csv.read_csv(source)
    else:
        table = csv.read_csv(
            source,
            csv.ReadOptions(autogenerate_column_names=True),
            csv.ParseOptions(delimiter="\t"),
        )
    users, items = (table[c].cast("string").combine_chunks().dictionary_encode() for c in (0, 1))
    return Ratings(
        users.dictionary,
        items.dictionary,
        users.indices.to_numpy(),
        items.indices.to_numpy(),
        table[2].to_numpy().astype(np.float64),
        table[3].to_numpy().astype(np.float64) if table.num_columns > 3 else None,
    )
