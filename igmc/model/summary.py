"""What a guided subgraph says about how sure its prediction is."""

import numpy as np

from igmc import _core
from igmc.model.head_weights import Floats
from igmc.subgraphs.inputs import InputNames
from igmc.subgraphs.packed import NO_DROPOUT, Shape, Subgraphs

OF_TARGETS = {
    "user": ("log_count", "offset", "spread", "variance"),
    "item": ("log_count", "offset", "spread", "weight_sum"),
}
SUMMARY_WIDTH = sum(map(len, OF_TARGETS.values())) + 5
CHUNK = 2048  # unpacked subgraphs are many times larger


def summarise(subgraphs: Subgraphs, shape: Shape, names: InputNames) -> Floats:
    """[subgraphs, SUMMARY_WIDTH]."""
    chunks = (subgraphs.rows(start, start + CHUNK) for start in range(0, subgraphs.size, CHUNK))
    return np.vstack([_summarise(chunk, shape, names) for chunk in chunks], dtype=np.float32)


def _summarise(subgraphs: Subgraphs, shape: Shape, names: InputNames) -> Floats:
    firsts, _, labels, inputs, *_ = _core.unpack(*subgraphs, shape, *NO_DROPOUT)
    firsts, inputs = firsts[:-1], inputs.reshape(len(labels), shape.inputs)

    def of_nodes(role: str, name: str) -> Floats:
        is_there = name in names[role]
        return inputs[:, names[role].index(name)] if is_there else np.zeros_like(inputs[:, 0])

    def mean(values: Floats, weights: Floats, usual: float, prior: float) -> Floats:
        total = np.add.reduceat(values * weights, firsts) + usual * prior
        return total / (np.add.reduceat(weights, firsts) + prior)

    columns = [
        of_nodes(role, name)[firsts + side]
        for side, role in enumerate(OF_TARGETS)
        for name in OF_TARGETS[role]
    ]
    for role, miss in ("rater", "gap"), ("anchor", "surprise"):
        has_role = (labels == [*names].index(role)).astype(np.float32)
        squares, spreads = np.square(of_nodes(role, miss)), of_nodes(role, "spread")
        columns += np.log(mean(squares, has_role, 0.7, 3)), mean(spreads, has_role, 0, 3)
    trust = has_role * np.abs(of_nodes("anchor", "weight"))
    return np.column_stack([*columns, np.log(mean(squares, trust, 0.5, 1))])
