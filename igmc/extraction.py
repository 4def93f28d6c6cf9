"""`igmc.extract`: ratings in, shards out. Nothing here imports torch."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Any, Self

from igmc.arguments import Source, public
from igmc.evidence.features import NO_TABLES, Tables, read_tables
from igmc.locations import Location
from igmc.ratings.split import SplitSettings
from igmc.reading.read import read_ratings
from igmc.reading.settings import ReadSettings
from igmc.runtime import OutputSettings, ThreadSettings
from igmc.settings import BY_PRESET, ByPreset, Choice, Settings, setting
from igmc.shards.folder import ShardFolder
from igmc.shards.maker import Engine, run_locally
from igmc.shards.plan import PLAN_GROUPS, PairSettings, Plan
from igmc.shards.write import write_shards
from igmc.subgraphs.settings import SubgraphSettings


@dataclass(frozen=True)
class EngineSettings(Settings):
    engine: str = setting("local", "What runs the shard tasks.", choices=("local", "ray"))

    def runner(self, most_threads: int | None) -> Engine:
        if self.engine == "local":
            return run_locally
        from igmc.shards.on_ray import run_on_ray

        return partial(run_on_ray, most=most_threads)


EXTRACT_GROUPS = ReadSettings, *PLAN_GROUPS, EngineSettings, ThreadSettings, OutputSettings


@dataclass(frozen=True)
class Extraction:
    """A call's options for this stage."""

    reading: ReadSettings
    split: SplitSettings
    subgraphs: SubgraphSettings
    pairs: PairSettings
    engine: EngineSettings

    @classmethod
    def pick(cls, arguments: Mapping[str, Any]) -> Self:
        subgraphs = SubgraphSettings.by_preset(arguments)
        enough = {"max_train_pairs": subgraphs.recipe.enough_pairs}
        return cls(
            ReadSettings.pick(arguments),
            SplitSettings.pick(arguments),
            subgraphs,
            Choice.pick(PairSettings, arguments).completed(enough),
            EngineSettings.pick(arguments),
        )

    def plan(self, ratings: Source, test: Source | None, tables: Tables = NO_TABLES) -> Plan:
        training = read_ratings(ratings, self.reading)
        alike = replace(self.reading, feedback=training.feedback)
        held_out = None if test is None else read_ratings(test, alike, partial=True)
        return Plan(training, held_out, self.split, self.subgraphs, self.pairs, tables)


@public(*EXTRACT_GROUPS)
def extract(
    ratings: Source,
    out: Location,
    *,
    test: Source | None = None,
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
    max_train_pairs: int | None = PairSettings.max_train_pairs,
    list_examples: int = PairSettings.list_examples,
    engine: str = EngineSettings.engine,
    seed: int = SubgraphSettings.seed,
    threads: int | None = ThreadSettings.threads,
    overwrite: bool = OutputSettings.overwrite,
) -> dict[str, Any]:
    """Writes the enclosing subgraph of each rating to a shard folder, and describes that folder.

    Args:
        ratings: A path or URI, a pandas, Polars or Arrow table, an array or a sparse matrix.
        out: The folder to write. An interrupted call resumes there.
        test: Ratings to test on, in place of a held-out share.
        user_features: A table of facts about each user, ids first.
        item_features: The same for items.
    """
    arguments = locals()
    how, running = Extraction.pick(arguments), ThreadSettings.pick(arguments)
    runner = how.engine.runner(running.threads)
    plan = how.plan(ratings, test, read_tables(user_features, item_features, how.reading))
    write_shards(plan, out, running.thread_count, overwrite, runner)
    return ShardFolder(out).describe()
