"""Training into a model folder, from shards or straight from ratings."""

from collections.abc import Callable
from contextlib import nullcontext
from typing import Any

from igmc.errors import IgmcError
from igmc.extraction import PLAN_GROUPS, EngineSettings, make_plan
from igmc.folders.writer import FolderWriter
from igmc.locations import Location
from igmc.reading.settings import TABLE_FLAGS
from igmc.runtime import DeviceSettings, OutputSettings, log
from igmc.settings import sort_options
from igmc.shards.folder import ShardFolder
from igmc.shards.format import TRAINING_SPLITS
from igmc.shards.write import write_shards
from igmc.training.extras import Extras
from igmc.training.job import describe_training, train_model
from igmc.training.settings import TRAIN_GROUPS, TrainSettings
from igmc.training.team import join_team, team_size


def train_from_shards(shards: Location, out: Location, **options: Any) -> None:
    extras = Extras.take_from(options)
    rest = {name: value for name, value in options.items() if name not in TABLE_FLAGS}
    given = sort_options(rest, *TRAIN_GROUPS)
    source = ShardFolder(shards)
    _train(source.manifest, source.rows(*TRAINING_SPLITS), lambda _: source, out, extras, *given)


def train_from_ratings(ratings: Any, out: Location, test: Any = None, **options: Any) -> None:
    """The shards lie inside the model's folder until it is finished, so both stages resume."""
    if team_size() > 1:
        raise IgmcError("under torchrun, run igmc-extract first and then igmc-train")
    extras = Extras.take_from(options)
    *planning, engine, training, device, output = sort_options(
        options, *PLAN_GROUPS, EngineSettings, *TRAIN_GROUPS
    )
    TrainSettings(**training)  # a mistake in these should not wait for the extraction
    threads, runner = DeviceSettings(**device).thread_count, EngineSettings(**engine).runner()
    plan = make_plan(ratings, test, *planning)
    run, pairs, plans = plan.run, plan.training_pairs, [plan]
    del plan  # training has no use for its memory

    def extract(folder: FolderWriter | None) -> ShardFolder:
        assert folder is not None
        scratch = folder.files.inside(f"shards-{folder.tag}")
        write_shards(plans.pop(), scratch, threads, overwrite=False, engine=runner)
        return ShardFolder(scratch)

    _train(run, pairs, extract, out, extras, training, device, output)


def _train(
    shards_run: dict[str, Any],
    pairs: int,
    open_shards: Callable[[FolderWriter | None], ShardFolder],
    out: Location,
    extras: Extras,
    *given: dict[str, Any],
) -> None:
    guided = shards_run["settings"]["preset"] == "guided"
    settings = TrainSettings.with_defaults(guided, pairs, **given[0])
    device, output = DeviceSettings(**given[1]), OutputSettings(**given[2])
    run = describe_training(shards_run, settings, extras)
    with (
        join_team(device.device) as team,
        FolderWriter(out, run, output.overwrite) if team.leads else nullcontext() as folder,
    ):
        if team.broadcast(b"finished" if folder and folder.is_finished else b""):
            log.info("The model is already complete.")
            return
        shards = open_shards(folder)
        train_model(shards, folder, settings, extras, team, device.thread_count)
        team.broadcast(b"")  # no rank goes on before the model is there
