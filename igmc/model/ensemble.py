"""A trained model without any ratings: its snapshots, and what they need to make predictions."""

from dataclasses import dataclass, field, replace
from typing import Any, Self, cast

import numpy as np

from igmc.model.architecture import Architecture
from igmc.model.distribution import Distribution
from igmc.model.head_weights import Floats, HeadWeights, rows_at
from igmc.model.heads import MEAN, Head, MeanHead
from igmc.model.ranker import Ranker
from igmc.model.recipes import RECIPES, Recipe
from igmc.model.traits import NO_ENCODINGS, BothEncodings
from igmc.ratings.scale import Scale
from igmc.ratings.table import Ratings
from igmc.subgraphs.graph import ITEM
from igmc.subgraphs.inputs import InputNames, input_count
from igmc.subgraphs.settings import SubgraphSettings

# The fields of LayerWeights, and under each head's prefix those of HeadWeights.
type Snapshot = dict[str, Floats]


def head_prefix(name: str) -> str:
    return f"heads.{name}."


@dataclass(frozen=True, eq=False)
class Ensemble:
    architecture: Architecture
    snapshots: list[Snapshot]  # none for events, which have no rating to predict
    heads: dict[str, Head]
    inputs: InputNames
    subgraphs: SubgraphSettings
    scale: Scale
    training: dict[str, Any] = field(default_factory=dict)  # the settings, for the record
    encodings: BothEncodings = NO_ENCODINGS
    ranker: Ranker | None = None  # without one of its own, the pretrained one serves
    distribution: Distribution | None = None

    @property
    def recipe(self) -> Recipe:
        return RECIPES[self.subgraphs.preset]

    def can_use_traits(self, side: int) -> bool:
        """Whether it has weights for that side's features, as one from the pretrained start has."""
        if not self.snapshots:
            return side == ITEM
        names = self.inputs.get(("user", "item")[side], [])
        if self.architecture.features or "alike_slope" not in names:
            return False
        return bool(self.snapshots[0]["input_maps"][side, names.index("alike_slope")].any())

    def each_draw(self) -> list[Self]:
        """Models of one draw, whose mix is this model. The snapshots are dealt out among them."""
        if self.subgraphs.draws == 1:
            return [self]
        draws, count = self.subgraphs.each_draw(), len(self.snapshots)
        return [
            replace(self, subgraphs=draw, snapshots=self.snapshots[turn % count :: len(draws)])
            for turn, draw in enumerate(draws)
        ]

    def transferred(self, ratings: Ratings) -> Self:
        """The same weights on the scale of these ratings."""
        if ratings.feedback == "events" or not self.snapshots:
            scale = Scale.suiting(ratings, standard_levels=True)
            return replace(self, scale=scale, snapshots=[], heads={}, distribution=None)
        scale, mean = self.recipe.transfer(self.scale, cast(MeanHead, self.heads[MEAN]), ratings)
        moved = self.distribution and self.distribution.transferred(ratings, scale)
        return replace(self, scale=scale, heads=self.heads | {MEAN: mean}, distribution=moved)

    def with_inputs(self, inputs: InputNames) -> Self:
        """For subgraphs whose nodes carry these. Those that this model lacks get zero weights."""
        if inputs == self.inputs:
            return self
        old, new = self.architecture, replace(self.architecture, inputs=input_count(inputs))

        def places(role: str, first: int = 0) -> list[int]:
            """Where each new input was, or -1."""
            known = {name: first + at for at, name in enumerate(self.inputs.get(role, ()))}
            found = [known.get(name, -1) for name in inputs[role]]
            return found + [-1] * (new.inputs - len(found))

        roles, pooled = [*inputs], old.pooled_width
        by_label = [places(roles[min(label, len(roles) - 1)]) for label in range(old.labels)]
        readout = [*range(pooled), *places("user", pooled), *places("item", pooled + old.inputs)]
        readout += range(old.head_inputs - old.features, old.head_inputs)

        def rearranged(snapshot: Snapshot) -> Snapshot:
            maps = map(rows_at, snapshot["input_maps"], by_label, strict=True)
            changed = {"input_maps": np.stack([*maps])}
            for prefix in map(head_prefix, self.heads):
                changed |= HeadWeights.among(snapshot, prefix).reading(readout).named(prefix)
            return snapshot | changed

        snapshots = [*map(rearranged, self.snapshots)]
        return replace(self, architecture=new, snapshots=snapshots, inputs=inputs)
