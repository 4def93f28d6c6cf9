"""Wrong or ambiguous input stops with the cause, the line and the flag that settles it."""

import gzip

import numpy as np
import openpyxl
import pandas as pd
import pyarrow as pa
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from igmc.errors import IgmcError
from igmc.ratings.split import SplitSettings, split_ratings
from igmc.reading.read import read_ratings
from igmc.reading.settings import ReadSettings
from igmc.reading.sources import file
from igmc.reading.sources.text import TextSheet

START = "My ratings\n\nuser,item,rating\n1,1,5\n\n1,2,3\n"  # the next line is line 7


@pytest.fixture
def read(tmp_path):
    def read(content, name="ratings.csv", partial=False, **options):
        (tmp_path / name).write_bytes(content if isinstance(content, bytes) else content.encode())
        return read_ratings(tmp_path / name, ReadSettings(**options), partial=partial)

    return read


def with_values(counts):
    values = np.repeat(list(counts), list(counts.values()))
    return pa.table(
        {"user": np.arange(len(values)), "item": np.ones(len(values)), "rating": values}
    )


@pytest.mark.parametrize(
    ("row", "cause"),
    [
        ("2,1,good", "'good' is not a finite number"),
        ("2,1,inf", "'inf' is not a finite number"),
        ("2,1,1e999", "not a finite number"),
        ("2,1,1e200", "past the limit"),
        ("2,1", "expected 3 cells but found 2"),
        ("2,1,3,5", "expected 3 cells but found 4"),
        (",1,4", "user id is empty"),
        ("2, ,4", "item id is empty"),
        ("user,item,rating", "'rating' is not a finite number"),
    ],
)
def test_bad_rows_are_named_or_counted(read, row, cause):
    content = f"{START}{row}\n3,1,4\n"
    with pytest.raises(IgmcError, match=f"line 7: .*{cause}.*--skip-bad-rows"):
        read(content)
    ratings = read(content, skip_bad_rows=True)
    assert ratings.values.tolist() == [5, 3, 4]
    assert ratings.user_ids.to_pylist() == ["1", "3"]
    assert ratings.reading["skipped_rows"] == 1


@pytest.mark.parametrize("separator", [",", "::"])
@pytest.mark.parametrize("row", ["1,1,x", "1,1", "1,1,2,2"])
def test_the_line_is_right_far_into_a_file(read, separator, row):
    rows = "".join(f"{n},1,{n % 5}\n\n" for n in range(2000)) + row
    with pytest.raises(IgmcError, match="line 4001: "):
        read(rows.replace(",", separator))


@pytest.mark.parametrize("first", ["1,1,good", "1,1", "1,1,4,4"])
def test_a_bad_first_row_is_not_taken_for_a_header(read, first):
    with pytest.raises(IgmcError, match="line 1: "):
        read(f"{first}\n1,2,3\n2,1,4\n2,2,5\n")


def test_a_late_header_does_not_hide_earlier_rows(read):
    with pytest.raises(IgmcError, match="line 2: "):
        read("1,1,4\nuser,item,rating\n1,2,3\n2,1,4\n2,2,5\n")


@pytest.mark.parametrize(
    "rows",
    [
        '2,1,4,"great\n2,2,1,awful"\n',
        '2,1,4,"great\n2,2,1,awful\n',
        '2,"1,4,great\n2,2",1,awful\n',
        '"2,1,4,great\n2,2,1,awful\n',
    ],
)
@pytest.mark.parametrize("skip", [False, True])
def test_a_stray_quote_cannot_swallow_rows(read, rows, skip):
    with pytest.raises(IgmcError, match=r"line 4: .*quote"):
        read(f"user,item,rating,review\n1,1,5,a\n1,2,3,b\n{rows}3,1,2,c\n", skip_bad_rows=skip)


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("", "no rows"),
        ("user,item,rating\n", "no rows"),
        ("user,item,rating\n1,1,\n", "no rows.*empty ratings: 1"),
        ("a,b,c\n1,2,3\n2,3,4\n", "'a', 'b', 'c'.*--columns"),
        ("user,item,food_rating,service_rating\n1,2,3,4\n", "could each be the rating.*--columns"),
        ("1\n2\n", "only 1 column"),
        ("1,2,3,5\n2,3,4,0\n", "--columns"),
        ("1,4,1193\n2,5,661\n", "third column reaches 1193.*--columns"),
        ("1,4.5,11\n2,3.5,66\n", "item ids look like ratings.*--columns"),
        ("user,Alien,Up,Heat\nann,5,,1\nbob,,3,4\n", "--layout"),
        ("user,10,20\nann,5,1\nbob,2,3\n", "--layout"),
        (",10,20\n1,5,1\n2,2,3\n", "--layout"),
        ("1,1,0\n1,2,0\n", "every rating is 0"),
        ('user,item,rating\n1,1,"1,250"\n1,2,900\n', "decimals or thousands"),
        (bytes(range(256)), "not text.*--encoding"),
    ],
)
def test_unclear_files(read, content, message):
    with pytest.raises(IgmcError, match=message):
        read(content)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"columns": "1,2,3,4,5"}, "needs USER,ITEM"),
        ({"columns": "1,user,3"}, "twice"),
        ({"encoding": "klingon"}, "not a known encoding"),
        ({"duplicates": "error"}, "line 8: a duplicate of line 6.*--duplicates"),
    ],
)
def test_settings_that_do_not_fit(read, options, message):
    with pytest.raises(IgmcError, match=message):
        read(START + "é,1,2\n1,2,4\n", **options)


