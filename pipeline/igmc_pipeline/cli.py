"""The `igmc` command. igmc-extract, igmc-train and igmc-bench are three of its subcommands."""

import atexit
import gc

import click

from igmc_pipeline.commands.bench import bench
from igmc_pipeline.commands.experiments import download, reproduce
from igmc_pipeline.commands.serving import draw, evaluate, explain, export, predict, recommend
from igmc_pipeline.commands.stages import extract, fit, train
from igmc_pipeline.commands.tools import demo, inspect, pretrain

# Collecting among torch's many objects, as it loads and at exit, takes a third of a short command.
gc.set_threshold(100_000)
atexit.register(gc.freeze)

STAGES = extract, train, fit
SERVING = predict, recommend, explain, draw, evaluate, export
TOOLS = inspect, demo, pretrain, bench, download, reproduce


@click.group(commands=[*STAGES, *SERVING, *TOOLS])
@click.version_option(package_name="igmc")
def main() -> None:
    """Predict ratings, also for users and items that the model never trained on."""
