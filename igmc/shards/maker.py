"""Makes one shard. A task is deterministic, so any engine may run it, and run it again."""

from collections.abc import Callable, Generator
from concurrent.futures import ThreadPoolExecutor, as_completed
from typing import Any, NamedTuple

import pyarrow as pa
import pyarrow.compute as pc

from igmc.evidence.features import NO_FEATURES, BothFeatures, context_of
from igmc.folders.files import Files
from igmc.folders.writer import Entry, file_entry
from igmc.lists.candidates import Finder
from igmc.lists.examples import make_examples
from igmc.ratings.arrays import from_numpy
from igmc.ratings.scale import Scale
from igmc.shards.format import THINNED_SIDES, encode_shard, open_shard, shard_schema
from igmc.shards.lists import LISTS, SCHEMA, ListTask, examples_table
from igmc.shards.plan import ShardTask
from igmc.subgraphs.extractor import Extractor
from igmc.subgraphs.graph import GraphArrays
from igmc.subgraphs.settings import SubgraphSettings


class Job(NamedTuple):
    """What the tasks of one extraction share."""

    files: Files
    graph: GraphArrays
    settings: SubgraphSettings
    user_ids: pa.StringArray
    item_ids: pa.StringArray
    scale: Scale
    features: BothFeatures = NO_FEATURES  # for the guide


type Task = ShardTask | ListTask
# Runs tasks with so many threads, and yields each with its manifest entry as it ends.
type Engine = Callable[[Job, list[Task], int], Generator[tuple[Task, Entry]]]


class ShardMaker:
    def __init__(self, job: Job) -> None:
        self.job = job
        self.graph = job.graph.open()
        self.finder = Finder(self.graph, job.scale)
        self.context = context_of(job.scale, job.features)

    def table(self, task: Task, threads: int = 1) -> pa.Table:
        if isinstance(task, ListTask):
            catalogue = len(self.job.item_ids)
            examples = make_examples(self.finder, self.graph, catalogue, task.quizzes, threads)
            return examples_table(examples, self.job.user_ids)
        users, items, ratings = task.pairs
        draws = [
            Extractor(self.graph, draw, THINNED_SIDES.get(task.split), self.context).extract(
                users, items, threads, task.times
            )
            for draw in self.job.settings.each_draw()
        ]
        ids = self.job.user_ids.take(from_numpy(users)), self.job.item_ids.take(from_numpy(items))
        sizes = draws[0].num_users, draws[0].num_items, draws[0].num_edges
        numbers = [from_numpy(ratings), *map(from_numpy, sizes)]
        packed = [draw.subgraphs.to_arrow() for draw in draws]
        return pa.Table.from_arrays([*ids, *numbers, *packed], schema=shard_schema(len(draws)))

    def make(self, task: Task) -> Entry:
        table = self.table(task)
        content = encode_shard(table, task.rows_per_group)
        self.job.files.write(task.name, content)
        return shard_entry(task, table, content)


def shard_entry(task: Task, table: pa.Table, content: pa.Buffer) -> Entry:
    if isinstance(task, ListTask):
        return {"split": LISTS, "rows": table.num_rows, **file_entry(content)}
    edges = table["num_edges"]
    return {
        "split": task.split,
        "rows": table.num_rows,
        "rows_per_group": task.rows_per_group,
        "edges": pc.sum(edges).as_py(),
        "max_edges": pc.max(edges).as_py(),
        **file_entry(content),
    }


def finished_entry(job: Job, task: Task, listed: dict[str, Any]) -> Entry | None:
    """The entry of a shard that an earlier attempt left whole."""
    if not job.files.exists(task.name):
        return None
    content = job.files.read(task.name)
    try:
        table = open_shard(pa.BufferReader(content)).read()
    except OSError, pa.ArrowException:
        return None
    if isinstance(task, ListTask):
        is_whole = table.schema == SCHEMA
    else:
        is_whole = table.schema == shard_schema(job.settings.draws)
        is_whole = is_whole and table["rating"] == pa.chunked_array([task.pairs[2]])
    if not is_whole:
        return None
    entry = shard_entry(task, table, content)
    return entry if listed.get(task.name, entry) == entry else None


def run_locally(job: Job, tasks: list[Task], threads: int) -> Generator[tuple[Task, Entry]]:
    maker = ShardMaker(job)
    pool = ThreadPoolExecutor(threads)
    try:
        running = {pool.submit(maker.make, task): task for task in tasks}
        for future in as_completed(running):
            yield running[future], future.result()
    finally:
        pool.shutdown(cancel_futures=True)
