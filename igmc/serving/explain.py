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
from igmc.serving.plot import Picture, save_pictures
from igmc.serving.scoring import Scorer
from igmc.subgraphs.extractor import Extractor
from igmc.subgraphs.graph import ITEM, USER

EXTREMES = 5
MOST_ALIKE = 32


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
    picture: Picture

    def plot(self, path: Location) -> None:
        save_pictures([[self.picture]], path)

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


def picture_of(
    scorer: Scorer, evidence: Evidence, titles: Titles, user: int, item: int, caption: str
) -> Picture:
    subgraph = subgraph_of(
        Extractor(evidence.graph, scorer.ensemble.subgraphs), evidence, user, item
    )
    return Picture(subgraph, titles.names(subgraph.item_ids), evidence.scale, caption)


def draw_extremes(
    scorer: Scorer,
    evidence: Evidence,
    titles: Titles,
    rated: tuple[Nodes, Nodes, Numbers],
    path: Location,
) -> tuple[NDArray[np.intp], Numbers]:
    """The places of the highest and then the lowest predictions, and those predictions."""
    users, items, values = rated
    predictions = scorer.unclipped(evidence, users, items)
    order = np.argsort(predictions, kind="stable")
    ends = order[::-1][:EXTREMES], order[:EXTREMES]

    def picture(row: int) -> Picture:
        caption = f"predicted {predictions[row]:.2f}, true {values[row]:g}"
        return picture_of(scorer, evidence, titles, users[row], items[row], caption)

    save_pictures([[picture(row) for row in end.tolist()] for end in ends], path)
    rows = np.concatenate(ends)
    return rows, predictions[rows]


def explain(
    scorer: Scorer, evidence: Evidence, titles: Titles, user: int, item: int
) -> Explanation:
    pair = np.array([user], np.int32), np.array([item], np.int32)
    prediction, basis = scorer.predict(evidence, *pair)[0], BASES[evidence.basis(*pair)[0]]
    picture = picture_of(scorer, evidence, titles, user, item, f"predicted {prediction:.2f}")
    members = scorer.ensemble.each_draw()
    totals: list[dict[tuple[str, float], float]] = [defaultdict(float), defaultdict(float)]
    for member in members:
        for side, key, effect in _effects(replace(scorer, ensemble=member), evidence, user, item):
            totals[side][key] += effect / len(members)
    item_id = evidence.ids[ITEM].name(item)
    return Explanation(
        user=evidence.ids[USER].name(user),
        item=item_id,
        title=titles.get(item_id),
        prediction=float(prediction),
        basis=basis,
        ratings=titles.add_to(_largest_first("item", totals[ITEM])),
        raters=_largest_first("user", totals[USER]),
        picture=picture,
    )


def _effects(
    scorer: Scorer, evidence: Evidence, user: int, item: int
) -> Iterator[tuple[int, tuple[str, float], float]]:
    """For each rating of a target, in one draw: its far side, (the id there, rating), effect."""
    settings = scorer.ensemble.subgraphs
    if settings.recipe.reach:
        reach = max(settings.recipe.reach, settings.max_nodes_per_hop or 0)
        wider = replace(settings, hops=1, max_nodes_per_hop=reach, sample_ratio=1, max_edges=None)
        subgraph = subgraph_of(Extractor(evidence.graph, wider), evidence, user, item)
    else:
        # In the whole graph, taking one rating out would also redraw the random neighbours.
        subgraph = subgraph_of(Extractor(evidence.graph, settings), evidence, user, item)
        evidence = Evidence.build(subgraph, evidence.scale)
        whole = replace(settings, max_nodes_per_hop=None, sample_ratio=1, max_edges=None)
        scorer = replace(scorer, ensemble=replace(scorer.ensemble, subgraphs=whole))
    _, users, items = evidence.locate(subgraph.user_ids, subgraph.item_ids)
    [with_all] = scorer.unclipped(evidence, users[:1], items[:1])
    own = subgraph.take((subgraph.users == 0) | (subgraph.items == 0))
    for u, i, rating in zip(own.users, own.items, own.values, strict=True):
        [without] = scorer.unclipped(evidence.without(users[[u]], items[[i]]), users[:1], items[:1])
        side, name = (USER, own.user_ids[u]) if u else (ITEM, own.item_ids[i])
        yield side, (name.as_py(), rating), with_all - without
    for other, rating in _most_alike(scorer, evidence, user, item):
        if other not in items:
            fewer = evidence.without(users[:1], np.array([other], np.int32))
            [without] = scorer.unclipped(fewer, users[:1], items[:1])
            yield ITEM, (evidence.ids[ITEM].name(other), rating), with_all - without


def _most_alike(
    scorer: Scorer, evidence: Evidence, user: int, item: int
) -> Iterator[tuple[int, float]]:
    """The user's items and ratings that count by their features, in the subgraph or not."""
    if features := scorer.item_traits:
        _, rated, values, _ = evidence.rated_by(np.array([user], np.int32))
        vectors = features.of(evidence.ids[ITEM].take(np.append(rated, np.int32(item))))[:, 1:]
        likeness = vectors[:-1] @ vectors[-1]
        for at in np.argsort(-likeness, stable=True)[:MOST_ALIKE]:
            if likeness[at] > 0:
                yield int(rated[at]), values[at]


def _largest_first(column: str, effects: dict[tuple[str, float], float]) -> pa.Table:
    keys = sorted(effects, key=lambda key: -abs(effects[key]))
    ratings, moved = np.array([rating for _, rating in keys]), np.array([effects[k] for k in keys])
    ids = from_texts([name for name, _ in keys])
    return pa.Table.from_arrays(
        [ids, from_numpy(ratings), from_numpy(moved)], [column, "rating", "effect"]
    )
