"""recommend, similar and audience."""

from typing import Any

import click

from igmc.errors import IgmcError
from igmc.reading.lists import read_ids
from igmc.reading.settings import ReadSettings
from igmc_pipeline.commands.opening import (
    check_output,
    emit,
    length_flag,
    model_flags,
    open_model,
    out_flag,
)
from igmc_pipeline.options import Command, json_flag

item_flag = click.option("--item", required=True, metavar="ID")


@click.command(cls=Command)
@click.argument("model")
@click.option("--user", metavar="ID", help="A user that the ratings hold.")
@click.option(
    "--history",
    metavar="FILE",
    help="Items, and ratings, of someone new: by id, by title, or as a service exports them.",
)
@click.option("--all-users", is_flag=True, help="A list for every user.")
@length_flag("Items in a list.")
@click.option("--candidates", metavar="FILE", help="Choose among these items alone.")
@click.option("--exclude", metavar="FILE", help="Never list these items.")
@click.option(
    "--novelty", default=0.0, metavar="X", help="Favour less known items: 0 not at all, 1 fully."
)
@click.option("--reasons", is_flag=True, help="Name the user's own items that led to each.")
@click.option(
    "--ignore-times", is_flag=True, help="List what is missing from a history, not what comes next."
)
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
    """List the best items that a user does not have yet."""
    if (user is not None) + (history is not None) + all_users != 1:
        raise IgmcError("give exactly one of --user, --history and --all-users")
    check_output(out, as_json)
    controls = {name: options.pop(name) for name in ("novelty", "reasons", "ignore_times")}
    files = {name: options.pop(name) for name in ("candidates", "exclude")}
    model, reading = open_model(**options)
    for name, file in files.items():
        controls[name] = None if file is None else read_ids(file, "item", ReadSettings(**reading))
    lists = (
        model.recommend_all(n, **controls)
        if all_users
        else [model.recommend(user, n, history=history, **controls, **reading)]
    )
    emit("recommendations", lists, out, as_json)


@click.command(cls=Command)
@click.argument("model")
@item_flag
@length_flag("Items in the list.")
@out_flag
@model_flags
@json_flag
def similar(item: str, n: int, out: str | None, as_json: bool, **options: Any) -> None:
    """List the items most like this one."""
    check_output(out, as_json)
    emit("similar", [open_model(**options)[0].similar(item, n)], out, as_json)


@click.command(cls=Command)
@click.argument("model")
@item_flag
@length_flag("Users in the list.")
@out_flag
@model_flags
@json_flag
def audience(item: str, n: int, out: str | None, as_json: bool, **options: Any) -> None:
    """List the users to tell about this item."""
    check_output(out, as_json)
    emit("audience", [open_model(**options)[0].audience(item, n)], out, as_json)
