"""serve and export."""

from contextlib import closing
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from igmc.errors import IgmcError, missing_extra
from igmc.reading.lists import read_ids
from igmc.reading.settings import ReadSettings
from igmc.runtime import OutputSettings, log
from igmc_pipeline.commands.opening import model_flags, open_model
from igmc_pipeline.options import Command, settings_flags

if TYPE_CHECKING:
    from igmc.serving.model import Model

# As plain text, it would be opened as an input, and a database's URL is none that Arrow knows.
STORE: dict[str, Any] = {"metavar": "FILE|URL", "type": click.UNPROCESSED}
adopt_flag = click.option(
    "--adopt", is_flag=True, help="Use a store that began with a model of other ratings."
)


@click.command(cls=Command)
@click.argument("model")
@click.option("--store", required=True, help="An SQLite file, or a PostgreSQL URL.", **STORE)
@click.option(
    "--host",
    default="127.0.0.1",
    show_default=True,
    metavar="ADDRESS",
    help="Any but loopback needs a token in IGMC_TOKEN.",
)
@click.option(
    "--port",
    default=8000,
    show_default=True,
    type=click.IntRange(0, 65535),
    help="0 takes a free one.",
)
@click.option(
    "--allow-host", multiple=True, metavar="NAME", help="A name that clients reach the server by."
)
@adopt_flag
@model_flags
def serve(
    store: str, host: str, port: int, allow_host: tuple[str, ...], adopt: bool, **options: Any
) -> None:
    """Answer over HTTP, and learn from each rating as it arrives."""
    with missing_extra("serve"):
        from igmc_pipeline.server.database import file_of
        from igmc_pipeline.server.running import Server

    folder = Path(options["model"]).expanduser().resolve()
    if (file := file_of(store)) and file.is_relative_to(folder):
        raise IgmcError(f"the store would be inside the model folder {folder}: keep it beside it")
    server = Server(host, port, allow_host)
    server.run(open_model(**options)[0], store, adopt, announce)


def announce(url: str) -> None:
    click.echo(f"Serving on {url}")


@click.command(cls=Command)
@click.argument("model")
@click.option("--out", required=True, metavar="MODEL", help="The folder to write.")
@click.option("--store", help="Add the changes in this server's store.", **STORE)
@adopt_flag
@click.option("--weights-only", is_flag=True, help="Leave the ratings out, for sharing.")
@click.option("--without-users", metavar="FILE", help="Users to leave out, one id in each row.")
@click.option("--without-items", metavar="FILE", help="Items to leave out, one id in each row.")
@model_flags
@settings_flags(OutputSettings)
def export(out: str, weights_only: bool, overwrite: bool = False, **options: Any) -> None:
    """Save a copy of a model: with a store's or other ratings, with fewer, or with none."""
    lists = {side: options.pop(f"without_{side}s") for side in ("user", "item")}
    store, adopt, more = (options.pop(name) for name in ("store", "adopt", "add"))
    model, reading = open_model(add=None, **options)
    if store is not None:
        model = _with_store(model, store, adopt)
    if more is not None:
        model = model.with_ratings(more, **reading)
    if leaving := {
        f"{side}s": read_ids(source, side, ReadSettings(**reading))
        for side, source in lists.items()
        if source is not None
    }:
        model = model.without(**leaving)
        if store is not None:
            log.warning(
                "The store keeps its rows of these, and a server brings them back. To remove them "
                "there too, use DELETE /users/ID and DELETE /items/ID."
            )
    model.save(out, ratings=not weights_only, overwrite=overwrite)


def _with_store(model: Model, store: str, adopt: bool) -> Model:
    with missing_extra("serve"):
        from igmc_pipeline.server.live import Live

    live = Live(model, store, writes=False, adopt=adopt)
    with closing(live.store):
        return live.model
