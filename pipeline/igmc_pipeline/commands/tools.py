"""inspect, demo and pretrain."""

import webbrowser
from itertools import product
from pathlib import Path
from tempfile import TemporaryDirectory
from threading import Thread
from typing import Any

import click

import igmc
from igmc.errors import missing_extra
from igmc.folders.files import MANIFEST, RUN, Files
from igmc.folders.reader import FolderReader, read_manifest
from igmc.model.stored import CONFIG_FILE, METRICS_FILE
from igmc.reading.read import describe, read_ratings
from igmc.reading.settings import ReadSettings
from igmc.reading.write import write_table
from igmc.runtime import OutputSettings, ThreadSettings
from igmc.shards.folder import ShardFolder
from igmc_pipeline import pretraining
from igmc_pipeline.options import Command, json_flag, settings_flags
from igmc_pipeline.printing import columns, metrics_summary, outline, shard_summary, show


@click.command(cls=Command)
@click.argument("source", metavar="RATINGS|SHARDS|MODEL")
@settings_flags(ReadSettings)
@json_flag
def inspect(source: str, as_json: bool, **reading: Any) -> None:
    """Describe a ratings file, or check and describe a shard or model folder."""
    files = Files(source)
    if not (files.exists(MANIFEST) or files.exists(RUN)):
        facts = describe(read_ratings(source, ReadSettings(**reading)))
    elif read_manifest(files)["kind"] == "shards":
        shards = ShardFolder(source)
        shards.verify()
        facts = shards.describe()
    else:
        model = FolderReader(source, "model")
        facts = {key: model.manifest[key] for key in ("kind", "format_version")}
        facts |= model.read_json(CONFIG_FILE) | {"metrics": model.read_json(METRICS_FILE)}
        facts["files"] = list(model.manifest["files"])
    show(facts, as_json, outline)


@click.command(cls=Command)
@click.option("--serve", is_flag=True, help="Then open a page to try the model on.")
@click.option("--port", default=0, type=click.IntRange(0, 65535), help="[default: a free one]")
def demo(serve: bool, port: int) -> None:
    """Run both stages on generated ratings, and recommend for a new user."""
    if not serve:
        _demo_model()
        return
    with missing_extra("serve"):
        from igmc_pipeline.server.running import Server

    server, model = Server("127.0.0.1", port), _demo_model()
    with TemporaryDirectory(prefix="igmc-") as scratch:
        server.run(model.with_titles(_demo_titles()), f"{scratch}/live.db", False, _open_page)


def _open_page(url: str) -> None:
    click.echo(f"\nServing on {url}. Ctrl-C stops it.")
    # A browser for the terminal would not return until it is closed.
    Thread(target=webbrowser.open, args=[url], daemon=True).start()


def _demo_titles() -> dict[str, str]:
    kinds = "Amber Broken Crimson Distant Endless Frozen Golden Hidden Iron Last Lonely Midnight "
    kinds += "Northern Painted Quiet Restless Secret Silver Velvet Wild"
    places = "Bridge Canyon City Desert Empire Forest Garden Harbour Horizon Island Kingdom "
    places += "Lighthouse Meadow Mountain Orchard River Road Station Summer Tower"
    pairs = product(kinds.split(), places.split())
    return {f"item{number}": f"The {kind} {place}" for number, (kind, place) in enumerate(pairs)}


def _demo_model() -> igmc.Model:
    from igmc.ratings.generate import World, generate_ratings

    with TemporaryDirectory(prefix="igmc-") as scratch:
        file, shards = Path(scratch, "ratings.csv"), Path(scratch, "shards")
        write_table(generate_ratings(World(600, 400, 30_000)).to_arrow(), file)
        click.echo(shard_summary(igmc.extract(file, shards)) + "\n")
        model = igmc.train(shards)
    click.echo(metrics_summary(model.report))
    history = {"item1": 5, "item2": 1, "item3": 4}
    found = model.recommend(history=history, n=5)
    click.echo(f"\nFor a new user who rated {history}:")
    click.echo(columns(found.column_names, [list(row.values()) for row in found.to_pylist()]))
    return model


@click.command(cls=Command)
@click.option("--out", required=True, metavar="MODEL", help="The folder to write.")
@click.option("--worlds", default=pretraining.WORLDS, show_default=True, type=click.IntRange(1))
@click.option("--seed", default=0, show_default=True, type=click.IntRange(0))
@settings_flags(ThreadSettings, OutputSettings)
@json_flag
def pretrain(as_json: bool, overwrite: bool = False, **options: Any) -> None:
    """Make the pretrained model again, from generated worlds alone."""
    show(pretraining.pretrain(overwrite=overwrite, **options), as_json, metrics_summary)
