"""The same ratings, saved in every usual way, read back the same."""

import csv
import gzip
import json
import logging
import subprocess
import sys
from collections import deque
from datetime import UTC, datetime
from decimal import Decimal
from types import MappingProxyType
from uuid import UUID

import numpy as np
import openpyxl
import pandas as pd
import polars as pl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
import scipy.sparse
from hypothesis import given, settings
from hypothesis import strategies as st

from igmc.reading.read import describe, read_ratings
from igmc.reading.settings import ReadSettings

ROWS = [
    ("zoé", "20", 3.5, 1_600_000_300),
    ("007", "10", 1.0, 1_500_000_000),
    ("zoé", "10", 4.7, 1_610_000_000),
    ("NA", "30", 2.0, 1_400_000_000),
    ("7", "20", 5.0, 1_650_000_000),
]
HEADER = ("user", "item", "rating", "timestamp")
COLUMNS = {name: [row[at] for row in ROWS] for at, name in enumerate(HEADER)}


def text(separator=",", header=HEADER, rows=ROWS, end="\n"):
    return "".join(separator.join(map(str, row)) + end for row in [header, *rows] if row)


def triples(ratings):
    return [tuple(row.values())[:3] for row in ratings.to_arrow().to_pylist()]


def assert_is_the_sample(ratings):
    assert triples(ratings) == [row[:3] for row in ROWS]
    assert ratings.user_ids.to_pylist() == ["zoé", "007", "NA", "7"]
    assert ratings.item_ids.to_pylist() == ["20", "10", "30"]
    assert ratings.user_ids.type == pa.string()
    assert (ratings.users.dtype, ratings.values.dtype) == (np.int32, np.float64)
    assert ratings.times.tolist() == COLUMNS["timestamp"]


@pytest.fixture
def read(tmp_path):
    def read(content, name="ratings.csv", **options):
        (tmp_path / name).write_bytes(content if isinstance(content, bytes) else content.encode())
        return read_ratings(tmp_path / name, ReadSettings(**options))

    return read


@pytest.mark.parametrize("header", [HEADER, None])
@pytest.mark.parametrize("separator", [",", "\t", ";", " ", "|", "::", ", ", "   ", " | "])
def test_separators(read, separator, header):
    assert_is_the_sample(read(text(separator, header)))


QUOTED = [[f'"{cell}"' for cell in row] for row in ROWS]
FORMS = {
    "CRLF": text(end="\r\n"),
    "CR": text(end="\r"),
    "no last newline": text().rstrip(),
    "BOM": text().encode("utf-8-sig"),
    "BOM, no header": text(header=None).encode("utf-8-sig"),
    "UTF-16": text("\t", end="\r\n").encode("utf-16"),
    "UTF-16, no BOM": text().encode("utf-16-le"),
    "Windows": text().encode("cp1252"),
    "quotes": text(";", None, QUOTED),
    "space before quotes": text(", ", HEADER, QUOTED),
    "decimal commas": text(";").replace(".", ","),
    "decimal commas, no header": text(" ", None).replace(".", ","),
    "quoted decimal commas": text(rows=QUOTED).replace(".", ","),
    "title": "\nRatings of 2024\n\nExported,2024-01-05\n\n" + text(),
    "padded title": "Ratings,,,\r\n,,,\r\n" + text(end="\r\n"),
    "title, no header": "# made by hand, in 2024\n\n" + text(header=None),
    "sep line": "sep=;\n" + text(";"),
    "commented header": "# " + text(" "),
    "empty rows": text(end="\n\n,,,\n") + "  \n",
    "trailing separator": text(end=",\n"),
    "trailing separator, no header": text(header=None, end=",\n"),
    "float ids": text(rows=[(u, f"{i}.0", r, t) for u, i, r, t in ROWS]),
    "column order": text(header=HEADER[::-1], rows=[row[::-1] for row in ROWS]),
    "row numbers": text(header=("", *HEADER), rows=[(n, *row) for n, row in enumerate(ROWS)]),
    "reviews": text(
        header=(*HEADER, "review"),
        rows=[(*row, '"Good, ""very"",\n2, or 3, times"') for row in ROWS],
    ),
    "a review of 200 KB": text(
        header=(*HEADER, "review"),
        rows=[(*row, '"' + "So; so, so. " * 17_000 + '"') for row in ROWS],
    ),
    "out of five": text(rows=[(u, i, f"{r}/5", t) for u, i, r, t in ROWS]),
    "stars": text(rows=[(u, i, f"{r} out of 5 stars", t) for u, i, r, t in ROWS]),
    "NUL after ids": text(rows=[(u, f"{i}\0", r, t) for u, i, r, t in ROWS]),
    "a failed formula": text(rows=[*ROWS, ("7", "10", "#DIV/0!", 1)]),
    "NUL in a review": text(header=(*HEADER, "review"), rows=[(*row, "a\0b") for row in ROWS]),
    "colons beside ::": text("::", None, [(*row, "a: b") for row in ROWS]),
}


