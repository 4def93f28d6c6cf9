"""`igmc.extract`: ratings in, shards out. Nothing here imports torch."""

from dataclasses import dataclass
from typing import Any

from igmc.locations import Location
from igmc.ratings.split import SplitSettings
from igmc.reading.read import read_ratings
from igmc.reading.settings import ReadSettings
from igmc.runtime import OutputSettings, ThreadSettings
from igmc.settings import Settings, setting, sort_options
from igmc.shards.folder import ShardFolder
from igmc.shards.maker import Engine, run_locally
from igmc.shards.plan import PairSettings, Plan
from igmc.shards.write import write_shards
from igmc.subgraphs.settings import SubgraphSettings


@dataclass(frozen=True)
class EngineSettings(Settings):
    engine: str = setting("local", "What runs the shard tasks.", choices=("local", "ray"))

    def runner(self) -> Engine:
        if self.engine == "local":
            return run_locally
        from igmc.shards.on_ray import run_on_ray

        return run_on_ray


PLAN_GROUPS = ReadSettings, SplitSettings, SubgraphSettings, PairSettings
EXTRACT_GROUPS = *PLAN_GROUPS, EngineSettings, ThreadSettings, OutputSettings


def make_plan(ratings: Any, test: Any, *options: dict[str, Any]) -> Plan:
    """`options` holds those of each of PLAN_GROUPS."""
    reading, split = ReadSettings(**options[0]), SplitSettings(**options[1])
    subgraphs, pairs = SubgraphSettings.with_defaults(**options[2]), PairSettings(**options[3])
    training = read_ratings(ratings, reading)
    held_out = None if test is None else read_ratings(test, reading, partial=True)
    return Plan(training, held_out, split, subgraphs, pairs)


def extract(ratings: Any, out: Location, *, test: Any = None, **options: Any) -> dict[str, Any]:
    """Writes the enclosing subgraph of each rating to a shard folder, and describes that folder.

    `ratings` and `test` are paths, tables or sparse matrices. The options are the flags of
    `igmc extract`, with underscores.
    """
    *planning, engine, threads, output = sort_options(options, *EXTRACT_GROUPS)
    how = ThreadSettings(**threads).thread_count, OutputSettings(**output).overwrite
    runner = EngineSettings(**engine).runner()
    write_shards(make_plan(ratings, test, *planning), out, *how, runner)
    return ShardFolder(out).describe()
