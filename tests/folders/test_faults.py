"""Kills, full disks, damage and rival runs, each for real."""

import json
import resource
import shutil
import signal
import subprocess
import time

import numpy as np
import pytest
from running import BIN, contents, run, start, wait_for

import igmc
from igmc.folders.files import Files
from igmc.ratings.generate import World, generate_ratings
from igmc.reading.write import write_table


@pytest.fixture(scope="module")
def large_file(tmp_path_factory):
    path = tmp_path_factory.mktemp("large") / "ratings.parquet"
    write_table(generate_ratings(World(900, 600, 40_000)).to_arrow(), path)
    return path


def shard_files(folder):
    return {path: path.stat().st_mtime_ns for path in folder.glob("train/*.parquet")}


@pytest.mark.parametrize("stop", [signal.SIGKILL, signal.SIGINT])
def test_a_stopped_extraction_redoes_only_unfinished_shards(large_file, tmp_path, stop):
    whole, stopped = tmp_path / "whole", tmp_path / "stopped"
    run("extract", large_file, "--out", whole)
    process = start("igmc-extract", large_file, "--out", stopped, "--threads", 1)
    wait_for(lambda: len(shard_files(stopped)) >= 2, process)
    process.send_signal(stop)
    assert "Traceback" not in process.communicate()[1]
    assert process.returncode == (130 if stop == signal.SIGINT else -stop)
    done = shard_files(stopped)
    assert len(done) < len(shard_files(whole))
    assert "unfinished" in run("train", stopped, "--out", tmp_path / "model", fails=True).stderr
    run("extract", large_file, "--out", stopped)
    assert contents(stopped) == contents(whole)
    assert done.items() <= shard_files(stopped).items()


def test_a_killed_fit_resumes_to_the_same_weights(ratings_file, tmp_path):
    whole, killed = tmp_path / "whole", tmp_path / "killed"
    flags = ratings_file, "--epochs", 12, "--edge-dropout", 0.2, "--threads", 1, "--out"
    run("fit", *flags, whole)
    often = "import igmc.training.job as j, igmc_pipeline.cli as c; j.CHECKPOINT_SECONDS = 0.1"
    process = start("python", "-c", f"{often}; c.main()", "fit", *flags, killed)
    wait_for(lambda: any(not path.suffix for path in killed.glob("checkpoint-*")), process)
    process.kill()
    process.communicate()
    assert not (killed / "manifest.json").exists()
    notes = run("fit", *flags, killed).stderr
    assert "Resuming from the checkpoint" in notes and "already complete" in notes
    assert contents(killed) == contents(whole)
    assert sorted(path.name for path in killed.iterdir()) == sorted(
        path.name for path in whole.iterdir()
    )


def test_ctrl_c_stops_training_promptly(shards, tmp_path):
    process = start("igmc-train", shards, "--out", tmp_path, "--epochs", 10**6)
    assert "Training" in process.stderr.read(20)
    process.send_signal(signal.SIGINT)
    assert "Traceback" not in process.communicate(timeout=60)[1]
    assert process.returncode == 130


@pytest.mark.parametrize("stage", ["extract", "train"])
def test_a_crash_at_any_file_operation_leaves_a_whole_result(
    ratings_file, tmp_path, monkeypatch, stage
):
    """During --overwrite, the folder is always the old result or the new one."""
    source, folder = ratings_file, tmp_path / "folder"
    options = {"max_train_pairs": 100, "preset": "paper", "threads": 1}
    if stage == "train":
        igmc.extract(ratings_file, source := tmp_path / "shards", test_fraction=0.01, **options)
        options = {"epochs": 1}
    make = getattr(igmc, stage)
    for name, seed in [("old", 0), ("new", 1)]:
        make(source, tmp_path / name, seed=seed, **options)
    countdown, seeds_seen = [0], set()

    def crashing(operation):
        def maybe(*arguments):
            countdown[0] -= 1
            if countdown[0] == 0:
                raise SystemExit
            return operation(*arguments)

        return maybe

    for name in ("move", "delete"):
        monkeypatch.setattr(Files, name, crashing(getattr(Files, name)))
    for moment in range(1, 100):
        shutil.rmtree(folder, ignore_errors=True)
        shutil.copytree(tmp_path / "old", folder)
        countdown[0] = moment
        try:
            make(source, folder, seed=1, overwrite=True, **options)
            break
        except SystemExit:
            run("inspect", folder)
            seeds_seen.add(json.loads((folder / "manifest.json").read_text())["settings"]["seed"])
        make(source, folder, seed=1, overwrite=True, **options)
        assert contents(folder) == contents(tmp_path / "new")
    assert seeds_seen == {0, 1}


def test_a_failed_write_keeps_the_earlier_result(ratings_file, tmp_path):
    run("extract", ratings_file, "--out", tmp_path)
    before = contents(tmp_path)

    def limit_files():
        resource.setrlimit(resource.RLIMIT_FSIZE, (20_000, 20_000))

    flags = "--out", tmp_path, "--seed", 1, "--overwrite"
    process = start("igmc-extract", ratings_file, *flags, preexec_fn=limit_files)
    notes = process.communicate()[1]
    assert process.returncode == 1 and "could not write" in notes and "Traceback" not in notes
    run("inspect", tmp_path)
    run("extract", ratings_file, "--out", tmp_path)
    assert contents(tmp_path) == before


