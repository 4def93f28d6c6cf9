"""Measures a model on held-out ratings, beside the baselines."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from igmc.errors import IgmcError
from igmc.evaluation.metrics import (
    as_measured,
    baseline_misses,
    error_sums,
    log_note,
    paired_interval,
    summarise,
)
from igmc.evaluation.ranking import evaluate_lists
from igmc.evaluation.uncertainty import Trial
from igmc.evidence.evidence import BASES, Evidence
from igmc.evidence.unknown import note_unknown
from igmc.model.ranker import Ranker
from igmc.ratings.bias import BiasModel
from igmc.ratings.table import Ratings
from igmc.serving.scoring import Scorer
from igmc.serving.uncertainty import forecast_of
from igmc.subgraphs.extractor import Ids
from igmc.subgraphs.graph import USER

GROUPS = ("known", *BASES[1:])


def evaluate(
    scorer: Scorer, ranker: Ranker, seen: Evidence, test: Ratings, top: int | None, share: float
) -> dict[str, Any]:
    """Intervals are to hold `share`. With `top`, also the quality of lists of that length."""
    seen, users, items = seen.locate_ratings(test)
    note_unknown(seen, users, items, features=scorer.features)
    evidence = seen.without(users, items)
    remaining = evidence.ratings()
    held_out = Ratings(
        remaining.user_ids, remaining.item_ids, users, items, test.values, test.times
    )
    if not len(remaining):
        raise IgmcError("taking the test pairs out leaves no ratings to predict them from")
    taken_out = int(seen.degrees(USER).sum()) - len(remaining)
    if top and not scorer.ensemble.snapshots:
        ranking = evaluate_lists(ranker, evidence, held_out, top, scorer.threads)
        return {"pairs": len(test), "taken_out": taken_out, "ranking": ranking}
    scale = evidence.scale
    bias, truth = BiasModel.fit(as_measured(remaining, scale)), as_measured(held_out, scale)
    trial = None
    if scorer.ensemble.distribution:
        forecast = forecast_of(scorer, evidence, users, items, test.times)
        predictions, trial = forecast.predictions, Trial.of(forecast, test.values, share)
    else:
        predictions = scorer.predict(evidence, users, items, times=test.times)
    misses = {"model": scale.modelled(predictions) - truth.values} | baseline_misses(bias, truth)

    def measures(rows: NDArray[np.bool_] | slice) -> dict[str, Any]:
        errors = _compare({of: missed[rows] for of, missed in misses.items()}, users[rows])
        return errors | {"distribution": trial and trial.summary(rows)}

    basis = evidence.basis(users, items)
    report = measures(slice(None)) | {"taken_out": taken_out} | log_note(scale)
    report["groups"] = {
        name: measures(rows) for place, name in enumerate(GROUPS) if (rows := basis == place).any()
    }
    if top:
        report["ranking"] = evaluate_lists(ranker, evidence, held_out, top, scorer.threads, bias)
    return report


def _compare(misses: dict[str, NDArray[np.float64]], users: Ids) -> dict[str, Any]:
    scores = {name: summarise(error_sums(missed)) for name, missed in misses.items()}
    model = scores.pop("model")
    # The two RMSEs differ by the mean of these terms.
    total = model["rmse"] + scores["bias"]["rmse"]
    terms = (np.square(misses["model"]) - np.square(misses["bias"])) / (total or 1)
    return model | {"baselines": scores, "versus_bias": paired_interval(terms, users)}
