"""Our own experiments: cold start, and the quality of lists."""

from collections import defaultdict

import numpy as np

from igmc_pipeline.experiments.lab import Lab, Table
from igmc_pipeline.experiments.lists.tasks import turns_of

NEW_SHARE = 0.1
DRAWS = 3
GIVEN = 0, 1, 3, 5, 10


def cold_start(lab: Lab) -> str:
    """A tenth of the users, and of the items, stay out of training and then get a few ratings."""
    dataset, random = lab.dataset("ml-1m"), np.random.default_rng(1)
    train, test = dataset.train, dataset.test
    new_users, new_items = (
        random.random(len(ids)) < NEW_SHARE for ids in (train.user_ids, train.item_ids)
    )
    of_new = {"users": new_users[train.users], "items": new_items[train.items]}
    warm = train.take(~of_new["users"] & ~of_new["items"]).without_unused_ids()
    model = lab.fit(
        dataset._replace(train=warm, test=test.take(np.arange(100))), "guided", label="warm"
    )
    evidence, *nodes = model.evidence.locate_ratings(test)
    is_cold = evidence.basis(*nodes)

    table: Table = defaultdict(dict)
    for basis, side, other, owners in (
        (1, "users", "items", train.users),
        (2, "items", "users", train.items),
    ):
        offered = np.flatnonzero(of_new[side] & ~of_new[other])
        scored = test.take(is_cold == basis).without_unused_ids()
        draws = [
            turns_of(owners[offered], random.random(len(offered)))
            for _ in range(lab.seeds or DRAWS)
        ]
        for count in GIVEN:
            given = (train.take(offered[turns < count]).without_unused_ids() for turns in draws)
            models = map(model.with_ratings, given) if count else [model]
            reports, column = [each.evaluate(scored) for each in models], f"{count} given"
            table[f"new {side}, igmc"][column] = [report["rmse"] for report in reports]
            table[f"new {side}, bias baseline"][column] = [
                report["baselines"]["bias"]["rmse"] for report in reports
            ]
    lab.plot_columns("cold-start", table)
    return lab.report(
        "cold-start",
        table,
        "RMSE on the newcomers' ML-1M test ratings (draws of the given ratings).",
    )


def ranking(lab: Lab) -> str:
    table: Table = defaultdict(dict)
    for dataset in lab.datasets(("ml-100k", "ml-1m")):
        found = lab.fit(dataset, "guided").evaluate(dataset.test, ranking=True)["ranking"]
        for name, scores in {"igmc": found, **found["baselines"]}.items():
            table[name] |= {f"{dataset.name} {key}": scores[key] for key in ("ndcg", "recall")}
    return lab.report("ranking", table, "At 10, over all of each user's unrated items.")
