"""A model's lists: of items for a user, of items like an item, and of users for an item."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from numbers import Integral
from typing import Any

import numpy as np
import pyarrow as pa

from igmc.arguments import Source, public
from igmc.errors import IgmcError
from igmc.evidence.evidence import Evidence, Nodes
from igmc.evidence.unknown import note_unknown
from igmc.lists.ranking import Controls, Ranked
from igmc.ratings.arrays import from_numpy, from_texts
from igmc.reading.history import history_of
from igmc.reading.ids import as_id
from igmc.reading.lists import read_ids
from igmc.reading.matching import Catalogue
from igmc.reading.settings import ReadSettings
from igmc.runtime import log, progress
from igmc.serving import neighbours
from igmc.serving.holdings import Holdings, Id
from igmc.serving.lookalikes import Unrated
from igmc.subgraphs.graph import ITEM, USER

HISTORY_USER = "\0history"  # no file can hold this id
USERS_AT_ONCE = 256
NO_IDS = from_texts([])


@dataclass(frozen=True, repr=False, eq=False)
class Listing(Holdings):
    @public(ReadSettings)
    def recommend(
        self,
        user: Id | None = None,
        n: int = 10,
        *,
        history: Source | None = None,
        candidates: Source | None = None,
        exclude: Source | None = None,
        novelty: float = 0.0,
        reasons: bool = False,
        ignore_times: bool = False,
        columns: str | Sequence[str | int] | None = ReadSettings.columns,
        layout: str | None = ReadSettings.layout,
        no_labels: bool = ReadSettings.no_labels,
        skip_columns: str | Sequence[str | int] | None = ReadSettings.skip_columns,
        feedback: str = ReadSettings.feedback,
        unrated: float | str | None = ReadSettings.unrated,
        duplicates: str = ReadSettings.duplicates,
        skip_bad_rows: bool = ReadSettings.skip_bad_rows,
        encoding: str | None = ReadSettings.encoding,
        separator: str | None = ReadSettings.separator,
        decimal: str | None = ReadSettings.decimal,
    ) -> pa.Table:
        """The best items that a user, or someone new, does not have yet.

        Args:
            user: One user's id.
            n: Items in the list.
            history: In place of `user`, someone's ratings: {item: rating}, a file or a table.
                For events, a list of items will do. Items may be named by title, as in an export
                from Letterboxd, IMDb or Goodreads.
            candidates: Choose among these items alone: a list, a file or a table.
            exclude: Never list these items.
            novelty: How far to favour less known items: 0 not at all, and 1 fully.
            reasons: Add `because`, up to three of the user's own items that led to each.
            ignore_times: List what is missing from the whole history, not what comes next.
        """
        reading, n = ReadSettings.pick(locals()), list_length(n)
        if (user is None) == (history is None):
            raise IgmcError("recommend needs either a user or a history")
        new_items, controls = self._controls(candidates, exclude, novelty, reading)
        evidence = new_items.evidence
        if history is None:
            evidence, users, _ = evidence.locate(as_id(user), NO_IDS)
            if not evidence.degrees(USER, users)[0]:
                log.warning(f"User {user} has no ratings, so these are items for anyone.")
            histories, with_user = evidence.histories(users, with_times=not ignore_times), evidence
        else:
            known = Catalogue(self.titles, evidence.ids[ITEM], self.scorer.ensemble.scale)
            rated, values, times = history_of(history, self._of_its_kind(reading), known)
            self._check_scale(values, reading)
            evidence, users, items = evidence.locate(from_texts([HISTORY_USER]), rated)
            note_unknown(evidence, items=items, features=self.scorer.features)
            with_user = evidence.edited(users.repeat(len(items)), items, values, times)
            histories = with_user.histories(users, with_times=not ignore_times)
        lister = evidence.lister(self.ranker, self.scorer.threads)
        [found] = new_items.rank(lister, histories, n, controls)
        return self._table(with_user, users, found, reasons).drop_columns("user")

    @public()
    def recommend_all(
        self,
        n: int = 10,
        *,
        candidates: Source | None = None,
        exclude: Source | None = None,
        novelty: float = 0.0,
        reasons: bool = False,
        ignore_times: bool = False,
    ) -> Iterator[pa.Table]:
        """Every user's list, a few users to a table.

        Args:
            n: Items in a list.
            candidates: As in `recommend`.
            exclude: Likewise.
            novelty: Likewise.
            reasons: Likewise.
            ignore_times: Likewise.
        """
        new_items, controls = self._controls(candidates, exclude, novelty, ReadSettings())
        evidence = new_items.evidence
        n, lister = list_length(n), evidence.lister(self.ranker, self.scorer.threads)
        everyone = np.flatnonzero(evidence.degrees(USER)).astype(np.int32)
        with progress("Recommending", len(everyone), "users") as bar:
            for start in range(0, len(everyone), USERS_AT_ONCE):
                users = everyone[start : start + USERS_AT_ONCE]
                histories = evidence.histories(users, with_times=not ignore_times)
                for found in new_items.rank(lister, histories, n, controls):
                    yield self._table(evidence, users, found, reasons)
                bar.update(len(users))

    @public()
    def similar(self, item: Id, n: int = 10) -> pa.Table:
        """The items that most share this one's raters and its admirers, or else its features.

        Args:
            item: One item's id.
            n: Items in the list.
        """
        evidence, node = self._rated_item(item)
        evidence, items, scores = neighbours.similar_items(
            evidence, node, list_length(n), self.scorer.item_traits
        )
        return self.titles.add_to(_node_table(evidence, ITEM, items, scores))

    @public()
    def audience(self, item: Id, n: int = 10) -> pa.Table:
        """The users most likely to take this item and like it, among those who do not have it.

        Args:
            item: One item's id.
            n: Users in the list.
        """
        evidence, node = self._rated_item(item)
        lister = evidence.lister(self.ranker, self.scorer.threads)
        return _node_table(
            evidence,
            USER,
            *neighbours.audience(evidence, lister, node, list_length(n), self.scorer.item_traits),
        )

    def _rated_item(self, item: Id) -> tuple[Evidence, int]:
        evidence, _, items = self.evidence.locate(NO_IDS, as_id(item))
        features = self.scorer.item_traits
        if not (
            evidence.degrees(ITEM, items)[0] or (features and features.rows_of(as_id(item))[0] >= 0)
        ):
            log.warning(f"Item {item} has no ratings, so nothing is known to be like it.")
        return evidence, int(items[0])

    def _controls(
        self, candidates: Source | None, exclude: Source | None, novelty: float, how: ReadSettings
    ) -> tuple[Unrated, Controls]:
        evidence, offered = self.evidence, None
        if candidates is not None:
            evidence, _, offered = evidence.locate(NO_IDS, read_ids(candidates, "item", how))
            note_unknown(evidence, items=offered, features=self.scorer.features)
        names = NO_IDS if exclude is None else read_ids(exclude, "item", how)
        new_items = Unrated.find(evidence, self.scorer.item_traits, offered)
        excluded = new_items.evidence.ids[ITEM].find(names)
        if len(excluded) and (excluded < 0).all():
            log.warning(
                f"The model has none of the items to exclude, such as {names[0].as_py()!r}."
            )
        return new_items, Controls(offered, excluded[excluded >= 0], novelty)

    def _table(self, evidence: Evidence, owners: Nodes, found: Ranked, reasons: bool) -> pa.Table:
        users = owners[found.histories]
        table = _node_table(evidence, ITEM, found.items, found.scores)
        if self.scorer.ensemble.snapshots:
            predictions = self.scorer.predict(evidence, users, found.items)
            table = table.add_column(2, "prediction", from_numpy(predictions))
        table = self.titles.add_to(table.add_column(0, "user", evidence.ids[USER].take(users)))
        if not reasons:
            return table
        is_reason = found.reasons >= 0
        ends = np.cumulative_sum(is_reason.sum(axis=1), dtype=np.int32, include_initial=True)
        own = evidence.ids[ITEM].take(found.reasons[is_reason])
        table = table.append_column("because", pa.ListArray.from_arrays(from_numpy(ends), own))
        if self.titles.table is None:
            return table
        titles = pa.ListArray.from_arrays(from_numpy(ends), from_texts(self.titles.names(own)))
        return table.append_column("because_titles", titles)


def list_length(n: Any) -> int:
    if not isinstance(n, Integral) or n < 1:
        raise IgmcError(f"n must be a whole number of at least 1, not {n!r}")
    return int(n)


def _node_table(evidence: Evidence, side: int, nodes: Nodes, scores: np.ndarray) -> pa.Table:
    columns = (
        evidence.ids[side].take(nodes),
        *map(from_numpy, (scores, evidence.degrees(side, nodes))),
    )
    return pa.Table.from_arrays(columns, [("user", "item")[side], "score", "support"])
