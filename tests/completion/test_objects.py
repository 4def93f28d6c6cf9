"""Arrays and frames come back as what they were."""

from decimal import Decimal

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from matrices import holed, low_rank
from scipy import sparse

import igmc

TRUTH = low_rank(20, 5)
GIVEN = holed(TRUTH)
HOLES = np.isnan(GIVEN)
WHOLE = np.round(GIVEN * 3) - 8  # with zeros


@pytest.fixture(scope="module")
def filled():
    return igmc.complete(GIVEN)


@pytest.mark.parametrize("kind", ["f8", "f4", "f2", ">f8", "O"])
def test_an_array_keeps_its_type_and_its_known_cells(kind, filled):
    given = np.asfortranarray(GIVEN.astype(kind))
    given.flags.writeable = False
    found = igmc.complete(given)
    assert type(found) is np.ndarray and found.dtype == given.dtype
    assert np.array_equal(found[~HOLES], given[~HOLES])
    assert np.allclose(found.astype(float), filled, atol=0.05)


def test_masks_marks_and_sparse_matrices_mean_the_same_holes():
    expected, whole = igmc.complete(WHOLE), np.nan_to_num(WHOLE, nan=-999).astype(int)
    assert (WHOLE == 0).any()
    masked = igmc.complete(given := np.ma.masked_equal(whole, -999).harden_mask())
    assert np.ma.isMaskedArray(masked) and not masked.mask.any() and given.mask.any()
    assert np.array_equal(masked, expected)
    assert np.array_equal(igmc.complete(whole, unrated=-999), expected)
    assert igmc.complete(np.where(HOLES, None, WHOLE).tolist()) == expected.tolist()
    for kind in sparse.csr_array, sparse.coo_matrix:
        found = igmc.complete(kind((WHOLE[~HOLES], (~HOLES).nonzero()), WHOLE.shape))
        assert type(found) is kind and found.nnz == WHOLE.size
        assert np.array_equal(found.toarray(), expected)
    with pytest.raises(igmc.IgmcError, match="--unrated -999"):
        igmc.complete(whole)


def test_a_tensor(filled):
    import torch

    found = igmc.complete(torch.tensor(GIVEN, dtype=torch.float32))
    assert found.dtype == torch.float32 and np.allclose(found, filled, atol=0.05)


def test_skipped_columns_are_left_out(filled):
    found = igmc.complete(np.insert(GIVEN, 1, np.nan, axis=1), skip_columns=[2])
    assert np.isnan(found[:, 1]).all() and np.array_equal(np.delete(found, 1, axis=1), filled)


def test_without_holes_nothing_changes(caplog):
    given = np.arange(12).reshape(4, 3)
    found = igmc.complete(given)
    assert found is not given and found.dtype == given.dtype and np.array_equal(found, given)
    assert "has no hole" in caplog.text


@pytest.mark.parametrize(
    "columns",
    [range(5), ["a", "a", "007", "=1+1", "total"], pd.MultiIndex.from_product([["x"], range(5)])],
)
def test_pandas_keeps_its_labels(columns, filled):
    given = pd.DataFrame(GIVEN, pd.Index([*"zyxwvutsrq" * 2], name="user"), columns)
    before = given.copy()
    expected = pd.DataFrame(filled, given.index, given.columns)
    pd.testing.assert_frame_equal(igmc.complete(given), expected)
    pd.testing.assert_frame_equal(given, before)


@pytest.mark.parametrize(
    ("kind", "becomes"),
    [
        *((kind, kind) for kind in ("float32", "Float32", "float[pyarrow]", "object", "str")),
        ("Sparse[float]", "Sparse[float]"),
        ("Int8", "Float64"),
        ("int64[pyarrow]", "double[pyarrow]"),
    ],
)
def test_pandas_keeps_types_that_can_hold_the_fills(kind, becomes):
    given = pd.DataFrame(WHOLE).astype(kind)
    given.insert(0, "name", [f"{n:03}" for n in range(20)])
    given["day"], given["group"] = pd.Timestamp("2020-01-01"), pd.Categorical([1, None] * 10)
    given["note"] = ["good", None, "bad", "so-so"] * 5
    found, others = igmc.complete(given), ["name", "day", "group", "note"]
    pd.testing.assert_frame_equal(found[others], given[others])
    assert set(found.drop(columns=others).dtypes) == {pd.api.types.pandas_dtype(becomes)}
    assert np.allclose(found[[*range(5)]].to_numpy(float), igmc.complete(WHOLE), atol=1e-5)


def test_polars_and_arrow(filled):
    given = pl.DataFrame(GIVEN).with_columns(
        pl.col("column_1").fill_nan(None), pl.col("column_2").cast(pl.Float32)
    )
    given = given.with_row_index("user_id").with_columns(note=pl.lit("=x"))
    found = igmc.complete(given)
    assert found.schema == given.schema and found["user_id", "note"].equals(
        given["user_id", "note"]
    )
    assert np.allclose(found[:, 1:6], filled)
    table = igmc.complete(given.to_arrow())
    assert table.schema == given.to_arrow().schema and pl.DataFrame(table).equals(found)


def test_columns_that_cannot_hold_fractions_become_floats():
    given = {
        "full": [1, 2, 3, 4, 4],
        "whole": [2, 4, None, 8, 8],
        "flag": [False, None, True, True, True],
        "exact": [None, *map(Decimal, ["0.2", "0.3", "0.4", "0.4"])],
        "empty": [None] * 5,
    }
    for table in pa.table(given), pl.DataFrame(given):
        found = pl.DataFrame(igmc.complete(table))
        assert found.dtypes == [pl.Int64, *[pl.Float64] * 4] and not any(found.null_count().row(0))
        assert found["whole"][[0, 1, 3]].to_list() == [2, 4, 8]


@pytest.mark.parametrize(
    ("given", "options", "message"),
    [
        (np.full((3, 3), np.nan), {}, "no rows of data|no known number"),
        (pd.DataFrame(np.full((3, 3), np.nan)), {}, "no known number"),
        (np.ones(3), {}, "two dimensions"),
        ([[1, 2], [3]], {}, "two dimensions"),
        (np.array([[1, np.inf], [np.nan, 2]]), {}, r"cell \[0, 1\]: inf"),
        (np.ones((2, 2), complex), {}, "real numbers"),
        ({"a": [1]}, {}, "not dict"),
        (pd.DataFrame({"a": ["x", "y"]}), {}, "no column of numbers"),
        (pd.DataFrame({"user": [1], "item": [2], "rating": [3]}), {}, "one rating on each row"),
        (sparse.coo_array(([1.0], ([0], [0])), (10**6, 10**5)), {}, "past the limit"),
        (GIVEN, {"interval": 80}, "share between 0 and 1"),
        (GIVEN, {"units": "each"}, "--units must be"),
        (GIVEN, {"layout": "long"}, "no matrix"),
    ],
)
def test_refusals(given, options, message):
    with pytest.raises(igmc.IgmcError, match=message):
        igmc.complete(given, **options)
