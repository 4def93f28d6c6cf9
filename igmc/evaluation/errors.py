"""How far the model and the baselines miss each test rating."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from igmc.evaluation.metrics import error_sums, log_note, paired_interval, summarise
from igmc.evaluation.running_bias import RunningBias
from igmc.evaluation.timeline import Moment, Timeline
from igmc.evaluation.uncertainty import Trial
from igmc.evidence.evidence import BASES
from igmc.model.distribution import Forecast
from igmc.model.heads import MEAN, Numbers
from igmc.model.predictor import DESCRIBED
from igmc.model.tallies import Tallies
from igmc.ratings.scale import Scale
from igmc.ratings.table import Ratings
from igmc.serving.scoring import Scorer
from igmc.subgraphs.graph import ITEM, USER

GROUPS = ("known", *BASES[1:])

type Rows = NDArray[np.bool_] | slice


@dataclass(frozen=True, eq=False)
class Errors:
    test: Ratings
    unit: Scale
    predictions: Numbers
    misses: dict[str, Numbers]  # the model's and each baseline's, as `unit` measures them
    counts: NDArray[np.int64]  # [sides, pairs]: the ratings that each was predicted from
    forecast: Forecast | None

    def summary(self, share: float) -> dict[str, Any]:
        """Intervals are to hold `share`."""
        trial = self.forecast and Trial.of(self.forecast, self.test.values, share)

        def measures(rows: Rows) -> dict[str, Any]:
            return self.compared(rows) | {"distribution": trial and trial.summary(rows)}

        basis = (self.counts[USER] == 0) + 2 * (self.counts[ITEM] == 0)
        groups = {
            name: measures(rows) for at, name in enumerate(GROUPS) if (rows := basis == at).any()
        }
        return measures(slice(None)) | log_note(self.unit) | {"groups": groups}

    def compared(self, rows: Rows) -> dict[str, Any]:
        misses = {name: missed[rows] for name, missed in self.misses.items()}
        scores = {name: summarise(error_sums(missed)) for name, missed in misses.items()}
        model = scores.pop("model")
        # The two RMSEs differ by the mean of these terms.
        total = model["rmse"] + scores["bias"]["rmse"]
        terms = (np.square(misses["model"]) - np.square(misses["bias"])) / (total or 1)
        versus = paired_interval(terms, self.test.users[rows])
        return model | {"baselines": scores, "versus_bias": versus}


class ErrorLog:
    """Is shown each moment of a timeline in turn."""

    def __init__(self, scorer: Scorer, timeline: Timeline, unit: Scale) -> None:
        self._scorer, self._timeline, self._unit = scorer, timeline, unit
        self._baselines = {name: np.empty(len(timeline.test)) for name in ("mean", "bias")}
        self._counts = np.empty((2, len(timeline.test)), np.int64)
        self._tallies: tuple[list[Tallies], list[Tallies]] = [], []

    def note(self, moment: Moment, bias: RunningBias) -> None:
        evidence, rows, test = moment.evidence, moment.rows, self._timeline.test
        pairs = test.users[rows], test.items[rows]
        self._baselines["mean"][rows] = bias.mean
        self._baselines["bias"][rows] = bias.model.predict(*pairs)
        for side, tallies in enumerate(self._tallies):
            self._counts[side, rows] = evidence.degrees(side, pairs[side])
            if distribution := self._scorer.ensemble.distribution:
                tallies.append(Tallies.of(evidence.graph, distribution.cells, side, *pairs))

    def errors(self) -> Errors:
        scorer, timeline, test = self._scorer, self._timeline, self._timeline.test
        scale, distribution = timeline.start.scale, scorer.ensemble.distribution
        head_name = DESCRIBED if distribution else MEAN
        found = scorer.across(timeline, test.users, test.items, head_name, test.times)
        forecast = None
        if distribution:
            users, items = map(_joined, self._tallies)
            forecast = Forecast(distribution, scale, found, (users, items))
        predictions = forecast.predictions if forecast else scale.clip(found)
        guesses = {"model": self._unit.modelled(predictions)} | self._baselines
        truth = self._unit.modelled(test.values)
        misses = {name: guess - truth for name, guess in guesses.items()}
        return Errors(test, self._unit, predictions, misses, self._counts, forecast)


def _joined(parts: list[Tallies]) -> Tallies:
    starts = np.cumulative_sum([len(part.counts) for part in parts], include_initial=True)
    return Tallies(
        np.concatenate([part.counts for part in parts]),
        np.concatenate([part.places + at for part, at in zip(parts, starts, strict=False)]),
        np.concatenate([part.surplus for part in parts]),
    )
