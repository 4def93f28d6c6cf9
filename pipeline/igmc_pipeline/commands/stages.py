"""extract, train and fit."""

from typing import Any

import click

import igmc
from igmc import extraction
from igmc.reading.settings import TABLE_FLAGS, ReadSettings
from igmc.training.settings import TRAIN_GROUPS
from igmc_pipeline.options import Command, Function, json_flag, settings_flags
from igmc_pipeline.printing import metrics_summary, shard_summary, show

test_flag = click.option("--test", metavar="FILE", help="Test on these, not on a held-out share.")
model_flag = click.option("--out", required=True, metavar="MODEL", help="The folder to write.")


def feature_flags(function: Function) -> Function:
    for side in ("item", "user"):
        about = (
            f"A table of facts about each {side}, ids first: tags, categories, numbers, vectors."
        )
        function = click.option(f"--{side}-features", metavar="FILE", help=about)(function)
    return function


def table_flags(function: Function) -> Function:
    titles = click.option("--items", metavar="FILE", help="Item titles, shown in results.")
    return titles(feature_flags(function))


@click.command(cls=Command)
@click.argument("ratings")
@click.option("--out", required=True, metavar="SHARDS", help="The folder to write.")
@test_flag
@feature_flags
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
    show(igmc.train(shards, out, **options).report, as_json, metrics_summary)


@click.command(cls=Command)
@click.argument("ratings")
@model_flag
@test_flag
@table_flags
@settings_flags(*extraction.EXTRACT_GROUPS, *TRAIN_GROUPS)
@json_flag
def fit(ratings: str, out: str, as_json: bool, **options: Any) -> None:
    """Extract and train in one go."""
    show(igmc.fit(ratings, out, **options).report, as_json, metrics_summary)
