"""How the folders beside this file were made, with commit 155d81c. They are never made again."""

from pathlib import Path

import numpy as np
import pandas as pd

import igmc
from igmc.ratings.generate import World, generate_ratings

HERE = Path(__file__).parent
PAPER = {"preset": "paper", "max_nodes_per_hop": 20, "epochs": 4, "snapshot_every": 2}
random = np.random.default_rng(0)


def names(side, numbers):
    return [f"{side}{number}" for number in numbers]


def rated(users, items):
    table = pd.DataFrame({"user": users, "item": items})
    return table.assign(rating=random.integers(1, 6, len(table)).astype(float))


world = generate_ratings(World(2400, 700, 16_000, taste=0.7, noise=0.5), seed=1)
plain = world.to_arrow().to_pandas().astype({"user": str, "item": str})
# Past the guide's bounds of 512 items and 2,048 raters.
hubs = rated("hub", names("item", range(640))), rated(names("user", range(2350)), "hit")
ratings = pd.concat([plain, *hubs])
added = pd.concat(
    [
        rated("arrival", names("item", range(6))),
        rated(names("user", range(5)), "novelty"),
        rated("hub", ["novelty", "item1", "item650"]),
        plain[:20].assign(rating=6 - plain["rating"][:20]),
    ]
)
features = {
    f"{side}_features": pd.DataFrame(
        {
            side: [*names(side, range(count)), f"described-{side}"],
            "kind": random.choice(["a", "b", "c", None], count + 1),
            "size": random.normal(50, 10, count + 1).round(),
        }
    )
    for side, count in (("user", 2000), ("item", 650))
}
users = [*names("user", range(8)), "hub", "arrival", "stranger", "described-user"]
items = [*names("item", (0, 1, 2, 3, 660, 661)), "hit", "novelty", "unheard", "described-item"]
pairs = pd.concat(
    [
        pd.MultiIndex.from_product([users, items], names=["user", "item"]).to_frame(index=False),
        plain[["user", "item"]][:60],
        pd.DataFrame({"user": plain["user"][60:180], "item": plain["item"][180:300].to_numpy()}),
    ]
)
added.to_csv(HERE / "added.csv", index=False)

for name, options in {
    "guided": {},
    "guided-features": features | {"epochs": 2},
    "paper-draws": PAPER | {"draws": 3},
    "paper-features": PAPER | features | {"snapshot_every": None},
}.items():
    model = igmc.fit(ratings, HERE / name, **options)
    grown = model.with_ratings(added)
    pairs[name] = model.predict(pairs["user"], pairs["item"])
    pairs[f"{name}+added"] = grown.predict(pairs["user"], pairs["item"])
    if name == "guided":
        grown.save(HERE / "guided-grown")
        pairs["guided-grown"] = pairs["guided+added"]
pairs.round(5).to_csv(HERE / "predictions.csv", index=False)
