"""extract, train and fit."""

from typing import Any

import click

from igmc import extraction
from igmc.folders.reader import FolderReader
from igmc.reading.settings import TABLE_FLAGS, ReadSettings
from igmc.training.settings import METRICS_FILE, TRAIN_GROUPS
from igmc_pipeline.options import Command, Function, json_flag, settings_flags
from igmc_pipeline.printing import metrics_summary, shard_summary, show

test_flag = click.option("--test", metavar="FILE", help="Test on these, not on a held-out share.")
model_flag = click.option("--out", required=True, metavar="MODEL", help="The folder to write.")


def table_flags(function: Function) -> Function:
    for side in ("item", "user"):
        about = f"A table of facts about each {side}, ids first, to add to the readout."
        function = click.option(f"--{side}-features", metavar="FILE", help=about)(function)
    return click.option("--items", metavar="FILE", help="Item titles, shown in results.")(function)


def show_metrics(model: str, as_json: bool) -> None:
    show(FolderReader(model, "model").read_json(METRICS_FILE), as_json, metrics_summary)


@click.command(cls=Command)
@click.argument("ratings")
@click.option("--out", required=True, metavar="SHARDS", help="The folder to write.")
@test_flag
@settings_flags(*extraction.EXTRACT_GROUPS)
@json_flag
def extract(ratings: str, out: str, as_json: bool, **options: Any) -> None:
    """Cut the subgraph around each rating, and write Parquet shards."""
    show(extraction.extract(ratings, out, **options), as_json, shard_summary)


@click.command(cls=Command)
@click.argument("shards")
@model_flag
@table_flags
@settings_flags(ReadSettings, only=TABLE_FLAGS)
@settings_flags(*TRAIN_GROUPS)
@json_flag
def train(shards: str, out: str, as_json: bool, **options: Any) -> None:
    """Train a model on shards, and score it on their test split."""
    from igmc.training.stages import train_from_shards

    train_from_shards(shards, out, **options)
    show_metrics(out, as_json)


@click.command(cls=Command)
@click.argument("ratings")
@model_flag
@test_flag
@table_flags
@settings_flags(*extraction.EXTRACT_GROUPS, *TRAIN_GROUPS)
@json_flag
def fit(ratings: str, out: str, as_json: bool, **options: Any) -> None:
    """Extract and train in one go."""
    from igmc.training.stages import train_from_ratings

    train_from_ratings(ratings, out, **options)
    show_metrics(out, as_json)
