"""Predictions for pairs, through the same extractor and network as training."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from typing import NamedTuple, Self

import numpy as np
import pyarrow as pa

from igmc.errors import IgmcError
from igmc.evidence.evidence import Evidence
from igmc.evidence.features import (
    NO_FEATURES,
    SIDES,
    BothFeatures,
    Features,
    check_ids,
    context_of,
    features_of,
    fit_side,
)
from igmc.model.heads import MEAN, Numbers
from igmc.model.predictor import Piece, Predictor
from igmc.model.traits import TraitEncoding
from igmc.subgraphs.extractor import Extractor, Ids, Times
from igmc.subgraphs.graph import ITEM, USER
from igmc.subgraphs.packed import Subgraphs
from igmc.subgraphs.settings import SubgraphSettings

GATHERED_BYTES = 1 << 18
PAIRS_FOR_A_THREAD = 2  # with fewer, waking it costs more than it saves


class Case(NamedTuple):
    evidence: Evidence
    rows: slice  # of the pairs, to be predicted from it


@dataclass(frozen=True, eq=False)
class Scorer(Predictor):
    features: BothFeatures = NO_FEATURES

    @property
    def item_traits(self) -> Features | None:
        """The items' features, if they say which items are alike."""
        is_traits = isinstance(self.ensemble.encodings[ITEM], TraitEncoding)
        return self.features[ITEM] if is_traits else None

    def unclipped(
        self, evidence: Evidence, users: Ids, items: Ids, head_name: str = MEAN, times: Times = None
    ) -> Numbers:
        return self.across([Case(evidence, slice(0, len(users)))], users, items, head_name, times)

    def across(
        self,
        cases: Iterable[Case],
        users: Ids,
        items: Ids,
        head_name: str = MEAN,
        times: Times = None,
    ) -> Numbers:
        """Each run of pairs from evidence of its own. Every draw goes through `cases` anew."""
        if not self.ensemble.snapshots:
            raise IgmcError(
                "this model learned from events, so it has no ratings to predict or explain: use "
                "recommend, with --candidates to rank items of your choice, or with --reasons"
            )
        self._check_features()
        in_readout = self.ensemble.architecture.features > 0
        first = next(iter(cases)).evidence
        context = context_of(first.scale, NO_FEATURES if in_readout else self.features)

        def extracted(draw: SubgraphSettings) -> Iterator[Piece]:
            for evidence, run in cases:
                pairs, when = (users[run], items[run]), None if times is None else times[run]
                extractor = Extractor(evidence.graph, draw, context=context)
                threads = min(self.threads, 1 + (run.stop - run.start) // PAIRS_FOR_A_THREAD)
                for rows, chunk in extractor.stream(*pairs, threads, when):
                    yield Piece(rows + run.start, chunk.subgraphs)

        def pieces(_: int, draw: SubgraphSettings) -> Iterator[Piece]:
            for rows, subgraphs, features in _gathered(extracted(draw)):
                if in_readout:
                    ids = first.ids[USER].take(users[rows]), first.ids[ITEM].take(items[rows])
                    features = features_of(self.features, *ids)
                yield Piece(rows, subgraphs, features)

        return self.over_draws(len(users), pieces, "Predicting", head_name)

    def predict(
        self, evidence: Evidence, users: Ids, items: Ids, *, times: Times = None
    ) -> Numbers:
        return evidence.scale.clip(self.unclipped(evidence, users, items, times=times))

    def with_features(self, side: int, table: pa.Table, evidence: Evidence) -> Self:
        encoding, held = self.ensemble.encodings[side], self.features[side]
        ensemble = self.ensemble
        if encoding.width:
            new: Features | None = Features.encode(table, encoding)
            if held is None:
                check_ids(side, table.column(0), evidence.ids[side].texts())
            elif new:
                new = held.updated(new)
        elif ensemble.can_use_traits(side):
            encoding, new = fit_side(side, table, evidence.ratings(), evidence.scale, True)
            ensemble = replace(ensemble, encodings=_with(ensemble.encodings, side, encoding))
        else:
            raise IgmcError(
                f"this model was trained without {SIDES[side]} features: give them to fit or train"
            )
        return replace(self, ensemble=ensemble, features=_with(self.features, side, new))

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


def _gathered(pieces: Iterable[Piece]) -> Iterator[Piece]:
    """Small pieces are joined, since the network costs much for each call."""
    waiting: list[Piece] = []
    size = 0
    for piece in pieces:
        waiting.append(piece)
        if (size := size + len(piece.subgraphs.data)) >= GATHERED_BYTES:
            yield _joined(waiting)
            waiting, size = [], 0
    if waiting:
        yield _joined(waiting)


def _joined(pieces: list[Piece]) -> Piece:
    if len(pieces) == 1:
        return pieces[0]
    subgraphs = pa.concat_arrays([piece.subgraphs.to_arrow() for piece in pieces])
    return Piece(np.r_[*(piece.rows for piece in pieces)], Subgraphs.from_arrow(subgraphs))


def _with[T](both: tuple[T, T], side: int, new: T) -> tuple[T, T]:
    return (new, both[ITEM]) if side == USER else (both[USER], new)