@pytest.mark.parametrize("form", FORMS)
def test_text_forms(read, form):
    assert_is_the_sample(read(FORMS[form]))


@pytest.mark.parametrize(
    "header",
    [
        "userId,movieId,rating,timestamp",
        "User-ID,ISBN,Book-Rating,Date",
        "user_id:token,item_id:token,rating:float,timestamp:float",
        "reviewerID,asin,overall,unixReviewTime",
        " USER_ID , anime_id , Rating (1-5) , rated_at ",
        "customer,cheese,stars,time",
    ],
)
def test_usual_names(read, header):
    assert_is_the_sample(read(text(header=header.split(","))))


def test_ids_beat_names_and_averages_are_not_ratings(read):
    header = ("title", "user_name", "avg_rating", "user_id", "book_id", "my_rating", "time")
    assert_is_the_sample(read(text(header=header, rows=[("T", "N", 3.3, *row) for row in ROWS])))


@pytest.mark.parametrize("columns", ["d,c,b,a", "4,3,2,1", ["D", 3, "b", 1]])
def test_columns_by_name_or_position(read, columns):
    assert_is_the_sample(read(text(header="abcd", rows=[r[::-1] for r in ROWS]), columns=columns))


def test_gzip(read):
    assert_is_the_sample(read(gzip.compress(text("::").encode("cp1252")), "RATINGS.DAT.GZ"))


@pytest.mark.parametrize(("suffix", "codec"), [("bz2", "bz2"), ("zst", "zstd")])
def test_other_compressions(tmp_path, suffix, codec):
    with pa.output_stream(path := tmp_path / f"ratings.csv.{suffix}", codec) as stream:
        stream.write(text().encode())
    assert_is_the_sample(read_ratings(path.as_uri()))


def test_given_encoding(read):
    ratings = read("Иван,1,2\nПётр,1,3\n".encode("cp1251"), encoding="cp1251")
    assert ratings.user_ids.to_pylist() == ["Иван", "Пётр"]


@pytest.mark.parametrize("encoding", ["utf-8", "cp1252"])
def test_one_accent_far_into_a_file(read, encoding):
    rows = "".join(f"{n},1,{n % 5 + 1}\n" for n in range(30_000))
    assert read((rows + "zoé,1,3\n").encode(encoding)).user_ids[-1].as_py() == "zoé"


@pytest.mark.parametrize(
    "spelling",
    [
        "%Y-%m-%d %H:%M:%S",
        "%Y-%m-%dT%H:%M:%SZ",
        "%Y-%m-%d %H:%M:%S UTC",
        "%d/%m/%Y %H:%M:%S",
        "%m/%d/%Y %I:%M:%S %p",
        "%d.%m.%y %H:%M:%S",
        "%b %d, %Y %H:%M:%S",
    ],
)
def test_dates(read, spelling):
    rows = [(*row[:3], datetime.fromtimestamp(row[3], UTC).strftime(spelling)) for row in ROWS]
    assert_is_the_sample(read(text("\t", rows=rows)))


@pytest.mark.parametrize("mixed", [False, True])
def test_json(read, mixed):
    records = [dict(zip(HEADER, row, strict=True), tags=[1, {}]) for row in ROWS]
    if mixed:
        records[-1] |= {"user": 7, "item": 20.0, "rating": "5"}
    assert_is_the_sample(read("\n".join(map(json.dumps, records)), "ratings.jsonl"))
    assert_is_the_sample(read(json.dumps(records, indent=1), "ratings.json"))


def test_workbook(tmp_path):
    book = openpyxl.Workbook()
    book.active.append(["Notes"])
    book.active.append(["Collected in spring"])
    sheet = book.create_sheet("data")
    for row in [["Survey"], [], HEADER]:
        sheet.append([None, *row])
    for user, item, rating, time in ROWS:
        date = datetime.fromtimestamp(time, UTC).replace(tzinfo=None)
        sheet.append([None, 7 if user == "7" else user, int(item), rating, date])
    book.copy_worksheet(sheet).sheet_state = "hidden"
    book.worksheets[-1].append([None, "old", 1, 1])
    book.create_sheet("empty")
    book.save(tmp_path / "ratings.xlsx")
    assert_is_the_sample(read_ratings(tmp_path / "ratings.xlsx"))


