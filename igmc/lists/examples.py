"""What a ranker trains on: each quiz's candidates, their inputs, and which of them were hidden."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from igmc import _core
from igmc.lists.candidates import INPUTS, SHORTLIST, Finder, Nodes
from igmc.lists.quizzes import Quizzes
from igmc.ratings.arrays import places_in_runs

# Items of the catalogue at large, since users may ask for any to be ranked.
OUTSIDERS = 8
SLOTS = SHORTLIST + OUTSIDERS
INPUT_UNIT = 32
QUIZZES_AT_ONCE = 16
ABSENT, PASSED_OVER, LIKED = -1, 0, 1


class Examples(NamedTuple):
    owners: Nodes
    inputs: NDArray[np.int8]  # [examples, slots, inputs], times INPUT_UNIT
    labels: NDArray[np.int8]  # [examples, slots]


def make_examples(
    finder: Finder, graph: _core.Graph, catalogue: int, quizzes: Quizzes, threads: int = 1
) -> Examples:
    """One for each quiz that has a hidden item among its candidates."""
    inputs = np.zeros((len(quizzes), SLOTS, len(INPUTS)), np.int8)
    labels = np.full((len(quizzes), SLOTS), ABSENT, np.int8)
    for start in range(0, len(quizzes), QUIZZES_AT_ONCE):
        part = quizzes.part(start, start + QUIZZES_AT_ONCE)
        shown, wanted = part.shown, part.wanted
        outsiders = np.random.default_rng(shown.owners).integers(catalogue, size=OUTSIDERS)
        found = finder.find(graph, shown, further=outsiders.astype(np.int32), threads=threads)
        whose = np.arange(len(wanted.owners)).repeat(np.diff(wanted.offsets))
        is_liked = np.isin(
            found.histories * catalogue + found.items, whose * catalogue + wanted.items
        )
        slots = places_in_runs(found.histories)
        inputs[start + found.histories, slots] = np.rint(found.inputs * INPUT_UNIT)
        labels[start + found.histories, slots] = is_liked
    useful = (labels == LIKED).any(axis=1)
    return Examples(quizzes.shown.owners[useful], inputs[useful], labels[useful])
