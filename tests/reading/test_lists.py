import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest

from igmc.errors import IgmcError
from igmc.reading.lists import read_ids
from igmc.reading.settings import ReadSettings

TITLES = ["Usual Suspects, The (1995)", "Toy Story 2", "Up"]


def ids_in(tmp_path, source, role="item"):
    if isinstance(source, str):
        (tmp_path / "ids.csv").write_text(source, "utf-8")
        source = tmp_path / "ids.csv"
    return read_ids(source, role, ReadSettings(columns="2,1,3")).to_pylist()


@pytest.mark.parametrize(
    "source",
    [
        [1, "20", 1.0],
        {20, 1},
        np.array([1, 20]),
        pd.Series([1, 20]),
        pl.Series([1, 20]),
        pa.array([1, 20]),
        pd.DataFrame({"blocked": [1, 20]}),
        pl.DataFrame({"user": [5, 5], "movieId": [1, 20]}),
        {"item": [1, 20]},
        "1\n20\n1",
        "\ufeffitem\r\n1\r\n\r\n20\r\n",
        "Films to skip\n1\n20\n",
        "title,movieId\nUp,1\nToy Story,20\n",
        "id;name\n1;Up\n20;Heat\n",
        "user item\n7 1\n7 20\n",
    ],
)
def test_lists(tmp_path, source):
    assert ids_in(tmp_path, source) == ["1", "20"]


@pytest.mark.parametrize("header", ["", "title\n"])
@pytest.mark.parametrize(
    "titles", [TITLES, TITLES[:1], TITLES[1:2], ["Apollo 13", "Rocky 2"], ["a1", "2", "3"]]
)
@pytest.mark.parametrize("quote", ["", '"'])
def test_titles_stay_whole(tmp_path, header, titles, quote):
    assert ids_in(tmp_path, header + "".join(f"{quote}{t}{quote}\n" for t in titles)) == titles


@pytest.mark.parametrize("source", [[], set(), "", "\n", "item\n", "user,item\n", {"item": []}])
def test_empty_lists(tmp_path, source):
    assert ids_in(tmp_path, source) == []


@pytest.mark.parametrize("source", ["1,2,3\n", "1,Up\n2,Heat\n", "user\n1\n", "a,b\n1,2\n"])
def test_the_column_is_not_guessed(tmp_path, source):
    with pytest.raises(IgmcError, match="under the header item"):
        ids_in(tmp_path, source)
