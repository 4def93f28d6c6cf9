"""Totals and averages that a spreadsheet keeps under or beside its table."""

import re

import numpy as np
import pyarrow.compute as pc
from numpy.typing import NDArray

from igmc.ratings.arrays import to_numpy
from igmc.ratings.ids import Ids

_WORDS = (
    r"(grand |sub|overall )?(totals?|totale|sum|summary|average|avg|mean|median|count|overall|"
    r"minimum|maximum|std|stdev|summe|gesamt|gesamtergebnis|mittelwert|durchschnitt|moyenne|"
    r"somme|promedio|gemiddelde|totaal|итого|合計|合计|平均)( (rating|score|result)s?)?[.:]?"
)


def is_summary(name: str) -> bool:
    return re.fullmatch(_WORDS, name.lower()) is not None


def summary_rows(columns: list[Ids]) -> NDArray[np.intp]:
    """The last rows, if each has such a word for an id, and no row above them has the same."""
    # Ids are in order of first appearance, so such a word is among the last.
    if not any(is_summary(name) for ids in columns for name in ids.names[-3:].to_pylist()):
        return np.empty(0, np.intp)
    filled = np.flatnonzero(~np.logical_and.reduce([ids.empty_rows() for ids in columns]))
    words = [_words(ids)[filled] for ids in columns]
    ordinary = np.flatnonzero(~np.logical_or.reduce(words))
    start = ordinary[-1] + 1 if len(ordinary) else len(filled)
    last = filled[start:]
    new = [word[start:] & ~_seen_above(ids, last) for ids, word in zip(columns, words, strict=True)]
    return last[np.logical_or.reduce(new)]


def may_be_real(columns: list[Ids], rows: NDArray[np.intp]) -> NDArray[np.intp]:
    """Those of the summary rows that also name a user or an item of the table."""
    return rows[np.logical_or.reduce([_seen_above(ids, rows) for ids in columns])]


def _words(ids: Ids) -> NDArray[np.bool_]:
    return to_numpy(pc.match_substring_regex(pc.utf8_lower(ids.names), f"^{_WORDS}$"))[ids.codes]


def _seen_above(ids: Ids, rows: NDArray[np.intp]) -> NDArray[np.bool_]:
    if not len(rows):
        return np.empty(0, bool)
    return np.isin(ids.codes[rows], ids.codes[: rows[0]]) & ~ids.empty_rows()[rows]
