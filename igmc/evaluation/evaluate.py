"""Measures a model on held-out ratings, beside the baselines."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from igmc.errors import IgmcError
from igmc.evaluation.metrics import baseline_misses, error_sums, paired_interval, summarise
from igmc.evaluation.ranking import evaluate_lists
from igmc.evidence.evidence import BASES, Evidence
from igmc.evidence.unknown import note_unknown
from igmc.model.ranker import Ranker
from igmc.ratings.bias import BiasModel
from igmc.ratings.table import Ratings
from igmc.serving.scoring import Scorer
from igmc.subgraphs.extractor import Ids
from igmc.subgraphs.graph import USER

GROUPS = ("known", *BASES[1:])


def evaluate(
    scorer: Scorer, ranker: Ranker, seen: Evidence, test: Ratings, top: int | None
) -> dict[str, Any]:
    """With `top`, also the quality of lists of that length."""
    seen, users, items = seen.locate_ratings(test)
    note_unknown(seen, users, items)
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
    bias = BiasModel.fit(remaining)
    misses = {"model": scorer.predict(evidence, users, items) - test.values}
    misses |= baseline_misses(bias, held_out)
    report = _compare(misses, users)
    report["taken_out"] = taken_out
    basis = evidence.basis(users, items)
    report["groups"] = {
        name: _compare({of: missed[rows] for of, missed in misses.items()}, users[rows])
        for place, name in enumerate(GROUPS)
        if (rows := basis == place).any()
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
