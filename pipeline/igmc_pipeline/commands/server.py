"""serve and export."""

from typing import Any

import click

from igmc.reading.lists import read_ids
from igmc.reading.settings import ReadSettings
from igmc.runtime import OutputSettings
from igmc_pipeline.commands.opening import model_flags, open_model
from igmc_pipeline.options import Command, settings_flags


@click.command(cls=Command)
@click.argument("model")
@click.option("--out", required=True, metavar="MODEL", help="The folder to write.")
@click.option("--weights-only", is_flag=True, help="Leave the ratings out, for sharing.")
@click.option("--without-users", metavar="FILE", help="Users to leave out, one id in each row.")
@click.option("--without-items", metavar="FILE", help="Items to leave out, one id in each row.")
@model_flags
@settings_flags(OutputSettings)
def export(out: str, weights_only: bool, overwrite: bool = False, **options: Any) -> None:
    """Save a copy of a model: with added or other ratings, with fewer, or without any."""
    lists = {side: options.pop(f"without_{side}s") for side in ("user", "item")}
    model, reading = open_model(**options)
    if leaving := {
        f"{side}s": read_ids(source, side, ReadSettings(**reading))
        for side, source in lists.items()
        if source is not None
    }:
        model = model.without(**leaving)
    model.save(out, ratings=not weights_only, overwrite=overwrite)
