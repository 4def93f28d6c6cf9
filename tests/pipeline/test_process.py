"""The commands as processes: start-up, signals, memory, threads, devices and what they print."""

import os

import pytest
import torch
from running import run, start

import igmc
from igmc import runtime
from igmc.devices import choose_device


def python(script, *arguments):
    process = start("python", "-c", script, *arguments)
    return (*process.communicate(timeout=300), process.returncode)


@pytest.mark.parametrize("module", ["click", "numpy", "pyarrow.lib", "torch._C"])
def test_ctrl_c_during_an_import(ratings_file, tmp_path, module):
    script = f"""if True:
        import signal, sys
        def interrupt(event, details):
            if event == "import" and details[0] == "{module}":
                signal.raise_signal(signal.SIGINT)
        signal.signal(signal.SIGINT, signal.default_int_handler)
        sys.addaudithook(interrupt)
        from igmc_pipeline.cli import main
        main()
    """
    _, notes, status = python(script, "fit", ratings_file, "--out", tmp_path)
    assert notes.endswith("Interrupted.\n") and "Traceback" not in notes and status == 130


def test_torch_running_out_of_memory(ratings_file, tmp_path, monkeypatch):
    monkeypatch.setattr(torch.autograd, "grad", lambda *_: torch.empty(1 << 60, dtype=torch.int8))
    flags = "--out", tmp_path, "--max-train-pairs", 10, "--pooling", "sum", "--preset", "paper"
    assert (
        "out of memory: lower --batch-size" in run("fit", ratings_file, *flags, fails=True).stderr
    )


def test_libraries_print_no_warnings(ratings_file, tmp_path):
    flags = "--max-train-pairs", 10, "--test-fraction", 0.001, "--epochs", 1, "--pooling", "sum"
    process = start("igmc", "fit", ratings_file, "--out", tmp_path, "--preset", "paper", *flags)
    notes = process.communicate()[1]
    assert process.returncode == 0 and "Warning" not in notes and "leaked" not in notes, notes


@pytest.mark.parametrize(
    "line", ["recommend model --user Jos\udce9", "inspect caf\udce9.csv", "fit a --out b\udce9"]
)
def test_an_argument_that_is_not_utf8(line):
    process = start("igmc", *line.split())
    notes = process.communicate()[1]
    assert r"\xe9" in notes and "not UTF-8" in notes and process.returncode == 1


def test_a_working_folder_that_is_not_utf8(tmp_path, monkeypatch):
    (tmp_path / "caf\udce9").mkdir()
    monkeypatch.chdir(tmp_path / "caf\udce9")
    with pytest.raises(igmc.IgmcError, match="not UTF-8"):
        igmc.load("model")


def test_a_progress_bar_leaves_the_start_method_open():
    script = """if True:
        import multiprocessing
        from igmc import bars
        bars.DELAY = 0
        with bars.Bar("Counting", 2, "sheep", done=0, always=True) as bar:
            bar.update()
            bar.update()
        print(multiprocessing.get_start_method(allow_none=True))
    """
    printed, notes, _ = python(script)
    assert printed == "None\n" and "Counting: 100%" in notes


@pytest.mark.parametrize(
    ("group", "limits", "threads"),
    [
        ("0::/", {"cpu.max": "250000 100000"}, 3),
        ("0::/", {"cpu.max": "max 100000"}, 64),
        ("0::/a/b", {"a/cpu.max": "50000 100000", "a/b/cpu.max": "400000 100000"}, 1),
        ("3:cpu,cpuacct:/docker/1", {"cpu/cpu.cfs_quota_us": "200000"}, 2),
        ("3:cpu:/", {"cpu/cpu.cfs_quota_us": "-1"}, 64),
    ],
)
def test_threads_follow_the_cpu_quota(tmp_path, monkeypatch, group, limits, threads):
    limits = {"cpu/cpu.cfs_period_us": "100000"} | limits
    files = {f"sys/fs/cgroup/{name}": text for name, text in limits.items()}
    for name, text in (files | {"proc/self/cgroup": f"4:memory:/x\n{group}"}).items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(text + "\n")
    quota = runtime.cpu_quota(tmp_path)
    monkeypatch.setattr(runtime, "cpu_quota", lambda: quota)
    monkeypatch.setattr(os, "process_cpu_count", lambda: 64)
    assert runtime.ThreadSettings().thread_count == threads


def test_a_gpu_is_used_only_on_request_and_by_one_rank(monkeypatch):
    monkeypatch.setattr(torch.cuda, "is_available", lambda: True)
    monkeypatch.setattr(torch.cuda, "device_count", lambda: 2)
    monkeypatch.setenv("LOCAL_RANK", "1")
    monkeypatch.setenv("LOCAL_WORLD_SIZE", "2")
    assert [choose_device(name) for name in ("auto", "cpu", "cuda")] == ["cpu", "cpu", "cuda:1"]
    monkeypatch.setenv("LOCAL_WORLD_SIZE", "3")
    with pytest.raises(igmc.IgmcError, match="--nproc-per-node=2"):
        choose_device("cuda")


def test_recommending_imports_only_what_it_needs(model_folder):
    script = """if True:
        import atexit, sys
        atexit.register(lambda: print(*sys.modules, file=sys.stderr))
        from igmc_pipeline.cli import main
        main()
    """
    _, modules, status = python(script, "recommend", model_folder, "--user", "user1")
    unwanted = "torch", "scipy", "pandas", "igmc.training", "igmc.nn", "igmc.shards"
    unwanted += "igmc_pipeline.bench", "igmc_pipeline.experiments", "tabulate"
    assert status == 0 and not set(unwanted) & set(modules.split())
