"""That the benchmarks run and check their peers. Speed itself is never asserted."""

import pytest
from igmc_pipeline.bench import extract_peers, model, model_peer
from running import run, run_json, skip_without_stock_layers

QUICK = "--generate", 2000, "--rounds", 1, "--seconds", 0.01


@pytest.mark.parametrize("flags", [("--hops", 2, "--in-memory"), ("--max-nodes-per-hop", 9)])
def test_extract(tmp_path, flags):
    result = run_json("bench", "extract", *QUICK, *flags, "--plot", tmp_path / "scaling.png")
    rates = {name: rate["median"] for name, rate in result["rates"].items()}
    fastest = max(rates[name] for name in ("dense NumPy", "SciPy CSR", "PyG"))
    assert result["ratio"] == pytest.approx(rates["igmc, 1 thread"] / fastest)
    assert ("process" in result) == ("--in-memory" not in flags)
    assert (tmp_path / "scaling.png").exists()


@pytest.mark.parametrize("stage", ["train", "predict"])
@pytest.mark.parametrize("preset", ["guided", "paper"])
def test_the_model(stage, preset):
    skip_without_stock_layers()
    printed = run("bench", stage, *QUICK, "--preset", preset, "--max-nodes-per-hop", 5).stdout
    assert all(name in printed for name in ("igmc", "PyG RGCNConv", "PyG FastRGCNConv"))


@pytest.mark.parametrize("stage", ["train", "predict"])
def test_without_stock_layers_igmc_is_timed_alone(stage, monkeypatch):
    monkeypatch.setattr(model, "has_stock_layers", lambda: False)
    result = run_json("bench", stage, *QUICK)
    assert (list(result["rates"]), result["ratio"]) == (["igmc"], None)
    assert "no peer" in run("bench", stage, *QUICK).stdout


def test_a_peer_that_disagrees_stops_the_benchmark(monkeypatch):
    monkeypatch.setattr(
        extract_peers.ScipyCsr, "induce", lambda peer, users, items: peer.matrix[users][:, items]
    )
    assert "SciPy CSR disagree" in run("bench", "extract", *QUICK, fails=True).stderr
    skip_without_stock_layers()
    forward = model_peer.StockModel.forward
    monkeypatch.setattr(model_peer.StockModel, "forward", lambda *given: forward(*given) + 0.01)
    assert "disagree" in run("bench", "predict", *QUICK, fails=True).stderr


def test_whole_commands_beside_myfm():
    pytest.importorskip("myfm")
    flags = "--fit-flags=--epochs 1 --list-examples 0", "--rank", 2, "--sweeps", 20
    result = run_json("bench", "fit", "--generate", 2000, *flags)
    ours, theirs = (result["runs"][name]["fit"] for name in ("igmc", "myFM"))
    assert result["ratio"] == theirs["processor_seconds"] / ours["processor_seconds"]
    assert theirs["rmse"] == pytest.approx(ours["rmse"], rel=0.1)
    assert list(result["runs"]["igmc"]) == ["fit", "predict", "recommend"]
