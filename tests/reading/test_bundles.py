"""Zip archives, folders of parts, streams, and the Netflix Prize's files."""

import gzip
import io
import os
import zipfile
from pathlib import Path

import polars as pl
import pytest
from click.testing import CliRunner
from igmc_pipeline.commands.serving import predict

import igmc
from igmc.errors import IgmcError
from igmc.reading.companions import bundled_titles, read_features, read_pairs, read_titles
from igmc.reading.read import read_ratings
from igmc.reading.settings import ReadSettings
from igmc.reading.sources import streams

ROWS = [("1", "1", 5), ("1", "2", 3), ("2", "1", 4)]
PLAIN = "1,1,5\n1,2,3\n2,1,4\n"
CSV = f"user,item,rating\n{PLAIN}"
OTHER = "user,item,rating\n9,9,1\n8,9,2\n"


def rows(source, **options):
    table = read_ratings(source, ReadSettings(**options)).to_arrow()
    return sorted(tuple(row.values()) for row in table.to_pylist())


def zipped(files):
    with zipfile.ZipFile(content := io.BytesIO(), "w", zipfile.ZIP_DEFLATED) as archive:
        for name, text in files.items():
            archive.writestr(name, text)
    return content.getvalue()


@pytest.fixture(params=["zip", "folder"])
def bundle(request, saved, tmp_path):
    def bundle(files):
        path = saved(zipped(files), "set.zip")
        if request.param == "folder":
            zipfile.ZipFile(path).extractall(path := tmp_path / "set")
        return path

    return bundle


