"""predict, explain, draw and evaluate."""

from typing import Any

import click

from igmc.reading.companions import read_timed_pairs
from igmc.reading.settings import ReadSettings
from igmc.reading.write import write_table
from igmc_pipeline.commands.opening import (
    check_output,
    emit,
    length_flag,
    model_flags,
    open_model,
    out_flag,
)
from igmc_pipeline.options import Command, json_flag
from igmc_pipeline.printing import evaluation_summary, explanation_summary, show

share = click.FloatRange(0, 1, min_open=True, max_open=True)
ranking_flag = click.option(
    "--ranking", is_flag=True, help="Also measure the lists, as is always done for events."
)


@click.command(cls=Command)
@click.argument("model")
@click.argument("pairs")
@click.option(
    "--interval",
    type=share,
    metavar="SHARE",
    help="Add low and high: the narrowest interval with this chance, such as 0.8.",
)
@click.option(
    "--at-least",
    type=float,
    metavar="RATING",
    help="Add probability: the chance of this rating or a higher one.",
)
@out_flag
@model_flags
@json_flag
def predict(pairs: str, out: str | None, as_json: bool, **options: Any) -> None:
    """Predict the rating of each (user, item) pair in a file, at its time if it has one."""
    check_output(out, as_json)
    asked = {name: options.pop(name) for name in ("interval", "at_least")}
    model, reading = open_model(**options)
    if options["add"] or options["ratings"]:
        reading.pop("layout", None)  # it describes those files
    table = model.predict_table(*read_timed_pairs(pairs, ReadSettings(**reading)), **asked)
    emit("predictions", [table], out, as_json)


@click.command(cls=Command)
@click.argument("model")
@click.option("--user", required=True, metavar="ID")
@click.option("--item", required=True, metavar="ID")
@click.option(
    "--time", metavar="TIME", help="When it was rated, in the form of the ratings' times."
)
@click.option("--plot", metavar="FILE", help="Draw the effects to a .png, .svg or .pdf file.")
@length_flag("Ratings to print and draw for each side. JSON holds them all.")
@model_flags
@json_flag
def explain(plot: str | None, n: int, as_json: bool, **options: Any) -> None:
    """Show which ratings moved a prediction, and by how much."""
    pair = [options.pop(name) for name in ("user", "item", "time")]
    explanation = open_model(**options)[0].explain(*pair)
    if plot:
        explanation.plot(plot, n)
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
@ranking_flag
@length_flag("Items in a list.")
@click.option(
    "--interval",
    type=share,
    default=0.8,
    show_default=True,
    metavar="SHARE",
    help="The chance that the intervals to measure should hold.",
)
@click.option(
    "--replay", is_flag=True, help="Go in time order, adding each rating once it is predicted."
)
@click.option("--report", metavar="FILE", help="Also write an .html page, with more figures.")
@model_flags
@json_flag
def evaluate(test: str, as_json: bool, **options: Any) -> None:
    """Score held-out ratings, beside the baselines."""
    asked = {name: options.pop(name) for name in ("ranking", "n", "interval", "replay", "report")}
    model, reading = open_model(**options)
    show(model.evaluate(test, **asked, **reading), as_json, evaluation_summary)
