"""A model with a store's changes applied."""

import json
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Self

import numpy as np
import pyarrow as pa

from igmc.errors import IgmcError
from igmc.evidence.evidence import Evidence
from igmc.ratings.arrays import distinct, from_texts
from igmc.ratings.table import Ratings
from igmc.runtime import log
from igmc.serving.model import Model
from igmc.serving.store import Deferred
from igmc.subgraphs.graph import ITEM, USER
from igmc_pipeline.server.changes import Change, Kind, recognised


@dataclass(frozen=True)
class State:
    model: Model
    own: Evidence  # the model's own ratings, less the deleted
    position: int = 0

    @classmethod
    def of(cls, model: Model) -> Self:
        return cls(model, model.evidence)

    def after(self, changes: Sequence[Change], position: int) -> Self:
        """Deletions go first: the store keeps no change that a later deletion undid."""
        by_kind: dict[str, list[Change]] = defaultdict(list)
        for change in changes:
            by_kind[change.kind].append(change)
        state = self
        if gone := [change.pseudonym for change in by_kind[Kind.USER_GONE]]:
            known = [self.model.evidence.ids[USER].texts()]
            known += [features.ids] if (features := self.model.scorer.features[USER]) else []
            names = recognised(gone, pa.concat_arrays(known)).values()
            state = state._without(USER, from_texts([*names]))
        if items := [change.item for change in by_kind[Kind.ITEM_GONE]]:
            state = state._without(ITEM, from_texts(items))
        model = state.model
        if rated := by_kind[Kind.RATING]:
            model = _holding(model, model.evidence.with_totals(ratings_of(rated)))
        if titled := by_kind[Kind.TITLE]:
            model = with_titles(model, titled)
        if described := by_kind[Kind.FEATURES]:
            model = _with_features_that_fit(model, described)
        return replace(state, model=model, position=position)

    def _without(self, side: int, ids: pa.StringArray) -> Self:
        """Whoever is left with only the store's ratings becomes a newcomer, as after a restart."""
        model = self.model.without(**{("users", "items")[side]: ids})
        own, other = self.own.forgetting(side, ids), 1 - side
        touched = np.unique(self.own.ends_of(side, ids)[other])
        bare = own.ids[other].take(touched[own.degrees(other, touched) == 0])
        return replace(
            self, model=_holding(model, model.evidence.arrived_anew(other, bare)), own=own
        )


def ratings_of(changes: Sequence[Change]) -> Ratings:
    """For changes of distinct pairs."""
    _, _, items, users, values, times, _ = zip(*changes, strict=True)
    (user_ids, user_codes), (item_ids, item_codes) = (
        distinct(from_texts(s)) for s in (users, items)
    )
    when = np.array(times, float) if any(time is not None for time in times) else None
    return Ratings(user_ids, item_ids, user_codes, item_codes, np.array(values, float), when)


def held_by(evidence: Evidence, ratings: Ratings) -> tuple[list[float], list[float]]:
    """The values and times of these pairs, or NaN."""
    evidence, users, items = evidence.locate_ratings(ratings)
    values, times = evidence.graph.pair_details(users, items)
    return values.tolist(), times.tolist()


def with_titles(model: Model, changes: Sequence[Change]) -> Model:
    columns = [
        from_texts(texts) for texts in zip(*((c.item, c.text) for c in changes), strict=True)
    ]
    return model._changed(titles=model.titles.updated(pa.table(columns, ["item", "title"])))


def feature_names(model: Model) -> list[str]:
    encoding = model.scorer.ensemble.encodings[ITEM]
    return [*(encoding.columns or ())] if encoding.width else []


def with_features(model: Model, changes: Sequence[Change]) -> Model:
    """The cells are text, and are read as those of a file would be."""
    if not (names := feature_names(model)):
        raise IgmcError("this model was trained without item features")
    rows = [json.loads(change.text or "") for change in changes]
    if any(row.keys().isdisjoint(names) for row in rows):
        raise IgmcError(f"an item has none of this model's features, which are {', '.join(names)}")
    columns = [[change.item for change in changes]]
    columns += ([row.get(name, "") for row in rows] for name in names)
    try:
        return model.with_features(items=pa.table([*map(from_texts, columns)], ["item", *names]))
    except pa.ArrowException:
        raise IgmcError("a feature is not of the kind that the model was trained with") from None


def _with_features_that_fit(model: Model, changes: Sequence[Change]) -> Model:
    """They were checked by the model of their day. One that was refitted may have others."""
    try:
        return with_features(model, changes)
    except IgmcError as error:
        if len(changes) == 1 or not feature_names(model):
            log.getChild("server").warning(f"Features in the store are not used, as {error}.")
            return model
    half = len(changes) // 2
    return _with_features_that_fit(_with_features_that_fit(model, changes[:half]), changes[half:])


def _holding(model: Model, evidence: Evidence) -> Model:
    return model._changed(deferred=Deferred(evidence))
