import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest

from igmc.errors import IgmcError
from igmc.reading.ids import as_ids


def test_spellings():
    values = [7, "7", 7.0, "7.0", " 7 ", np.float32(7), b"7", "007", "7.5", "07.0", "NA", 2**70]
    assert as_ids(values).to_pylist() == ["7"] * 7 + ["007", "7.5", "07.0", "NA", str(2**70)]


@pytest.mark.parametrize("kind", [tuple, np.array, pd.Series, pd.Index, pl.Series, pa.array])
@pytest.mark.parametrize("values", [[7, 10**12, 7], [7.0, 1e12, 7.0], ["7", str(10**12), "7"], []])
def test_containers(kind, values):
    ids = as_ids(kind(values))
    assert ids.to_pylist() == ["7", "1000000000000", "7"][: len(values)]
    assert isinstance(ids, pa.StringArray)


@pytest.mark.parametrize(
    ("values", "message"),
    [
        ([1, None], "position 1 is empty"),
        (np.array([np.nan]), "position 0 is empty"),
        (np.array([2.0**60]), "too large to be exact"),
        (np.ones((2, 2)), "flat list"),
        ("ann", "flat list"),
        (pa.array([[1]]), "text or numbers"),
    ],
)
def test_what_is_not_an_id(values, message):
    with pytest.raises(IgmcError, match=message):
        as_ids(values)
