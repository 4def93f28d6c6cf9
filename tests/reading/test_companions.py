import datetime

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest

from igmc.errors import IgmcError
from igmc.reading.companions import (
    read_features,
    read_pairs,
    read_timed_pairs,
    read_titles,
    warn_of_stray_text,
)
from igmc.reading.history import history_of
from igmc.reading.settings import ReadSettings
from igmc.reading.times import as_times


@pytest.mark.parametrize(
    ("content", "columns"),
    [
        ("bob,up\n007,heat\nbob,up\n", None),
        ("bob\tup\t5\t1600000000\n007\theat\t1\t1600000000\nbob\tup\t5\t1600000000\n", None),
        ("movieId,rating,userId\nup,?,bob\nheat,,007\n\nup,1,bob\n", None),
        ("a;b\nup;bob\nheat;007\nup;bob\n", "b,a,stars"),
    ],
)
def test_pairs_keep_their_order_and_repeats(saved, content, columns):
    users, items = read_pairs(saved(content), ReadSettings(columns=columns))
    assert users.to_pylist() == ["bob", "007", "bob"]
    assert items.to_pylist() == ["up", "heat", "up"]


def test_a_pair_needs_both_ids(saved):
    with pytest.raises(IgmcError, match="line 3: the item id is empty"):
        read_pairs(saved("user,item\n1,2\n3,\n"))


@pytest.mark.parametrize(
    "source",
    [
        {1: 5, "364": "4.5"},
        pd.Series({1: 5, 364: 4.5}),
        {"item": [1, 364], "rating": [5, 4.5]},
        "1,5\n364,4.5\n",
        "rating,movieId\n2,1\n5,1\n4.5,364\n",
        "me 1 5\nme 364 4.5\n",
        "user,item,rating\nme,1,5\nme,364,4.5\n",
    ],
)
def test_history(saved, source):
    items, ratings, _ = history_of(saved(source) if isinstance(source, str) else source)
    assert (items.to_pylist(), ratings.tolist()) == (["1", "364"], [5, 4.5])


@pytest.mark.parametrize(
    ("source", "message"),
    [
        ({}, "no rows"),
        ({1: "good"}, "'good'"),
        ({"user": [1, 2], "item": [1, 1], "rating": [2, 3]}, "2 users"),
    ],
)
def test_bad_history(source, message):
    with pytest.raises(IgmcError, match=message):
        history_of(source)


@pytest.mark.parametrize(
    "content",
    [
        '1::"Up": A Tale, Retold::Comedy|Drama\n2::1984::Drama\n3::::Drama\n',
        '1|"""Up"": A Tale, Retold"|0|1\n2|1984|1|1\n',
        'genres,title,movieId\nA|B,"""Up"": A Tale, Retold",1\nA,Old,2\nA,1984,2.0\n',
        'id\tname\n1\t"""Up"": A Tale, Retold"\n2\t1984\n',
    ],
)
def test_titles(saved, content):
    titles = read_titles(saved(content), ReadSettings(columns="a,b,c", layout="users-by-items"))
    assert titles.to_pydict() == {"item": ["1", "2"], "title": ['"Up": A Tale, Retold', "1984"]}


def test_features(saved):
    features = read_features(saved("year;item_id;genre;price\n1999;007;Drama;1,5\n;7.0;;NA\n"))
    assert features.to_pydict() == {
        "id": ["007", "7"],
        "year": [1999, None],
        "genre": ["Drama", None],
        "price": [1.5, None],
    }
    assert features.schema.types == [pa.string(), pa.float64(), pa.string(), pa.float64()]


@pytest.mark.parametrize("cell", ["#DIV/0!", "-", "inf", "?"])
def test_a_gap_in_a_feature_leaves_it_numeric(saved, cell):
    features = read_features(saved(f"id,age\n1,30\n2,{cell}\n3,4.5\n"))
    assert features["age"].to_pylist() == [30, None, 4.5]


def test_numbers_that_are_read_as_categories_are_named(saved, caplog):
    cell = "T8H1N"
    path = saved(f"id;code;job\n1;30;cook\n2;{cell};7\n3;45;vet\n")
    warn_of_stray_text(read_features(path))
    [warning] = (record.message for record in caplog.records if record.levelname == "WARNING")
    assert "code is read as categories" in warning and cell in warning


def test_features_from_a_table_with_lists():
    features = read_features(pa.table({"key": [1, 2], "tags": [["a", "b"], None]}))
    assert features.to_pydict() == {"id": ["1", "2"], "tags": ["a|b", None]}


def test_features_need_ids(saved):
    with pytest.raises(IgmcError, match="line 3: the id is empty"):
        read_features(saved("id,age\n1,30\n,40\n"))


@pytest.mark.parametrize(
    ("content", "columns", "expected"),
    [
        ("user,item,timestamp\na,b,5\nc,d,\n", None, [5, None]),
        ("date,item,user\n1970-01-02,b,a\n", None, [86400]),
        ("user,item,when\na,b,1970-01-02\n", None, [86400]),
        ("1,2,900000000\n", None, [9e8]),
        ("1,2,5,900000000\n", None, [9e8]),
        ("who,what,x\na,b,7\n", "who,what,stars,x", [7]),
        ("user,item,order\na,b,7\n", None, [7]),
        ("who,what,x\na,b,7\n", "who,what,x", None),
        ("user,item,rating\na,b,5\n", None, None),
        ("1,2,5\n", None, None),
    ],
)
def test_the_times_of_pairs(saved, content, columns, expected):
    times = read_timed_pairs(saved(content), ReadSettings(columns=columns))[2]
    assert expected == (None if times is None else pa.array(times, from_pandas=True).to_pylist())


def test_times_given_in_python():
    day = datetime.datetime(1970, 1, 2)
    for one in (86400, "1970-01-02", day, day.date(), np.datetime64(day), pd.Timestamp(day)):
        assert as_times(one, 2).tolist() == [86400, 86400]
        assert np.array_equal(as_times([one, None], 2), [86400, np.nan], equal_nan=True)
    assert as_times(pd.Series([day, day]), 2).tolist() == [86400, 86400]
    for bad, cause in [([1, 2, 3], "3 times"), ("soon", "'soon'"), ([1, "a"], "all numbers")]:
        with pytest.raises(IgmcError, match=cause):
            as_times(bad, 2)
