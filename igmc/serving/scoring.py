"""Predictions for pairs, through the same extractor and network as training."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Self

import pyarrow as pa

from igmc.errors import IgmcError
from igmc.evidence.evidence import Evidence
from igmc.evidence.features import NO_FEATURES, SIDES, BothFeatures, Features, features_of
from igmc.model.heads import MEAN, Numbers
from igmc.model.predictor import Piece, Predictor
from igmc.subgraphs.extractor import Extractor, Ids
from igmc.subgraphs.graph import ITEM, USER
from igmc.subgraphs.settings import SubgraphSettings


@dataclass(frozen=True, eq=False)
class Scorer(Predictor):
    features: BothFeatures = NO_FEATURES

    def unclipped(
        self, evidence: Evidence, users: Ids, items: Ids, head_name: str = MEAN
    ) -> Numbers:
        if not self.ensemble.snapshots:
            raise IgmcError(
                "this model learned from events, so it has no ratings to predict or explain: use "
                "recommend, with --candidates to rank items of your choice, or with --reasons"
            )
        self._check_features()

        def pieces(_: int, draw: SubgraphSettings) -> Iterator[Piece]:
            for rows, chunk in Extractor(evidence.graph, draw).stream(users, items, self.threads):
                features = None
                if any(self.features):
                    ids = evidence.ids[USER].take(users[rows]), evidence.ids[ITEM].take(items[rows])
                    features = features_of(self.features, *ids)
                yield Piece(rows, chunk.subgraphs, features)

        return self.over_draws(len(users), pieces, "Predicting", head_name)

    def predict(self, evidence: Evidence, users: Ids, items: Ids) -> Numbers:
        return evidence.scale.clip(self.unclipped(evidence, users, items))

    def with_features(self, side: int, table: pa.Table, evidence: Evidence) -> Self:
        encoding, held = self.ensemble.encodings[side], self.features[side]
        if not encoding.width:
            raise IgmcError(
                f"this model was trained without {SIDES[side]} features: give them to fit or train"
            )
        new = Features.encode(table, encoding)
        if held is None:
            new.check_ids(side, evidence.ids[side].texts())
        else:
            new = held.updated(new)
        users, items = self.features
        return replace(self, features=(new, items) if side == USER else (users, new))

    def without_features_of(self, *ids: pa.StringArray) -> Self:
        sides = zip(self.features, ids, strict=True)
        users, items = (held and held.without(gone) for held, gone in sides)
        return replace(self, features=(users, items))

    def _check_features(self) -> None:
        for side, encoding, held in zip(SIDES, self.ensemble.encodings, self.features, strict=True):
            if encoding.width and held is None:
                remedy = (
                    f"give them with --{side}-features (in Python, {side}_features= of load, or "
                    "with_features)"
                    if encoding.columns
                    else "it was saved by igmc 0.1, which cannot take them again, so fit it anew"
                )
                raise IgmcError(
                    f"this model was trained with {side} features, and has none for these "
                    f"ratings: {remedy}"
                )
