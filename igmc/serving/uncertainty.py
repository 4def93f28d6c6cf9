"""Intervals and chances for pairs."""

import math
from numbers import Real

import numpy as np

from igmc.errors import IgmcError
from igmc.evidence.evidence import Evidence
from igmc.model.distribution import Forecast
from igmc.model.heads import Numbers
from igmc.model.predictor import DESCRIBED
from igmc.serving.scoring import Scorer
from igmc.subgraphs.extractor import Ids, Times


def checked_share(interval: object) -> float:
    if not (isinstance(interval, Real) and 0 < float(interval) < 1):
        raise IgmcError(f"--interval is a share between 0 and 1, such as 0.8, not {interval!r}")
    return float(interval)


def forecast_of(
    scorer: Scorer, evidence: Evidence, users: Ids, items: Ids, times: Times
) -> Forecast:
    model = scorer.ensemble
    if model.snapshots and not model.distribution:
        cause, remedy = "it was saved by igmc 0.1", "fit it again"
        if model.subgraphs.preset != "guided":
            cause, remedy = f"it has the {model.subgraphs.preset} preset", "fit the default preset"
        raise IgmcError(
            f"this model predicts only a mean and has no distribution, because {cause}: for "
            f"--interval and --at-least, {remedy}"
        )
    described = scorer.unclipped(evidence, users, items, DESCRIBED, times)
    assert model.distribution
    return Forecast.of(model.distribution, model.scale, described, evidence.graph, users, items)


def uncertain_columns(
    scorer: Scorer,
    evidence: Evidence,
    users: Ids,
    items: Ids,
    times: Times,
    interval: float | None,
    at_least: float | None,
) -> dict[str, Numbers]:
    names: list[str] = []
    if interval is not None:
        interval = checked_share(interval)
        names += "low", "high"
    if at_least is not None:
        if not (isinstance(at_least, Real) and math.isfinite(at_least)):
            raise IgmcError(f"--at-least is a rating, such as 4, not {at_least!r}")
        names += ["probability"]
    forecast = forecast_of(scorer, evidence, users, items, times)
    cells, found = forecast.distribution.cells, {name: np.empty(len(users)) for name in names}
    for rows, chances in forecast.chances(scorer.threads):
        if interval is not None:
            found["low"][rows], found["high"][rows] = cells.narrowest(chances, interval)
        if at_least is not None:
            found["probability"][rows] = cells.at_least(chances, at_least)
    return {"prediction": forecast.predictions} | found
