"""The note for ids that were probably meant to be known."""

from igmc.evidence.evidence import Evidence, Nodes
from igmc.runtime import log


def note_unknown(evidence: Evidence, side: int, nodes: Nodes) -> None:
    unknown = nodes[evidence.degrees(side, nodes) == 0]
    if 2 * len(unknown) > len(nodes) > 1:
        given, known = evidence.ids[side].name(unknown[0]), evidence.ids[side].name(0)
        log.warning(
            f"{len(unknown):,} of {len(nodes):,} {('user', 'item')[side]} ids are unknown, "
            f"such as {given!r}; the model has ids like {known!r}. Unless they are new, check "
            "the order of the columns and the form of the ids."
        )
