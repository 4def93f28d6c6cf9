"""The `igmc` command. igmc-extract, igmc-train and igmc-bench are three of its subcommands."""

import click

from igmc_pipeline.commands.bench import bench
from igmc_pipeline.commands.serving import evaluate, explain, export, predict, recommend
from igmc_pipeline.commands.stages import extract, fit, train
from igmc_pipeline.commands.tools import demo, inspect, pretrain


@click.group(
    commands=[
        extract,
        train,
        fit,
        predict,
        recommend,
        explain,
        evaluate,
        export,
        inspect,
        demo,
        pretrain,
        bench,
    ]
)
@click.version_option(package_name="igmc")
def main() -> None:
    """Predict ratings, also for users and items that the model never trained on."""
