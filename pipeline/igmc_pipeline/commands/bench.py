"""The commands of igmc-bench."""

import shlex
from typing import Any

import click

from igmc.reading.read import read_ratings
from igmc.reading.settings import ReadSettings
from igmc.reading.write import check_destination, write_table
from igmc.training.settings import TrainSettings
from igmc_pipeline.bench.commands import PeerSettings, bench_commands
from igmc_pipeline.bench.timing import machine
from igmc_pipeline.bench.workload import BENCH_GROUPS, BenchSettings, Workload, power_law_world
from igmc_pipeline.commands.bench_serve import serve
from igmc_pipeline.options import Command, Function, json_flag, settings_flags
from igmc_pipeline.printing import columns, outline, show

COSTS = "seconds", "processor_seconds", "peak_megabytes"


@click.group()
def bench() -> None:
    """Time igmc beside its peers, on your ratings or on generated ones."""


bench.add_command(serve)


def workload_flags(function: Function) -> Function:
    function = settings_flags(*BENCH_GROUPS)(json_flag(function))
    return click.argument("ratings", required=False)(function)


def _times(rate: dict[str, float]) -> str:
    return f"{rate['ratio']:.2f}×" if "ratio" in rate else "no peer"


def _summary(result: dict[str, Any]) -> str:
    facts = dict(result)
    rows = [
        [name, *(round(rate[key]) for key in ("median", "min", "max")), _times(rate)]
        for name, rate in facts.pop("rates").items()
    ]
    tables = [columns(["subgraphs per second", "median", "least", "most", "ratio"], rows)]
    if by_cap := facts.pop("by_cap", None):
        rows = [[row["cap"], round(row["mean_edges"]), round(row["median"])] for row in by_cap]
        tables.append(columns(["nodes per hop", "mean edges", "per second, 1 thread"], rows))
    return "\n\n".join([*tables, outline(facts)])


def report(
    workload: Workload, result: dict[str, Any], as_json: bool, summary: Any = _summary
) -> None:
    show(result | {"workload": workload.describe(), "machine": machine()}, as_json, summary)


@bench.command(cls=Command)
@workload_flags
@click.option("--plot", metavar="FILE", help="Draw the scaling with threads and with K.")
@click.option("--in-memory", is_flag=True, help="Skip timing the whole igmc-extract process.")
def extract(
    ratings: str | None, plot: str | None, in_memory: bool, as_json: bool, **options: Any
) -> None:
    """Extraction, against dense NumPy, SciPy and PyG."""
    from igmc_pipeline.bench.extract import bench_extract, plot_scaling

    workload = Workload.of(ratings, options)
    result = bench_extract(workload, whole_process=not in_memory)
    report(workload, result, as_json)
    if plot:
        plot_scaling(result, plot)


@bench.command(cls=Command)
@workload_flags
@settings_flags(TrainSettings, only=("batch_size", "edge_dropout", "layers"))
def train(ratings: str | None, as_json: bool, **options: Any) -> None:
    """Training from shards, against stock PyG layers."""
    from igmc_pipeline.bench.model import bench_train

    workload = Workload.of(ratings, options)
    report(workload, bench_train(workload, options), as_json)


@bench.command(cls=Command)
@workload_flags
def predict(ratings: str | None, as_json: bool, **options: Any) -> None:
    """Extracting and scoring pairs, against stock PyG's forward pass alone."""
    from igmc_pipeline.bench.model import bench_predict

    workload = Workload.of(ratings, options)
    report(workload, bench_predict(workload), as_json)


def _costs(result: dict[str, Any]) -> str:
    facts = dict(result)
    rows = [
        [f"{name} {stage}", *(round(costs[key], 1) for key in COSTS), costs.get("rmse")]
        for name, stages in facts.pop("runs").items()
        for stage, costs in stages.items()
    ]
    table = columns(["", "seconds", "of a processor", "peak MB", "test RMSE"], rows)
    return f"{table}\n\n{outline(facts)}"


@bench.command(cls=Command)
@click.argument("ratings", required=False)
@click.option("--test", metavar="FILE", help="Ratings to test on, in place of a random tenth.")
@click.option("--fit-flags", default="", metavar="'FLAGS'", help="More flags for igmc fit.")
@click.option("--against", metavar="PROGRAM", help="Also time this other igmc command.")
@settings_flags(BenchSettings, only=("generate",))
@settings_flags(ReadSettings, PeerSettings)
@json_flag
def fit(
    ratings: str | None,
    test: str | None,
    fit_flags: str,
    against: str | None,
    as_json: bool,
    **options: Any,
) -> None:
    """The default fit, predict and recommend as whole commands, against myFM."""
    workload = Workload.of(ratings, options | {"preset": "guided"})
    held = read_ratings(test, ReadSettings.pick(options), partial=True) if test else None
    how = shlex.split(fit_flags), against, PeerSettings.pick(options)
    report(workload, bench_commands(workload.ratings, held, *how), as_json, _costs)


@bench.command(cls=Command)
@click.argument("count", type=click.IntRange(1000))
@click.option("--out", required=True, metavar="FILE", help="A .csv or .parquet file.")
@click.option("--seed", default=0, show_default=True, type=click.IntRange(0))
def generate(count: int, out: str, seed: int) -> None:
    """Write a power-law graph of COUNT ratings, with text ids."""
    from igmc.ratings.generate import generate_ratings

    check_destination(out)
    write_table(generate_ratings(power_law_world(count), seed).to_arrow(), out)