def test_faults_in_a_wide_sheet(read):
    with pytest.raises(IgmcError, match="line 3, column 2: the rating 'x'"):
        read(",a,b\nann,1,2\nbob,x,3\n", layout="users-by-items")
    with pytest.raises(IgmcError, match="starts with the number 5"):
        read("5,3,1\n1,1,2\n2,4,3\n", layout="users-by-items")


def test_a_wide_frame_must_show_where_its_ids_are():
    with pytest.raises(IgmcError, match="ids or ratings"):
        read_ratings(
            pd.DataFrame({"a": [1, 2], "b": [3, 4]}), ReadSettings(layout="users-by-items")
        )


def test_faults_in_json(read):
    good = '{"user": 1, "item": 1, "rating": 2}\n\n'
    with pytest.raises(IgmcError, match="line 3: the item id is empty"):
        read(good + '{"user": 1, "rating": 3}', "r.jsonl")
    with pytest.raises(IgmcError, match="line 3: this is not a whole JSON object"):
        read(good + '{"user": 1, "item"', "r.jsonl")


def test_faults_in_a_workbook(tmp_path):
    book = openpyxl.Workbook()
    for row in [[], ["user", "item", "rating"], [1, 1, 2], [], [1, 2, "good"]]:
        book.active.append(row)
    book.save(path := tmp_path / "r.xlsx")
    with pytest.raises(IgmcError, match="row 5: the rating 'good'"):
        read_ratings(path)
    book.copy_worksheet(book.active)
    book.save(path)
    with pytest.raises(IgmcError, match="several sheets"):
        read_ratings(path)


@pytest.mark.parametrize("name", ["r.csv.gz", "r.parquet", "r.xlsx", "r.json", "r.zip"])
def test_damaged_files_are_named(read, name):
    with pytest.raises(IgmcError, match=name):
        read(gzip.compress(START.encode(), mtime=0)[:-9], name)


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("ratings.db", "database.*sqlite3 -header -csv"),
        ("ratings.libfm", "libFM.*write it as CSV"),
        (b"SQLite format 3\0", "SQLite database"),
        ("1\tqid:3 1:0.5 7:1\n", "LIBSVM"),
        ("user,item,rating\na,x,3/5\na,y,3/10\n", "out of 10 and others out of 5"),
    ],
)
def test_other_formats_are_named(saved, content, message):
    with pytest.raises(IgmcError, match=message):
        read_ratings(saved(content))


def test_sources_that_are_not_tables(tmp_path):
    for source, message in [
        (tmp_path / "x", "does not exist"),
        (tmp_path, "folder"),
        (3, "not int"),
    ]:
        with pytest.raises(IgmcError, match=message):
            read_ratings(source)


def test_an_endless_line_is_refused(read, monkeypatch):
    monkeypatch.setattr(file, "MAX_LINE", 1000)
    with pytest.raises(IgmcError, match="over 1,000 characters"):
        read("1," * 1000)


