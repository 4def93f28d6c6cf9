"""bench extract, bench train and bench predict."""

from typing import Any

import click

from igmc.reading.write import check_destination, write_table
from igmc.training.settings import TrainSettings
from igmc_pipeline.bench.timing import machine
from igmc_pipeline.bench.workload import BENCH_GROUPS, Workload, power_law_world
from igmc_pipeline.commands.bench_serve import serve
from igmc_pipeline.options import Command, Function, json_flag, settings_flags
from igmc_pipeline.printing import columns, outline, show


@click.group()
def bench() -> None:
    """Time igmc beside its peers, on your ratings or on generated ones."""


bench.add_command(serve)


def workload_flags(function: Function) -> Function:
    function = settings_flags(*BENCH_GROUPS)(json_flag(function))
    return click.argument("ratings", required=False)(function)


def report(workload: Workload, result: dict[str, Any], as_json: bool) -> None:
    show(result | {"workload": workload.describe(), "machine": machine()}, as_json, _summary)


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


@bench.command(cls=Command)
@click.argument("count", type=click.IntRange(1000))
@click.option("--out", required=True, metavar="FILE", help="A .csv or .parquet file.")
@click.option("--seed", default=0, show_default=True, type=click.IntRange(0))
def generate(count: int, out: str, seed: int) -> None:
    """Write a power-law graph of COUNT ratings, with text ids."""
    from igmc.ratings.generate import generate_ratings

    check_destination(out)
    write_table(generate_ratings(power_law_world(count), seed).to_arrow(), out)
