"""The Python calls that give a model. Their options are the commands' flags, with underscores."""

from collections.abc import Iterator
from contextlib import contextmanager
from tempfile import TemporaryDirectory
from typing import Any

from igmc.folders.reader import FolderReader
from igmc.folders.writer import run_of
from igmc.locations import Location
from igmc.nn.ensemble import PRETRAINED, Ensemble
from igmc.nn.network import choose_device
from igmc.reading.settings import ReadSettings
from igmc.runtime import DeviceSettings
from igmc.serving.model import Model
from igmc.serving.scoring import Scorer
from igmc.serving.store import stored_evidence, stored_titles
from igmc.settings import sort_options
from igmc.training.settings import METRICS_FILE
from igmc.training.stages import train_from_ratings, train_from_shards


def fit(ratings: Any, out: Location | None = None, **options: Any) -> Model:
    """Extracts and trains on a path, a pandas, Polars or Arrow table, or a sparse matrix.

    With `out`, the model is also saved there, and an interrupted call resumes.
    """
    with _folder(out) as folder:
        train_from_ratings(ratings, folder, **options)
        return load(folder, **_running(options))


def train(shards: Location, out: Location | None = None, **options: Any) -> Model:
    """Trains on the shards that `extract` wrote."""
    with _folder(out) as folder:
        train_from_shards(shards, folder, **options)
        return load(folder, **_running(options))


def load(folder: Location, ratings: Any = None, *, items: Any = None, **options: Any) -> Model:
    """A saved model. With `ratings`, it predicts from those in place of its own."""
    reading, running = sort_options(options, ReadSettings, DeviceSettings)
    how, stored = DeviceSettings(**running), FolderReader(folder, "model")
    ensemble = Ensemble.read(stored, choose_device(how.device))
    model = Model(
        Scorer(ensemble, how.thread_count),
        stored_evidence(stored, ensemble.scale),
        stored_titles(stored),
        stored.read_json(METRICS_FILE),
        run_of(stored.manifest),
    )
    model = model if ratings is None else model.transfer(ratings, **reading)
    return model if items is None else model.with_titles(items, **reading)


def pretrained(ratings: Any, **options: Any) -> Model:
    """The model in the package, which learned from generated ratings alone, on your ratings."""
    return load(PRETRAINED, ratings, **options)


@contextmanager
def _folder(out: Location | None) -> Iterator[Location]:
    if out is not None:
        yield out
        return
    with TemporaryDirectory(prefix="igmc-") as scratch:
        yield scratch


def _running(options: dict[str, Any]) -> dict[str, Any]:
    return {name: options[name] for name in ("threads", "device") if name in options}
