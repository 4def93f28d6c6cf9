"""Training into a model folder, from shards or straight from ratings."""

from collections.abc import Callable
from contextlib import nullcontext
from typing import Any

from igmc.errors import IgmcError
from igmc.extraction import Extraction
from igmc.folders.reader import FolderReader
from igmc.folders.writer import FolderWriter
from igmc.locations import Location
from igmc.ratings.split import TEST, SplitSettings
from igmc.runtime import log
from igmc.shards.folder import ShardFolder
from igmc.shards.format import TRAINING_SPLITS
from igmc.shards.maker import Engine, run_locally
from igmc.shards.plan import PairSettings, Plan
from igmc.shards.write import write_shards
from igmc.training.extras import Extras
from igmc.training.job import describe_training, train_model
from igmc.training.settings import Training
from igmc.training.team import join_team, team_size


def train_from_shards(
    shards: Location, out: Location, how: Training, extras: Extras
) -> FolderReader:
    source = ShardFolder(shards)
    if extras.are_new_to(source) and source.settings.recipe.uses_context and source.rows("train"):
        if team_size() > 1:
            raise IgmcError("under torchrun, give the features to igmc-extract")
        log.warning("The shards were made without these features, so they are extracted again.")
        return _train_on_plan([_plan_again(source, extras)], out, how, extras, run_locally)
    pairs = source.rows(*TRAINING_SPLITS)
    return _train(source.manifest, pairs, lambda _: source, out, how, extras)


def train_from_ratings(
    ratings: Any, test: Any, out: Location, extraction: Extraction, how: Training, extras: Extras
) -> FolderReader:
    """The shards lie inside the model's folder until it is finished, so both stages resume."""
    if team_size() > 1:
        raise IgmcError("under torchrun, run igmc-extract first and then igmc-train")
    runner = extraction.engine.runner(how.running.threads)
    return _train_on_plan([extraction.plan(ratings, test, extras.tables)], out, how, extras, runner)


def _plan_again(shards: ShardFolder, extras: Extras) -> Plan:
    """The same ratings, split and settings, with other features."""
    (ratings, parts), settings = shards.ratings(), shards.manifest["settings"]
    test = ratings.take(parts == TEST) if shards.manifest["inputs"]["test ratings"] else None
    how = SplitSettings.pick(settings), shards.settings, PairSettings.pick(settings)
    return Plan(ratings, test, *how, extras.tables, parts)


def _train_on_plan(
    plans: list[Plan], out: Location, how: Training, extras: Extras, runner: Engine
) -> FolderReader:
    """The one plan leaves its list once it is carried out: training has no use for its memory."""
    run, pairs, threads = plans[0].run, plans[0].training_pairs, how.running.thread_count

    def extract(folder: FolderWriter | None) -> ShardFolder:
        assert folder is not None
        scratch = folder.files.inside(f"shards-{folder.tag}")
        write_shards(plans.pop(), scratch, threads, overwrite=False, engine=runner)
        return ShardFolder(scratch)

    return _train(run, pairs, extract, out, how, extras)


def _train(
    shards_run: dict[str, Any],
    pairs: int,
    open_shards: Callable[[FolderWriter | None], ShardFolder],
    out: Location,
    how: Training,
    extras: Extras,
) -> FolderReader:
    """The finished folder, read into memory on every rank."""
    settings = how.settings_for(shards_run["settings"]["preset"], pairs)
    run = describe_training(shards_run, settings, extras)
    with (
        join_team(how.running.device) as team,
        FolderWriter(out, run, how.output.overwrite) if team.leads else nullcontext() as folder,
    ):
        if team.broadcast(b"finished" if folder and folder.is_finished else b""):
            log.info("The model is already complete.")
        else:
            threads = how.running.thread_count
            train_model(open_shards(folder), folder, settings, extras, team, threads)
        with team.shared_model(out) as visible:
            return FolderReader(visible, "model")
