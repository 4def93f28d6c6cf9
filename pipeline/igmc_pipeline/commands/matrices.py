"""complete."""

from typing import Any

import click

import igmc
from igmc.completion.learning import FillSettings
from igmc.completion.report import summary
from igmc.reading.settings import TABLE_FLAGS, ReadSettings
from igmc_pipeline.options import Command, json_flag, settings_flags
from igmc_pipeline.printing import show


@click.command(cls=Command)
@click.argument("sheet")
@click.option(
    "--out",
    required=True,
    metavar="FILE",
    help="With the suffix of SHEET, or as .csv, .tsv, .xlsx, .parquet, .json or .npy.",
)
@click.option(
    "--interval",
    type=float,
    metavar="SHARE",
    help="Also write NAME.low and NAME.high, between which a value lies with this chance.",
)
@settings_flags(ReadSettings, only=("layout", "no_labels", "skip_columns", "unrated", *TABLE_FLAGS))
@settings_flags(FillSettings)
@json_flag
def complete(sheet: str, out: str, as_json: bool, **options: Any) -> None:
    """Fill the holes of a matrix, and report the error on hidden known cells."""
    show(igmc.complete(sheet, out, report=True, **options).report, as_json, summary)
