import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest

from igmc.errors import IgmcError
from igmc.reading.ids import as_id, as_ids


def test_tensors():
    import torch

    for ids in (torch.tensor([1, 20]), torch.tensor([1.0, 20.0]), list(torch.tensor([1, 20]))):
        assert as_ids(ids).to_pylist() == ["1", "20"]
    assert as_id(torch.tensor(1)).to_pylist() == ["1"]
    with pytest.raises(IgmcError, match="one id"):
        as_id(torch.tensor([1, 2]))


@pytest.mark.parametrize("value", [7, "7", b"7", np.int8(7), np.array(7), pa.scalar(7)])
def test_one_id(value):
    assert as_id(value).to_pylist() == ["7"]


@pytest.mark.parametrize("value", [[1], (1, 2), {1}, {1: 2}, np.ones(2), pl.Series([1]), range(2)])
def test_a_collection_is_not_one_id(value):
    with pytest.raises(IgmcError, match="one id"):
        as_id(value)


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
        ([[1, 2]], "flat list"),
        (pd.Series([(1, 2)]), "flat list"),
        (["Jos\udce9"], "not valid Unicode"),
        ("ann", "flat list"),
        (pa.array([[1]]), "text or numbers"),
    ],
)
def test_what_is_not_an_id(values, message):
    with pytest.raises(IgmcError, match=message):
        as_ids(values)
