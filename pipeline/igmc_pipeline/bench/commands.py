"""The default pipeline as whole commands, beside myFM and perhaps another build of igmc."""

import json
import sys
from collections.abc import Sequence
from dataclasses import dataclass
from importlib.util import find_spec
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import pyarrow as pa

from igmc.errors import IgmcError
from igmc.ratings.split import TEST, TRAIN, SplitSettings, split_ratings
from igmc.ratings.stored import encode_table
from igmc.ratings.table import Ratings
from igmc.runtime import log
from igmc.settings import Settings, setting
from igmc_pipeline.bench.process import IGMC, run_measured

STAGES = "fit", "predict", "recommend"


@dataclass(frozen=True)
class PeerSettings(Settings):
    rank: int = setting(32, "Of myFM's factors.", within=(1, 1024))
    sweeps: int = setting(200, "Of myFM's sampler. With 0, it is left out.", within=(0, 10**5))


def bench_commands(
    ratings: Ratings,
    test: Ratings | None,
    fit_flags: Sequence[str],
    against: str | None,
    peer: PeerSettings,
) -> dict[str, Any]:
    """`ratio` is myFM's processor time over that of `igmc fit`. All get the same ratings."""
    if ratings.feedback == "events":
        raise IgmcError("this benchmark compares errors in ratings, and these are events")
    ratings, parts = split_ratings(ratings, SplitSettings(), test)
    with TemporaryDirectory(prefix="igmc-") as scratch:
        files = Path(scratch, "train.parquet"), Path(scratch, "test.parquet")
        for path, part in zip(files, (TRAIN, TEST), strict=True):
            rows = ratings.take(parts == part)
            columns = {"user": rows.users, "item": rows.items, "rating": rows.values}
            path.write_bytes(encode_table(pa.table(columns)))
        runs = {"igmc": _time_igmc(IGMC, *files, Path(scratch, "ours"), fit_flags)}
        if against:
            runs["other igmc"] = _time_igmc([against], *files, Path(scratch, "other"), fit_flags)
        if peer.sweeps and find_spec("myfm"):
            log.info("Timing myFM.")
            program = sys.executable, "-m", "igmc_pipeline.bench.myfm_peer"
            output, costs = run_measured(*program, *files, peer.rank, peer.sweeps)
            runs["myFM"] = {"fit": costs | {"rmse": float(output)}}
        elif peer.sweeps:
            log.warning("myFM is not installed; the reproduce extra has it.")

    def ratio(name: str, stage: str, cost: str) -> float | None:
        return runs[name][stage][cost] / runs["igmc"][stage][cost] if name in runs else None

    result: dict[str, Any] = {"runs": runs, "ratio": ratio("myFM", "fit", "processor_seconds")}
    if against:
        result["against_other"] = {stage: ratio("other igmc", stage, "seconds") for stage in STAGES}
    return result


def _time_igmc(
    program: list[str], training: Path, test: Path, model: Path, fit_flags: Sequence[str]
) -> dict[str, Any]:
    table = model.with_suffix(".parquet")
    arguments = {
        "fit": [training, "--test", test, "--out", model, "--json", *fit_flags],
        "predict": [model, test, "--out", table],
        "recommend": [model, "--all-users", "--out", table],
    }
    found = {}
    for stage in STAGES:
        log.info(f"Timing {stage}.")
        output, found[stage] = run_measured(*program, stage, *arguments[stage])
        if stage == "fit":
            found[stage]["rmse"] = json.loads(output)["test"]["rmse"]
    return found
