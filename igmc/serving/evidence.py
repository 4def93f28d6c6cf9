"""The ratings that a model predicts from: a graph built once, and cheap edits on top of it."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Self

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from igmc import _core
from igmc.ratings.ids import extend_ids
from igmc.ratings.scale import Scale
from igmc.ratings.table import Ratings
from igmc.runtime import log
from igmc.subgraphs.extractor import Ids
from igmc.subgraphs.graph import ITEM, USER, build_graph, id_keys

BASES = ("subgraph", "new-user", "new-item", "new-both")
Edit = tuple[Ids, Ids, NDArray[np.float64]]  # a NaN takes the rating out


@dataclass(frozen=True)
class Evidence:
    base: Ratings
    scale: Scale
    graph: _core.Graph
    ids: tuple[pa.StringArray, pa.StringArray]  # the base's, then the newcomers'
    edits: tuple[Edit, ...] = ()

    @classmethod
    def build(cls, ratings: Ratings, scale: Scale) -> Self:
        graph = build_graph(ratings, scale).open()
        return cls(ratings, scale, graph, (ratings.user_ids, ratings.item_ids))

    @cached_property
    def degrees(self) -> tuple[NDArray[np.int64], NDArray[np.int64]]:
        return self.graph.degrees(USER), self.graph.degrees(ITEM)

    def locate(self, users: pa.StringArray, items: pa.StringArray) -> tuple[Self, Ids, Ids]:
        """Dense ids, in evidence where each unknown id has become a node without ratings."""
        user_ids, user_nodes = extend_ids(self.ids[USER], users)
        item_ids, item_nodes = extend_ids(self.ids[ITEM], items)
        new = user_ids[len(self.ids[USER]) :], item_ids[len(self.ids[ITEM]) :]
        if not any(map(len, new)):
            return self, user_nodes, item_nodes
        no_edits = tuple(np.empty(0, kind) for kind in (np.int32, np.int32, np.uint8, np.int16))
        graph = self.graph.edited(tuple(map(id_keys, new)), no_edits)
        return replace(self, graph=graph, ids=(user_ids, item_ids)), user_nodes, item_nodes

    def locate_ratings(self, ratings: Ratings) -> tuple[Self, Ids, Ids]:
        evidence, users, items = self.locate(ratings.user_ids, ratings.item_ids)
        return evidence, users[ratings.users], items[ratings.items]

    def edited(self, users: Ids, items: Ids, values: NDArray[np.float64]) -> Self:
        relations = self.scale.relations(values)
        relations[np.isnan(values)] = _core.NO_RATING
        edges = users, items, relations, self.scale.scores(np.nan_to_num(values))
        graph = self.graph.edited((np.empty(0, np.uint64),) * 2, edges)
        return replace(self, graph=graph, edits=(*self.edits, (users, items, values)))

    def with_ratings(self, ratings: Ratings) -> Self:
        evidence, users, items = self.locate_ratings(ratings)
        return evidence.edited(users, items, ratings.values)

    def without(self, users: Ids, items: Ids) -> Self:
        return self.edited(users, items, np.full(len(users), np.nan))

    def basis(self, users: Ids, items: Ids) -> NDArray[Any]:
        """Each pair's place in BASES."""
        return (self.degrees[USER][users] == 0) + 2 * (self.degrees[ITEM][items] == 0)

    def note_unknown(self, side: int, nodes: Ids) -> None:
        unknown = nodes[self.degrees[side][nodes] == 0]
        if 2 * len(unknown) > len(nodes) > 1:
            given, known = self.ids[side][unknown[0]].as_py(), self.ids[side][0].as_py()
            log.warning(
                f"{len(unknown):,} of {len(nodes):,} {('user', 'item')[side]} ids are unknown, "
                f"such as {given!r}; the model has ids like {known!r}. Unless they are new, check "
                "the order of the columns and the form of the ids."
            )

    def items_of(self, user: int) -> Ids:
        return self.graph.neighbours(USER, np.array([user], np.int32), len(self.ids[ITEM]))[0]

    @cached_property
    def ratings(self) -> Ratings:
        """Every rating, with the edits made."""
        users, items, values = self.base.users, self.base.items, self.base.values
        if self.edits:
            more = [np.concatenate(column)[::-1] for column in zip(*self.edits, strict=True)]
            width = np.int64(len(self.ids[ITEM]))
            edited, latest = np.unique(more[0] * width + more[1], return_index=True)
            latest = latest[~np.isnan(more[2][latest])]
            pairs = users * width + items
            kept = edited[np.searchsorted(edited, pairs).clip(max=len(edited) - 1)] != pairs
            users = np.append(users[kept], more[0][latest])
            items = np.append(items[kept], more[1][latest])
            values = np.append(values[kept], more[2][latest])
        return Ratings(*self.ids, users, items, values)

    def involves_newcomer(self, ratings: Ratings) -> NDArray[np.bool_]:
        established = len(self.base.user_ids), len(self.base.item_ids)
        return (ratings.users >= established[USER]) | (ratings.items >= established[ITEM])
