"""Histories that name their items by title, and people's own exports."""

import logging
import random

import numpy as np
import pyarrow as pa
import pytest

import igmc
from igmc.errors import IgmcError
from igmc.evidence.index import IdIndex
from igmc.evidence.titles import Titles
from igmc.ratings.scale import Scale
from igmc.reading.companions import read_titles
from igmc.reading.history import history_of
from igmc.reading.matching import Catalogue
from igmc.reading.settings import ReadSettings
from igmc.reading.title_index import TitleIndex

TITLES = {
    "1": "Matrix, The (1999)",
    "2": "Heat (1995)",
    "3": "Heat (1986)",
    "4": "Seven (a.k.a. Se7en) (1995)",
    "5": "City of Lost Children, The (Cité des enfants perdus, La) (1995)",
    "6": "Star Wars: Episode V - The Empire Strikes Back (1980)",
    "7": "300 (2007)",
    "8": "Emma (1996)",
    "9": "Emma (1996)",
    "10": "Lord of the Rings: The Two Towers, The (2002)",
    "11": "Godfather: Part II, The (1974)",
    "12": "Dune (Dune Chronicles, #1)",
    "13": "C Primer",
    "14": "Avventura, L' (Adventure, The) (1960)",
    "300": "Quiz Show (1994)",
    "1917": "Armageddon (1998)",
}
LETTERBOXD = "Date,Name,Year,Letterboxd URI,Rating\n"
IMDB = "Const,Your Rating,Date Rated,Title,Original Title,Title Type,IMDb Rating,Year,Num Votes\n"
GOODREADS = "Book Id,Title,Author,ISBN,My Rating,Average Rating,Date Read,Exclusive Shelf\n"


@pytest.fixture
def history(saved, caplog):
    caplog.set_level(logging.INFO, "igmc")

    def history(content, titles=TITLES, ids=TITLES, scale=(0.5, 5), **options):
        catalogue = Catalogue(
            Titles(titles and read_titles(saved(titles))),
            IdIndex.of(pa.array(list(ids))),
            Scale.of(np.array(scale, float)),
        )
        items, values, _ = history_of(saved(content), ReadSettings(**options), catalogue)
        return dict(zip(items.to_pylist(), values.tolist(), strict=True))

    return history


@pytest.mark.parametrize(
    ("title", "year", "items", "is_close"),
    [
        ("The Matrix", None, "1", False),
        ("the  matrix (1999)", None, "1", False),
        ("Matrix, The", 1999, "1", False),
        ("Matrix", None, "1", True),
        ("The Matrix", 2000, "1", True),
        ("Matrix", 2000, "", False),
        ("The Matrix", 2021, "", False),
        ("The Matrix Reloaded", 1999, "", False),
        ("Heat", 1986, "3", False),
        ("Heat", None, "2 3", False),
        ("Se7en", 1995, "4", False),
        ("La Cite des enfants perdus", 1995, "5", False),
        ("The Empire Strikes Back", 1980, "6", True),
        ("The Two Towers", None, "", False),
        ("The Lord of the Rings: The Two Towers", 2002, "10", False),
        ("The Godfather Part II", 1974, "11", False),
        ("The Godfather 2", 1974, "11", True),
        ("The Godfather Part III", 1974, "", False),
        ("Dune (Dune, #1)", 1965, "12", False),
        ("C++ Primer", None, "", False),
        ("L’Avventura", 1960, "14", False),
    ],
)
def test_titles_are_found_as_people_write_them(title, year, items, is_close):
    found = TitleIndex(TITLES.items()).find(title, year)
    assert ([entry.item for entry in found.entries], found.is_close) == (items.split(), is_close)


def test_every_title_finds_itself():
    pieces = [*"(),:-#&' ", "The", ", A", "1999", " (2001)", "II", "é", "猫"]
    choose = random.Random(0).choices
    titles = [(str(item), "".join(choose(pieces, k=item % 7 + 1))) for item in range(500)]
    index = TitleIndex(titles)
    for item, title in titles:
        assert item in [entry.item for entry in index.find(title).entries], title


def test_the_cases(history):
    assert history("history-by-title.csv", "titles.csv") == {"1": 5, "2": 1, "3": 4}
    assert history("letterboxd-history.csv", "titles.csv") == {"1": 5, "2": 1.5, "3": 4}


def test_an_export_gives_the_list_that_its_ids_give(saved):
    model = igmc.pretrained(saved("truth.csv"), items=saved("titles.csv"))
    by_title = model.recommend(history=saved("letterboxd-history.csv"), ignore_times=True)
    by_id = model.recommend(history={1: 5, 2: 1.5, 3: 4})
    assert by_title.select(["item", "score"]) == by_id.select(["item", "score"])


