"""Files that invite a wrong reading are read rightly, or refused with a remedy that works."""

import json
import logging

import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from igmc.errors import IgmcError
from igmc.reading.companions import read_features, read_pairs, read_titles
from igmc.reading.history import history_of
from igmc.reading.read import describe, read_ratings
from igmc.reading.settings import ReadSettings
from igmc.reading.write import write_table


@pytest.fixture
def read(saved):
    def read(content, partial=False, **options):
        return read_ratings(saved(content), ReadSettings(**options), partial=partial)

    return read


@pytest.fixture
def history(saved):
    def history(content, **options):
        items, values, _ = history_of(saved(content), ReadSettings(**options))
        return dict(zip(items.to_pylist(), values, strict=True))

    return history


def triples(ratings):
    return [tuple(row.values())[:3] for row in ratings.to_arrow().to_pylist()]


@pytest.mark.parametrize(
    "options",
    [
        {"columns": "2,1,3"},
        {"columns": "3,1,2,4"},
        {"columns": "who,what,how"},
        {"columns": "2,1"},
        {"layout": "users-by-items"},
        {"layout": "items-by-users"},
        {"encoding": "cp1251"},
        {"separator": "space"},
    ],
)
def test_a_flag_for_one_file_leaves_a_clear_header_alone(saved, read, history, options):
    for partial in (False, True):
        ratings = read("user,item,rating\né,2,5\n3,9,1\n", partial, **options)
        assert triples(ratings) == [("é", "2", 5), ("3", "9", 1)]
    users, items = read_pairs(saved("pairs.csv"), ReadSettings(**options))
    assert (users.to_pylist(), items.to_pylist()) == (["1", "3"], ["2", "9"])
    assert history("user,item,rating\n1,2,5\n", **options) == {"2": 5}
    assert history("item,rating\n2,5\n", **options) == {"2": 5}


def test_the_flag_still_serves_its_own_file(read, history):
    assert triples(read("item-first.csv", columns="2,1,3")) == triples(read("truth.csv"))
    assert triples(read("user,item,rating\n1,2,5\n", True, columns="item,user,rating")) == [
        ("2", "1", 5)
    ]
    with pytest.raises(IgmcError, match="--columns ITEM,RATING"):
        history("history-named-columns.csv")
    for columns in ("Film,Stars given", "1,2"):
        assert history("history-named-columns.csv", columns=columns) == {"1": 5, "2": 1, "3": 4}
        assert describe(read("truth.csv", columns=columns)) == describe(read("truth.csv"))
    assert read("truth.csv", columns="user,item").feedback == "events"


@pytest.mark.parametrize(
    ("content", "columns", "partial", "message"),
    [
        ("user,item,rating,food\n1,2,3,4\n", "user,item,fod", False, "no column 'fod'"),
        ("user,item,rating,votes\n1,2,3,4\n", "1,2,4", True, "by name"),
        ("item-first.csv", "item,user,rating", True, "no column 'item'"),
        ("item-first.csv", "1,2,9", False, "no column '9'"),
        ("item-first.csv", "2,1", False, "--feedback events"),
    ],
)
def test_a_flag_that_may_be_a_slip(read, content, columns, partial, message):
    with pytest.raises(IgmcError, match=message):
        read(content, partial, columns=columns)


ids = st.text("'-=+@5a,\" é", min_size=1, max_size=4).filter(lambda text: text == text.strip())


@settings(derandomize=True, deadline=None, max_examples=100, database=None)
@given(st.lists(ids, min_size=1, max_size=6), st.sampled_from(["out.csv", "out.tsv", "out.json"]))
def test_results_read_back_to_the_same_ids(tmp_path_factory, names, file):
    path = tmp_path_factory.getbasetemp() / file
    write_table(pa.table({"user": names, "item": names, "score": [1.5] * len(names)}), path)
    assert [ids.to_pylist() for ids in read_pairs(path)] == [names, names]


def test_ids_with_dashes(read, tmp_path):
    write_table((ratings := read("dash-ids.csv")).to_arrow(), tmp_path / "out.csv")
    assert ",'-Ab6," in (tmp_path / "out.csv").read_text()
    assert triples(read(tmp_path / "out.csv")) == triples(ratings)


def test_one_persons_export(read, history):
    ratings = history("goodreads-history.csv")
    assert (list(ratings), sum(ratings.values())) == (list("123456"), 23)
    others = "Title,Director,Rating\nUp,Ann,4\nUp,Bo,2\n", "Title,Shelf,Rating\nUp,a,4\nIt,a,2\n"
    for content in ("goodreads-history.csv", *others):
        with pytest.raises(IgmcError, match="no column is named as the user"):
            read(content)
    with pytest.raises(IgmcError, match="no column is named as the user"):
        read("Title,Shelf,Rating\nUp,a,4\nIt,b,2\n", partial=True)


