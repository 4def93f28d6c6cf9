"""A model that follows a store. A write is tried on the model, then stored, and only then shown."""

import json
import math
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import replace
from itertools import compress
from typing import NamedTuple

from igmc.serving.model import Model
from igmc_pipeline.server.changes import Change, Kind, pseudonyms
from igmc_pipeline.server.database import StoreError
from igmc_pipeline.server.pairing import check_pairing, landmarks_of
from igmc_pipeline.server.state import State, held_by, ratings_of, with_features, with_titles
from igmc_pipeline.server.store import Outcome, Receipt, Store

type Rated = tuple[str, str, float, float | None]  # user, item, rating or count, time
type Described = tuple[str, str | None, dict[str, str] | None]  # item, title, features
type Edit = Callable[[State, list[bool]], tuple[State, list[Change]]]


class Batch(NamedTuple):
    rows: Sequence[Rated]
    receipt: Receipt | None = None


class _NothingNewError(Exception):
    """Undoes a transaction that has nothing to store."""


class Live:
    """Any thread may read `model`. The methods are for one thread at a time."""

    def __init__(
        self, model: Model, location: str, *, writes: bool = True, adopt: bool = False
    ) -> None:
        self.state, feedback = State.of(model), model.evidence.scale.feedback
        self.store = Store(location, feedback if writes else None)
        try:
            check_pairing(self.store, model.evidence, writes=writes, adopt=adopt)
            self.catch_up()
            if writes and (adopt or self.store.is_empty):
                self.store.set_landmarks(landmarks_of(self.state.own))
        except BaseException:
            self.store.close()
            raise

    @property
    def model(self) -> Model:
        return self.state.model

    def catch_up(self) -> None:
        if (news := self.store.news(self.state.position)).changes:
            self.state = self.state.after(*news)

    def rate(self, *batches: Batch) -> list[Outcome]:
        """They share one transaction, so the caller has checked each against the scale."""

        def edit(state: State, are_new: list[bool]) -> tuple[State, list[Change]]:
            rows = [row for batch in compress(batches, are_new) for row in batch.rows]
            changes = _one_for_each_pair(rows, state.model.evidence.scale.feedback)
            model = state.model.with_ratings(ratings := ratings_of(changes))
            results = zip(changes, *held_by(model.evidence, ratings), strict=True)
            return replace(state, model=model), [
                change._replace(value=value, time=None if math.isnan(time) else time)
                for change, value, time in results
            ]

        most = sum(len(batch.rows) for batch in batches)
        return self._write(edit, most, [batch.receipt for batch in batches])

    def describe(self, rows: Sequence[Described], receipt: Receipt | None = None) -> Outcome:
        titles = {item: title for item, title, _ in rows if title}
        features = {item: json.dumps(cells) for item, _, cells in rows if cells}
        titled = [Change(Kind.TITLE, item=item, text=text) for item, text in titles.items()]
        described = [Change(Kind.FEATURES, item=item, text=text) for item, text in features.items()]

        def edit(state: State, _: object) -> tuple[State, list[Change]]:
            model = with_titles(state.model, titled) if titled else state.model
            model = with_features(model, described) if described else model
            return replace(state, model=model), titled + described

        return self._write(edit, len(titled) + len(described), [receipt])[0]

    def delete_user(self, user: str) -> None:
        self._delete(Change(Kind.USER_GONE, pseudonyms([user])[0]))

    def delete_item(self, item: str) -> None:
        self._delete(Change(Kind.ITEM_GONE, item=item))

    def _delete(self, change: Change) -> None:
        self._write(lambda state, _: (state.after([change], state.position), [change]), 1, [None])
        try:
            self.store.database.scrub()
        except StoreError as error:
            raise StoreError(
                f"it is deleted, but traces are left in the file until you repeat this: {error}"
            ) from None

    def _write(self, edit: Edit, most: int, receipts: list[Receipt | None]) -> list[Outcome]:
        """`edit` learns which of the receipts are new, and gives at most `most` changes."""
        with suppress(_NothingNewError):
            with self.store.writing(self.state.position, most) as turn:
                if turn.missed:
                    self.state = self.state.after(turn.missed, turn.end - most)
                outcomes = turn.file(receipts)
                if not any(are_new := [outcome is Outcome.STORED for outcome in outcomes]):
                    raise _NothingNewError
                state, changes = edit(self.state, are_new)
                turn.add(changes)
            self.state = replace(state, position=turn.end)
        return outcomes


def _one_for_each_pair(rows: Sequence[Rated], feedback: str) -> list[Change]:
    """The last rating, or the sum of the events at their latest time."""
    pairs: dict[tuple[str, str], tuple[float, float | None]] = {}
    for user, item, value, time in rows:
        if feedback == "events" and (earlier := pairs.get((user, item))):
            value += earlier[0]
            time = time if None in (time, earlier[1]) else max(time or 0, earlier[1] or 0)
        pairs[user, item] = value, time
    entries = zip(pseudonyms([user for user, _ in pairs]), pairs.items(), strict=True)
    return [
        Change(Kind.RATING, pseudonym, item, user, *latest)
        for pseudonym, ((user, item), latest) in entries
    ]
