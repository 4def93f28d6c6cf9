"""`igmc complete`: files come back with nothing changed but their holes."""

import csv
import re
from pathlib import Path

import numpy as np
import openpyxl
import pandas as pd
import pytest
from matrices import holed, low_rank
from running import run, run_json
from scipy import io, sparse

import igmc
from igmc.completion import filler

CASES = Path(__file__).parents[1] / "reading" / "cases"
GIVEN = holed(low_rank(12, 5))
HOLES = np.isnan(GIVEN)
NAMES = ["007", "1e3", "NA", "7", "7", "-Ab12", "+/-", "1.50", "é", "nan", "-3", "x y"]


@pytest.fixture(scope="module")
def filled():
    return igmc.complete(GIVEN)


def rows_of(write="{:.2f}".format, hole="¤"):
    return [[hole if np.isnan(value) else write(value) for value in row] for row in GIVEN]


def labelled(rows, names=NAMES):
    return [["gene", *"aabc5"], *([name, *row] for name, row in zip(names, rows, strict=True))]


def text_of(rows, separator=",", end="\n"):
    return "".join(separator.join(row) + end for row in rows)


def fills_in(folder, template, *flags, hole="", encoding="utf-8", suffix=".csv"):
    """The text of the holes, which are ¤ in the template. All else must be as it was."""
    source, out = folder / f"in{suffix}", folder / f"out{suffix}"
    source.write_bytes(template.replace("¤", hole).encode(encoding))
    run("complete", source, "--out", out, *flags)
    pattern = r'("[\d,]+"|[\d.,]+)'.join(map(re.escape, template.split("¤")))
    found = re.fullmatch(pattern, out.read_bytes().decode(encoding))
    assert found, out.read_bytes()
    assert out.read_bytes()[:3] == source.read_bytes()[:3] or template[0] == "¤"
    return found.groups()


PLAIN = text_of(labelled(rows_of()))
IN_COMMAS = rows_of(lambda value: f"{value:.2f}".replace(".", ","))
QUOTED = [
    f'"{name}, ""or""\r\nso"' if at % 5 == 3 else f'"{name}"' for at, name in enumerate(NAMES)
]
FORMS = {
    "plain": (PLAIN, [], {}),
    "no last line end": (PLAIN.rstrip(), [], {"hole": "NA"}),
    "with a mark": (PLAIN, ["--unrated", "-99"], {"hole": "-99.0"}),
    "with a word": (PLAIN, ["--unrated", "?"], {"hole": "?"}),
    "quoted": (text_of(labelled(rows_of('"{}"'.format), QUOTED), end="\r\n"), [], {"hole": '""'}),
    "from Excel": (PLAIN.replace("\n", "\r\n"), [], {"encoding": "utf-8-sig", "hole": "#N/A"}),
    "in UTF-16": (text_of(labelled(rows_of()), "\t"), [], {"encoding": "utf-16", "suffix": ".txt"}),
    "German": (text_of(labelled(IN_COMMAS), ";"), [], {"encoding": "cp1252"}),
    "quoted commas": (re.sub(r"(\d)\.(\d\d)(?=[,\n])", r'"\1,\2"', PLAIN), [], {}),
    "exponents": (text_of(labelled(rows_of("+{:e}".format))), [], {}),
    "from R": (PLAIN.removeprefix("gene,"), [], {"hole": "NA"}),
    "with a title, a gap and totals": (
        "Assay 5\n\n"
        + text_of(
            [*row, "Total" if at == 0 else "99.5"] for at, row in enumerate(labelled(rows_of()))
        )
        + ",,,,,,\nAverage,1,2,,4,5,6\n",
        [],
        {},
    ),
    "with notes": (
        text_of(
            [row[0], ["kind", "", "old", "new"][at % 4], *row[1:]]
            for at, row in enumerate(labelled(rows_of()))
        ),
        [],
        {},
    ),
    "with a skipped column": (
        text_of([*row, ["age", "", "45"][at % 3]] for at, row in enumerate(labelled(rows_of()))),
        ["--skip-columns", "age"],
        {},
    ),
    "with no row labels": (text_of([[*"abcde"], *rows_of()]), [], {}),
    "with numbered columns": (text_of([[*"01234"], *rows_of()]), [], {}),
    "with no labels": (text_of(rows_of()), ["--no-labels"], {}),
    "aligned": (text_of(rows_of(), "   "), ["--no-labels"], {"hole": "nan", "suffix": ".dat"}),
}


