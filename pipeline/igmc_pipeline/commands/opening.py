"""What the commands that use a model share: its flags, opening it, and their result tables."""

from collections.abc import Iterable
from typing import TYPE_CHECKING, Any

import click
import pyarrow as pa

import igmc
from igmc.errors import IgmcError
from igmc.model.stored import PRETRAINED
from igmc.reading.settings import ReadSettings
from igmc.reading.write import check_destination, write_table
from igmc.runtime import DeviceSettings
from igmc_pipeline.options import Function, settings_flags
from igmc_pipeline.printing import show

if TYPE_CHECKING:
    from igmc.serving.model import Model

out_flag = click.option(
    "--out",
    metavar="FILE",
    help="A .csv, .tsv, .parquet, .json or .jsonl file. [default: print CSV]",
)


def length_flag(about: str) -> Any:
    return click.option("-n", default=10, show_default=True, type=click.IntRange(1), help=about)


def model_flags(function: Function) -> Function:
    function = settings_flags(ReadSettings, DeviceSettings)(function)
    for name, about in [
        ("--user-features", "Facts about users, such as new ones."),
        ("--item-features", "Facts about items, such as new ones."),
        ("--items", "Item titles, shown in results."),
        ("--ratings", "Other ratings, on any scale, in place of the model's."),
        ("--add", "More ratings, on top of the model's."),
    ]:
        function = click.option(name, metavar="FILE", help=about)(function)
    return function


def open_model(
    model: str, add: str | None, ratings: str | None, **options: Any
) -> tuple[Model, dict[str, Any]]:
    """The model, and the flags for reading the command's other files."""
    if model == "pretrained" and ratings is None:
        raise IgmcError("the pretrained model holds no ratings: give it yours with --ratings")
    opened = igmc.load(PRETRAINED if model == "pretrained" else model, ratings, **options)
    reading = {name: options[name] for name in options.keys() & vars(ReadSettings())}
    return (opened if add is None else opened.with_ratings(add, **reading)), reading


def check_output(out: str | None, as_json: bool) -> None:
    if out and as_json:
        raise IgmcError("--json prints its result: for a JSON file, end --out in .json")
    if out:
        check_destination(out)


def emit(name: str, tables: Iterable[pa.Table], out: str | None, as_json: bool) -> None:
    if as_json:
        show({name: [row for table in tables for row in table.to_pylist()]}, True, str)
    else:
        write_table(tables, out)