def test_letterboxd_with_its_report(history, caplog):
    films = ["The Matrix,1999", "Emma,1996", "1917,2019", "300,2006", "Heat,1995", "Heat,1996"]
    rows = "".join(f"2024-01-0{n},{film},x,{n / 2}\n" for n, film in enumerate(films, 1))
    assert history(LETTERBOXD + rows) == {"1": 0.5, "7": 2, "2": 2.5}
    [warning] = [record.message for record in caplog.records if record.levelname == "WARNING"]
    assert "3 of 6 titles matched" in warning
    assert "'300' (2006) is taken for '300 (2007)'" in warning
    assert "'Emma (1996)' (item 8) or 'Emma (1996)' (item 9)" in warning
    assert "left out: '1917' (2019), 'Heat' (1996)" in warning
    assert history(f"{LETTERBOXD}2024-01-01,9,,x,4\n") == {"9": 4}  # as the report advises


def test_a_rewatch_counts_by_its_date(history):
    header = "Date,Name,Year,Letterboxd URI,Rating,Rewatch,Tags,Watched Date\n"
    rows = "2024-03-01,Heat,1995,x,5,Yes,,2024-02-01\n2024-03-02,Heat,1995,y,2,,,2020-01-01\n"
    assert history(f"{header}{rows}2024-03-03,Se7en,1995,z,,,,2024-03-03\n") == {"2": 5}


@pytest.mark.parametrize(
    ("scale", "expected"),
    [
        ((0.5, 5), [5, 0.5, 3.5]),
        ((1, 5), [5, 1, 3.5]),
        ((1, 10), [10, 1, 7]),
        ((-9, 9), [9, -9, 3]),
    ],
)
def test_imdb_on_any_scale(history, scale, expected):
    rows = (
        "tt1,10,2024-01-01,Matrice,The Matrix,Movie,8.7,1999,9\n"
        "tt2,1,2024-01-02,Heat,Heat,Movie,8.3,1995,9\n"
        "tt3,7,2024-01-03,Unlisted,Unlisted,Movie,5.1,2001,9\n"
        "tt4,4,2024-01-04,Quiz Show,Quiz Show,TV Episode,7.0,1994,9\n"
    )
    found = history(IMDB + rows, ids=[*TITLES, "tt3"], scale=scale)
    assert found == dict(zip(["1", "2", "tt3"], expected, strict=True))


def test_goodreads(history):
    content = GOODREADS + (
        '2,"Dune (Dune, #1)",F,"=""""",4,4.2,,read\n'
        '77,Other,A,="0441172717",2,4.1,2024/01/02,read\n'
        '13,C Primer,B,"=""""",0,3.9,,to-read\n'
    )
    assert history(content, ids=[*TITLES, "0441172717"], scale=(1, 10)) == {
        "12": 8,
        "0441172717": 4,
    }
    assert history(content, feedback="events") == {"12": 1}
    assert history(content, titles=None) == {"2": 4, "77": 2}
    with pytest.raises(IgmcError, match=r"none of its 2 titles.*like 'Film 1 \(1991\)'.*--columns"):
        history(content, "titles.csv")
    assert history(content, "titles.csv", columns="Book Id,My Rating") == {"2": 4, "77": 2}


@pytest.mark.parametrize(
    "content",
    [
        {"The Matrix": 5, "Heat (1995)": 2},
        {"The Matrix": 5, 2: 2},
        "Name;Year;Stars\nThe Matrix;;5\nHeat;1995;2\n",
        "The Matrix,1999,5\nHeat,1995,2\n",
        pa.table({"title": ["The Matrix", "Heat"], "year": [1999.0, 1995.0], "rating": [5, 2]}),
    ],
)
def test_a_history_of_ones_own_making(history, content):
    assert history(content) == {"1": 5, "2": 2}


def test_ids_stay_ids(history, caplog):
    assert history({300: 5, "newcomer": 2}) == {"300": 5, "newcomer": 2}
    assert history({300: 5, 2: 1}, ids=["2"]) == {"300": 5, "2": 1}
    assert not [record for record in caplog.records if record.levelname == "WARNING"]
    assert history({"Se7en": 1, "The Matrix": 5, "Armageddon": 2, "Quiz Show": 3, 300: 4}) == {
        "4": 1, "1": 5, "1917": 2, "300": 3,
    }  # fmt: skip
    assert "'300 (2007)' (item 7) or" in caplog.text


def test_ids_that_are_titles(history):
    rows = "2024-01-01,The Matrix,1999,x,4\n"
    assert history(LETTERBOXD + rows, titles=None, ids=TITLES.values()) == {TITLES["1"]: 4}


@pytest.mark.parametrize(
    ("content", "titles", "message"),
    [
        (f"{LETTERBOXD}2024-01-01,Heat,1995,x,4\n", None, "no titles.*--items"),
        (f"{LETTERBOXD}2024-01-01,Heat,1995,x,9\n", TITLES, "line 2: .*outside Letterboxd's"),
        ("Date,Name,Year,Letterboxd URI\n2024-01-01,Heat,1995,x\n", TITLES, "without your ratings"),
        ({"Heat": 4}, TITLES, r"item 2.*item 3.*its year"),
    ],
)
def test_refusals(history, content, titles, message):
    with pytest.raises(IgmcError, match=message):
        history(content, titles)