def test_parquet_file_and_folder(tmp_path):
    table = pa.table(COLUMNS)
    pq.write_table(table, tmp_path / "one.parquet")
    assert_is_the_sample(read_ratings(tmp_path / "one.parquet"))
    (folder := tmp_path / "parts").mkdir()
    (folder / "_SUCCESS").touch()
    for number, part in {1: table[:0], 9: table[:2], 10: table[2:]}.items():
        pq.write_table(part, folder / f"part.{number}.parquet")
    assert_is_the_sample(read_ratings(folder))


def test_parquet_partitioned_by_user(tmp_path):
    pq.write_to_dataset(pa.table(COLUMNS), tmp_path, partition_cols=["user"])
    assert sorted(triples(read_ratings(tmp_path))) == sorted(row[:3] for row in ROWS)


FRAME = pd.DataFrame(COLUMNS)
TABLES = {
    "dict": COLUMNS,
    "Arrow": pa.table(COLUMNS),
    "Arrow batch": pa.record_batch(COLUMNS),
    "pandas": FRAME,
    "pandas types": FRAME.astype({"user": "category", "item": float, "rating": "float32"}),
    "pandas dates": FRAME.assign(timestamp=pd.to_datetime(FRAME.timestamp, unit="s", utc=True)),
    "pandas index": FRAME.set_index(["user", "item"]),
    "pandas mixed": FRAME.assign(item=[20, "10", 10.0, np.int8(30), "20.0"]),
    "pandas unnamed": pd.DataFrame(ROWS),
    "any mapping": MappingProxyType(COLUMNS | {"user": deque(COLUMNS["user"])}),
    "pandas on Arrow": FRAME.convert_dtypes(dtype_backend="pyarrow"),
    "pandas on Arrow, indexed": FRAME.convert_dtypes(dtype_backend="pyarrow").set_index("user"),
    "pandas on Arrow text": FRAME.astype({"user": pd.ArrowDtype(pa.large_string())}),
    "pandas bins": FRAME.assign(band=pd.cut(FRAME.rating, 2), month=pd.Period("2024-01")),
    "decimals": pa.table(COLUMNS).set_column(
        1, "item", pa.array(map(Decimal, COLUMNS["item"]), pa.decimal128(38, 18))
    ),
    "Polars, 128 bits": pl.DataFrame(COLUMNS).with_columns(
        pl.col("item").cast(pl.Int128), big=pl.lit(1, pl.Int128)
    ),
    "Polars": pl.DataFrame(COLUMNS),
    "Polars categories": pl.DataFrame(COLUMNS).cast({"user": pl.Categorical, "item": pl.UInt16}),
}


@pytest.mark.parametrize("kind", TABLES)
def test_tables(kind):
    assert_is_the_sample(read_ratings(TABLES[kind]))


@pytest.mark.parametrize("orient", ["columns", "index", "records", "split", "table"])
@pytest.mark.parametrize("indent", [0, 1])
def test_json_from_pandas(read, orient, indent):
    assert_is_the_sample(read(FRAME.to_json(orient=orient, indent=indent), "ratings.json"))


def test_uuid_and_decimal_ids(tmp_path):
    columns = {"user": [UUID(int=1), UUID(int=2)], "item": [Decimal(0), Decimal("1e3")]}
    table = pa.table(columns | {"rating": [1, 2]})
    table = table.set_column(1, "item", table["item"].cast(pa.decimal128(38, 18)))
    pq.write_table(table, tmp_path / "r.parquet")
    expected = [(str(UUID(int=1)), "0", 1), (str(UUID(int=2)), "1000", 2)]
    for source in (table, tmp_path / "r.parquet", pd.DataFrame(columns).assign(rating=[1, 2])):
        assert triples(read_ratings(source)) == expected


def test_stars_as_text(saved, read):
    assert triples(read_ratings(saved("stars-as-text.csv"))) == triples(
        read_ratings(saved("truth.csv"))
    )
    assert read("user,item,rating\na,x,★★★½\na,y,★☆☆☆☆\n").values.tolist() == [3.5, 1]


