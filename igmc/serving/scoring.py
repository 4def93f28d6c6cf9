"""Predictions for pairs, through the same extractor and network as training."""

from collections.abc import Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, replace
from functools import partial
from typing import NamedTuple, Self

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
from igmc.model.head_weights import Floats
from igmc.model.heads import MEAN, Numbers
from igmc.model.predictor import Piece, Predictor
from igmc.model.traits import TraitEncoding
from igmc.subgraphs.extractor import Extractor, Ids, Times
from igmc.subgraphs.graph import ITEM, USER
from igmc.subgraphs.packed import Subgraphs
from igmc.subgraphs.settings import Context, SubgraphSettings

PAIRS_IN_A_CASE = 256  # at most, since a case is extracted whole and on one thread


class Case(NamedTuple):
    evidence: Evidence
    rows: slice  # the next of the pairs, to be predicted from it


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
        context = self._context(evidence)

        def pieces(_: int, draw: SubgraphSettings) -> Iterator[Piece]:
            extractor = Extractor(evidence.graph, draw, context=context)
            for rows, chunk in extractor.stream(users, items, self.threads, times):
                features = self._readout_features(evidence, users[rows], items[rows])
                yield Piece(rows, chunk.subgraphs, features)

        return self.over_draws(len(users), pieces, "Predicting", head_name)

    def across(
        self,
        cases: Iterable[Case],
        users: Ids,
        items: Ids,
        head_name: str = MEAN,
        times: Times = None,
    ) -> Numbers:
        """As `unclipped`, with its own evidence for each few pairs. Each draw iterates `cases`."""
        evidence = next(iter(cases)).evidence
        context = self._context(evidence)

        def piece(draw: SubgraphSettings, some: list[Case]) -> Piece:
            parts = [
                Extractor(own.graph, draw, context=context)
                .extract(users[rows], items[rows], 1, None if times is None else times[rows])
                .subgraphs.to_arrow()
                for own, rows in some
            ]
            rows = slice(some[0].rows.start, some[-1].rows.stop)
            features = self._readout_features(evidence, users[rows], items[rows])
            return Piece(rows, Subgraphs.from_arrow(pa.concat_arrays(parts)), features)

        def pieces(_: int, draw: SubgraphSettings) -> Iterator[Piece]:
            batches = _batches(cases, min(PAIRS_IN_A_CASE, len(users) // (4 * self.threads)))
            with ThreadPoolExecutor(self.threads) as pool:
                yield from pool.map(partial(piece, draw), batches, buffersize=self.threads + 1)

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

    def _context(self, evidence: Evidence) -> Context:
        if not self.ensemble.snapshots:
            raise IgmcError(
                "this model learned from events, so it has no ratings to predict or explain: use "
                "recommend, with --candidates to rank items of your choice, or with --reasons"
            )
        self._check_features()
        in_readout = self.ensemble.architecture.features > 0
        return context_of(evidence.scale, NO_FEATURES if in_readout else self.features)

    def _readout_features(self, evidence: Evidence, users: Ids, items: Ids) -> Floats | None:
        if not self.ensemble.architecture.features:
            return None
        ids = evidence.ids[USER].take(users), evidence.ids[ITEM].take(items)
        return features_of(self.features, *ids)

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


def _batches(cases: Iterable[Case], pairs: int) -> Iterator[list[Case]]:
    batch: list[Case] = []
    for case in cases:
        batch.append(case)
        if case.rows.stop - batch[0].rows.start >= pairs:
            yield batch
            batch = []
    if batch:
        yield batch


def _with[T](both: tuple[T, T], side: int, new: T) -> tuple[T, T]:
    return (new, both[ITEM]) if side == USER else (both[USER], new)
