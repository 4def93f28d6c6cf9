"""The head that orders a list. It reads a candidate's inputs, and no subgraph."""

from dataclasses import dataclass
from typing import TYPE_CHECKING, Self

import numpy as np

from igmc.model.head_weights import Floats, HeadWeights

if TYPE_CHECKING:
    from torch import Tensor

HIDDEN = 64
TOP = 10  # the loss weighs a hit as NDCG at this length does
MOST_HITS = 30  # so that a few long histories do not drown the rest
_IDEAL_GAINS = np.cumulative_sum(1 / np.log2(np.arange(TOP) + 2), include_initial=True)


@dataclass(frozen=True, eq=False)
class Ranker:
    inputs: tuple[str, ...]
    weights: HeadWeights

    def scores(self, inputs: Floats, threads: int = 1) -> Floats:
        """Log odds, which compare only within one history's candidates."""
        return self.weights.apply(inputs, threads)[:, 0]

    def with_inputs(self, inputs: tuple[str, ...]) -> Self:
        """For candidates that carry these. Those that this ranker lacks get zero weights."""
        if inputs == self.inputs:
            return self
        places = [self.inputs.index(name) if name in self.inputs else -1 for name in inputs]
        return type(self)(inputs, self.weights.reading(places))


def ranking_loss(scores: Tensor, labels: Tensor) -> Tensor:
    """Softmax over each list's candidates. A label is 1 if liked, 0 if not, -1 for no candidate."""
    is_liked = (labels > 0).float()
    hits = is_liked.sum(dim=1)
    worth = hits.clamp(max=MOST_HITS) / scores.new_tensor(_IDEAL_GAINS)[hits.clamp(max=TOP).long()]
    surprises = -(scores.masked_fill(labels < 0, -1e4).log_softmax(dim=1) * is_liked).sum(dim=1)
    return (surprises / hits * worth).sum() / worth.sum()