@pytest.mark.parametrize("form", FORMS)
def test_a_text_sheet_changes_only_in_its_holes(form, tmp_path, filled):
    template, flags, options = FORMS[form]
    fills = fills_in(tmp_path, template, *flags, **options)
    assert all("," in fill for fill in fills) == (form in ("German", "quoted commas"))
    numbers = [float(fill.strip('"').replace(",", ".")) for fill in fills]
    assert numbers == pytest.approx(filled[HOLES], abs=1e-4)


def test_a_row_of_holes_keeps_its_place(tmp_path):
    rows = [["¤"] * 5, *rows_of(), ["¤"] * 5]
    assert len(fills_in(tmp_path, text_of(rows), "--no-labels")) == HOLES.sum() + 10


def test_one_hole_in_a_first_column_of_numbers(tmp_path):
    assert len(fills_in(tmp_path, "age,a,b\n31,1,2\n¤,2,3\n45,3,¤\n28,2,2\n")) == 2
    assert len(fills_in(tmp_path, "code,a,b\n31,1,2\nNA,2,3\n45,3,¤\n28,2,2\n")) == 1


def test_bad_cells_are_refused_or_left(tmp_path):
    template = PLAIN + "odd,<0.1,3,3,¤,3\nshort,1\n"
    (tmp_path / "a.csv").write_text(template.replace("¤", "").removesuffix("short,1\n"))
    refusal = run("complete", tmp_path / "a.csv", "--out", tmp_path / "b.csv", fails=True).output
    assert "line 14, a: '<0.1'" in refusal and not (tmp_path / "b.csv").exists()
    assert len(fills_in(tmp_path, template, "--skip-bad-rows")) == HOLES.sum() + 1


@pytest.mark.parametrize("suffix", [".csv", ".tsv", ".xlsx"])
def test_labels_never_run_as_formulas(suffix, tmp_path):
    names = ["=1+1", "@SUM(A1)", "+SUM(A1)", "-2+3", "-cmd|x!A0", "=A1,B1", *"abcdef"]
    rows = labelled(rows_of(hole=""), names)
    rows[0][1] = "=top"
    with open(tmp_path / "in.csv", "w") as file:
        csv.writer(file).writerows(rows)
    run("complete", tmp_path / "in.csv", "--out", out := tmp_path / f"out{suffix}")
    if suffix == ".xlsx":
        tab = openpyxl.load_workbook(out).active
        cells = [tab["B1"], *tab["A"][1:7]]
        assert [(c.value, c.data_type) for c in cells] == [(n, "s") for n in ["=top", *names[:6]]]
        return
    found = list(csv.reader(out.read_text().splitlines(), delimiter=",\t"[suffix == ".tsv"]))
    expected = [f"'{name}" for name in ["=top", *names[:6]]]
    assert [found[0][1], *(row[0] for row in found[1:7])] == expected
    run("complete", out, "--out", again := tmp_path / f"again{suffix}")
    assert again.read_bytes() == out.read_bytes()


def test_a_workbook_keeps_its_look_and_its_other_sheets(tmp_path, filled):
    book = openpyxl.Workbook()
    tab = book.active
    for number, row in enumerate(labelled(rows_of(float, None), ["=x", *NAMES[1:]]), 3):
        for column, value in enumerate(row, 2):
            tab.cell(number, column, value)
    tab["B4"].data_type, tab["C4"].font = "s", openpyxl.styles.Font(bold=True)
    book.create_sheet("notes")["A1"] = "=1+1"
    book.save(tmp_path / "in.xlsx")
    run("complete", tmp_path / "in.xlsx", "--out", tmp_path / "out.xlsx")
    book = openpyxl.load_workbook(tmp_path / "out.xlsx")
    tab, values = book.active, [[cell.value for cell in row] for row in book.active["C4:G15"]]
    assert np.allclose(values, filled, atol=1e-4)
    assert np.array_equal(np.array(values)[~HOLES], GIVEN[~HOLES])
    assert [row[0].value for row in tab["B4:B15"]] == ["=x", *NAMES[1:]]
    assert tab["B4"].data_type == "s" and tab["C4"].font.bold and tab.dimensions == "B3:G15"
    assert book["notes"]["A1"].value == "=1+1"


def test_a_workbook_without_labels(tmp_path, filled):
    book = openpyxl.Workbook()
    for row in rows_of(float, None):
        book.active.append([None, *row])
    book.save(tmp_path / "in.xlsx")
    flags = "--out", tmp_path / "out.xlsx", "--no-labels", "--skip-columns", 1
    run("complete", tmp_path / "in.xlsx", *flags)
    rows = openpyxl.load_workbook(tmp_path / "out.xlsx").active.values
    assert np.allclose([row[1:] for row in rows], filled, atol=1e-4)


