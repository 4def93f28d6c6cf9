"""Ids are text."""

from typing import Any

import pyarrow as pa


def as_ids(values: Any) -> pa.StringArray:
    return pa.array(
        [str(int(v)) if isinstance(v, float) and v.is_integer() else str(v) for v in values],
        pa.string(),
    )


def extend_ids(known: pa.StringArray, more: pa.StringArray) -> tuple[pa.StringArray, Any]:
    """`known` followed by the new ids of `more`, and where each of `more` is in that."""
    encoded = pa.concat_arrays([known, more]).dictionary_encode()
    return encoded.dictionary, encoded.indices.to_numpy()[len(known) :]
