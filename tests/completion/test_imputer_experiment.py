import numpy as np
import pytest
from igmc_pipeline.experiments import imputers
from matrices import holed, low_rank
from running import run_json

from igmc.reading.read import read_ratings
from igmc.reading.write import write_table


def test_on_whatever_sets_are_there(tmp_path, monkeypatch):
    monkeypatch.delitem(imputers.TABLES, "breast cancer")
    monkeypatch.setattr(imputers, "ROUNDS", (1, 3))
    (tmp_path / "davis").mkdir()
    write_table(read_ratings(low_rank().T).to_arrow(), tmp_path / "davis" / "affinities.parquet")
    places = "--data", tmp_path, "--out", tmp_path / "out"
    table = run_json("reproduce", "imputers", *places, "--seeds", 1)["table"]
    for name in "davis", "davis, transposed", "wine":
        for label in "igmc", "its network alone", "KNNImputer", "IterativeImputer":
            assert table[label][name] < table["column means"][name]
    assert table["column means"]["wine"] == [pytest.approx(1, abs=0.1)]


@pytest.mark.filterwarnings("ignore:.*Early stopping")
def test_the_start_of_a_long_run_is_a_short_one():
    given = holed(low_rank(30, 4))
    for rounds, filled in zip(imputers.ROUNDS[:2], imputers._by_rounds(given), strict=False):
        assert np.allclose(filled, imputers.IterativeImputer(max_iter=rounds).fit_transform(given))
