"""Input past the stated limits is refused quickly, in a process that may not exceed 1 GB."""

import struct
import subprocess
import sys
import zipfile

import pyarrow as pa
import pytest

from igmc.errors import IgmcError
from igmc.reading.read import read_ratings

CAPPED = """
import resource, sys
resource.setrlimit(resource.RLIMIT_DATA, (10**9, 10**9))
resource.setrlimit(resource.RLIMIT_CPU, (10, 10))
from igmc.errors import IgmcError
from igmc.reading.read import read_ratings
try:
    read_ratings(sys.argv[1])
except IgmcError as error:
    print(error)
"""
pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="needs Linux's memory limits")


def refusal(path):
    return subprocess.check_output([sys.executable, "-c", CAPPED, path], text=True)


@pytest.mark.parametrize(
    ("name", "piece", "message"),
    [
        ("r.csv.gz", b"1", "a line of over"),
        ("r.csv.gz", b"1,2,3\n", "times its size"),
        ("r.json.gz", b"[", "times its size"),
        ("r.csv.zst", b"\n", "times its size"),
    ],
)
def test_small_files_that_unpack_to_5_gb(saved, name, piece, message):
    block = piece * (10**7 // len(piece))
    packed = pa.compress(block, "gzip" if name.endswith("gz") else "zstd", asbytes=True)
    assert message in refusal(saved(packed * 500, name))


@pytest.mark.parametrize("separator", [",", " ", "::"])
def test_two_million_columns(saved, separator):
    row = separator.join(["12"] * 2_000_000) + "\n"
    assert "over 100,000 columns" in refusal(saved(row * 3))


def test_an_endless_line(tmp_path):
    with open(tmp_path / "r.csv", "wb") as file:
        file.truncate(5 * 10**9)
    assert "a line of over" in refusal(tmp_path / "r.csv")


def test_a_cell_of_endless_digits(saved):
    assert "not a finite number" in refusal(saved(f"1,2,{'1' * 200_000}x\n1,3,4\n"))


def test_a_stray_cell(saved):
    assert "reaches Z1048576" in refusal(saved("stray-cell-z.xlsx"))


@pytest.mark.parametrize("name", ["r.json", "r.jsonl"])
def test_deep_json(saved, name):
    for path in (saved("deep.json"), saved(b'{"a":' * 10**6, name), saved(b"[" * 10**6, "a.json")):
        with pytest.raises(
            IgmcError, match=r"nested too deeply|holds lists|not a whole JSON object"
        ):
            read_ratings(path)


def test_a_stray_cell_in_other_workbooks(tmp_path):
    cell = '<table:table-cell office:value-type="float" office:value="1"/>'
    gap = '<table:table-cell table:number-columns-repeated="99"/>'
    ods = (
        f"<x><table:table><table:table-row>{cell}</table:table-row>"
        f'<table:table-row table:number-rows-repeated="999998">{gap}</table:table-row>'
        f"<table:table-row>{gap}{cell}{gap}</table:table-row></table:table></x>"
    )
    xlsb = struct.pack("<BBI", 0, 4, 999_999) + struct.pack("<BBIId", 5, 16, 99, 0, 1.0)
    for name, part, content in [
        ("a.ods", "content.xml", ods),
        ("a.xlsb", "xl/worksheets/1.bin", xlsb),
    ]:
        with zipfile.ZipFile(tmp_path / name, "w") as archive:
            archive.writestr(part, content)
        with pytest.raises(IgmcError, match="reaches CV1000000"):
            read_ratings(tmp_path / name)
