"""Measures a model's lists on held-out ratings or events, beside the baselines."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from igmc.evaluation.list_quality import Wanted
from igmc.evaluation.metrics import paired_interval
from igmc.evidence.evidence import Evidence, Nodes
from igmc.lists.candidates import Histories
from igmc.lists.ranking import Controls, Lister
from igmc.model.ranker import Ranker
from igmc.ratings.arrays import places_in_runs
from igmc.ratings.bias import BiasModel
from igmc.ratings.table import Ratings
from igmc.runtime import progress
from igmc.subgraphs.graph import ITEM, USER

REORDERED = 50  # of our list's first items, by the bias baseline


def evaluate_lists(
    ranker: Ranker,
    evidence: Evidence,
    held_out: Ratings,
    n: int,
    threads: int,
    bias: BiasModel | None = None,
) -> dict[str, Any]:
    """`held_out` has the evidence's dense ids, and none of its pairs."""
    threshold, popularity = evidence.scale.liked_from, evidence.degrees(ITEM)
    wanted = Wanted.of(held_out, threshold)
    ignores_times = evidence.scale.time_spread is not None and _fills_gaps(evidence, held_out)
    length = min(n, len(popularity))
    histories = evidence.histories(wanted.users, with_times=not ignores_times)
    ours = listed_items(evidence.lister(ranker, threads), histories, max(length, REORDERED))
    lists = {"model": ours, "popularity": _popular(evidence, wanted.users, popularity, length)}
    if bias is not None:
        offsets = np.where(ours >= 0, bias.item_offsets[ours], -np.inf)
        lists["bias"] = np.take_along_axis(ours, np.argsort(-offsets, axis=1, stable=True), axis=1)
    found = {name: wanted.judge(items[:, :length]) for name, items in lists.items()}
    gains = found["model"].ndcg - found["popularity"].ndcg
    scores = {name: one.summary(int(np.count_nonzero(popularity))) for name, one in found.items()}
    return scores.pop("model") | {
        "n": n,
        "users": len(wanted.users),
        "relevant_from": float(f"{threshold:.6g}"),
        "ignored_times": ignores_times,
        "baselines": scores,
        "versus_popularity": paired_interval(gains, wanted.users, lower_wins=False),
    }


def listed_items(lister: Lister, histories: Histories, n: int) -> Nodes:
    """A row for each history, filled up with -1."""
    lists = np.full((len(histories.owners), n), -1, np.int32)
    with progress("Ranking", len(lists), "users") as bar:
        for whose, items, *_ in lister.rank(histories, n, Controls()):
            lists[whose, places_in_runs(whose)] = items
            bar.update(len(np.unique(whose)))
    return lists


def _fills_gaps(evidence: Evidence, held_out: Ratings) -> bool:
    """Whether most test ratings lie in their users' past, and so are not what came next."""
    if held_out.times is None:
        return False
    users, _, _, times = evidence.rated_by(np.unique(held_out.users))
    latest = np.full(len(evidence.ids[USER]), -np.inf)
    np.fmax.at(latest, users, times)
    return bool(np.mean(held_out.times < latest[held_out.users]) > 0.5)


def _popular(evidence: Evidence, users: Nodes, popularity: NDArray[np.int64], n: int) -> Nodes:
    order = np.argsort(-popularity, stable=True)[: np.count_nonzero(popularity)]
    lists = np.full((len(users), n), -1, np.int32)
    for row, user in zip(lists, users.tolist(), strict=True):
        own = evidence.items_of(user)
        items = np.setdiff1d(order[: n + len(own)], own, assume_unique=True)[:n]
        row[: len(items)] = items
    return lists
