"""`igmc.fit` and `igmc.train`. They import torch only once their arguments are checked."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from tempfile import TemporaryDirectory

from igmc.arguments import Source, public
from igmc.extraction import EXTRACT_GROUPS, EngineSettings, Extraction
from igmc.loading import open_model
from igmc.locations import Location
from igmc.ratings.split import SplitSettings
from igmc.reading.companions import bundled_titles
from igmc.reading.settings import ReadSettings
from igmc.runtime import DeviceSettings, OutputSettings
from igmc.serving.model import Model
from igmc.settings import BY_PRESET, ByPreset
from igmc.shards.plan import PairSettings
from igmc.subgraphs.settings import SubgraphSettings
from igmc.training.extras import Extras
from igmc.training.settings import TRAIN_GROUPS, Training, TrainSettings


@public(*EXTRACT_GROUPS, *TRAIN_GROUPS)
def fit(
    ratings: Source,
    out: Location | None = None,
    *,
    test: Source | None = None,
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
    test_fraction: float = SplitSettings.test_fraction,
    valid_fraction: float = SplitSettings.valid_fraction,
    split: str = SplitSettings.split,
    preset: str = SubgraphSettings.preset,
    hops: int = SubgraphSettings.hops,
    max_nodes_per_hop: int | ByPreset | None = BY_PRESET,
    sample_ratio: float = SubgraphSettings.sample_ratio,
    max_edges: int | None = SubgraphSettings.max_edges,
    draws: int = SubgraphSettings.draws,
    max_train_pairs: int | ByPreset | None = BY_PRESET,
    list_examples: int = PairSettings.list_examples,
    engine: str = EngineSettings.engine,
    epochs: int | ByPreset = BY_PRESET,
    batch_size: int | ByPreset = BY_PRESET,
    lr: float | ByPreset = BY_PRESET,
    lr_step: int | ByPreset | None = BY_PRESET,
    edge_dropout: float | ByPreset = BY_PRESET,
    dropout: float | ByPreset = BY_PRESET,
    arr: float = TrainSettings.arr,
    snapshot_every: int | ByPreset | None = BY_PRESET,
    layers: int | ByPreset = BY_PRESET,
    pooling: str = TrainSettings.pooling,
    start: str | ByPreset = BY_PRESET,
    seed: int = TrainSettings.seed,
    threads: int | None = DeviceSettings.threads,
    device: str = DeviceSettings.device,
    overwrite: bool = OutputSettings.overwrite,
) -> Model:
    """Extracts subgraphs from ratings, and trains on them.

    Args:
        ratings: A path or URI, a pandas, Polars or Arrow table, an array or a sparse matrix.
        out: A folder to save the model in. An interrupted call resumes there.
        test: Ratings to test on, in place of a held-out share.
        items: Item titles, shown in results: a file, a table, or {item: title}.
        user_features: A table of facts about each user, ids first.
        item_features: The same for items.
    """
    arguments = locals()
    extraction, how = Extraction.pick(arguments), Training.pick(arguments)
    if items is None:
        items = bundled_titles(ratings, extraction.reading)
    extras = Extras.read(items, user_features, item_features, extraction.reading)
    from igmc.training.stages import train_from_ratings

    with _folder(out) as folder:
        result = train_from_ratings(ratings, test, folder, extraction, how, extras)
    return open_model(result, how.running)


@public(ReadSettings, *TRAIN_GROUPS)
def train(
    shards: Location,
    out: Location | None = None,
    *,
    items: Source | None = None,
    user_features: Source | None = None,
    item_features: Source | None = None,
    skip_bad_rows: bool = ReadSettings.skip_bad_rows,
    encoding: str | None = ReadSettings.encoding,
    separator: str | None = ReadSettings.separator,
    decimal: str | None = ReadSettings.decimal,
    epochs: int | ByPreset = BY_PRESET,
    batch_size: int | ByPreset = BY_PRESET,
    lr: float | ByPreset = BY_PRESET,
    lr_step: int | ByPreset | None = BY_PRESET,
    edge_dropout: float | ByPreset = BY_PRESET,
    dropout: float | ByPreset = BY_PRESET,
    arr: float = TrainSettings.arr,
    snapshot_every: int | ByPreset | None = BY_PRESET,
    layers: int | ByPreset = BY_PRESET,
    pooling: str = TrainSettings.pooling,
    start: str | ByPreset = BY_PRESET,
    seed: int = TrainSettings.seed,
    threads: int | None = DeviceSettings.threads,
    device: str = DeviceSettings.device,
    overwrite: bool = OutputSettings.overwrite,
) -> Model:
    """Trains on the shards that `extract` wrote. Under torchrun, every rank gets the model.

    Args:
        shards: Their folder.
        out: A folder to save the model in. An interrupted call resumes there.
        items: Item titles, shown in results: a file, a table, or {item: title}.
        user_features: A table of facts about each user, ids first.
        item_features: The same for items.
    """
    arguments = locals()
    how, reading = Training.pick(arguments), ReadSettings.pick(arguments)
    extras = Extras.read(items, user_features, item_features, reading)
    from igmc.training.stages import train_from_shards

    with _folder(out) as folder:
        result = train_from_shards(shards, folder, how, extras)
    return open_model(result, how.running)


@contextmanager
def _folder(out: Location | None) -> Iterator[Location]:
    if out is not None:
        yield out
        return
    with TemporaryDirectory(prefix="igmc-") as scratch:
        yield scratch