def test_one_users_list_is_not_a_file_of_pairs(saved):
    with pytest.raises(IgmcError, match="no column is named as the user"):
        read_pairs(saved("item,score,prediction,support\n14,-0.2,3.4,11\n"))


def test_a_comment_is_not_an_item(read):
    facts = describe(read("bgg-reviews.csv"))
    assert (facts["ratings"], facts["items"], round(facts["mean"], 3)) == (120, 15, 6.217)
    for header in ("user,rating,remark,ID", "user,rating,remark,name", "user,rating,comment,url"):
        with pytest.raises(IgmcError, match="no column is named as the item"):
            read(f"{header}\na,1,x,5\nb,2,y,5\n")


def test_outliers_are_named(saved, read):
    lines = saved("two-outliers.csv").read_text().splitlines()
    places = [f"{x[-4:]} in line {n}" for n, x in enumerate(lines, 1) if x.endswith("000")]
    with pytest.raises(IgmcError, match=f"from 1 to 5, except {', '.join(places)}"):
        read("two-outliers.csv")
    assert read("two-outliers.csv", skip_bad_rows=True).values.max() == 5
    assert read("two-outliers.csv", unrated="none").values.max() == 5000


@pytest.mark.parametrize("strays", [[44, 55], [-50, 4000], [40, 400, 4000], [99, 999]])
def test_any_few_outliers(read, strays):
    values = [*[1, 2, 3, 4, 5] * 20, *strays]
    with pytest.raises(IgmcError, match=f"except {strays[0]} in row 101"):
        read({"user": range(len(values)), "item": range(len(values)), "rating": values})


def test_thousands_are_asked_about(saved, read):
    with pytest.raises(IgmcError, match=r"'1\.250'.*--decimal comma"):
        read("plays-dot-thousands.csv")
    plays = read("plays-dot-thousands.csv", decimal="comma", feedback="events")
    assert plays.values.tolist() == [900, 1250, 12000, 35, 410]
    with pytest.raises(IgmcError, match=r"income: .*'52,000'.*--decimal point"):
        read_features(saved("features-income.csv"))
    features = read_features(saved("features-income.csv"), ReadSettings(decimal="point"))
    assert features["income"].to_pylist() == [52000, 9500, 120000]


@pytest.mark.parametrize(
    ("separator", "cells", "expected"),
    [
        ("\t", ["1,250,000", "1,250"], [1250000, 1250]),
        (";", ["1.250,5", "2.000"], [1250.5, 2000]),
        (";", ["1 250", "12\xa0000"], [1250, 12000]),
        (",", ["1.250", "3.5"], [1.25, 3.5]),
        (",", ["4.000", "3.500"], [4, 3.5]),
        (",", ["3.333", "4"], [3.333, 4]),
        (";", ["4,000", "3,500"], [4, 3.5]),
        (",", ["52.000", "9.500"], None),
        (";", ["1.234", "9.512"], None),
        ("\t", ["1,234", "9,512"], None),
        (",", ["1.234", "900"], None),
    ],
)
def test_the_column_decides_about_thousands(saved, separator, cells, expected):
    path = saved("".join(f"{a}{separator}{b}\n" for a, b in [("id", "x"), *enumerate(cells)]))
    if expected:
        assert read_features(path)["x"].to_pylist() == expected
    else:
        with pytest.raises(IgmcError, match="--decimal"):
            read_features(path)


@pytest.mark.parametrize("footer", ["Total,,9\n", "Mean:,All,3\nMedian,All,5\n,,\n", ",Summe,9\n"])
def test_totals_are_left_out(read, history, caplog, footer):
    caplog.set_level(logging.INFO, "igmc")
    assert len(read("footer-average.csv")) == 9
    assert "totals and averages left out: 1" in caplog.text
    assert len(read("user,item,rating\nann,a,1\nbob,a,5\n" + footer)) == 2
    assert history("item,rating\n1,5\n2,3\nAverage,4\n") == {"1": 5, "2": 3}


def test_a_total_beside_a_real_id_is_asked_about(read):
    content = "user,item,rating\nann,a,1\nbob,b,5\nMean,a,1\nMean,b,5\n"
    with pytest.raises(IgmcError, match="line 4: this looks like a total"):
        read(content)
    assert len(read(content, skip_bad_rows=True)) == 2


def test_a_user_may_be_called_max(read):
    assert len(read("user,item,rating\nann,a,1\nann,b,2\nMax,a,5\nMax,c,4\n")) == 4
    assert len(read("user,item,rating\ntotal,a,1\nann,b,2\ntotal,b,5\n")) == 3


