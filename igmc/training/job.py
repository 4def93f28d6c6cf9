"""The training stage: a shard folder in, a committed model folder out."""

import math
import time
from dataclasses import asdict
from typing import Any

import torch

from igmc.folders.reader import FolderReader, encode_json
from igmc.folders.writer import FolderWriter, describe_run
from igmc.nn.content import Content
from igmc.nn.ensemble import PRETRAINED, Ensemble
from igmc.nn.layers import Architecture
from igmc.nn.network import Network, torch_threads
from igmc.ratings.scale import Scale
from igmc.ratings.split import SPLITS, TEST, TRAIN, VALID
from igmc.ratings.stored import RATINGS_FILE, TITLES_FILE, encode_ratings
from igmc.runtime import log, progress
from igmc.shards.folder import ShardFolder
from igmc.shards.format import TRAINING_SPLITS
from igmc.training.extras import Extras
from igmc.training.loop import Trainer
from igmc.training.metrics import score_baselines, score_split
from igmc.training.settings import METRICS_FILE, TrainSettings
from igmc.training.team import Team

CHECKPOINT_SECONDS = 20.0


def describe_training(
    shards_run: dict[str, Any], settings: TrainSettings, extras: Extras
) -> dict[str, Any]:
    extraction = dict(shards_run["settings"])
    extraction["seed of extraction"] = extraction.pop("seed")
    inputs = shards_run["inputs"] | extras.fingerprints()
    return describe_run("model", extraction | asdict(settings), inputs)


def untrained_model(
    shards: ShardFolder,
    settings: TrainSettings,
    device: torch.device,
    content: tuple[Content, Content] = Ensemble.content,
) -> Ensemble:
    guided, width = shards.settings.guided, sum(side.width for side in content)
    network = Network(Architecture(*shards.shape, settings.layers, guided, settings.pooling, width))
    network.randomise(settings.seed, as_published=not guided)
    if guided and settings.start == "pretrained":
        [pretrained] = Ensemble.read(
            FolderReader(PRETRAINED, "model"), torch.device("cpu")
        ).networks
        if pretrained.architecture == network.architecture:
            network = pretrained
    output = _output_units(shards.scale, guided)
    networks = [network.to(device)]
    return Ensemble(networks, shards.settings, shards.scale, output, asdict(settings), content)


def _output_units(scale: Scale, guided: bool) -> tuple[float, float]:
    """The paper predicts raw ratings, which its rate can reach only on scales like its own."""
    is_usual = max(-scale.low, scale.high) <= 100 and scale.spread >= 0.1
    return (0.0, 1.0) if is_usual and not guided else (scale.mean, scale.spread)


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
    model = untrained_model(shards, settings, team.device, extras.content)
    if model.uses_content:
        extras.check_ids(shards.ratings()[0])
    trainer = Trainer(model, shards, settings, team, threads)
    if checkpoint := team.broadcast(folder.read_checkpoint() if folder else b""):
        trainer.state.restore(checkpoint)
        log.info(f"Resuming from the checkpoint at step {trainer.state.step:,}.")
    with torch_threads(trainer.state.network, threads):
        _take_steps(trainer, folder)

    model = trainer.trained()
    scored = [part for part in (VALID, TEST) if shards.rows(SPLITS[part])]
    metrics: dict[str, Any] = {
        SPLITS[part]: score_split(model, shards, SPLITS[part], team, threads) for part in scored
    }
    if not folder:
        return
    ratings, parts = shards.ratings()
    if scored:
        held_out = ratings.take(parts == scored[-1])
        metrics["baselines"] = score_baselines(ratings.take(parts == TRAIN), held_out)
    metrics["train"] = {"pairs": shards.rows("train"), "ratings": int((parts == TRAIN).sum())}
    if shards.manifest["inputs"]["test ratings"]:
        ratings = ratings.take(parts != TEST)
    rest = {RATINGS_FILE: encode_ratings(ratings), METRICS_FILE: encode_json(metrics)}
    if extras.titles is not None:
        rest[TITLES_FILE] = extras.titles
    for name, file in (model.files() | rest).items():
        folder.put(name, file)
    folder.commit()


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
                    valid = score_split(
                        trainer.model, shards, "valid", trainer.team, trainer.threads
                    )
                    status += f", valid RMSE {valid['rmse']:.4f}"
                bar.set_postfix_str(status, refresh=False)
            is_due = time.monotonic() - saved_at > CHECKPOINT_SECONDS or epoch == settings.epochs
            if folder and is_due and math.isfinite(state.network.output_bias.item()):
                folder.write_checkpoint(state.checkpoint())
                saved_at = time.monotonic()
