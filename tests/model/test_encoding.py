import numpy as np
import pyarrow as pa
import pytest

from igmc import IgmcError
from igmc.model.encoding import Encoding

TABLE = pa.table(
    {"id": [*"abcd"], "age": [20.0, None, 60.0, 40.0], "job": ["7", "cook", "cook", None]}
)


def test_numbers_are_scaled_and_text_is_one_hot():
    expected = [[-0.5, 0, 1], [0, 1, 0], [0.5, 1, 0], [0, 0, 0]]
    assert Encoding.fit(TABLE).apply(TABLE).tolist() == expected


def test_later_rows_get_the_numbers_that_they_would_have_had():
    encoding = Encoding.fit(TABLE)
    later = pa.table(
        {"id": ["e", "f"], "job": [7.0, 8.0], "unused": ["x", "y"], "age": [80.0, None]}
    )
    assert np.array_equal(encoding.apply(later), [[1, 0, 1], [0, 0, 0]])
    with pytest.raises(IgmcError, match="lack the column 'age'"):
        encoding.apply(later.drop_columns("age"))
    with pytest.raises(IgmcError, match="'age' holds text"):
        encoding.apply(later.drop_columns("age").rename_columns({"unused": "age"}))
