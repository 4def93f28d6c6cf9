"""`igmc.load` and `igmc.pretrained`."""

from collections.abc import Sequence

from igmc.arguments import Source, public
from igmc.devices import choose_device
from igmc.evidence.features import stored_features
from igmc.folders.reader import FolderReader
from igmc.folders.writer import run_of
from igmc.locations import Location
from igmc.model.stored import METRICS_FILE, PRETRAINED, read_ensemble
from igmc.reading.companions import bundled_titles
from igmc.reading.settings import TABLE_FLAGS, ReadSettings
from igmc.runtime import DeviceSettings
from igmc.serving.model import Model
from igmc.serving.scoring import Scorer
from igmc.serving.store import stored_evidence, stored_titles


@public(ReadSettings, DeviceSettings)
def load(
    folder: Location,
    ratings: Source | None = None,
    *,
    items: Source | None = None,
    user_features: Source | None = None,
    item_features: Source | None = None,
    columns: str | Sequence[str | int] | None = ReadSettings.columns,
    layout: str | None = ReadSettings.layout,
    no_labels: bool = ReadSettings.no_labels,
    skip_columns: str | Sequence[str | int] | None = ReadSettings.skip_columns,
    feedback: str = ReadSettings.feedback,
    unrated: float | str | None = ReadSettings.unrated,
    duplicates: str = ReadSettings.duplicates,
    skip_bad_rows: bool = ReadSettings.skip_bad_rows,
    encoding: str | None = ReadSettings.encoding,
    separator: str | None = ReadSettings.separator,
    decimal: str | None = ReadSettings.decimal,
    threads: int | None = DeviceSettings.threads,
    device: str = DeviceSettings.device,
) -> Model:
    """A saved model.

    Args:
        folder: What `fit`, `train` or `Model.save` wrote.
        ratings: Other ratings to predict from, as in `Model.transfer`.
        items: Item titles, as in `Model.with_titles`.
        user_features: Facts about users, as in `Model.with_features`.
        item_features: Facts about items, likewise.
    """
    arguments = locals()
    reading, running = vars(ReadSettings.pick(arguments)), DeviceSettings.pick(arguments)
    tables = {name: reading[name] for name in TABLE_FLAGS}
    model = open_model(FolderReader(folder, "model"), running)
    if ratings is not None:
        model = model.transfer(ratings, **reading)
        items = bundled_titles(ratings, ReadSettings(**tables)) if items is None else items
    if user_features is not None or item_features is not None:
        model = model.with_features(item_features, user_features, **tables)
    return model if items is None else model.with_titles(items, **tables)


@public(ReadSettings, DeviceSettings)
def pretrained(
    ratings: Source,
    *,
    items: Source | None = None,
    user_features: Source | None = None,
    item_features: Source | None = None,
    columns: str | Sequence[str | int] | None = ReadSettings.columns,
    layout: str | None = ReadSettings.layout,
    no_labels: bool = ReadSettings.no_labels,
    skip_columns: str | Sequence[str | int] | None = ReadSettings.skip_columns,
    feedback: str = ReadSettings.feedback,
    unrated: float | str | None = ReadSettings.unrated,
    duplicates: str = ReadSettings.duplicates,
    skip_bad_rows: bool = ReadSettings.skip_bad_rows,
    encoding: str | None = ReadSettings.encoding,
    separator: str | None = ReadSettings.separator,
    decimal: str | None = ReadSettings.decimal,
    threads: int | None = DeviceSettings.threads,
    device: str = DeviceSettings.device,
) -> Model:
    """The model in the package, which learned from generated ratings alone, on your ratings.

    Args:
        ratings: A path or URI, a pandas, Polars or Arrow table, an array or a sparse matrix.
        items: Item titles, shown in results: a file, a table, or {item: title}.
        user_features: A table of facts about each user, ids first.
        item_features: The same for items.
    """
    return load(PRETRAINED, **locals())


def open_model(folder: FolderReader, running: DeviceSettings) -> Model:
    ensemble = read_ensemble(folder)
    features = stored_features(folder, ensemble.encodings)
    return Model(
        Scorer(ensemble, running.thread_count, choose_device(running.device), features),
        stored_evidence(folder, ensemble.scale, running.thread_count),
        stored_titles(folder),
        folder.read_json(METRICS_FILE),
        run_of(folder.manifest),
    )
