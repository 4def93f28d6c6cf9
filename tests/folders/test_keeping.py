"""No run replaces or deletes an input, a file of the user's, or a file of another folder."""

import os
import shutil
import threading
from pathlib import Path

import click
import pandas as pd
import pytest
from click.testing import CliRunner
from igmc_pipeline.options import Command
from pyarrow import fs
from running import contents, run

import igmc
from igmc.folders import files
from igmc.folders.reader import FolderReader
from igmc.folders.writer import FolderWriter, describe_run
from igmc.locations import shown

SMALL = {"preset": "paper", "max_train_pairs": 100, "test_fraction": 0.01}


@pytest.fixture(scope="module")
def small_model(ratings_file, tmp_path_factory):
    folder = tmp_path_factory.mktemp("small")
    igmc.fit(ratings_file, folder, epochs=1, **SMALL)
    return folder


@pytest.fixture
def home(small_model, ratings_file, tmp_path, monkeypatch):
    """The working folder, with a model, ratings in two forms, and pairs."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("HOME", str(tmp_path))
    shutil.copytree(small_model, "model")
    shutil.copy(ratings_file, "r.csv")
    os.makedirs("parts/year=1")
    pd.read_csv(ratings_file).to_parquet("parts/year=1/0.parquet")
    Path("pairs.csv").write_text("user,item\nuser1,item1\n")
    return tmp_path


def linked(link):
    def spell(path):
        link(path.absolute(), name := f"link{path.suffix}")
        return name

    return spell


def through_a_linked_folder(path):
    os.symlink(path.absolute().parent, "door")
    return f"door/{path.name}"


def back_out_of_a_linked_folder(path):
    os.makedirs("far/away")
    os.symlink(Path("model").absolute(), "far/away/door")
    return f"far/away/door/../{path}"


SPELLINGS = {
    "plain": str,
    "absolute": Path.absolute,
    "dots": lambda path: f"./model/../{path}",
    "home": lambda path: f"~/{path}",
    "uri": lambda path: path.absolute().as_uri(),
    "slash": lambda path: f"{path}/",
    "symbolic": linked(os.symlink),
    "hard": linked(os.link),
    "linked folder": through_a_linked_folder,
    "back out": back_out_of_a_linked_folder,
}


def assert_refused(*arguments):
    before = contents(".")
    assert "choose a" in run(*arguments, fails=True).stderr
    assert contents(".") == before


@pytest.mark.parametrize("spelling", SPELLINGS)
@pytest.mark.parametrize(
    "target", ["r.csv", "pairs.csv", "model/ratings.parquet", "parts/year=1/0.parquet"]
)
def test_no_output_lands_on_an_input(home, target, spelling):
    flags = "--add", "r.csv", "--ratings", "parts", "--out", SPELLINGS[spelling](Path(target))
    assert_refused("predict", "model", "pairs.csv", *flags)


@pytest.mark.parametrize("spelling", SPELLINGS)
def test_the_input_may_be_the_one_spelled_otherwise(home, spelling):
    ratings = SPELLINGS[spelling](Path("r.csv"))
    assert_refused("predict", "pretrained", "pairs.csv", "--ratings", ratings, "--out", "r.csv")


@pytest.mark.parametrize(
    "line",
    [
        "predict pretrained pairs.csv --ratings parts --out parts/year=1/new.parquet",
        "predict pretrained pairs.csv --ratings r.csv --out model/config.json",
        "recommend model --history pairs.csv --out pairs.csv",
        "explain model --user user1 --item item1 --add r.csv --plot r.png",
        "draw model r.csv --out r.png",
        "bench extract r.csv --plot r.png",
        "bench generate 1000 --out model/ratings.parquet",
        "bench generate 1000 --out model/run.json",
        "fit model/ratings.parquet --out model --overwrite",
        "export model --without-users model/ratings.parquet --out ~/model/ --overwrite",
    ],
)
def test_every_command_is_guarded(home, line):
    os.symlink("r.csv", "r.png")
    assert_refused(*line.split())


def test_a_new_command_is_guarded_with_no_code_of_its_own(home):
    @click.command(cls=Command)
    @click.option("--exclude", metavar="FILE", multiple=True)
    @click.option("--item", metavar="ID")
    @click.option("--out", metavar="FILE")
    def new(**_):
        pass

    flags = ["--item", "parts", "--exclude", "r.csv", "--exclude", "pairs.csv", "--out"]
    assert "replace the input" in CliRunner().invoke(new, [*flags, "pairs.csv"]).stderr
    assert CliRunner().invoke(new, [*flags, "parts/list.csv"]).exit_code == 0


def test_other_outputs_are_written(home):
    for _ in range(2):
        run("predict", "model", "pairs.csv", "--out", "model/predictions.csv")
    Path("more.csv").write_text("user,item,rating\nann,item1,5\nann,item2,1\n")
    run("export", "model", "--add", "more.csv", "--out", "model", "--overwrite")
    assert "ann" in set(pd.read_parquet("model/ratings.parquet")["user"])
    assert len(pd.read_csv("model/predictions.csv")) == 1


def test_python_calls_keep_off_a_folders_own_files(home):
    igmc.extract("r.csv", "shards", **SMALL)
    explanation = igmc.load("model").explain("user1", "item1")
    before = contents("model"), contents("shards")
    for target in ["model/weights.safetensors", next(Path("shards/train").iterdir())]:
        os.symlink(target, "why.png")
        with pytest.raises(igmc.IgmcError, match="files that igmc keeps"):
            explanation.plot("why.png")
        os.unlink("why.png")
    assert (contents("model"), contents("shards")) == before


def test_nested_folders_and_copies_are_kept(home):
    igmc.extract("r.csv", "a", **SMALL)
    igmc.extract("r.csv", "a/b", **SMALL)
    igmc.extract("r.csv", "a/valid", seed=2, **SMALL)
    shutil.copytree("a/train", "a/backup")
    shard = next(Path("a/train").iterdir())
    shutil.copy(shard, f"{shard}.bak")
    mine = contents("a")
    mine = {name: mine[name] for name in mine if name.startswith(("b", "valid")) or ".bak" in name}
    igmc.extract("r.csv", "a", **SMALL)
    igmc.extract("r.csv", "a", seed=1, valid_fraction=0.01, overwrite=True, **SMALL)
    assert mine.items() <= contents("a").items() and not shard.exists()


def test_an_abandoned_run_leaves_nothing_behind(home, monkeypatch):
    with monkeypatch.context() as patch, pytest.raises(ZeroDivisionError):
        patch.setattr(FolderWriter, "commit", lambda *_, **__: 1 / 0)
        igmc.extract("r.csv", "a", seed=1, **SMALL)
    for folder in ("a", "fresh"):
        igmc.extract("r.csv", folder, overwrite=True, **SMALL)
    assert contents("a") == contents("fresh")


@pytest.mark.parametrize("name", ["ratings.parquet", "titles.parquet"])
def test_a_file_of_the_users_keeps_its_name(home, name):
    model = igmc.load("model", items={"item1": "One"})
    model.save("shared", ratings=False)
    Path("shared", name).write_text("mine")
    with pytest.raises(igmc.IgmcError, match=f"{name} is not a file that igmc wrote"):
        model.save("shared", overwrite=True)
    igmc.load("shared")
    model.save("shared", ratings=False)
    assert Path("shared", name).read_text() == "mine"
    Path("shared", name).rename("mine")
    model.save("shared", overwrite=True)


def test_a_file_name_that_is_not_utf8_is_no_obstacle(home):
    Path("model/caf\udce9.txt").write_text("mine")
    igmc.load("model").save("model", ratings=False, overwrite=True)
    assert Path("model/caf\udce9.txt").read_text() == "mine"


def test_a_store_that_lists_no_folders(tmp_path, monkeypatch):
    class Store:
        def get_file_info(self, asked):
            found = fs.LocalFileSystem().get_file_info(asked)
            if isinstance(found, list):
                return [info for info in found if info.is_file]
            return found if found.is_file else fs.FileInfo(asked, fs.FileType.NotFound)

    (tmp_path / "photos").mkdir()
    (tmp_path / "photos" / "cat.jpg").touch()
    monkeypatch.setattr(files, "locate", lambda _: (Store(), str(tmp_path)))
    writer = FolderWriter("store://bucket", describe_run("model", {}, {}), overwrite=True)
    with pytest.raises(igmc.IgmcError, match="did not make"), writer:
        pass


def test_a_model_loads_whole_while_it_is_replaced(tmp_path):
    def write(number):
        with FolderWriter(tmp_path, describe_run("model", {"n": number}, {}), True) as folder:
            for name in "abcd"[: 3 + number % 2]:
                folder.put(name, bytes([number]) * 200_000)
            folder.commit()

    write(0)
    writer, seen = threading.Thread(target=lambda: [write(n) for n in range(1, 60)]), set()
    writer.start()
    while writer.is_alive():
        model = FolderReader(tmp_path, "model")
        number = model.manifest["settings"]["n"]
        assert {model.read(name)[0] for name in model.manifest["files"]} == {number}
        seen.add(number)
    assert len(seen) > 5


@pytest.mark.parametrize("secret", ["se/cret", "/se+cret/", "12/cret", "s%2Fcret", "s?e@cret"])
def test_a_secret_is_never_shown(secret):
    uri = f"s3://key:{secret}@bucket/a@b.csv?endpoint_override=127.0.0.1:1"
    assert shown(uri) == "s3://bucket/a@b.csv"
    unknown = uri.replace("s3", "nosuch")
    for arguments in [("inspect", unknown), ("demo", unknown), ("fit", "--hops", unknown)]:
        assert "cret" not in run(*arguments, fails=True).stderr
