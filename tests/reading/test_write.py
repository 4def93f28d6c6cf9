import csv
import json

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from igmc.errors import IgmcError
from igmc.reading.write import FORMATS, write_table

IDS = ["=1+1", "@a", "+1", "-x", "-5", "007", 'é,"\t\r']
TABLE = pa.table({"item": IDS, "score": pa.array([-3.7] * 6 + [None], pa.float32())})


@pytest.mark.parametrize(("name", "separator"), [("out.csv", ","), ("OUT.TSV", "\t")])
@pytest.mark.parametrize("kind", [pa.string(), pa.dictionary(pa.int32(), pa.string())])
def test_spreadsheets_get_no_formulas(tmp_path, name, separator, kind):
    table = TABLE.set_column(0, "item", TABLE["item"].cast(kind))
    write_table((table[:2], table[2:]), tmp_path / name)
    with open(tmp_path / name, newline="", encoding="utf-8") as file:
        items, scores = zip(*csv.reader(file, delimiter=separator), strict=True)
    assert items == ("item", "'=1+1", "'@a", "'+1", "'-x", *IDS[4:])
    assert scores == ("score", *["-3.7"] * 6, "")


def test_parquet_and_json_are_exact(tmp_path):
    for name in ("out.parquet", "out.json", "out.jsonl"):
        write_table(iter([TABLE[:2], TABLE[2:]]), tmp_path / name)
    assert pq.read_table(tmp_path / "out.parquet").equals(TABLE)
    expected = [{"item": item, "score": -3.7 if item != IDS[-1] else None} for item in IDS]
    assert json.loads((tmp_path / "out.json").read_bytes()) == expected
    assert list(map(json.loads, (tmp_path / "out.jsonl").read_bytes().splitlines())) == expected


def test_standard_output(capsys):
    write_table(TABLE[:1], None)
    write_table(TABLE[:0], None)
    assert capsys.readouterr().out == "item,score\n'=1+1,-3.7\nitem,score\n"


@pytest.mark.parametrize("suffix", FORMATS)
def test_a_failed_write_leaves_the_earlier_file(tmp_path, suffix):
    def interrupted():
        yield TABLE
        raise KeyboardInterrupt

    (path := tmp_path / f"out{suffix}").write_text("earlier")
    with pytest.raises(KeyboardInterrupt):
        write_table(interrupted(), path)
    assert [file.read_text() for file in tmp_path.iterdir()] == ["earlier"]


@pytest.mark.parametrize("suffix", FORMATS)
def test_a_write_that_runs_out_of_room(tmp_path, suffix):
    resource = pytest.importorskip("resource")
    (path := tmp_path / f"out{suffix}").write_text("earlier")
    limits = resource.getrlimit(resource.RLIMIT_FSIZE)
    with pytest.raises(IgmcError, match="could not write"):
        resource.setrlimit(resource.RLIMIT_FSIZE, (40, limits[1]))
        try:
            write_table(TABLE, path)
        finally:
            resource.setrlimit(resource.RLIMIT_FSIZE, limits)
    assert [file.read_text() for file in tmp_path.iterdir()] == ["earlier"]


@pytest.mark.parametrize(("name", "message"), [("out.xls", "format"), ("no/out.csv", "folder")])
def test_bad_destinations(tmp_path, name, message):
    with pytest.raises(IgmcError, match=message):
        write_table(TABLE, tmp_path / name)
