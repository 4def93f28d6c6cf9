"""Arrays, saved arrays and sheets without labels, whose ids are positions."""

import io
import zipfile

import numpy as np
import openpyxl
import pandas as pd
import pytest
import scipy.io
import scipy.sparse

from igmc.errors import IgmcError
from igmc.reading.companions import read_pairs, read_titles
from igmc.reading.history import history_of
from igmc.reading.read import read_ratings
from igmc.reading.settings import ReadSettings

nan = np.nan
# Its first row and column, a row in the middle and its last column are empty.
GRID = np.array(
    [[nan] * 6, [nan, 4, nan, 2.5, 1, nan], [nan] * 6, [nan, nan, 3, 5, nan, nan]], np.float64
)
CELLS = {(1, 1): 4, (1, 3): 2.5, (1, 4): 1, (3, 2): 3, (3, 3): 5}


def cells(source, **options):
    rows = read_ratings(source, ReadSettings(**options)).to_arrow().to_pylist()
    return {(int(row["user"]), int(row["item"])): row["rating"] for row in rows}


@pytest.mark.parametrize("name", ["matrix.mtx", "sparse.npz", "nan-matrix.npy", "bare-matrix.txt"])
@pytest.mark.parametrize("options", [{}, {"no_labels": True}, {"layout": "users-by-items"}])
def test_saved_matrices(saved, name, options):
    truth = {(user - 1, item - 1): r for (user, item), r in cells(saved("truth.csv")).items()}
    assert cells(saved(name), **options) == truth
    turned = cells(saved(name), **options | {"layout": "items-by-users"})
    assert turned == {pair[::-1]: rating for pair, rating in truth.items()}


@pytest.mark.parametrize(
    "array",
    [
        GRID,
        GRID.astype(">f4"),
        GRID.astype(np.float16, order="F"),
        np.where(np.isnan(GRID), None, GRID),
        np.ma.masked_array(np.nan_to_num(GRID, nan=7), np.isnan(GRID)),
        GRID.view(np.matrix),
    ],
)
def test_arrays(array):
    assert cells(array) == CELLS
    assert cells(array, skip_columns=[1, 3]) == {(1, 0): 4, (1, 1): 2.5, (1, 2): 1, (3, 1): 5}


def test_zeros_for_holes_are_asked_about():
    zeros = np.nan_to_num(GRID)
    with pytest.raises(IgmcError, match=r"cell \[0, 0\].*--unrated 0"):
        cells(zeros)
    assert cells(zeros, unrated=0) == CELLS


def test_an_array_of_triples_is_not_taken_for_a_matrix():
    triples = np.array([[*pair, rating] for pair, rating in CELLS.items()])
    with pytest.raises(IgmcError, match=r"--layout users-by-items.*--layout long"):
        cells(triples)
    assert cells(triples, layout="long") == cells(triples, columns="1,2,3") == CELLS
    assert len(cells(triples, layout="users-by-items")) == triples.size
    assert cells(np.rec.fromarrays(triples.T, names="user,item,rating")) == CELLS


def test_every_way_to_save_an_array(tmp_path):
    sparse = scipy.sparse.coo_array(np.nan_to_num(GRID))
    np.savez_compressed(tmp_path / "dense.npz", GRID)
    np.savez(tmp_path / "masked.npz", data=np.nan_to_num(GRID), mask=np.isnan(GRID))
    np.savez(tmp_path / "columns.npz", user=sparse.row, item=sparse.col, rating=sparse.data)
    for form in ("coo", "csr", "csc"):
        scipy.sparse.save_npz(tmp_path / f"{form}.npz", sparse.asformat(form))
    scipy.io.mmwrite(tmp_path / "array.mtx", GRID)
    scipy.io.mmwrite(tmp_path / "sparse.mtx", sparse, comment="ratings")
    content = (tmp_path / "sparse.mtx").read_bytes()
    (tmp_path / "windows.txt").write_bytes(b"\xef\xbb\xbf" + content.replace(b"\n", b"\r\n"))
    for path in tmp_path.iterdir():
        assert cells(path) == CELLS, path.name


def test_every_way_to_save_a_sheet_without_labels(tmp_path):
    frame = pd.DataFrame(GRID, index=list("abcd"))
    for name, separator in {"comma": ",", "tab": "\t", "semicolon": ";"}.items():
        decimal = "," if name == "semicolon" else "."
        frame.to_csv(tmp_path / name, sep=separator, decimal=decimal, header=False, index=False)
    np.savetxt(tmp_path / "numpy.txt", GRID, header="my ratings")
    frame.rename(columns=str).to_parquet(tmp_path / "frame.parquet")
    book = openpyxl.Workbook()
    for (row, column), rating in CELLS.items():
        book.active.cell(row + 1, column + 1, rating)
    book.save(tmp_path / "book.xlsx")
    for source in (*tmp_path.iterdir(), frame):
        assert cells(source, no_labels=True) == CELLS, source


