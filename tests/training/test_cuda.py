"""Whole runs on a GPU, against the kernel on the CPU."""

import pytest
from networks import needs_cuda
from running import contents

import igmc
from igmc.training import job
from igmc.training.state import TrainingState

pytestmark = needs_cuda
OPTIONS = {"epochs": 2, "batch_size": 300, "dropout": 0.5, "edge_dropout": 0.2}


@pytest.mark.parametrize("pooling", ["targets", "sum"])
def test_a_gpu_learns_and_predicts_as_the_cpu_does(shards, tmp_path, pooling):
    pairs = [f"user{n}" for n in range(60)], [f"item{n}" for n in range(60)]
    on_cpu, on_gpu = (
        igmc.train(shards, tmp_path / device, device=device, pooling=pooling, **OPTIONS)
        for device in ("cpu", "cuda")
    )
    assert on_gpu.report["test"] == pytest.approx(on_cpu.report["test"], abs=2e-3)
    here, there = (igmc.load(tmp_path / "cuda", device=device) for device in ("cpu", "cuda"))
    assert there.predict(*pairs) == pytest.approx(here.predict(*pairs), abs=1e-4)


@pytest.mark.parametrize("pooling", ["targets", "sum"])
def test_a_gpu_resumes_to_the_same_bytes(shards, tmp_path, monkeypatch, pooling):
    options = OPTIONS | {"device": "cuda", "pooling": pooling}
    igmc.train(shards, tmp_path / "whole", **options)
    monkeypatch.setattr(job, "CHECKPOINT_SECONDS", 0)
    descend, steps = TrainingState.descend, []

    def interrupt_once(self, rate):
        steps.append(self.step)
        if len(steps) == 8:
            raise KeyboardInterrupt
        descend(self, rate)

    monkeypatch.setattr(TrainingState, "descend", interrupt_once)
    with pytest.raises(KeyboardInterrupt):
        igmc.train(shards, tmp_path / "resumed", **options)
    igmc.train(shards, tmp_path / "resumed", **options)
    assert steps[7:9] == [7, 7]
    assert contents(tmp_path / "resumed") == contents(tmp_path / "whole")
