"""bench serve."""

import math
from contextlib import closing
from dataclasses import dataclass
from functools import partial
from tempfile import TemporaryDirectory
from typing import Any

import click

import igmc
from igmc.errors import IgmcError, missing_extra
from igmc.ratings.generate import generate_ratings
from igmc.reading.settings import ReadSettings
from igmc.runtime import ThreadSettings
from igmc.settings import Settings, setting
from igmc_pipeline.bench.timing import machine
from igmc_pipeline.bench.workload import BenchSettings, power_law_world
from igmc_pipeline.commands.server import STORE
from igmc_pipeline.options import Command, json_flag, settings_flags
from igmc_pipeline.printing import outline, show


@dataclass(frozen=True)
class LoadSettings(Settings):
    rate: float = setting(200.0, "Requests that arrive each second.", within=(1, 100_000))
    seconds: float = setting(10.0, "How long each timing lasts.", within=(0.1, math.inf))
    writes: int = setting(
        0, "Then send this many, of one rating each, and time again.", within=(0, math.inf)
    )
    kills: int = setting(
        0, "Then kill the server this often under load, and check it.", within=(0, math.inf)
    )


@click.command(cls=Command)
@click.argument("ratings", required=False)
@click.option("--model", metavar="MODEL", help="Serve this one. [default: the pretrained one]")
@click.option("--store", help="An empty store to fill. [default: a temporary file]", **STORE)
@settings_flags(BenchSettings, only=("generate",))
@settings_flags(LoadSettings, ReadSettings, ThreadSettings)
@json_flag
def serve(
    ratings: str | None, model: str | None, store: str | None, as_json: bool, **options: Any
) -> None:
    """A server of its own on loopback, against the same calls in process."""
    with missing_extra("serve"):
        from igmc_pipeline.bench.serve import Trial, bench_serve
        from igmc_pipeline.bench.served import Served
        from igmc_pipeline.server.store import Store

    how, threads = LoadSettings.pick(options), ThreadSettings.pick(options).thread_count
    source: Any = ratings
    if ratings is None and model is None:
        source = generate_ratings(power_law_world(BenchSettings.pick(options).generate))
    opening: dict[str, Any] = vars(ReadSettings.pick(options)) | {"threads": threads}
    served = igmc.load(model, source, **opening) if model else igmc.pretrained(source, **opening)
    with TemporaryDirectory(prefix="igmc-") as scratch:
        store = store or f"{scratch}/live.db"
        with closing(Store(store, served.evidence.scale.feedback)) as used:
            if not used.is_empty or used.landmarks():
                raise IgmcError(f"the store {used.name} is in use, and this writes made-up ratings")
        served.save(f"{scratch}/model")
        start = partial(Served, f"{scratch}/model", store, "--threads", threads)
        result = bench_serve(Trial(served, start, how.rate, how.seconds), how.writes, how.kills)
    show(
        result | {"workload": result["workload"] | vars(how), "machine": machine()},
        as_json,
        outline,
    )