@pytest.mark.parametrize("layout", ["users-by-items", "items-by-users"])
def test_totals_around_a_wide_sheet(read, layout):
    ratings = read(",a,b,Average\nx,1,3,2\ny,5,,5\nAverage,3,3,\n", layout=layout)
    assert sorted(ratings.values) == [1, 3, 5]


@pytest.mark.parametrize(
    ("content", "encoding", "users"),
    [
        ("mixed-encoding.csv", None, None),
        ("cp866-merge.csv", "cp866", 3),
        ("5а,x,1\n5,x,2\n".encode("cp866"), "cp866", 2),
        ("5а x  1\n5 x   2\n".encode("cp866"), "cp866", 2),
        ("Иван,x,1\nПётр,x,2\n".encode("cp1251"), "cp1251", 2),
    ],
)
def test_a_wrong_code_page_is_not_assumed(read, content, encoding, users):
    with pytest.raises(IgmcError, match=r"Save it all as UTF-8, or pass --encoding"):
        read(content)
    if encoding:
        assert len(read(content, encoding=encoding).user_ids) == users


def test_decoding_is_strict_and_ascii_is_utf8(read):
    assert read("truth.csv").reading["encoding"] == "utf-8"
    with pytest.raises(IgmcError, match=r"cannot be decoded.*--encoding"):
        read("zoé,x,1\nann,x,2\n".encode("cp1252"), encoding="utf-8")


@pytest.mark.parametrize(
    ("content", "expected"),
    [
        ("one-line-history.csv", {"Night Shift 2 (1990)": 4}),
        ("history-decimal-comma.txt", {"318": 4.5, "364": 3.5, "1": 2.5}),
        ("318;4,5\n", {"318": 4.5}),
        ("Up, Again\t4,5\n", {"Up, Again": 4.5}),
        ("Good, The;4\n", {"Good, The": 4}),
        ("Toy Story,4\nBig Fish,3\n", {"Toy Story": 4, "Big Fish": 3}),
        ("Rocky 2,4\nUp,3\n", {"Rocky 2": 4, "Up": 3}),
        ("Toy Story 2,4\nRocky 2,3\n", {"Toy Story 2": 4, "Rocky 2": 3}),
        ("item rating\nup 4,5\n", {"up": 4.5}),
    ],
)
def test_separators_of_short_files(history, content, expected):
    assert history(content) == expected


def test_a_separator_is_asked_about(history):
    with pytest.raises(IgmcError, match="--separator comma or --separator space"):
        history("Apollo 13,4\n")
    assert history("Apollo 13,4\n", separator="comma") == {"Apollo 13": 4}
    assert history("Apollo 13,4\n", separator="space") == {"Apollo": 13.4}


@pytest.mark.parametrize(
    ("content", "first"),
    [
        ("titles-spaces.csv", "The Quiet Field (2010)"),
        ("titles-with-year.csv", "Paper Boats"),
        ("1,tt0114709,1995-01-01,Up\n2,tt0113497,NULL,1984\n", "Up"),
        ("1,Drama,Up\n2,Drama,It\n3,Drama,Big\n", "Up"),
    ],
)
def test_titles_without_a_header(saved, content, first):
    assert read_titles(saved(content)).to_pylist()[0] == {"item": "1", "title": first}


@pytest.fixture
def parts(tmp_path):
    table = pa.table({"user": [1, 2], "item": [1, 1], "rating": [4, 5]})
    pq.write_to_dataset(table, tmp_path, partition_cols=["item"])
    return tmp_path


@pytest.mark.parametrize(
    ("log", "name"),
    [
        ("_delta_log/0.json", "Delta"),
        (".hoodie/x", "Hudi"),
        ("metadata/1.metadata.json", "Iceberg"),
    ],
)
def test_tables_that_keep_deleted_rows(parts, log, name):
    (parts / log).parent.mkdir()
    (parts / log).touch()
    for folder in (parts, parts / "item=1"):
        with pytest.raises(IgmcError, match=f"{name}.*deleted rows"):
            read_ratings(folder)


def test_other_things_among_parts(parts):
    (parts / "item=1_$folder$").touch()
    (model := parts / "model").mkdir()
    (model / "manifest.json").write_text(json.dumps({"product": "igmc"}))
    write_table(pa.table({"user": [7], "item": [7], "rating": [1]}), model / "ratings.parquet")
    assert sorted(triples(read_ratings(parts))) == [("1", "1", 4), ("2", "1", 5)]
    with pytest.raises(IgmcError, match="igmc's own"):
        read_ratings(model)
    write_table(pa.table({"user": [7], "item": [7], "score": [0.1]}), parts / "a.parquet")
    with pytest.raises(IgmcError, match=r"a\.parquet and .* different columns"):
        read_ratings(parts)
