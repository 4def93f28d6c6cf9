"""Downloads from a server on loopback, and each experiment on small generated stand-ins."""

import hashlib
import json
import shutil
import threading
from functools import partial
from http.server import HTTPServer, SimpleHTTPRequestHandler
from importlib.util import find_spec

import numpy as np
import pytest
from igmc_pipeline.experiments import download, paper
from igmc_pipeline.experiments.datasets import load_content, load_dataset
from real_data import real_file
from running import contents, run, run_json

from igmc.ratings.generate import World, generate_ratings

PUBLISHED = download.SOURCES
MATRICES = {"flixster": 10, "douban": 5, "yahoo-music": 100}  # with their numbers of levels
NO_H5PY = "h5py is not installed: it has no build for Python 3.15"


def triples(ratings):
    return {tuple(row.values()) for row in ratings.to_arrow().to_pylist()}


def write_movielens(folder):
    for name, separator, files in [
        ("ml-100k", "\t", {"u1.base": slice(1000), "u1.test": slice(1000, None)}),
        ("ml-1m", "::", {"ratings.dat": slice(None)}),
    ]:
        made = generate_ratings(World(60, 50, 1200))
        rows = [
            (user + 1, item + 1, int(stars), 900_000_000 + user)
            for user, item, stars in zip(made.users, made.items, made.values, strict=True)
        ]
        (folder / name).mkdir()
        for file, part in files.items():
            (folder / name / file).write_text(
                "".join(separator.join(map(str, row)) + "\n" for row in rows[part])
            )
    users = (f"{n}|{20 + n}|{'MF'[n % 2]}|job{n % 3}|1234{n}\n" for n in range(1, 61))
    items = (
        f"{n}|Film {n}|01-Jan-1995||link|{'|'.join(f'{n * 7919:019b}')}\n" for n in range(1, 51)
    )
    (folder / "ml-100k" / "u.user").write_text("".join(users))
    (folder / "ml-100k" / "u.item").write_text("".join(items))
    for name in ("ml-100k", "ml-1m"):
        shutil.make_archive(folder / name, "zip", folder, name)


def write_mat(path, levels):
    made, matrix = generate_ratings(World(40, 30, 400, levels)), np.zeros((40, 30))
    matrix[made.users, made.items] = made.values
    is_test = np.random.default_rng(0).random(matrix.shape) < 0.2
    path.parent.mkdir()
    with pytest.importorskip("h5py", reason=NO_H5PY).File(path, "w") as file:
        masks = {"Otraining": (matrix > 0) & ~is_test, "Otest": (matrix > 0) & is_test}
        for name, values in {"M": matrix, **masks, "W_users": np.tri(40)}.items():
            file[name] = values.T.astype(float)


@pytest.fixture(scope="module")
def publishers(tmp_path_factory):
    """Points every source at a server of our own. Yields the paths that it was asked for."""
    folder, asked = tmp_path_factory.mktemp("published"), []

    class Handler(SimpleHTTPRequestHandler):
        def log_request(self, *_):
            asked.append(self.path)

    server = HTTPServer(("127.0.0.1", 0), partial(Handler, directory=folder))
    threading.Thread(target=server.serve_forever, daemon=True).start()
    address = f"http://127.0.0.1:{server.server_port}"
    write_movielens(folder)
    sources = {
        path.stem: (f"{address}/{path.name}", f"md5:{hashlib.md5(path.read_bytes()).hexdigest()}")
        for path in folder.glob("*.zip")
    }
    for name, levels in MATRICES.items() if find_spec("h5py") else ():
        write_mat(path := folder / name / download.MAT_FILE, levels)
        sources[name] = (
            f"{address}/{name}/{path.name}",
            hashlib.sha256(path.read_bytes()).hexdigest(),
        )
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(download, "SOURCES", sources)
        patch.setenv("no_proxy", "127.0.0.1")
        yield asked
    server.shutdown()


@pytest.fixture(scope="module")
def data(publishers, tmp_path_factory):
    pytest.importorskip("h5py", reason=NO_H5PY)
    folder = tmp_path_factory.mktemp("data")
    run("download", "all", "--data", folder)
    return folder


