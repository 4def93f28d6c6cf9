"""Ratings and ids that can be read, but probably do not mean what they say."""

import re
from string import whitespace

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from igmc.errors import IgmcError
from igmc.ratings.arrays import Column, distinct
from igmc.ratings.tails import strays

_USUAL_MARKS = (-1, -9, -99, -999, -9999, 99, 999, 9999)
# What UTF-8's accents and quotes turn into, or a word of another alphabet.
_is_garbled = re.compile(r"[ÂÃÄÅ][\xa0-\xbfŒ-\u2122]|â€|[^\0-\x7f]{4}").search


def unrated_mark(levels: NDArray[np.float64], counts: NDArray[np.intp]) -> int | None:
    """The position of a value that looks like "not rated", among the sorted distinct ratings."""
    if len(levels) < 3:  # likes and dislikes
        return None
    if len(strays(levels, counts)) > 1:  # no one mark explains those
        return None
    if _stands_apart(levels[-1], levels[:-1]):
        return len(levels) - 1
    if levels[0] < 0 and _stands_apart(levels[0], levels[1:]):
        return 0
    if levels[0] == -1 and levels[1] >= 0 and levels[-1] > 1:  # but -1, 0, 1 is a scale
        return 0
    if levels[0] == 0 and len(levels) > 3 and _is_spike(counts):
        return 0
    return None


def _stands_apart(value: float, others: NDArray[np.float64]) -> bool:
    gap, span = np.abs(others[[0, -1]] - value).min(), others[-1] - others[0]
    return bool(gap > 3 * span and (value in _USUAL_MARKS or len(others) >= 4))


def _is_spike(counts: NDArray[np.intp]) -> bool:
    """A real lowest rating is about as rare as the next one. Zeros for "not rated" are not."""
    zeros, following = counts[:2]
    beyond_chance = zeros - following > 2.5 * np.sqrt(zeros + following)
    return bool(zeros > 2 * following and beyond_chance and zeros >= 0.1 * counts.sum())


def refuse_wrong_code_page(spellings: Column, trimmed: Column) -> None:
    """Any bytes decode as Windows-1252, so see that ids and titles came out as words."""
    foreign = pc.invert(pc.string_is_ascii(spellings))
    cells, names = spellings.filter(foreign).to_pylist(), trimmed.filter(foreign).to_pylist()
    others = set(trimmed.filter(pc.invert(foreign)).to_pylist()) if cells else set()
    bare = {cell.strip(whitespace) for cell in cells} | others
    for cell, name in zip(cells, names, strict=True):
        if _is_garbled(cell) or (name != cell.strip(whitespace) and name in bare):
            raise IgmcError(
                f"{cell[:60]!r} seems to be in another encoding than Windows-1252, or the file "
                "mixes two. Save it all as UTF-8, or pass --encoding NAME (cp1252 if it is right)"
            )


def doubt_about_ids(names: pa.StringArray) -> str | None:
    """Ids are kept exactly as written, so all that can be done about these is to say so."""
    if len(rounded := names.filter(pc.match_substring_regex(names, r"^\d(\.\d+)?[eE]\+\d+$"))):
        return f"{rounded[0].as_py()!r} looks like a long id that a spreadsheet has rounded"
    is_ascii = pc.all(pc.string_is_ascii(names)).as_py()
    folded = pc.utf8_lower(names if is_ascii else pc.utf8_normalize(names, "NFKD"))
    kinds, codes = distinct(folded)
    if len(kinds) == len(names):
        return None
    first, second = np.flatnonzero(codes == np.bincount(codes).argmax())[:2]
    return f"{names[first].as_py()!a} and {names[second].as_py()!a} look alike but are kept apart"
