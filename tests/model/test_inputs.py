"""Folders from a guide with fewer inputs than today's, or with more."""

import json
import shutil
from dataclasses import replace

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

import igmc
from igmc.folders.reader import digest, encode_json
from igmc.folders.writer import file_entry
from igmc.shards.format import NODE_INPUTS, encode_shard
from igmc.subgraphs.inputs import GUIDE_INPUTS, version_1_inputs

# The item's last place is padding here, which a later guide gives a meaning.
OLDER = {"user": 7, "item": 6, "rater": 7, "anchor": 5, "outer": 3}
OLDER_INPUTS = {role: GUIDE_INPUTS[role][:count] for role, count in OLDER.items()}


def as_older(packed):
    header = np.frombuffer(packed, "<u4", 4).copy()
    nodes, width = int(header[0] + header[1]), int(header[3])
    labels = np.frombuffer(packed, "u1", nodes, 16)
    inputs = np.frombuffer(packed, "i1", nodes * width, 16 + nodes).reshape(nodes, width)
    counts = np.array([*OLDER.values()])[labels.clip(max=4)]
    header[3] = narrower = max(OLDER.values())
    inputs = inputs[:, :narrower] * (np.arange(narrower) < counts[:, None])
    return (
        header.tobytes() + labels.tobytes() + inputs.tobytes() + packed[16 + nodes * (1 + width) :]
    )


def rewrite_manifest(folder, change):
    manifest = json.loads((folder / "manifest.json").read_text())
    change(manifest)
    manifest["checksum"] = digest(manifest | {"checksum": None})
    (folder / "manifest.json").write_bytes(encode_json(manifest))


@pytest.fixture(scope="module", params=[1, 2], ids=["one hop", "two hops"])
def older_shards(request, ratings_file, tmp_path_factory):
    folder = tmp_path_factory.mktemp("older")
    igmc.extract(ratings_file, folder, hops=request.param, max_nodes_per_hop=5, list_examples=0)

    def narrow(manifest):
        manifest["inputs"][NODE_INPUTS] = OLDER_INPUTS
        for name, entry in manifest["files"].items():
            if "split" in entry:
                table = pq.read_table(folder / name)
                column = pa.array(map(as_older, table["subgraph"].to_pylist()), pa.large_binary())
                table = table.drop_columns("subgraph").append_column("subgraph", column)
                content = encode_shard(table, entry["rows_per_group"])
                (folder / name).write_bytes(content)
                entry |= file_entry(content)

    rewrite_manifest(folder, narrow)
    return folder


@pytest.mark.parametrize("extra", [None, "sum pooling"])
def test_older_shards_train_a_model_that_opens_on_todays_guide(older_shards, tmp_path, extra):
    model = igmc.train(older_shards, tmp_path, epochs=2, pooling="sum" if extra else "targets")
    config = json.loads((tmp_path / "config.json").read_text())
    assert (config["inputs"], config["architecture"]["inputs"]) == (OLDER_INPUTS, 7)
    could_start_pretrained = not extra and config["subgraphs"]["hops"] == 1
    assert config["training"]["start"] == ("pretrained" if could_start_pretrained else "random")

    # The report scored narrow subgraphs with narrow weights, and this scores wide with wide.
    assert model.scorer.ensemble.inputs == GUIDE_INPUTS
    test = pq.read_table(older_shards / "test", columns=["user", "item", "rating"])
    assert model.evaluate(test)["rmse"] == pytest.approx(model.report["test"]["rmse"], abs=1e-6)
    assert model.report["test"]["rmse"] < 0.9 * model.report["baselines"]["mean"]["rmse"]


def test_folders_of_a_later_guide_are_refused_by_name(older_shards, ratings_file, tmp_path):
    later = GUIDE_INPUTS | {"item": [*GUIDE_INPUTS["item"], "mood"]}
    shutil.copytree(older_shards, tmp_path / "shards")
    rewrite_manifest(tmp_path / "shards", lambda old: old["inputs"].update({NODE_INPUTS: later}))
    model = igmc.pretrained(ratings_file)
    scorer = replace(model.scorer, ensemble=model.scorer.ensemble.with_inputs(later))
    replace(model, scorer=scorer).save(tmp_path / "model")
    for call, folder in [(igmc.train, "shards"), (igmc.load, "model")]:
        with pytest.raises(igmc.IgmcError, match=r"'item mood'.*upgrade igmc"):
            call(tmp_path / folder)


def test_the_first_releases_inputs_keep_their_names_and_places():
    first = {
        "user": "estimate weight_sum popularity_gap mean_taste variance newness",
        "item": "said expected gap weight_sum gap_by_spread newness",
        "rater": "gap taste audience weight gap_by_weight said_by_taste",
        "anchor": "surprise taste audience weight surprise_by_weight surprise_by_taste",
        "outer": "",
    }
    expected = [(role, f"log_count offset spread {own}".split()) for role, own in first.items()]
    assert [*version_1_inputs("guided").items()] == expected
