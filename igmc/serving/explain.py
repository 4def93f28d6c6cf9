"""Why a pair got its prediction, found by taking ratings out one at a time."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from igmc.evidence.evidence import BASES, Evidence, Nodes, Numbers
from igmc.evidence.titles import Titles
from igmc.locations import Location
from igmc.ratings.arrays import from_numpy, from_texts, to_numpy
from igmc.ratings.table import Ratings
from igmc.serving.edits import Edits
from igmc.serving.listing import list_length
from igmc.serving.plot import Picture, save_effects, save_pictures
from igmc.serving.scoring import Case, Scorer
from igmc.subgraphs.extractor import Extractor, Times
from igmc.subgraphs.graph import ITEM, NO_NODES, USER

EXTREMES = 5
MOST_ALIKE = 32  # of the user's ratings by their features, and as many by their times


@dataclass(frozen=True)
class Explanation:
    """An effect is the prediction, before clipping, less what it would be without that rating."""

    user: str
    item: str
    title: str | None
    prediction: float
    basis: str
    ratings: pa.Table  # the user's: item, rating, effect (and title); the largest effects first
    raters: pa.Table  # the item's: user, rating, effect

    def plot(self, path: Location, n: int = 10) -> None:
        """Draws the `n` largest effects of each side. Other users go unnamed."""
        n = list_length(n)
        own = [
            (row.get("title") or row["item"], row["rating"], row["effect"])
            for row in self.ratings[:n].to_pylist()
        ]
        others = [
            (f"Rater {number}", row["rating"], row["effect"])
            for number, row in enumerate(self.raters[:n].to_pylist(), 1)
        ]
        sides = {"This user's other ratings": own, "Other users' ratings of this item": others}
        save_effects(self.title or self.item, self.prediction, sides, path)

    def to_dict(self) -> dict[str, Any]:
        facts = {
            name: getattr(self, name) for name in ("user", "item", "title", "prediction", "basis")
        }
        return facts | {"ratings": self.ratings.to_pylist(), "raters": self.raters.to_pylist()}


def subgraph_of(extractor: Extractor, evidence: Evidence, user: int, item: int) -> Ratings:
    """The exact ratings in a pair's subgraph, with the targets as user 0 and item 0."""
    nodes = extractor.nodes(user, item)
    _, rated, values, _ = evidence.rated_by(nodes[USER])
    users = np.arange(len(nodes[USER]), dtype=np.int32).repeat(evidence.degrees(USER, nodes[USER]))
    items = to_numpy(pc.index_in(from_numpy(rated), from_numpy(nodes[ITEM])), null=-1)
    ids = evidence.ids[USER].take(nodes[USER]), evidence.ids[ITEM].take(nodes[ITEM])
    return Ratings(*ids, users, items, values).take((items >= 0) & (users + items > 0))


def draw_extremes(
    scorer: Scorer, evidence: Evidence, users: Nodes, items: Nodes, test: Ratings, path: Location
) -> tuple[NDArray[np.intp], Numbers]:
    """The places of the highest and then the lowest predictions, and those predictions."""
    predictions = scorer.unclipped(evidence, users, items, times=test.times)
    order = np.argsort(predictions, kind="stable")
    ends = order[::-1][:EXTREMES], order[:EXTREMES]
    extractor = Extractor(evidence.graph, scorer.ensemble.subgraphs)

    def picture(row: int) -> Picture:
        caption = f"predicted {predictions[row]:.2f}, true {test.values[row]:g}"
        subgraph = subgraph_of(extractor, evidence, users[row], items[row])
        return Picture(subgraph, evidence.scale, caption)

    save_pictures([[picture(row) for row in end.tolist()] for end in ends], path)
    rows = np.concatenate(ends)
    return rows, predictions[rows]