@pytest.mark.parametrize(
    ("counts", "mark"),
    [
        ({0: 620, 1: 2, 5: 50, 8: 200, 10: 128}, 0),
        ({0: 900, 1: 20, 2: 20, 3: 20, 4: 20, 5: 20}, 0),
        ({1: 9, 3: 9, 5: 9, 99: 1}, 99),
        ({-9.9: 9, 0: 9, 9.9: 9, 99: 40}, 99),
        ({-1: 1, 1: 9, 5: 9, 10: 9}, -1),
        ({-999: 1, 1: 9, 5: 9}, -999),
    ],
)
def test_marks_for_not_rated(counts, mark):
    table = with_values(counts)
    with pytest.raises(IgmcError, match=f"row .*--unrated {mark} .*--unrated none"):
        read_ratings(table)
    assert len(read_ratings(table, ReadSettings(unrated=str(mark)))) == len(table) - counts[mark]
    assert len(read_ratings(table, ReadSettings(unrated="none"))) == len(table)
    assert len(read_ratings(table, partial=True)) == len(table)


@pytest.mark.parametrize(
    "counts",
    [
        {0: 900, 1: 100},
        {-1: 10, 1: 90},
        {-1: 10, 0: 50, 1: 40},
        {0: 254, 1: 421, 2: 486},
        {0: 110, 1: 90, 2: 100, 3: 100, 4: 100, 5: 100},
        {-2: 9, -1: 9, 0: 500, 1: 9, 2: 9},
        {1: 1, 4.5: 9, 5: 9},
        {10: 5, 50: 9, 90: 9, 99: 1},
    ],
)
def test_real_scales_pass(counts):
    assert len(read_ratings(with_values(counts))) == sum(counts.values())


def test_a_word_can_mean_not_rated(read):
    ratings = read(START + "2,1,Unseen\n", unrated="unseen")
    assert (len(ratings), ratings.reading["unrated"]) == (2, 1)


@pytest.mark.parametrize("content", ["7,1,4", "ann up 4\n", "user,item,rating\nann,up,4\n"])
def test_one_row_is_enough_beside_other_ratings(read, content):
    assert read(content, partial=True).values.tolist() == [4]


@pytest.mark.parametrize(
    ("times", "problem"),
    [
        (("01/02/2024", "03/01/2024"), "day or the month"),
        (("2024-01-02", "soon"), "line 3"),
        (("1600000000", ""), "line 3"),
    ],
)
def test_unusable_times_do_not_stop_reading(read, times, problem):
    ratings = read("user,item,rating,date\n1,1,2,{}\n1,2,3,{}\n".format(*times))
    assert ratings.times is None
    assert problem in ratings.reading["time_problem"]


def test_one_missing_time_leaves_the_others(read):
    ratings = read("user,item,rating,time\n1,1,2,1000\n1,2,3,\n2,1,4,3000\n")
    np.testing.assert_array_equal(ratings.times, [1000, np.nan, 3000])
    with pytest.raises(IgmcError, match=r"needs a time for each rating.*line 3"):
        split_ratings(ratings, SplitSettings(split="time"))


pieces = st.sampled_from(
    [*',,;\t "\n\n\n\r\0#é-.', "::", "1", "2", "3.5", "user", "item", "rating"]
)


uneven_lines = st.lists(st.sampled_from(["7", "é", "", " ", "\t", "|", "|", "|"]), max_size=9)


@settings(max_examples=60)
@given(st.lists(uneven_lines, max_size=8), st.sampled_from([",", " ", "::"]))
def test_arrow_splits_uneven_lines_as_python_does(tmp_path_factory, lines, separator):
    path = tmp_path_factory.getbasetemp() / "uneven.txt"
    text = "1|2|3\n" * 20 + "\r\n".join(map("".join, lines))
    path.write_bytes(text.replace("|", separator).encode())
    sheet = TextSheet(file.File(path), ReadSettings(skip_bad_rows=True), False)
    expected = [record.cells[:3] for record in sheet._sound_records()], sheet.skipped_rows
    columns = [column.to_pylist() for column in sheet._load_uneven([0, 1, 2])]
    assert (list(map(list, zip(*columns, strict=True))), sheet.skipped_rows) == expected


@settings(derandomize=True, deadline=None, max_examples=250, database=None)
@given(st.lists(pieces, max_size=40), st.sampled_from([None, "users-by-items"]), st.booleans())
def test_any_text_is_read_or_refused(tmp_path_factory, parts, layout, skip):
    path = tmp_path_factory.getbasetemp() / "noise.csv"
    path.write_bytes("".join(parts).encode())
    try:
        ratings = read_ratings(path, ReadSettings(layout=layout, skip_bad_rows=skip), partial=True)
    except IgmcError as error:
        assert "noise.csv" in str(error)
    else:
        assert np.isfinite(ratings.values).all()
        assert "" not in ratings.user_ids.to_pylist() + ratings.item_ids.to_pylist()
