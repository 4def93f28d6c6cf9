"""The `igmc` command. igmc-extract, igmc-train and igmc-bench are three of its subcommands."""

import click

from igmc_pipeline.commands.stages import extract, fit, train


@click.group(commands=[extract, train, fit])
@click.version_option(package_name="igmc")
def main() -> None:
    """Predict ratings, also for users and items that the model never trained on."""