@pytest.mark.parametrize(
    "options",
    [{"layout": "users-by-items"}, {"no_labels": True}, {"no_labels": True, "skip_columns": "1"}],
)
def test_jesters_count_is_no_item(saved, options):
    grid = np.loadtxt(saved("jester-sheet.csv"), delimiter=",")[:, 1:]
    expected = {(row, column): grid[row, column] for row, column in np.argwhere(grid != 99)}
    assert len(expected) == 120
    content = saved("jester-sheet.csv").read_text()
    for text in (content, f"Jokes{',' * 15}\n{',' * 15}\n{content}{',' * 15}\n"):
        assert cells(saved(text), unrated=99, **options) == expected


def test_columns_of_a_labelled_sheet_can_be_skipped(saved):
    path = saved("name,user,age,10,20\nAnn,1,30,5,\nBob,2,41,2,3\n")
    options = {"layout": "users-by-items", "skip_columns": "1,Age"}
    assert cells(path, **options) == {(1, 10): 5, (2, 10): 2, (2, 20): 3}
    with pytest.raises(IgmcError, match="no column 'height'"):
        cells(path, **options | {"skip_columns": "height"})


def test_the_advice_for_a_full_sheet_works(saved):
    path = saved("5,3,1,2,2\n1,1,2,4,4\n2,4,3,5,1\n")
    for options in ({}, {"layout": "users-by-items"}):
        with pytest.raises(IgmcError, match="--no-labels"):
            cells(path, **options)
    assert len(cells(path, no_labels=True)) == 15


def test_no_labels_leaves_other_files_alone(saved):
    flags = ReadSettings(no_labels=True, skip_columns="1")
    assert cells(saved("user,item,rating\n1,2,3\n4,5,1\n"), **vars(flags)) == {(1, 2): 3, (4, 5): 1}
    assert history_of(saved("7,5\n"), flags).items.to_pylist() == ["7"]
    assert [ids.to_pylist() for ids in read_pairs(saved("7,5\n"), flags)] == [["7"], ["5"]]
    assert read_titles(saved("7,Up\n"), flags).to_pylist() == [{"item": "7", "title": "Up"}]


def npy_declaring(shape):
    header = io.BytesIO()
    fields = {"descr": "<f8", "fortran_order": False, "shape": shape}
    np.lib.format.write_array_header_1_0(header, fields)
    return header.getvalue() + bytes(64)


def test_files_that_are_no_matrix(saved, tmp_path):
    market = "%%MatrixMarket matrix {} general\n{}\n1 1 3 0\n"
    np.save(tmp_path / "pickle.npy", np.array([{}]))
    np.save(tmp_path / "cube.npy", np.ones((2, 2, 2)))
    np.savez(tmp_path / "two.npz", train=GRID, test=GRID)
    csr = {"format": "csr", "shape": (2, 2), "data": [1.0], "indices": [0]}
    np.savez(tmp_path / "broken.npz", **csr, indptr=[0, 10**6, 1])
    with zipfile.ZipFile(tmp_path / "huge.npz", "w") as archive:
        archive.writestr("a.npy", npy_declaring((10**6, 10**6)))
    for path, message in [
        (tmp_path / "pickle.npy", "pickled objects"),
        (tmp_path / "cube.npy", "two dimensions"),
        (tmp_path / "two.npz", "train, test"),
        (tmp_path / "broken.npz", "cannot be read as NumPy arrays"),
        (tmp_path / "huge.npz", "declares more values"),
        (saved(npy_declaring((10**6, 10**6)), "huge.npy"), "declares more values"),
        (saved(market.format("array real", "900000 900000"), "a.mtx"), "declares more values"),
        (saved(market.format("coordinate real", f"9 9 {10**12}"), "b.mtx"), "declares more values"),
        (saved(market.format("coordinate real", f"9 {10**12} 1"), "c.mtx"), "past the limit"),
        (saved(market.format("coordinate real", "9 9 2"), "d.mtx"), "Truncated"),
        (saved(market.format("coordinate complex", "9 9 1"), "e.mtx"), "real numbers"),
    ]:
        with pytest.raises(IgmcError, match=message):
            read_ratings(path)
