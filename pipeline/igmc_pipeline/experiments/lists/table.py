"""`igmc reproduce lists`."""

import json
from collections import defaultdict
from typing import Any

import numpy as np

import igmc
from igmc.evaluation.list_quality import Quality
from igmc.evaluation.metrics import paired_interval
from igmc.evaluation.ranking import listed_items
from igmc.folders.files import write_file
from igmc.folders.reader import digest, encode_json
from igmc.lists.candidates import Histories
from igmc.ratings.fingerprint import fingerprint
from igmc.runtime import log
from igmc_pipeline.experiments.datasets import Dataset
from igmc_pipeline.experiments.lab import Lab, Table
from igmc_pipeline.experiments.lists.peers import LENGTH, PEERS, tuned_peer
from igmc_pipeline.experiments.lists.tasks import Task, load_tasks

# No list depends on the network that predicts ratings, so that gets few pairs.
FIT_OPTIONS: dict[str, Any] = {"test": None, "test_fraction": 0, "max_train_pairs": 1000}
NOTE = (
    "NDCG@10 over all unseen items. Each peer is tuned on a validation split of the training part. "
    "The ratio is to the best peer on the test part, with a 95% interval paired by user."
)


def lists(lab: Lab) -> str:
    table: Table = defaultdict(dict)
    for task in load_tasks(lab.data, lab.chosen):
        train, row = task.train.without_unused_ids(), table[task.name]
        dataset = Dataset(task.data, lab.data, train, task.test)
        # The test part stays out of `fit`, and both numbers of given items share one model.
        label = task.split.split()[-1]
        trained = lab.fit(dataset, "guided", label=label, **FIT_OPTIONS)
        ours = _quality(trained, task)
        row["igmc"] = float(ours.ndcg.mean())
        row["pretrained"] = float(
            _quality(igmc.pretrained(train, threads=lab.threads), task).ndcg.mean()
        )
        row["coverage"] = ours.items / len(train.item_ids)
        if "rivals" not in lab.models:
            continue
        peers = {name: _stored_peer(lab, name, task) for name in PEERS}
        best = max(peers.values(), key=lambda peer: peer["ndcg"])
        versus = paired_interval((ours.ndcg - best["by_user"]) / best["ndcg"], task.wanted().users)
        row["EASE's coverage"] = peers["EASE"]["coverage"]
        row |= {name: peer["ndcg"] for name, peer in peers.items()}
        row["ratio"] = 1 + versus["difference"]
        row["±"] = versus["interval"] and versus["interval"][1] - versus["difference"]
    return lab.report("lists", table, NOTE)


def _quality(model: igmc.Model, task: Task) -> Quality:
    """As `recommend` lists them. A new user's history is no part of anyone else's evidence."""
    wanted, known = task.wanted(), task.known
    evidence, users, items = model.evidence.locate(known.user_ids, known.item_ids)
    rows = np.flatnonzero(np.isin(known.users, wanted.users))
    own = known.take(rows[np.argsort(known.users[rows], stable=True)])
    lengths = np.bincount(own.users, minlength=len(users))[wanted.users]
    times = (
        own.times if task.split == "latest" else None
    )  # a random split does not ask what is next
    histories = Histories.of(users[wanted.users], lengths, items[own.items], own.values, times)
    listed = listed_items(evidence.lister(model.ranker, model.scorer.threads), histories, LENGTH)
    return wanted.judge(np.where(listed >= 0, np.argsort(items)[listed], -1))


def _stored_peer(lab: Lab, name: str, task: Task) -> dict[str, Any]:
    facts = [PEERS[name][1], *map(fingerprint, (task.train, task.known, task.test))]
    path = lab.out / "rivals" / f"{task.data}-{name}-{digest(facts)}.json"
    if not path.exists():
        log.info(f"== {task.name}, {name}")
        write_file(path, encode_json(tuned_peer(name, task)))
    peer: dict[str, Any] = json.loads(path.read_text())
    return peer
