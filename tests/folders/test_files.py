import shutil
from pathlib import Path

import pyarrow as pa
import pytest
from hypothesis import given
from hypothesis import strategies as st
from running import contents, run

import igmc
from igmc.folders.files import writing
from igmc.folders.fingerprints import table_fingerprint
from igmc.folders.reader import FORMAT_VERSIONS, FolderReader
from igmc.folders.writer import describe_run, differences

FIRST_VERSION = min((Path(__file__).parent / "fixtures").iterdir())


@pytest.mark.parametrize("spell", [str, Path.as_uri])
def test_a_stream_appears_whole_or_not_at_all(tmp_path, spell):
    path = tmp_path / "out.csv"
    path.write_text("old")
    with pytest.raises(KeyboardInterrupt), writing(spell(path)) as stream:
        stream.write(b"half")
        raise KeyboardInterrupt
    assert contents(tmp_path) == {"out.csv": b"old"}
    with writing(spell(path)) as stream:
        stream.write(b"new")
        assert path.read_text() == "old"
    assert contents(tmp_path) == {"out.csv": b"new"}


def test_settings_that_only_one_run_records():
    old = describe_run("model", {"lr": 0.1, "hops": 1}, {"ratings": "a", "times": "b"})
    new = describe_run("model", {"hops": 1, "draws": 2}, {"ratings": "a", "item titles": None})
    assert differences(old, new) == (
        "other times, --draws at its default (now 2), --lr 0.1 (now at its default)"
    )


def test_saving_a_first_version_model(tmp_path):
    folder = shutil.copytree(FIRST_VERSION / "model", tmp_path / "model")
    model = igmc.load(folder)
    model.save(folder)
    assert contents(folder) == contents(FIRST_VERSION / "model")
    model.save(tmp_path / "copy")
    copy = FolderReader(tmp_path / "copy", "model")
    assert copy.manifest["format_version"] == FORMAT_VERSIONS["model"]


@pytest.mark.parametrize("command, kind", [("extract", "shards"), ("fit", "model")])
def test_a_first_version_folder_is_replaced_only_on_request(ratings_file, tmp_path, command, kind):
    folder = shutil.copytree(FIRST_VERSION / kind, tmp_path / kind)
    arguments = command, ratings_file, "--max-train-pairs", 100, "--out"
    assert "another version of igmc" in run(*arguments, folder, fails=True).stderr
    run(*arguments, folder, "--overwrite")
    run(*arguments, tmp_path / "fresh")
    assert contents(folder) == contents(tmp_path / "fresh")


SCHEMA = pa.schema({"id": pa.string(), "size": pa.float32(), "vector": pa.list_(pa.int8())})
rows = st.lists(
    st.fixed_dictionaries(
        {
            "id": st.none() | st.text("ab", max_size=2),
            "size": st.none() | st.sampled_from([0.0, 1.5]),
            "vector": st.lists(st.integers(0, 1), max_size=2),
        }
    ),
    max_size=4,
)


@given(rows, rows)
def test_a_fingerprint_follows_the_values_alone(some, others):
    first, second = (pa.Table.from_pylist(each, SCHEMA) for each in (some, others))
    assert (table_fingerprint(first) == table_fingerprint(second)) == (some == others)
    joined = pa.Table.from_pylist(some + others, SCHEMA)
    assert table_fingerprint(joined) == table_fingerprint(pa.concat_tables([first, second]))
    assert table_fingerprint(joined.slice(len(some))) == table_fingerprint(second)
    encoded = first.set_column(0, "id", first["id"].dictionary_encode())
    assert table_fingerprint(encoded) == table_fingerprint(first)