def test_a_download_is_fetched_once_and_loads(data, publishers):
    before = len(publishers)
    assert run("download", "ml-1m", "--data", data).stdout.strip() == str(data / "ml-1m")
    assert len(publishers) == before
    sizes = [tuple(map(len, load_dataset(name, data)[2:])) for name in ("ml-100k", "ml-1m")]
    assert sizes == [(1000, 200), (1080, 120)]
    assert sum(map(len, load_dataset("douban", data)[2:])) == 400


@pytest.mark.parametrize("name", ["ml-100k", "ml-1m"])
def test_a_wrong_or_absent_download_is_refused(publishers, tmp_path, monkeypatch, name):
    url = download.SOURCES[name][0]
    for address, cause in [(url, "MD5 hash"), (url + ".gone", "404")]:
        monkeypatch.setitem(download.SOURCES, name, (address, PUBLISHED[name][1]))
        notes = run("download", name, "--data", tmp_path, fails=True).stderr
        assert "could not download" in notes and cause in notes
    assert not contents(tmp_path)
    flags = "accuracy", "--dataset", name, "--data", tmp_path
    assert f"igmc download {name}" in run("reproduce", *flags, fails=True).stderr


def test_a_download_replaces_no_file(publishers, tmp_path):
    (tmp_path / "ml-100k").mkdir()
    mine = {"ml-100k/u.item": b"edited", "ml-1m.zip": b"mine"}
    for name, content in mine.items():
        (tmp_path / name).write_bytes(content)
    run("download", "ml-100k", "--data", tmp_path)
    assert "move it away" in run("download", "ml-1m", "--data", tmp_path, fails=True).stderr
    assert mine.items() < contents(tmp_path).items() and (tmp_path / "ml-100k/u1.base").exists()


def test_the_published_mat_file_holds_the_same_ratings_as_the_csv_files(tmp_path):
    pytest.importorskip("h5py", reason=NO_H5PY)
    mat = real_file(f"yahoo-music/{download.MAT_FILE}")
    (tmp_path / "yahoo_music").mkdir()
    shutil.copy(mat, tmp_path / "yahoo_music")
    published, plain = (
        load_dataset("yahoo-music", folder) for folder in (tmp_path, mat.parents[1])
    )
    assert (triples(published.train), triples(published.test)) == (
        triples(plain.train),
        triples(plain.test),
    )


def test_movielens_content_is_the_papers():
    content = load_content(load_dataset("ml-100k", real_file("ml-100k").parent))
    assert (content["user_features"].shape, content["item_features"].shape) == (
        (943, 4),
        (1682, 19),
    )


@pytest.mark.parametrize(
    ("experiment", "rows"),
    [
        ("accuracy", 10),
        ("transfer", 5),
        ("sparsity", 4),
        ("ablation", 5),
        ("subgraphs", 4),
        ("cold-start", 4),
        ("ranking", 3),
    ],
)
def test_each_experiment_reports_and_resumes(data, tmp_path, monkeypatch, experiment, rows):
    monkeypatch.setattr(paper, "SHARES", (1, 0.1))
    flags = experiment, "--data", data, "--out", tmp_path, "--epochs", 1, "--seeds", 1
    flags += "--dataset", "flixster", "--dataset", "ml-100k"
    report = run_json("reproduce", *flags)
    assert len(report["table"]) == rows and "cut to 1 epochs" in report["note"]
    assert report == json.loads((tmp_path / f"{experiment}.json").read_text())
    assert list(tmp_path.glob(f"{experiment}*.png")) or experiment == "ranking"
    trained = {path: path.stat().st_mtime_ns for path in tmp_path.glob("*/**/*.json")}
    assert run("reproduce", *flags).stdout == (tmp_path / f"{experiment}.md").read_text()
    assert trained == {path: path.stat().st_mtime_ns for path in tmp_path.glob("*/**/*.json")}


def test_a_trial_blocks_no_other_run_and_fewer_draws_are_reported(data, tmp_path):
    flags = "accuracy", "--data", data, "--out", tmp_path, "--dataset", "ml-1m", "--model", "paper"
    run("reproduce", *flags, "--epochs", 1)
    table = run_json("reproduce", *flags, "--epochs", 2)["table"]
    # These ratings never reach the cap, so every draw is the same subgraph.
    scores = [row["ml-1m"][0] for label, row in table.items() if label.startswith("igmc, paper")]
    assert scores == pytest.approx([scores[0]] * 3)
