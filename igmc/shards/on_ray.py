"""Runs shard tasks on a Ray cluster. Scheduling and retries are Ray's own."""

from collections.abc import Generator
from functools import lru_cache
from itertools import islice
from typing import Any

from igmc.errors import IgmcError, missing_extra
from igmc.folders.writer import Entry
from igmc.shards.maker import Job, ShardMaker
from igmc.shards.plan import ShardTask

with missing_extra("ray"):
    import ray

MAX_IN_FLIGHT = 1024


@lru_cache(maxsize=1)
def _maker(job: Any) -> ShardMaker:
    """Once in each worker. The graph's arrays stay in the node's object store."""
    return ShardMaker(ray.get(job))


@ray.remote(max_retries=5)
def _make(wrapped_job: list[Any], task: ShardTask) -> Entry:
    return _maker(wrapped_job[0]).make(task)


def run_on_ray(
    job: Job, tasks: list[ShardTask], threads: int, most: int | None = None
) -> Generator[tuple[ShardTask, Entry]]:
    """Uses the cluster that the program joined or that RAY_ADDRESS names, or starts a local one.

    A task takes one thread, and `most` run at once. By default that is Ray's to decide, since
    `threads` counts this machine alone.
    """
    running: dict[Any, ShardTask] = {}
    try:
        if not ray.is_initialized():
            ray.init(include_dashboard=False)
        shared, waiting = ray.put(job), iter(tasks)
        while True:
            for task in islice(waiting, (most or MAX_IN_FLIGHT) - len(running)):
                running[_make.remote([shared], task)] = task
            if not running:
                return
            [result], _ = ray.wait(list(running))
            task, entry = running.pop(result), ray.get(result)
            if not job.files.exists(task.name):
                raise IgmcError(
                    f"a worker wrote {job.files.show(task.name)} where this machine cannot see it: "
                    "--out must be a shared folder or an object store"
                )
            yield task, entry
    except (ray.exceptions.RayError, ConnectionError) as error:
        raise IgmcError(f"Ray failed: {getattr(error, 'cause', error)}") from error
    finally:
        for result in running:
            ray.cancel(result)
