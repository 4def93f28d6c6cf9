"""How each preset learns. igmc/subgraphs/recipes.py says how it makes its subgraphs."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from igmc.model import transfer
from igmc.model.heads import MEAN, Head, MeanHead
from igmc.ratings.scale import Scale
from igmc.ratings.table import Ratings

ENOUGH_VIEWS = 500_000  # of training pairs, in all: validation errors then hardly fall


@dataclass(frozen=True, kw_only=True)
class Recipe:
    normalise: bool  # a node's sum of messages
    published_start: bool  # the paper's first weights, as opposed to smooth ones
    first_estimate: str | None  # the target user's input that the mean starts from
    heads: Callable[[Scale], dict[str, Head]]
    has_distribution: bool  # which reads the guide's inputs
    training_defaults: Callable[[int], dict[str, Any]]  # for so many pairs; else the paper's
    transfer: Callable[[Scale, MeanHead, Ratings], tuple[Scale, MeanHead]]  # to other ratings


def _standardised(scale: Scale) -> dict[str, Head]:
    return {MEAN: MeanHead.standardising(scale)}


def _raw_if_usual(scale: Scale) -> dict[str, Head]:
    """The paper predicts raw ratings, which its rate can reach only on scales like its own."""
    is_usual = max(-scale.low, scale.high) <= 100 and scale.spread >= 0.1
    return {MEAN: MeanHead(0.0, 1.0)} if is_usual else _standardised(scale)


def _guided_defaults(pairs: int) -> dict[str, Any]:
    """Small data needs more steps and more restraint than large."""
    is_large = pairs >= 200_000
    return {
        "epochs": min(max(round(ENOUGH_VIEWS / max(pairs, 1)), 2), 5),
        "batch_size": 256 if is_large else 128 if pairs >= 50_000 else 64,
        "lr": 0.003 if pairs >= 2_000 else 0.001,
        "lr_step": None,
        "edge_dropout": 0.0,
        "dropout": 0.0 if is_large else 0.3,
        "snapshot_every": None,
        "layers": 3,
        "start": "pretrained",
    }


RECIPES = {
    "guided": Recipe(
        normalise=True,
        published_start=False,
        first_estimate="estimate",
        heads=_standardised,
        has_distribution=True,
        training_defaults=_guided_defaults,
        transfer=transfer.by_standardising,
    ),
    "paper": Recipe(
        normalise=False,
        published_start=True,
        first_estimate=None,
        heads=_raw_if_usual,
        has_distribution=False,
        training_defaults=lambda pairs: {},
        transfer=transfer.by_grouping,
    ),
}
