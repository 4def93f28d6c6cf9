"""The ratings that a model predicts from. They never change, and an edit costs what it touches."""

from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from igmc import _core
from igmc.evidence.index import IdIndex
from igmc.lists.candidates import Finder, Histories, Nodes
from igmc.lists.ranking import Lister
from igmc.model.ranker import Ranker
from igmc.ratings.scale import Scale
from igmc.ratings.table import Ratings
from igmc.subgraphs.graph import (
    ITEM,
    NO_NODES,
    NO_NUMBERS,
    USER,
    build_graph,
    edges_of,
    id_keys,
)

type Numbers = NDArray[np.float64]

BASES = ("subgraph", "new-user", "new-item", "new-both")
SPARE_NODES = 10_000  # beyond twice those that the graph was built with, it is built again
EVERY_NEIGHBOUR = 2**32 - 1


@dataclass(frozen=True, eq=False)
class Evidence:
    scale: Scale
    graph: _core.Graph
    ids: tuple[IdIndex, IdIndex]
    finder: Finder  # shared with all that is edited from this
    built_nodes: int
    source: Ratings | None  # what the graph was built from, until an edit changes a rating

    @classmethod
    def build(
        cls,
        ratings: Ratings,
        scale: Scale,
        newcomers: tuple[Nodes, Nodes] = (NO_NODES, NO_NODES),
        threads: int = 1,
    ) -> Self:
        graph = build_graph(ratings, scale, exact=True, threads=threads).open(newcomers)
        ids = IdIndex.of(ratings.user_ids), IdIndex.of(ratings.item_ids)
        return cls(scale, graph, ids, Finder(graph, scale), sum(map(len, ids)), ratings)

    def __reduce__(self) -> tuple[Any, ...]:
        ratings, newcomers = self.contents()
        return self.build, (ratings, self.scale, newcomers)

    def nodes(self, side: int) -> Nodes:
        return np.arange(len(self.ids[side]), dtype=np.int32)

    def degrees(self, side: int, nodes: Nodes | None = None) -> NDArray[np.int64]:
        return self.graph.degrees(side, self.nodes(side) if nodes is None else nodes)

    def basis(self, users: Nodes, items: Nodes) -> NDArray[Any]:
        """Each pair's place in BASES."""
        return (self.degrees(USER, users) == 0) + 2 * (self.degrees(ITEM, items) == 0)

    def neighbours(self, side: int, nodes: Nodes) -> tuple[Nodes, Nodes]:
        """The two ends of each rating of these nodes: the one on `side` first."""
        others, counts = self.graph.neighbours(side, nodes, EVERY_NEIGHBOUR)
        return nodes.repeat(counts), others

    def items_of(self, user: int) -> Nodes:
        return self.neighbours(USER, np.array([user], np.int32))[1]

    def rated_by(self, users: Nodes) -> tuple[Nodes, Nodes, Numbers, Numbers]:
        """The users, items, values and times of these users' ratings."""
        return *self.neighbours(USER, users), *self.graph.row_details(users)

    def histories(self, users: Nodes, *, with_times: bool = True) -> Histories:
        _, items, values, times = self.rated_by(users)
        lengths = self.degrees(USER, users)
        return Histories.of(users, lengths, items, values, times if with_times else None)

    def lister(self, ranker: Ranker, threads: int) -> Lister:
        return Lister(self.finder, self.graph, ranker.scores, threads)

    def ratings(self) -> Ratings:
        """Every rating, under the present dense ids."""
        ids = self.ids[USER].texts(), self.ids[ITEM].texts()
        if self.source is not None:
            return replace(self.source, user_ids=ids[USER], item_ids=ids[ITEM])
        users, items, values, times = self.rated_by(self.nodes(USER))
        known = None if np.isnan(times).all() else times
        return Ratings(*ids, users, items, values, known, feedback=self.scale.feedback)

    def contents(self) -> tuple[Ratings, tuple[Nodes, Nodes]]:
        """What `build` needs to make the same again. Ids without a rating are gone from it."""
        users, items = (
            np.flatnonzero(self.graph.are_newcomers(side, rated)).astype(np.int32)
            for side in (USER, ITEM)
            for rated in [self.nodes(side)[self.degrees(side) > 0]]
        )
        return self.ratings().without_unused_ids(), (users, items)

    def locate(self, users: pa.StringArray, items: pa.StringArray) -> tuple[Self, Nodes, Nodes]:
        """Dense ids, in evidence where each unknown id has become a node without ratings."""
        user_ids, user_nodes, new_users = self.ids[USER].extended(users)
        item_ids, item_nodes, new_items = self.ids[ITEM].extended(items)
        if not len(new_users) + len(new_items):
            return self, user_nodes, item_nodes
        no_edits = edges_of(self.scale, NO_NODES, NO_NODES, NO_NUMBERS)
        graph = self.graph.edited((id_keys(new_users), id_keys(new_items)), no_edits)
        return replace(self, graph=graph, ids=(user_ids, item_ids)), user_nodes, item_nodes

    def locate_ratings(self, ratings: Ratings) -> tuple[Self, Nodes, Nodes]:
        evidence, users, items = self.locate(ratings.user_ids, ratings.item_ids)
        return evidence, users[ratings.users], items[ratings.items]

    def edited(
        self, users: Nodes, items: Nodes, values: Numbers, times: Numbers | None = None
    ) -> Self:
        """With these ratings in place of any of the same pairs. Dense ids keep their meaning."""
        edges = edges_of(self.scale, users, items, values, times)
        graph = self.graph.edited((np.empty(0, np.uint64),) * 2, edges)
        return replace(self, graph=graph, source=None)

    def without(self, users: Nodes, items: Nodes) -> Self:
        """Without these pairs. Dense ids keep their meaning."""
        held = ~np.isnan(self.graph.pair_details(users, items)[0])
        if not held.any():
            return self
        return self.edited(users[held], items[held], np.full(held.sum(), np.nan))

    def with_ratings(self, ratings: Ratings) -> Self:
        """A rating replaces its pair's earlier one, but events add up."""
        evidence, users, items = self.locate_ratings(ratings)
        values, times = ratings.values, ratings.times
        if self.scale.feedback == "events":
            earlier_values, earlier_times = evidence.graph.pair_details(users, items)
            values = values + np.nan_to_num(earlier_values)
            if times is not None:
                times = np.where(earlier_times > times, earlier_times, times)
        return evidence.edited(users, items, values, times)._tidied()

    def with_totals(self, ratings: Ratings) -> Self:
        """Doing it twice changes nothing: a count is its pair's whole count, and never falls."""
        evidence, users, items = self.locate_ratings(ratings)
        if self.scale.feedback == "events":
            is_due = ~(evidence.graph.pair_details(users, items)[0] > ratings.values)
            users, items, ratings = users[is_due], items[is_due], ratings.take(is_due)
        return evidence.edited(users, items, ratings.values, ratings.times)._tidied()

    def arrived_anew(self, side: int, ids: pa.StringArray) -> Self:
        """The same ratings, but these users, or items, are newcomers."""
        ends = self.ends_of(side, ids)
        return self.without(*ends).edited(*ends, *self.graph.pair_details(*ends))

    def forgetting(self, side: int, ids: pa.StringArray) -> Self:
        """Without any rating of these users, or items."""
        return self.without(*self.ends_of(side, ids))

    def ends_of(self, side: int, ids: pa.StringArray) -> tuple[Nodes, Nodes]:
        """The user and the item of each of their ratings."""
        nodes = self.ids[side].find(ids)
        ends = self.neighbours(side, np.unique(nodes[nodes >= 0]))
        return ends[side], ends[1 - side]

    def _tidied(self) -> Self:
        """Building again drops the ids that have no rating left, and changes no prediction."""
        if sum(map(len, self.ids)) > 2 * self.built_nodes + SPARE_NODES:
            ratings, newcomers = self.contents()
            return replace(self.build(ratings, self.scale, newcomers), source=None)
        return replace(self, ids=(self.ids[USER].tidied(), self.ids[ITEM].tidied()))
