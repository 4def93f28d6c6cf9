"""The five data sets, in their published forms or as plain train and test files."""

from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
from scipy import sparse

from igmc.errors import IgmcError, missing_extra
from igmc.ratings.split import TEST, SplitSettings, split_ratings
from igmc.ratings.table import Ratings
from igmc.reading.companions import read_features
from igmc.reading.read import read_ratings
from igmc_pipeline.experiments.download import MAT_FILE

PLAIN_FORMS = ("train.csv", "test.csv"), ("train.parquet", "test.parquet"), ("u1.base", "u1.test")


class Dataset(NamedTuple):
    name: str
    folder: Path
    train: Ratings
    test: Ratings


def load_dataset(name: str, data: Path) -> Dataset:
    folder = data / name
    if not folder.is_dir():
        folder = data / name.replace("-", "_")  # as the authors spell yahoo_music
    for train, test in PLAIN_FORMS:
        if (folder / train).exists():
            held_out = read_ratings(folder / test, partial=True)
            return Dataset(name, folder, read_ratings(folder / train), held_out)
    if (folder / MAT_FILE).exists():
        matrices = _read_mat(folder)
        parts = (_masked(matrices["M"], matrices[mask]) for mask in ("Otraining", "Otest"))
        return Dataset(name, folder, *parts)
    if (folder / "ratings.dat").exists():  # ML-1M comes without a split
        ratings, places = split_ratings(read_ratings(folder / "ratings.dat"), SplitSettings())
        parts = (
            ratings.take(rows).without_unused_ids() for rows in (places != TEST, places == TEST)
        )
        return Dataset(name, folder, *parts)
    raise IgmcError(f"{data / name} holds no ratings: run `igmc download {name} --data {data}`")


def load_content(dataset: Dataset) -> dict[str, pa.Table]:
    """The paper's content, as the `user_features` and `item_features` options."""
    if dataset.name == "ml-100k":
        users, items = (read_features(dataset.folder / name) for name in ("u.user", "u.item"))
        # Age, gender and occupation; and the genre flags, which follow the title, dates and link.
        genres = range(items.num_columns - 18, items.num_columns)
        return {
            "user_features": users.select(range(4)),
            "item_features": items.select([0, *genres]),
        }
    if not (dataset.folder / MAT_FILE).exists():
        raise IgmcError(f"there is no content for {dataset.name} in {dataset.folder}")
    matrices = _read_mat(dataset.folder)
    graphs = matrices.get("W_users"), matrices.get("W_movies", matrices.get("W_tracks"))
    tables = {}
    for option, graph, count in zip(
        ("user_features", "item_features"), graphs, matrices["M"].shape, strict=True
    ):
        columns = np.eye(count) if graph is None else graph.T
        tables[option] = pa.table(
            {"id": np.arange(count) + 1} | {f"f{n}": c for n, c in enumerate(columns)}
        )
    return tables


def _read_mat(folder: Path) -> dict[str, Any]:
    with missing_extra("reproduce"):
        import h5py
    with h5py.File(folder / MAT_FILE) as file:
        return {name: matrix[()].T for name, matrix in file.items()}  # MATLAB stores columns first


def _masked(ratings: Any, mask: Any) -> Ratings:
    """Ids count from 1, as in MATLAB."""
    cells = sparse.coo_array(ratings * (mask != 0))
    table = {"user": cells.row + 1, "item": cells.col + 1, "rating": cells.data}
    return read_ratings(table, partial=True)
