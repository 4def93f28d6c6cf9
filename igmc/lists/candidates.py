"""The Python face of csrc/lists: histories in, candidates and their inputs out."""

from typing import NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from igmc import _core
from igmc.ratings.scale import Scale
from igmc.subgraphs.graph import NO_NODES

type Nodes = NDArray[np.int32]

INPUTS: tuple[str, ...] = _core.LIST_INPUTS
SHORTLIST: int = _core.SHORTLIST
NOBODY = -1


class Histories(NamedTuple):
    """One after the other. The graph's own ratings by a history's owner are passed over."""

    owners: Nodes
    offsets: NDArray[np.int64]
    items: Nodes
    values: NDArray[np.float64]
    times: NDArray[np.float64]  # NaN where unknown

    @classmethod
    def of(
        cls,
        owners: Nodes,
        lengths: NDArray[np.int64],
        items: Nodes,
        values: NDArray[np.float64],
        times: NDArray[np.float64] | None,
    ) -> Self:
        times = np.full(len(items), np.nan) if times is None else times
        return cls(owners, np.cumulative_sum(lengths, include_initial=True), items, values, times)

    def part(self, start: int, stop: int) -> Self:
        offsets = self.offsets[start : stop + 1]
        rows = slice(offsets[0], offsets[-1])
        columns = self.items[rows], self.values[rows], self.times[rows]
        return type(self)(self.owners[start:stop], offsets - offsets[0], *columns)


class Candidates(NamedTuple):
    """Those of each history in turn, the most promising first."""

    histories: NDArray[np.intp]  # whose each is
    items: Nodes
    raters: NDArray[np.int64]  # other than the history's owner
    obscurity: NDArray[np.float32]  # the log of how far they fall short of a known item's
    aversion: NDArray[np.float32]  # the share of its likeness to the history that is to dislikes
    reasons: Nodes  # [candidates, 3]: the history's items that led to it, then -1
    inputs: NDArray[np.float32]  # [candidates, INPUTS]


class Finder:
    """Serves one graph, and all that are edited from it."""

    def __init__(
        self, graph: _core.Graph, scale: Scale, kept_items: int = _core.KEPT_ITEMS
    ) -> None:
        self._scale = scale
        self._lists = _core.Lists(graph, *taste_curves(scale), scale.time_spread, kept_items)

    def find(
        self,
        graph: _core.Graph,
        histories: Histories,
        count: int = SHORTLIST,
        *,
        novelty: float = 0,
        excluded: Nodes = NO_NODES,
        further: Nodes = NO_NODES,
        threads: int = 1,
    ) -> Candidates:
        """The `count` most promising items, and then `further`. None is excluded, or their own."""
        arrays = *histories[:3], self._scale.scores(histories.values), histories.times
        counts, items, raters, obscurity, aversion, reasons, inputs = self._lists.candidates(
            graph, arrays, count, novelty, excluded, further, threads
        )
        whose = np.arange(len(counts)).repeat(counts)
        shaped = reasons.reshape(-1, _core.REASONS), inputs.reshape(-1, len(INPUTS))
        return Candidates(whose, items, raters, obscurity, aversion, *shaped)

    def likeness(self, graph: _core.Graph, item: int) -> NDArray[np.float32]:
        """Of every item to this one, from 0 to 1."""
        return self._lists.likeness(graph, item)


def taste_curves(scale: Scale) -> tuple[NDArray[np.float32], NDArray[np.float32]]:
    """By score: how much the item was liked, and how far that asks for more of its kind."""
    steps = (np.arange(_core.SCORE_STEPS) + 0.5) / _core.SCORE_STEPS - 0.5
    deviations = steps * 2**16 / _core.SCORE_UNIT * scale.spread
    if scale.logarithmic:  # to come back is to like, and nobody says that they dislike
        liking, interest = np.clip(0.6 + 0.15 * deviations, 0.2, 1), np.ones(len(steps))
    else:
        shares = np.clip(
            (scale.mean + deviations - scale.low) / (scale.high - scale.low or 1), 0, 1
        )
        liking, interest = np.square((shares + 0.1) / 1.1), np.clip((shares - 0.12) / 0.25, 0, 1)
    return liking.astype(np.float32), interest.astype(np.float32)
