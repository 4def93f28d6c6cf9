"""From packed subgraphs to predictions, for serving and for scoring shards alike."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from igmc import _core
from igmc.model.architecture import Architecture, LayerWeights
from igmc.model.ensemble import Ensemble, Snapshot, head_prefix
from igmc.model.head_weights import Floats, HeadWeights
from igmc.model.heads import MEAN, Numbers
from igmc.model.summary import SUMMARY_WIDTH, summarise
from igmc.runtime import progress
from igmc.subgraphs.packed import NO_DROPOUT, Subgraphs
from igmc.subgraphs.settings import SubgraphSettings

DESCRIBED = "described"  # asked for like a head


class Piece(NamedTuple):
    """Some of the pairs to predict."""

    rows: NDArray[Any] | slice  # their places among all of them
    subgraphs: Subgraphs
    features: Floats | None = None  # for a model that has any


# Gives all the pairs of a draw, from its number and its settings.
type Pieces = Callable[[int, SubgraphSettings], Iterable[Piece]]
type Outputs = Callable[[Subgraphs, Floats | None], list[Floats]]  # of each snapshot


@dataclass(frozen=True, eq=False)
class Predictor:
    ensemble: Ensemble
    threads: int
    device: str = "cpu"

    def over_draws(self, count: int, pieces: Pieces, doing: str, head_name: str = MEAN) -> Numbers:
        """A head's predictions for `count` pairs, mixed over snapshots and then over draws.

        For DESCRIBED they are the mean's, each followed by the summary of its subgraph.
        """
        describes = head_name == DESCRIBED
        head_name = MEAN if describes else head_name
        head, members = self.ensemble.heads[head_name], self.ensemble.each_draw()
        shape = head.decode(np.empty((0, head.outputs), np.float32)).shape[1:]
        shape = (1 + SUMMARY_WIDTH,) if describes else shape

        def one_draw(number: int, member: Ensemble) -> Numbers:
            found, outputs = np.empty((count, *shape)), self._back_end(member, head_name)
            for rows, subgraphs, features in pieces(number, member.subgraphs):
                mixed = head.mix(map(head.decode, outputs(subgraphs, features)))
                if describes:
                    summary = summarise(subgraphs, member.architecture.shape, member.inputs)
                    mixed = np.column_stack([mixed, summary])
                found[rows] = mixed
                bar.update(subgraphs.size)
            return found

        with progress(doing, count * len(members)) as bar:
            return head.mix(one_draw(*member) for member in enumerate(members))

    def _back_end(self, member: Ensemble, head_name: str) -> Outputs:
        model = member.architecture
        if not model.runs_in_kernel(self.device):
            from igmc.nn.inference import outputs_in_torch

            return outputs_in_torch(member, head_name, self.device, self.threads)

        def outputs(snapshot: Snapshot, subgraphs: Subgraphs, features: Floats | None) -> Floats:
            readout = read_out(model, snapshot, subgraphs, self.threads)
            readout = readout if features is None else np.hstack([readout, features])
            return HeadWeights.among(snapshot, head_prefix(head_name)).apply(readout, self.threads)

        return lambda *piece: [outputs(snapshot, *piece) for snapshot in member.snapshots]


def read_out(model: Architecture, snapshot: Snapshot, subgraphs: Subgraphs, threads: int) -> Floats:
    weights = tuple(snapshot[name] for name in LayerWeights._fields)
    layers = _core.Pass(model.shape, model.layers, model.normalise, weights, threads)
    return layers.forward(*subgraphs, *NO_DROPOUT, False)
