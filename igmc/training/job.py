"""The training stage: a shard folder in, a committed model folder out."""

import math
import time
from dataclasses import asdict, replace
from typing import Any

import pyarrow as pa

from igmc.evidence.features import NO_FEATURES, companion_tables
from igmc.folders.reader import encode_json
from igmc.folders.writer import FolderWriter
from igmc.model.ensemble import Ensemble
from igmc.model.heads import MEAN
from igmc.model.predictor import Predictor
from igmc.model.stored import METRICS_FILE, encode_ensemble, pretrained_ranker
from igmc.nn.network import torch_threads
from igmc.ratings.split import SPLITS, TEST
from igmc.ratings.stored import RATINGS_FILE, encode_ratings, encode_table
from igmc.runtime import log, progress
from igmc.settings import without_defaults
from igmc.shards.folder import ShardFolder
from igmc.shards.format import TRAINING_SPLITS
from igmc.shards.lists import LISTS
from igmc.shards.plan import PLAN_GROUPS, record_run
from igmc.training.distribution import train_distribution
from igmc.training.extras import Extras
from igmc.training.loop import Trainer
from igmc.training.ranking import train_ranker
from igmc.training.scoring import score_held_out, score_split
from igmc.training.settings import TrainSettings
from igmc.training.start import untrained_model
from igmc.training.team import Team

CHECKPOINT_SECONDS = 20.0


def describe_training(
    shards_run: dict[str, Any], settings: TrainSettings, extras: Extras
) -> dict[str, Any]:
    extraction, training = dict(shards_run["settings"]), asdict(settings)
    changed = {
        "extraction": without_defaults(extraction, *PLAN_GROUPS),
        "training": without_defaults(training, TrainSettings),
    }
    extraction["seed of extraction"] = extraction.pop("seed")
    inputs = shards_run["inputs"] | extras.fingerprints()
    return record_run("model", extraction | training, changed, inputs)


def train_model(
    shards: ShardFolder,
    folder: FolderWriter | None,
    settings: TrainSettings,
    extras: Extras,
    team: Team,
    threads: int,
) -> None:
    """Every rank calls this. Only the leader has a folder."""
    shards.verify()
    encodings, features = extras.features_for(shards)
    model = untrained_model(shards, settings, encodings)
    metrics: dict[str, Any] = {}
    if shards.scale.feedback == "events":
        model = replace(model, snapshots=[], heads={})
    else:
        in_readout = features if model.architecture.features else NO_FEATURES
        trainer = Trainer(model, shards, settings, team, threads, in_readout)
        model, metrics = _train_network(trainer, folder)
    if not folder:
        return
    if shards.rows(LISTS):
        names, examples = shards.list_examples()
        start = pretrained_ranker().with_inputs(names)
        model = replace(model, ranker=train_ranker(start, examples, settings.seed, threads))
        del examples
    ratings, parts = shards.ratings()
    is_from_test_file = (parts == TEST) & bool(shards.manifest["inputs"]["test ratings"])
    rest = {RATINGS_FILE: encode_ratings(ratings.take(~is_from_test_file))}
    splits = {split: ratings.take(parts == part) for part, split in enumerate(SPLITS)}
    del ratings  # large data has no room for both
    pa.default_memory_pool().release_unused()
    if model.snapshots and model.recipe.has_distribution:
        predictor = Predictor(model, threads, str(team.device))
        learned = train_distribution(predictor, in_readout, shards, splits["train"], settings.seed)
        model = replace(model, distribution=learned)
    trained_on = {"pairs": shards.rows("train"), "ratings": len(splits["train"])}
    metrics |= score_held_out(model, splits, threads) | {"train": trained_on}
    rest[METRICS_FILE] = encode_json(metrics)
    rest |= {
        name: encode_table(table)
        for name, table in companion_tables(extras.titles, features).items()
    }
    for name, file in (encode_ensemble(model) | rest).items():
        folder.put(name, file)
    folder.commit()


def _train_network(
    trainer: Trainer, folder: FolderWriter | None
) -> tuple[Ensemble, dict[str, Any]]:
    team, shards = trainer.team, trainer.shards
    if checkpoint := team.broadcast(folder.read_checkpoint() if folder else b""):
        trainer.state.restore(checkpoint)
        log.info(f"Resuming from the checkpoint at step {trainer.state.step:,}.")
    with torch_threads(trainer.threads, beside_kernel=trainer.state.network.uses_kernel):
        _take_steps(trainer, folder)
    predictor = trainer.predictor(trainer.state.snapshots)
    return predictor.ensemble, {
        split: score_split(predictor, trainer.features, shards, split, team)
        for split in ("valid", "test")
        if shards.rows(split)
    }


def _take_steps(trainer: Trainer, folder: FolderWriter | None) -> None:
    state, settings, shards = trainer.state, trainer.settings, trainer.shards
    epoch, position = divmod(state.step, trainer.steps_per_epoch)
    pairs = shards.rows(*TRAINING_SPLITS)
    done = epoch * pairs + position * settings.batch_size
    saved_at = time.monotonic()
    with progress("Training", settings.epochs * pairs, done=done) as bar:
        for count in trainer.run():
            bar.update(count)
            epoch, position = divmod(state.step, trainer.steps_per_epoch)
            if position == 0:
                status = f"epoch {epoch}/{settings.epochs}, loss {trainer.epoch_loss:.4f}"
                if shards.rows("valid"):
                    so_far = trainer.predictor([state.network])
                    valid = score_split(so_far, trainer.features, shards, "valid", trainer.team)
                    status += f", valid RMSE {valid['rmse']:.4f}"
                bar.set_postfix_str(status, refresh=False)
            is_due = time.monotonic() - saved_at > CHECKPOINT_SECONDS or epoch == settings.epochs
            if folder and is_due and math.isfinite(state.network.heads[MEAN].output_bias.item()):
                folder.write_checkpoint(state.checkpoint())
                saved_at = time.monotonic()
