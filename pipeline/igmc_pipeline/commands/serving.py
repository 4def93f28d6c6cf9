"""predict, recommend, explain, draw, evaluate and export."""

from collections.abc import Iterable
from typing import TYPE_CHECKING, Any

import click
import pyarrow as pa

import igmc
from igmc.errors import IgmcError
from igmc.model.stored import PRETRAINED
from igmc.reading.companions import read_pairs
from igmc.reading.lists import read_ids
from igmc.reading.settings import ReadSettings
from igmc.reading.write import check_destination, write_table
from igmc.runtime import DeviceSettings, OutputSettings
from igmc_pipeline.options import Command, Function, json_flag, settings_flags
from igmc_pipeline.printing import evaluation_summary, explanation_summary, show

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
        ("--user-features", "Facts about users, for a model that was trained with them."),
        ("--item-features", "Facts about items, for a model that was trained with them."),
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


@click.command(cls=Command)
@click.argument("model")
@click.argument("pairs")
@out_flag
@model_flags
@json_flag
def predict(pairs: str, out: str | None, as_json: bool, **options: Any) -> None:
    """Predict the rating of each (user, item) pair in a file."""
    check_output(out, as_json)
    model, reading = open_model(**options)
    if options["add"] or options["ratings"]:
        reading.pop("layout", None)  # it describes those files
    table = model.predict_table(*read_pairs(pairs, ReadSettings(**reading)))
    emit("predictions", [table], out, as_json)


@click.command(cls=Command)
@click.argument("model")
@click.option("--user", metavar="ID", help="A user that the ratings hold.")
@click.option("--history", metavar="FILE", help="Items and ratings of someone new.")
@click.option("--all-users", is_flag=True, help="A list for every user.")
@length_flag("Items in a list.")
@out_flag
@model_flags
@json_flag
def recommend(
    user: str | None,
    history: str | None,
    all_users: bool,
    n: int,
    out: str | None,
    as_json: bool,
    **options: Any,
) -> None:
    """List the best items that a user has not rated."""
    if (user is not None) + (history is not None) + all_users != 1:
        raise IgmcError("give exactly one of --user, --history and --all-users")
    check_output(out, as_json)
    model, reading = open_model(**options)
    lists = (
        model.recommend_all(n)
        if all_users
        else [model.recommend(user, n, history=history, **reading)]
    )
    emit("recommendations", lists, out, as_json)


@click.command(cls=Command)
@click.argument("model")
@click.option("--user", required=True, metavar="ID")
@click.option("--item", required=True, metavar="ID")
@click.option("--plot", metavar="FILE", help="Draw the subgraph to a .png, .svg or .pdf file.")
@length_flag("Ratings to print for each side. JSON holds them all.")
@model_flags
@json_flag
def explain(user: str, item: str, plot: str | None, n: int, as_json: bool, **options: Any) -> None:
    """Show which ratings moved a prediction, and by how much."""
    explanation = open_model(**options)[0].explain(user, item)
    if plot:
        explanation.plot(plot)
    show(explanation.to_dict(), as_json, lambda facts: explanation_summary(facts, n))


@click.command(cls=Command)
@click.argument("model")
@click.argument("test")
@click.option("--out", required=True, metavar="FILE", help="A .png, .svg or .pdf file.")
@model_flags
def draw(test: str, out: str, **options: Any) -> None:
    """Draw the subgraphs of the five highest and the five lowest predictions in a ratings file."""
    model, reading = open_model(**options)
    write_table(model.plot_extremes(test, out, **reading), None)


@click.command(cls=Command)
@click.argument("model")
@click.argument("test")
@click.option("--ranking", is_flag=True, help="Also measure the recommended lists.")
@length_flag("Items in a list.")
@model_flags
@json_flag
def evaluate(test: str, ranking: bool, n: int, as_json: bool, **options: Any) -> None:
    """Score held-out ratings, beside the baselines."""
    model, reading = open_model(**options)
    show(model.evaluate(test, ranking=ranking, n=n, **reading), as_json, evaluation_summary)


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
