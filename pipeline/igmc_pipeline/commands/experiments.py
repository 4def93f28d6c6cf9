"""download and reproduce."""

from importlib import import_module
from pathlib import Path
from typing import Any

import click

from igmc.runtime import OutputSettings, ThreadSettings
from igmc_pipeline.experiments import download as sources
from igmc_pipeline.experiments.published import DATASETS, LIST_FILES
from igmc_pipeline.options import Command, json_flag, settings_flags

EXPERIMENTS = {
    **dict.fromkeys(("uncertainty", "untrained"), "public_sets"),
    **dict.fromkeys(("accuracy", "transfer", "sparsity", "ablation", "subgraphs"), "paper"),
    "context": "context",
    **dict.fromkeys(("cold-start", "ranking"), "serving"),
    "lists": "lists.table",
    "imputers": "imputers",
}
MODELS = "guided", "paper", "rivals"
folder = click.Path(file_okay=False, path_type=Path)
data_flag = click.option(
    "--data", type=folder, help="Holds a folder for each data set. [default: the user's cache]"
)


@click.command(cls=Command)
@click.argument("name", type=click.Choice([*DATASETS, "all"]))
@data_flag
def download(name: str, data: Path | None) -> None:
    """Fetch one of the paper's data sets, and print its folder. Its publisher's terms apply."""
    for each in DATASETS if name == "all" else [name]:
        click.echo(sources.download(each, data or sources.cache_folder()))


@click.command(cls=Command)
@click.argument("experiment", type=click.Choice(list(EXPERIMENTS)))
@data_flag
@click.option(
    "--out", type=folder, default="results", show_default=True, help="For reports and models."
)
@click.option(
    "--dataset",
    "chosen",
    type=click.Choice([*DATASETS, *LIST_FILES]),
    multiple=True,
    help="Only these.",
)
@click.option(
    "--model",
    "models",
    type=click.Choice(MODELS),
    multiple=True,
    default=MODELS,
    help="Only these.",
)
@click.option("--seeds", type=click.IntRange(1), help="Runs of each model. [default: 1 to 5]")
@click.option("--epochs", type=click.IntRange(1), help="Cut every run short, to try the command.")
@click.option(
    "--minutes",
    type=click.FloatRange(0),
    default=30,
    show_default=True,
    help="For each run of a rival.",
)
@settings_flags(ThreadSettings, OutputSettings)
@json_flag
def reproduce(experiment: str, data: Path | None, as_json: bool, **options: Any) -> None:
    """Run an experiment, and write JSON, a Markdown table and plots. It resumes if interrupted."""
    from igmc_pipeline.experiments.lab import Lab

    lab = Lab(data or sources.cache_folder(), **options)
    module = import_module(f"igmc_pipeline.experiments.{EXPERIMENTS[experiment]}")
    markdown = getattr(module, experiment.replace("-", "_"))(lab)
    click.echo((lab.out / f"{experiment}.json").read_text() if as_json else markdown, nl=False)