def test_parquet_keeps_its_index_and_types(tmp_path):
    given = pd.DataFrame(GIVEN.round(), pd.Index(NAMES, name="gene"), [*"abcde"])
    given = given.astype({"a": "float32", "b": "Int64"})
    given.to_parquet(tmp_path / "in.parquet")
    run("complete", tmp_path / "in.parquet", "--out", tmp_path / "out.parquet")
    expected = igmc.complete(given).astype({"b": float})
    pd.testing.assert_frame_equal(pd.read_parquet(tmp_path / "out.parquet"), expected, atol=1e-4)


@pytest.mark.parametrize(
    ("name", "suffix"),
    [
        ("nan-matrix.npy", ".npy"),
        ("nan-matrix.npy", ".csv"),
        ("sparse.npz", ".npz"),
        ("matrix.mtx", ".mtx"),
        ("bare-matrix.txt", ".txt"),
        ("bare-matrix.txt", ".csv"),
        ("bare-matrix.txt", ".npy"),
    ],
)
def test_matrices_without_labels(name, suffix, tmp_path):
    report = run_json("complete", CASES / name, "--out", out := tmp_path / f"out{suffix}")
    found = {
        ".npy": np.load,
        ".npz": lambda path: sparse.load_npz(path).toarray(),
        ".mtx": lambda path: io.mmread(path, spmatrix=False).toarray(),
        ".txt": np.loadtxt,
        ".csv": lambda path: np.loadtxt(path, delimiter=","),
    }[suffix](out)
    assert np.allclose(found, igmc.complete(np.load(CASES / "nan-matrix.npy")), atol=1e-4)
    assert [report[key] for key in ("rows", "columns", "known", "filled")] == [20, 15, 120, 180]


def test_a_column_of_counts_is_no_rating(tmp_path):
    source, out = CASES / "jester-sheet.csv", tmp_path / "out.csv"
    assert "--unrated 99" in run("complete", source, "--out", out, "--no-labels", fails=True).output
    report = run_json("complete", source, "--out", out, "--unrated", 99)
    assert report["known"] == 120 and np.abs(np.loadtxt(out, delimiter=",")[:, 1:]).max() <= 10


@pytest.mark.parametrize("layout", ["users-by-items", "items-by-users"])
@pytest.mark.parametrize("suffix", [".csv", ".parquet", ".jsonl", ".xlsx", ".npy"])
def test_intervals_stream_into_files_of_their_own(suffix, layout, tmp_path, monkeypatch):
    expected = igmc.complete(GIVEN, interval=0.8, layout=layout)
    monkeypatch.setattr(filler, "BLOCK_CELLS", 25)
    pd.DataFrame(GIVEN, [*"mnopqrstuvwx"], [*"abcde"]).to_csv(tmp_path / "in.csv")
    flags = "--out", tmp_path / f"out{suffix}", "--interval", 0.8, "--layout", layout
    said = run("complete", tmp_path / "in.csv", *flags).stdout
    assert "for column means" in said and "Intervals of 80% held" in said
    read = {
        ".csv": pd.read_csv,
        ".parquet": pd.read_parquet,
        ".jsonl": lambda path: pd.read_json(path, lines=True),
        ".xlsx": lambda path: pd.read_excel(path, engine="openpyxl"),
    }.get(suffix)
    for word, matrix in zip(("", ".low", ".high"), expected, strict=False):
        path = tmp_path / f"out{word}{suffix}"
        assert np.allclose(read(path)[[*"abcde"]] if read else np.load(path), matrix, atol=1e-4)


@pytest.mark.parametrize(
    ("content", "out", "flags", "message"),
    [
        (PLAIN, "a.low.csv", [], "would replace the input"),
        (PLAIN, "a.csv", ["--interval", 0.8], "would replace the input"),
        (PLAIN, "a.doc", [], "cannot tell which format"),
        (PLAIN, "a.json", [], "repeated labels"),
        ("1,2,3\n4,,6\n7,8,9\n", "a.csv", [], "--no-labels"),
        ("nan,2,3\n4,5,6\n7,8,9\n", "a.csv", [], "--no-labels"),
        (",2,3\n,5,6\n7,8,9\n", "a.csv", [], "--no-labels"),
        ("user,item,rating\n1,2,3\n", "a.csv", [], "one rating on each row"),
        ("id,a,b\nx,?,1\ny,?,2\nz,3,3\n", "a.csv", [], "--unrated"),
    ],
)
def test_refusals(content, out, flags, message, tmp_path):
    (source := tmp_path / "a.low.csv").write_text(content := content.replace("¤", ""))
    assert message in run("complete", source, "--out", tmp_path / out, *flags, fails=True).output
    assert [*tmp_path.iterdir()] == [source] and source.read_text() == content
