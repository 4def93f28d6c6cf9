"""Measures a model on held-out ratings, beside the baselines."""

from collections.abc import Iterable
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import NDArray

from igmc.errors import IgmcError
from igmc.evaluation.metrics import baseline_misses, error_sums, summarise
from igmc.evidence.evidence import BASES, Evidence
from igmc.evidence.unknown import note_unknown
from igmc.ratings.bias import BiasModel
from igmc.ratings.table import Ratings
from igmc.runtime import progress
from igmc.serving.recommend import Predict, best_unrated, rank
from igmc.serving.scoring import Scorer
from igmc.subgraphs.extractor import Ids
from igmc.subgraphs.graph import ITEM, USER

GROUPS = ("known", *BASES[1:])
RELEVANT_SHARE = 0.3  # of the scale, from its top
Z_95 = 1.96


def evaluate(scorer: Scorer, seen: Evidence, test: Ratings, top: int | None) -> dict[str, Any]:
    """With `top`, also the quality of lists of that length."""
    seen, users, items = seen.locate_ratings(test)
    note_unknown(seen, users, items)
    evidence = seen.without(users, items)
    remaining = evidence.ratings()
    held_out = Ratings(remaining.user_ids, remaining.item_ids, users, items, test.values)
    if not len(remaining):
        raise IgmcError("taking the test pairs out leaves no ratings to predict them from")
    bias = BiasModel.fit(remaining)
    misses = {"model": scorer.predict(evidence, users, items) - test.values}
    misses |= baseline_misses(bias, held_out)
    report = _compare(misses, users)
    report["taken_out"] = int(seen.degrees(USER).sum()) - len(remaining)
    basis = evidence.basis(users, items)
    report["groups"] = {
        name: _compare({of: missed[rows] for of, missed in misses.items()}, users[rows])
        for place, name in enumerate(GROUPS)
        if (rows := basis == place).any()
    }
    if top:
        predictors: dict[str, Predict] = {
            "model": partial(scorer.predict, evidence),
            "bias": bias.predict,
        }
        report["ranking"] = _rank_quality(evidence, held_out, top, predictors)
    return report


def _compare(misses: dict[str, NDArray[np.float64]], users: Ids) -> dict[str, Any]:
    scores = {name: summarise(error_sums(missed)) for name, missed in misses.items()}
    model = scores.pop("model")
    # The two RMSEs differ by the mean of these terms.
    total = model["rmse"] + scores["bias"]["rmse"]
    terms = (np.square(misses["model"]) - np.square(misses["bias"])) / (total or 1)
    return model | {"baselines": scores, "versus_bias": _paired_interval(terms, users)}


def _paired_interval(terms: NDArray[np.float64], users: Ids) -> dict[str, Any]:
    """One user's errors go together, so the users are the independent sample."""
    difference = float(terms.mean())
    by_user = np.bincount(np.unique(users, return_inverse=True)[1], terms - difference)
    if len(by_user) < 2:
        return {"difference": difference, "interval": None, "verdict": "too few users to tell"}
    margin = Z_95 * float(by_user.std(ddof=1)) * len(by_user) ** 0.5 / len(terms)
    low, high = difference - margin, difference + margin
    verdict = "wins" if high < 0 else "loses" if low > 0 else "no clear difference"
    return {"difference": difference, "interval": [low, high], "verdict": verdict}


def _rank_quality(
    evidence: Evidence, held_out: Ratings, top: int, predictors: dict[str, Predict]
) -> dict[str, Any]:
    scale = evidence.scale
    threshold = scale.high - RELEVANT_SHARE * (scale.high - scale.low)
    liked = held_out.take(held_out.values >= threshold - 1e-9)
    if not len(liked):
        raise IgmcError(
            f"--ranking needs test ratings of {threshold:g} or more, and there are none"
        )
    users, counts = np.unique(liked.users, return_counts=True)
    width = np.int64(len(evidence.ids[ITEM]))
    wanted = np.sort(liked.users * width + liked.items)
    gains = 1 / np.log2(np.arange(top) + 2)
    ideal = np.cumsum(gains)[np.minimum(counts, top) - 1]

    def measure(name: str, lists: Iterable[tuple[Ids, Ids]]) -> dict[str, float]:
        ndcg = recall = 0.0
        with progress(f"Ranking by {name}", len(users) * top, "items") as bar:
            for owners, items in lists:
                pairs = owners * width + items
                is_hit = wanted[np.searchsorted(wanted, pairs).clip(max=len(wanted) - 1)] == pairs
                places = np.arange(len(owners)) - np.searchsorted(owners, owners)
                whose = np.searchsorted(users, owners[is_hit])
                ndcg += float((gains[places[is_hit]] / ideal[whose]).sum())
                recall += float((1 / counts[whose]).sum())
                bar.update(len(items))
        return {"ndcg": ndcg / len(users), "recall": recall / len(users)}

    popularity = evidence.degrees(ITEM)
    popular = ((user, best_unrated(evidence, user, popularity, top)) for user in users.tolist())
    found = {
        name: measure(
            name, ((some.users, some.items) for some in rank(evidence, users, top, predict))
        )
        for name, predict in predictors.items()
    }
    found["popularity"] = measure(
        "popularity", ((np.full(len(items), user), items) for user, items in popular)
    )
    facts = {"n": top, "users": len(users), "relevant_from": threshold}
    return found.pop("model") | facts | {"baselines": found}
