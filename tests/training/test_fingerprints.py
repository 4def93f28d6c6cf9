"""What makes a folder another run's, and what does not."""

from dataclasses import dataclass
from functools import partial

import pandas as pd
import pyarrow.parquet as pq
import pytest
from running import contents

import igmc
from igmc import extraction
from igmc.settings import setting
from igmc.shards import plan
from igmc.training import job
from igmc.training import settings as training


def test_a_new_setting_counts_only_away_from_its_default(ratings_file, tmp_path, monkeypatch):
    first = igmc.fit(ratings_file, tmp_path, epochs=1).origin

    @dataclass(frozen=True)
    class MorePairs(plan.PairSettings):
        lists: int = setting(5, "")

    @dataclass(frozen=True)
    class MoreTraining(training.TrainSettings):
        patience: int = setting(5, "")

    monkeypatch.setattr(extraction, "PairSettings", MorePairs)
    for module in (plan, job):
        monkeypatch.setattr(module, "PLAN_GROUPS", (*plan.PLAN_GROUPS, MorePairs))
    for module in (training, job):
        monkeypatch.setattr(module, "TrainSettings", MoreTraining)
    assert igmc.fit(ratings_file, tmp_path, epochs=1).origin == first
    fresh = igmc.fit(ratings_file, epochs=1).origin
    assert fresh["fingerprint"] == first["fingerprint"]
    assert fresh["settings"] == first["settings"] | {"lists": 5, "patience": 5}
    with pytest.raises(igmc.IgmcError, match="--hops 1"):
        igmc.fit(ratings_file, tmp_path, epochs=1, hops=2)


def test_other_parquet_bytes_are_the_same_run(ratings_file, tmp_path, monkeypatch):
    tables = {"items": {"item1": "A"}, "item_features": {"item": ["item1", "b"], "size": [1, 2]}}

    def fit_and_export(folder):
        model = igmc.fit(ratings_file, folder / "model", epochs=1, **tables)
        model.without("user1").save(folder / "export")
        return contents(folder)

    before, write = fit_and_export(tmp_path / "kept"), pq.ParquetWriter
    monkeypatch.setattr(
        pq, "ParquetWriter", lambda *given, **how: write(*given, **how | {"compression": "gzip"})
    )
    assert fit_and_export(tmp_path / "kept") == before
    anew = fit_and_export(tmp_path / "anew")
    assert anew["export/titles.parquet"] != before["export/titles.parquet"]
    tables["item_features"]["size"] = [10, 20]
    with pytest.raises(igmc.IgmcError, match="other item features"):
        fit_and_export(tmp_path / "kept")


def test_times_are_kept_and_are_part_of_the_ratings(ratings_file, tmp_path):
    ratings = pd.read_csv(ratings_file)[:900].assign(time=lambda table: 1e9 + table.index)
    fit = partial(igmc.fit, out=tmp_path, epochs=1)
    fit(ratings)
    assert pd.read_parquet(tmp_path / "ratings.parquet")["time"].tolist() == [*ratings["time"]]
    with pytest.raises(igmc.IgmcError, match="other ratings"):
        fit(ratings.assign(time=ratings["time"] + 1))