def explain(
    scorer: Scorer, evidence: Evidence, titles: Titles, user: int, item: int, time: Times
) -> Explanation:
    pair = np.array([user], np.int32), np.array([item], np.int32)
    [prediction] = scorer.predict(evidence, *pair, times=time)
    members = scorer.ensemble.each_draw()
    totals: list[dict[tuple[str, float], float]] = [defaultdict(float), defaultdict(float)]
    for member in members:
        one_draw = replace(scorer, ensemble=member)
        for side, key, effect in _effects(one_draw, evidence, user, item, time):
            totals[side][key] += effect / len(members)
    item_id = evidence.ids[ITEM].name(item)
    return Explanation(
        user=evidence.ids[USER].name(user),
        item=item_id,
        title=titles.get(item_id),
        prediction=float(prediction),
        basis=BASES[evidence.basis(*pair)[0]],
        ratings=titles.add_to(_largest_first("item", totals[ITEM])),
        raters=_largest_first("user", totals[USER]),
    )


def _effects(
    scorer: Scorer, evidence: Evidence, user: int, item: int, time: Times
) -> Iterator[tuple[int, tuple[str, float], float]]:
    """For each rating of a target, in one draw: its far side, (the id there, rating), effect."""
    settings, alike = scorer.ensemble.subgraphs, NO_NODES
    if settings.recipe.reach:
        reach = max(settings.recipe.reach, settings.max_nodes_per_hop or 0)
        wider = replace(settings, hops=1, max_nodes_per_hop=reach, sample_ratio=1, max_edges=None)
        near = Extractor(evidence.graph, wider).nodes(user, item)
        alike = _most_alike(scorer, evidence, user, item, time)
    else:
        # In the whole graph, taking one rating out would also redraw the random neighbours.
        subgraph = subgraph_of(Extractor(evidence.graph, settings), evidence, user, item)
        evidence, user, item = Evidence.build(subgraph, evidence.scale), 0, 0
        near = evidence.nodes(USER), evidence.nodes(ITEM)
        whole = replace(settings, max_nodes_per_hop=None, sample_ratio=1, max_edges=None)
        scorer = replace(scorer, ensemble=replace(scorer.ensemble, subgraphs=whole))
    raters = np.intersect1d(near[USER][1:], evidence.neighbours(ITEM, near[ITEM][:1])[1])
    rated = np.intersect1d(np.append(near[ITEM], alike), evidence.items_of(user))
    rated = rated[rated != item]
    users = np.append(raters, np.full(len(rated), user, np.int32))
    items = np.append(np.full(len(raters), item, np.int32), rated)

    removals = Edits(evidence.scale, users, items, np.full(len(users), np.nan), None)
    fewer = (removals.made_to(evidence, at, at + 1) for at in range(len(users)))
    cases = [Case(one, slice(at, at + 1)) for at, one in enumerate([evidence, *fewer])]
    pairs = np.full(len(cases), user, np.int32), np.full(len(cases), item, np.int32)
    found = scorer.across(cases, *pairs, times=None if time is None else time.repeat(len(cases)))

    sides = [USER] * len(raters) + [ITEM] * len(rated)
    names = evidence.ids[USER].take(raters).to_pylist() + evidence.ids[ITEM].take(rated).to_pylist()
    keys = zip(names, evidence.graph.pair_details(users, items)[0].tolist(), strict=True)
    return zip(sides, keys, (found[0] - found[1:]).tolist(), strict=True)


def _most_alike(scorer: Scorer, evidence: Evidence, user: int, item: int, time: Times) -> Nodes:
    """The user's items that count by their features or their times, in the subgraph or not."""
    _, rated, _, times = evidence.rated_by(np.array([user], np.int32))
    found = [NO_NODES]
    if features := scorer.item_traits:
        vectors = features.of(evidence.ids[ITEM].take(np.append(rated, np.int32(item))))[:, 1:]
        likeness = vectors[:-1] @ vectors[-1]
        most = np.argsort(-likeness, stable=True)[:MOST_ALIKE]
        found.append(rated[most[likeness[most] > 0]])
    if time is not None and evidence.scale.time_spread and (times >= time).any():
        found.append(rated[np.argsort(np.abs(times - time), stable=True)[:MOST_ALIKE]])
    return np.concatenate(found)


def _largest_first(column: str, effects: dict[tuple[str, float], float]) -> pa.Table:
    keys = sorted(effects, key=lambda key: (-abs(effects[key]), key))
    ratings, moved = np.array([rating for _, rating in keys]), np.array([effects[k] for k in keys])
    ids = from_texts([name for name, _ in keys])
    return pa.Table.from_arrays(
        [ids, from_numpy(ratings), from_numpy(moved)], [column, "rating", "effect"]
    )
