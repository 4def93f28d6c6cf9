"""cross-validate."""

from typing import Any

import click

import igmc
from igmc.cross_validation import CROSS_GROUPS
from igmc_pipeline.commands.opening import length_flag
from igmc_pipeline.commands.serving import ranking_flag
from igmc_pipeline.commands.stages import feature_flags
from igmc_pipeline.options import Command, json_flag, settings_flags
from igmc_pipeline.printing import folds_summary, show


@click.command(cls=Command)
@click.argument("ratings")
@ranking_flag
@length_flag("Items in a list.")
@feature_flags
@settings_flags(*CROSS_GROUPS)
@json_flag
def cross_validate(ratings: str, as_json: bool, **options: Any) -> None:
    """Fit and test on each of several folds, beside the baselines."""
    show(igmc.cross_validate(ratings, **options), as_json, folds_summary)