def test_a_full_disk(ratings_file, large_file, shards, tmp_path):
    script = f"""
        mount -t tmpfs -o size=1500k none {tmp_path} || exit 77
        cd {tmp_path}; PATH={BIN}:$PATH
        igmc-extract {large_file} --out big && exit 1
        igmc-train {shards} --out model --epochs 1 || exit 2
        cat /dev/zero > filler 2> /dev/null; truncate --size=-30k filler
        igmc-train {shards} --out model --epochs 1 --seed 1 --overwrite && exit 3
        igmc inspect model --json
    """
    if not shutil.which("unshare") or subprocess.run(["unshare", "-rm", "true"]).returncode:
        pytest.skip("no mount namespace can be made here")
    done = subprocess.run(["unshare", "-rm", "sh", "-c", script], capture_output=True, text=True)
    if done.returncode == 77:
        pytest.skip("no tmpfs can be mounted here")
    assert done.returncode == 0, done.stderr
    assert "the shards need about" in done.stderr and "No space left" in done.stderr
    assert json.loads(done.stdout[done.stdout.index("{") :])["training"]["seed"] == 0


def test_a_second_run_into_a_busy_folder_is_refused(large_file, ratings_file, tmp_path):
    first = start("igmc-extract", large_file, "--out", tmp_path, "--threads", 1)
    wait_for((tmp_path / "run.json").exists, first)
    first.send_signal(signal.SIGSTOP)
    try:
        second = run("extract", ratings_file, "--out", tmp_path, "--overwrite", fails=True)
    finally:
        first.send_signal(signal.SIGCONT)
    assert "another run is writing" in second.stderr
    assert "36,000" in first.communicate()[0]
    run("inspect", tmp_path)


def test_a_finished_run_is_left_alone_and_another_is_named(ratings_file, large_file, tmp_path):
    run("extract", ratings_file, "--out", tmp_path)
    (tmp_path / "train" / "notes.txt").write_text("mine")
    before = shard_files(tmp_path)
    time.sleep(0.01)
    assert "already complete" in run("extract", ratings_file, "--out", tmp_path).stderr
    assert (
        "--hops 1 (now 2)"
        in run("extract", ratings_file, "--out", tmp_path, "--hops", 2, fails=True).stderr
    )
    assert "other ratings" in run("extract", large_file, "--out", tmp_path, fails=True).stderr
    assert (
        "shards folder"
        in run("train", tmp_path, "--out", tmp_path, "--overwrite", fails=True).stderr
    )
    assert shard_files(tmp_path) == before
    run("extract", ratings_file, "--out", tmp_path, "--seed", 1, "--overwrite")
    assert not before.keys() & shard_files(tmp_path).keys()
    assert (tmp_path / "train" / "notes.txt").read_text() == "mine"


@pytest.mark.parametrize("name", ["thesis.tex", "run.json", "manifest.json", "ratings.parquet"])
def test_a_foreign_folder_is_never_touched(ratings_file, tmp_path, name):
    (tmp_path / name).write_text("{}")
    refusal = run("extract", ratings_file, "--out", tmp_path, "--overwrite", fails=True)
    assert "did not make" in refusal.stderr
    assert [(path.name, path.read_text()) for path in tmp_path.iterdir()] == [(name, "{}")]


def flip_a_bit(path):
    content = bytearray(path.read_bytes())
    places = [
        at for at, byte in enumerate(content) if path.suffix != ".json" or chr(byte).isalnum()
    ]
    content[np.random.default_rng(len(content)).choice(places)] ^= 1
    path.write_bytes(content)


DAMAGE = {
    "missing": lambda path: path.unlink(),
    "truncated": lambda path: path.write_bytes(path.read_bytes()[:-9]),
    "flipped": flip_a_bit,
    "foreign": lambda path: path.write_text("{}"),
}


@pytest.mark.parametrize("damage", DAMAGE)
def test_a_damaged_file_is_named(shards, model_folder, tmp_path, damage):
    uses = {
        shards: lambda folder: igmc.train(folder, epochs=1),
        model_folder: lambda folder: igmc.load(folder),
    }
    for folder, use in uses.items():
        one_of_each = {name.split("/")[0]: name for name in contents(folder) if name != "run.json"}
        for name in one_of_each.values():
            copy = shutil.copytree(folder, tmp_path / "copy", dirs_exist_ok=True)
            DAMAGE[damage](copy / name)
            with pytest.raises(igmc.IgmcError, match=name):
                use(copy)
        shutil.rmtree(copy)


@pytest.mark.parametrize("damage", DAMAGE)
def test_the_same_command_mends_a_damaged_shard(ratings_file, tmp_path, damage):
    igmc.extract(ratings_file, tmp_path)
    before = contents(tmp_path)
    DAMAGE[damage](min(shard_files(tmp_path)))
    igmc.extract(ratings_file, tmp_path)
    assert contents(tmp_path) == before


def test_a_newer_format_is_refused(shards, model_folder, tmp_path):
    for folder in (shards, model_folder):
        manifest = shutil.copytree(folder, tmp_path / folder.name) / "manifest.json"
        manifest.write_text(json.dumps(json.loads(manifest.read_text()) | {"format_version": 99}))
        assert "format version 99" in run("inspect", manifest.parent, fails=True).stderr
