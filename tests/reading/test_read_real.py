"""Public data sets, against the counts that their publishers give."""

import pytest
from real_data import real_file

from igmc.errors import IgmcError
from igmc.ratings.tails import has_heavy_tail
from igmc.reading.companions import read_features, read_titles
from igmc.reading.read import describe, read_ratings
from igmc.reading.settings import ReadSettings


@pytest.mark.parametrize(
    ("name", "rows", "low", "high", "duplicates"),
    [
        ("flixster/train.csv", 23_556, 0.5, 5, 0),
        ("douban/train.csv", 123_202, 1, 5, 0),
        ("yahoo-music/train.csv", 4_802, 1, 100, 0),
        ("ml-100k/u1.base", 80_000, 1, 5, 0),
        ("ml-1m/train.parquet", 900_188, 1, 5, 0),
        ("ml-latest-small/ratings.csv", 100_836, 0.5, 5, 0),
        ("filmtrust/ratings.txt", 35_494, 0.5, 4, 3),
        ("jester/ratings.parquet", 1_810_455, -9.95, 10, 0),
        ("restaurants/ratings.xlsx", 1_161, 0, 2, 0),
        ("amazon-music/ratings.parquet", 64_706, 1, 5, 0),
        ("davis/affinities.parquet", 30_056, 5, pytest.approx(10.8, abs=0.01), 0),
        ("eedi/answers.parquet", 67_317, 0, 1, 0),
    ],
)
def test_ratings_need_no_flags(name, rows, low, high, duplicates):
    ratings = read_ratings(real_file(name))
    assert ratings.feedback == "ratings" and not has_heavy_tail(ratings.values)
    facts = describe(ratings)
    assert [facts[key] for key in ("ratings", "min", "max", "duplicates")] == [
        rows,
        low,
        high,
        duplicates,
    ]


def test_steam():
    purchases = read_ratings(real_file("steam/purchases.parquet"))
    assert (purchases.feedback, len(purchases)) == ("events", 128_804)
    with pytest.raises(IgmcError, match="--feedback events"):
        read_ratings(path := real_file("steam/hours.parquet"))
    hours = read_ratings(path, ReadSettings(feedback="ratings"))
    assert len(hours) == 70_477 and has_heavy_tail(hours.values)


def test_book_crossing_zeros():
    path = real_file("book-crossing/BX-Book-Ratings.csv")
    with pytest.raises(IgmcError, match=r"62%.*--unrated 0"):
        read_ratings(path)
    lines = path.read_bytes().splitlines()
    assert len(read_ratings(path, ReadSettings(unrated="none"))) == len(lines)
    rated = sum(not line.endswith(b'"0"') for line in lines)
    assert len(read_ratings(path, ReadSettings(unrated=0))) == rated


@pytest.mark.parametrize(
    ("name", "separator"), [("ml-100k/u.item", "|"), ("ml-1m/movies.dat", "::")]
)
def test_titles(name, separator):
    rows = [line.split(separator) for line in real_file(name).read_text("latin-1").splitlines()]
    expected = [{"item": row[0], "title": row[1].strip()} for row in rows]
    assert read_titles(real_file(name)).to_pylist() == expected


def test_quoted_titles_and_features():
    assert len(read_titles(real_file("ml-latest-small/movies.csv"))) == 9_742
    assert read_features(real_file("ml-100k/u.user")).shape == (943, 5)
