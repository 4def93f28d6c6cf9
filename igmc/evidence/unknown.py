"""Notes on ids without ratings. Newcomers are ordinary, so advice needs a sign of a mistake."""

import logging

import numpy as np

from igmc.evidence.evidence import Evidence, Nodes
from igmc.evidence.features import NO_FEATURES, BothFeatures
from igmc.runtime import log
from igmc.subgraphs.graph import ITEM, NO_NODES, USER

SAMPLE = 1000


def note_unknown(
    evidence: Evidence,
    users: Nodes = NO_NODES,
    items: Nodes = NO_NODES,
    *,
    features: BothFeatures = NO_FEATURES,
) -> None:
    """For the two sides of some pairs, or for the items of a history. Features make one known."""
    given = users, items
    unknown = [nodes[evidence.degrees(side, nodes) == 0] for side, nodes in enumerate(given)]
    for side, held in enumerate(features):
        if held and len(unknown[side]):
            unknown[side] = unknown[side][held.rows_of(evidence.ids[side].take(unknown[side])) < 0]
    sides = [side for side in (USER, ITEM) if 2 * len(unknown[side]) > len(given[side]) > 1]
    if len(sides) == 2 and all(_are_of_other_side(evidence, side, unknown[side]) for side in sides):
        log.warning(
            "Most of these users are items of the model, and most of these items are its users: "
            "check the order of the columns."
        )
        return
    knows_none = sum(map(len, unknown)) == len(users) + len(items)
    for side in sides:
        example, known = evidence.ids[side].name(unknown[side][0]), evidence.ids[side].name(0)
        log.log(
            logging.WARNING if knows_none else logging.INFO,
            f"{len(unknown[side]):,} of {len(given[side]):,} {('user', 'item')[side]} ids are "
            f"unknown, such as {example!r}, and count as new. The model has ids like {known!r}.",
        )


def _are_of_other_side(evidence: Evidence, side: int, nodes: Nodes) -> bool:
    found = evidence.ids[1 - side].find(evidence.ids[side].take(nodes[:SAMPLE]))
    return 2 * int(np.count_nonzero(evidence.degrees(1 - side, found[found >= 0]))) > len(found)