def test_the_cases(saved):
    truth = rows(saved("truth.csv"))
    assert rows(saved("ratings-and-titles.zip")) == rows(saved("csv-parts")) == truth
    blocks = rows(saved("netflix-blocks.txt"))
    assert sorted((str(int(u) - 5000), i, r, t) for u, i, r, t in blocks) == [
        (user, item, rating, time // 86400 * 86400) for user, item, rating, time in truth
    ]


@pytest.mark.parametrize(
    "files",
    [
        {
            "ml-100k/u.data": PLAIN.replace(",", "\t"),
            "ml-100k/u1.base": "9\t9\t1\n",
            "ml-100k/u.item": b"1|Up, Up (1995)|01-Jan-1995||0|1\n2|L\xe9on|01-Jan-1995||1|0\n",
            "ml-100k/u.user": "1|24|M\n",
            "ml-100k/mku.sh": "#!/bin/sh\n",
        },
        {
            "ml-1m/ratings.dat": PLAIN.replace(",", "::"),
            "ml-1m/movies.dat": b"1::Up, Up (1995)::Drama\n2::L\xe9on::Drama\n",
            "ml-1m/users.dat": "1::F::1\n",
            "__MACOSX/ml-1m/._ratings.dat": b"\0\5",
        },
        {
            "ratings.csv": CSV,
            "old/ratings.csv": OTHER,
            "tags.csv": "userId,movieId,tag\n1,1,fun\n",
            "movies.csv": 'movieId,title,genres\n1,"Up, Up (1995)",Drama\n2,Léon,Drama\n',
        },
        {
            "training_set/mv_0000001.txt": "1:\n1,5\n2,4\n",
            "training_set/mv_0000002.txt": "2:\r\n1,3\r\n",
            "probe.txt": "1:\n7\n",
            "movie_titles.txt": b"1,1995,Up, Up (1995)\n2,NULL,L\xe9on\n3,2001,It\n",
        },
    ],
)
def test_data_sets_as_they_are_shipped(bundle, files):
    path = bundle(files)
    assert rows(path) == ROWS
    titles = read_titles(path)
    assert titles["title"].to_pylist()[:2] == ["Up, Up (1995)", "Léon"]
    assert bundled_titles(path) == titles


def test_a_zips_titles_are_shown(saved):
    path = saved("ratings-and-titles.zip")
    [row] = igmc.pretrained(path).recommend(1, n=1).to_pylist()
    assert row["title"] == f"Film {row['item']}"
    assert igmc.pretrained(path, items={row["item"]: "It"}).recommend(1)["title"][0].as_py() == "It"


@pytest.mark.parametrize("items", ["item,category\n1,toys\n", "item,title\n1,a\n2,b,c\n3,d\n"])
def test_what_only_looks_like_titles_stops_nothing(bundle, items):
    assert bundled_titles(bundle({"ratings.csv": CSV, "items.csv": items})) is None


@pytest.mark.parametrize(
    "files",
    [
        {"part-0-ab.csv": "1,1,5\n1,2,3\n", "part-1-cd.csv": "", "part-2-ef.csv": "2,1,4\n"},
        {"part-00000": "user,item,rating\n1,1,5\n", "part-00001": "1,2,3\n2,1,4\n", "_SUCCESS": ""},
        {"0.csv.gz": gzip.compress(b"user,item,rating\n"), "1.csv.gz": gzip.compress(CSV.encode())},
        {"jan.csv": "user,item,rating\n1,1,5\n1,2,3\n", "feb.csv": "rating;item;user\n4;1;2\n"},
        {"user=1/part-0.csv": "item,rating\n1,5\n2,3\n", "user=2/part-0.csv": "item,rating\n1,4\n"},
        {"day=1/part-0.csv": "1,1,5\n1,2,3\n", "day=2/part-0.csv": "2,1,4\n", ".part-0.crc": "x"},
        {
            f"part-{n}.json": f'{{"user": {u}, "item": {i}, "rating": {r}}}'
            for n, (u, i, r) in enumerate(ROWS)
        },
    ],
)
def test_parts(bundle, files):
    assert rows(bundle(files)) == ROWS


@pytest.mark.parametrize(
    ("files", "message"),
    [
        ({"train.csv": CSV, "test.csv": OTHER}, "several files.*test.csv, train.csv"),
        ({"ratings.csv": CSV, "ratings (1).csv": CSV}, "several files"),
        ({"stars.txt": PLAIN, "trust.txt": PLAIN}, "several files"),
        (
            {"1.csv": CSV, "2.csv": "user,item,prediction\n1,1,2\n"},
            "1.csv and 2.csv have different",
        ),
        ({"1.csv": CSV, "2.csv": f"{OTHER}7,7,good\n"}, "2.csv, line 4: the rating 'good'"),
        ({"t/part-0.csv": CSV, "t/_delta_log/0.json": "{}"}, "/t is a Delta Lake table"),
        ({"README": "Hello"}, "without any table"),
        ({"inner.zip": zipped({"ratings.csv": CSV})}, "unpack it"),
    ],
)
def test_bundles_that_are_refused(bundle, files, message):
    with pytest.raises(IgmcError, match=message):
        rows(bundle(files))


def test_a_file_in_a_zip_can_be_named(saved):
    path = saved(zipped({"set/train.csv": CSV, "set/users.csv": "user,age\n1,30\n"}), "a.zip")
    assert rows(f"{path}/set/train.csv") == rows(path / "train.csv") == ROWS
    assert read_features(path / "users.csv").to_pylist() == [{"id": "1", "age": 30}]
    with pytest.raises(IgmcError, match="several files"):
        read_features(path)
    with pytest.raises(IgmcError, match=r"no test\.csv, but set/train\.csv"):
        rows(path / "test.csv")


def test_a_zip_is_held_to_the_limits(saved):
    bomb = b"1,2,3\n" * 12_000_000
    for files in (
        {"r.csv": bomb},
        {f"{n}.csv.gz": gzip.compress(bomb[:6_000_000]) for n in range(12)},
    ):
        with pytest.raises(IgmcError, match="times its size"):
            rows(saved(zipped(files), "bomb.zip"))


def test_netflix_blocks(saved):
    assert rows(saved("\ufeff1:;;\r\n1;5\r\n  \r\n2;4\r\n3:;;\r\n2:;;\r\n1;3")) == ROWS
    with pytest.raises(IgmcError, match="line 6: the rating 'x'"):
        rows(saved("\n1:\n1,5,2005-01-01\n2:\n1,3,2005-01-01\n2,x,2005-01-01\n"))
    for pairs in ("1:\n7\n2:\n8\n", "1:\n7,2005-01-01\n2:\n8,2005-01-02\n"):
        assert [ids.to_pylist() for ids in read_pairs(saved(pairs))] == [["7", "8"], ["1", "2"]]


def test_streams_in_any_format(saved, monkeypatch):
    table, parquet = pl.DataFrame(ROWS, ["user", "item", "rating"], orient="row"), io.BytesIO()
    table.write_parquet(parquet)
    texts = CSV, table.write_json(), table.write_ndjson()
    packed = gzip.compress(CSV.encode()), zipped({"ratings.csv": CSV}), parquet.getvalue()
    for content in (*map(str.encode, texts), *packed):
        monkeypatch.setattr("sys.stdin", io.TextIOWrapper(io.BytesIO(content)))
        assert rows("-") == ROWS
    assert rows(io.StringIO(CSV)) == ROWS
    for name in ("sparse.npz", "nan-matrix.npy", "matrix.mtx", "bare-matrix.txt"):
        assert rows(io.BytesIO(saved(name).read_bytes())) == rows(saved(name))
    monkeypatch.setattr(streams, "MAX_BYTES", 10)
    with pytest.raises(IgmcError, match="save it to a file"):
        rows(io.StringIO(CSV))


def test_a_pipe():
    reading, writing = os.pipe()
    os.write(writing, CSV.encode())
    os.close(writing)
    assert rows(Path("/dev/fd", str(reading))) == ROWS
    os.close(reading)


def test_a_command_reads_standard_input_once(saved):
    arguments = ["pretrained", "-", "--ratings"]
    done = CliRunner().invoke(predict, [*arguments, str(saved("truth.csv"))], input="1,2\n")
    assert done.stdout.splitlines()[1].startswith("1,2,")
    assert "only once" in CliRunner().invoke(predict, [*arguments, "-"], input=CSV).stderr


def test_parquet_with_128_bit_integers(tmp_path):
    wide = pl.Series([2**100, -7, 5], dtype=pl.Int128)
    pl.DataFrame(
        {"hash": wide, "user": [1, 1, 2], "item": [1, 2, 1], "rating": [5, 3, 4]}
    ).write_parquet(path := tmp_path / "r.parquet")
    assert rows(path) == ROWS
    with pytest.raises(IgmcError, match="hash holds 128-bit integers"):
        rows(path, columns="hash,item,rating")