@pytest.mark.parametrize("kind", ["coo", "csr", "csc", "dok"])
def test_sparse_matrix(kind):
    matrix = scipy.sparse.coo_array(np.array([[0, 4, 2], [0, 0, 0], [5, 0, 0]])).asformat(kind)
    expected = [("0", "1", 4), ("0", "2", 2), ("2", "0", 5)]
    assert triples(read_ratings(matrix)) == expected
    assert triples(read_ratings(matrix.T, ReadSettings(layout="items-by-users"))) == expected


WIDE = [("ann", "10", 5), ("ann", "30", 1.5), ("bob", "20", 3), ("bob", "30", 4)]


@pytest.mark.parametrize(
    ("content", "layout"),
    [
        (",10,20,30\nann,5,,1.5\nbob,,3,4\nnobody,,,\n", "users-by-items"),
        ("Survey;;;\nuser;10;20;30\nann;5;NA;1,5\nbob;;3;4\n", "users-by-items"),
        ("10,20,30\nann,5,,1.5\nbob,,3,4\n", "users-by-items"),
        ("film,ann,bob\n10,5,\n20,,3\n30,1.5,4\n", "items-by-users"),
    ],
)
def test_wide_sheets(read, content, layout):
    assert triples(read(content, layout=layout)) == WIDE


def test_wide_tables(tmp_path):
    wide = pd.DataFrame(WIDE, columns=HEADER[:3]).pivot(
        index="user", columns="item", values="rating"
    )
    wide.to_parquet(tmp_path / "wide.parquet")
    wide.to_excel(tmp_path / "wide.xlsx")
    frames = [wide, wide.reset_index(), wide.rename_axis("who").reset_index(), wide.fillna(0)]
    frames.append(frames[2].convert_dtypes(dtype_backend="pyarrow"))
    for source in [*frames, *tmp_path.iterdir()]:
        assert (
            triples(read_ratings(source, ReadSettings(layout="users-by-items", unrated=0))) == WIDE
        )


def test_it_says_how_it_understood_the_file(read, caplog):
    caplog.set_level(logging.INFO, "igmc")
    ratings = read("userId;asin;stars\nAnn;1;2\nAnn;1;4\nann;2;1\nbob;2;\n")
    expected = {"ratings": 2, "users": 2, "items": 2, "min": 1, "max": 4, "mean": 2.5}
    expected |= {"duplicates": 1, "empty_ratings": 1}
    assert json.loads(json.dumps(describe(ratings))).items() >= expected.items()
    for words in ("item = asin", "from 1 to 4", "the last: 1", "left out: 1", "'Ann' and 'ann'"):
        assert words in caplog.text


def test_reading_imports_nothing_heavy(tmp_path):
    (tmp_path / "r.csv").write_text(text(rows=[*ROWS, ROWS[0], ("a", "b", "NA", "")]), "utf-8")
    pq.write_table(pa.table(COLUMNS), tmp_path / "r.parquet")
    script = """
import sys
from igmc.reading.read import read_ratings
print([len(read_ratings(path)) for path in sys.argv[1:]])
print({"pandas", "polars", "scipy", "torch"} & sys.modules.keys())"""
    command = [sys.executable, "-c", script, *tmp_path.iterdir()]
    assert subprocess.check_output(command, text=True).splitlines() == ["[5, 5]", "set()"]


ids = st.text("ab,;\"' é|:\\", min_size=1, max_size=4).map(lambda middle: f"x{middle}y")
events = st.tuples(ids, st.sampled_from(["1", "2", "01"]), st.integers(1, 5), st.integers(0, 3))


@settings(derandomize=True, deadline=None, max_examples=120, database=None)
@given(st.lists(events, min_size=1, max_size=25), st.sampled_from(",;\t|"), st.booleans())
def test_any_written_rows_come_back(tmp_path_factory, rows, separator, mean):
    rows += [(user, item, 6 - rating, 2) for user, item, rating, _ in rows[::3]]
    path = tmp_path_factory.getbasetemp() / "written.csv"
    with open(path, "w", newline="", encoding="utf-8") as file:
        csv.writer(file, delimiter=separator).writerows([HEADER, *rows])
    seen = {}
    for user, item, rating, _ in sorted(rows, key=lambda row: row[3]):
        seen.setdefault((user, item), []).append(rating)
    expected = [(*pair, np.mean(given) if mean else given[-1]) for pair, given in seen.items()]

    ratings = read_ratings(path, ReadSettings(duplicates="mean" if mean else "last"), partial=True)
    assert sorted(triples(ratings)) == sorted(expected)
    assert ratings.user_ids.to_pylist() == list(dict.fromkeys(row[0] for row in triples(ratings)))
    assert ratings.reading["duplicates"] == len(rows) - len(seen)
