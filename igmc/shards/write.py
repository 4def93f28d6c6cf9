"""The extraction stage: a plan in, a committed shard folder out."""

import shutil
from contextlib import closing
from dataclasses import asdict

from igmc.errors import IgmcError
from igmc.evidence.features import NO_FEATURES, companion_tables
from igmc.folders.files import Files
from igmc.folders.reader import encode_json
from igmc.folders.writer import FolderWriter
from igmc.locations import Location
from igmc.ratings.stored import RATINGS_FILE, encode_ratings, encode_table
from igmc.runtime import log, progress
from igmc.shards.format import ENCODINGS_FILE, encode_shard
from igmc.shards.lists import ListTask
from igmc.shards.maker import Engine, Job, ShardMaker, Task, finished_entry, run_locally
from igmc.shards.plan import SHARD_BYTES, Plan
from igmc.subgraphs.graph import build_graph

SAMPLE_SIZES = (8, 128)  # the small sample shows whether the large one fits in memory
RATING_BYTES = 8  # a generous guess at one row of ratings.parquet
EXAMPLE_BYTES = 5000  # and at one list example


def write_shards(
    plan: Plan, out: Location, threads: int, overwrite: bool, engine: Engine = run_locally
) -> None:
    with FolderWriter(out, plan.run, overwrite) as folder:
        files = folder.files
        if folder.is_finished:
            log.info(f"{files.show('')} is already complete.")
            return
        graph = build_graph(plan.training_ratings(), plan.scale, threads=threads)
        encodings, features = plan.features
        ids = plan.user_ids, plan.ratings.item_ids
        guiding = features if plan.recipe.uses_context else NO_FEATURES
        job = Job(files, graph, plan.settings, *ids, plan.scale, guiding)
        packed_bytes, stored_bytes = (
            _bytes_per_subgraph(plan, job, threads) if plan.rows else (1, 0)
        )

        # In a large graph the lists take longest, and at the end they would leave threads idle.
        tasks: list[Task] = [*plan.list_tasks(folder.tag), *plan.tasks(folder.tag, packed_bytes)]
        pending = []
        for task in tasks:
            if entry := finished_entry(job, task, (folder.earlier or {}).get("files", {})):
                folder.add(task.name, entry)
            else:
                pending.append(task)
        if len(pending) < len(tasks):
            log.info(f"Resuming: {len(tasks) - len(pending)} of {len(tasks)} shards are done.")
        total, left = (sum(task.rows for task in some) for some in (tasks, pending))
        sizes = (
            t.rows * (EXAMPLE_BYTES if isinstance(t, ListTask) else stored_bytes) for t in pending
        )
        _check_space(files, sum(sizes) + len(plan.ratings) * RATING_BYTES)

        with (
            progress("Extracting", total, done=total - left) as bar,
            closing(engine(job, pending, threads)) as results,
        ):
            for task, entry in results:
                folder.add(task.name, entry)
                bar.update(task.rows)
        folder.put(RATINGS_FILE, encode_ratings(plan.ratings, plan.parts))
        if any(features):
            folder.put(ENCODINGS_FILE, encode_json([*map(asdict, encodings)]))
        for name, table in companion_tables(None, features).items():
            folder.put(name, encode_table(table))
        folder.commit(scale=asdict(plan.scale))


def _bytes_per_subgraph(plan: Plan, job: Job, threads: int) -> tuple[float, float]:
    """One draw in memory, and all on disk, from the first few of the shuffled training pairs."""
    maker = ShardMaker(job)
    for size in SAMPLE_SIZES:
        sample = maker.table(plan.task("", "train", plan.rows["train"][:size], size), threads)
        if sample.nbytes * SAMPLE_SIZES[1] > SHARD_BYTES * size:
            break
    return sample["subgraph"].nbytes / len(sample), len(encode_shard(sample, size)) / len(sample)


def _check_space(files: Files, needed: float) -> None:
    log.info(f"The shards will take about {needed / 1e6:,.1f} MB.")
    if files.is_local and needed > (free := shutil.disk_usage(files.root).free):
        raise IgmcError(
            f"the shards need about {needed / 1e6:,.1f} MB, and {files.show('')} has "
            f"{free / 1e6:,.1f} MB free: make room, or lower --max-nodes-per-hop, --max-edges, "
            "--draws or --max-train-pairs"
        )
