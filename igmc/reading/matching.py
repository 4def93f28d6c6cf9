"""From the titles in a history to a model's items, with an account of every doubt."""

import re
from collections.abc import Iterable
from typing import Any, NamedTuple
from weakref import WeakKeyDictionary

import numpy as np

from igmc.errors import IgmcError
from igmc.ratings.arrays import distinct, from_texts
from igmc.ratings.ids import Ids
from igmc.ratings.scale import Scale
from igmc.reading.cells import is_number
from igmc.reading.exports import CODES, OTHER_TITLE, OWN_ID, YEAR
from igmc.reading.names import ITEM
from igmc.reading.rows import Rows
from igmc.reading.title_index import Entry, Found, TitleIndex

MAX_SHOWN = 25  # of the titles that were not found
_indexes: WeakKeyDictionary[Any, TitleIndex] = WeakKeyDictionary()


def is_code(cell: str) -> bool:
    """As against a title. A few titles are such words, and most ids are."""
    return " " not in cell and any(map(str.isdigit, cell))


class Catalogue(NamedTuple):
    """What a model knows of its items."""

    titles: Any  # its `Titles`
    ids: Any  # its items' `IdIndex`
    scale: Scale

    def title_index(self) -> TitleIndex:
        """Where there are no titles, the ids may be titles."""
        if (table := self.titles.table) is None:
            return TitleIndex((id, id) for id in self.ids.texts().to_pylist() if not is_code(id))
        if self.titles not in _indexes:
            pairs = zip(table["item"].to_pylist(), table["title"].to_pylist(), strict=True)
            _indexes[self.titles] = TitleIndex(pairs)
        return _indexes[self.titles]

    def known(self, ids: Iterable[str]) -> set[str]:
        ids = list(ids)
        return {ids[at] for at in np.flatnonzero(self.ids.find(from_texts(ids)) >= 0)}


class Wanted(NamedTuple):
    """What a row says of its item."""

    title: str
    year: int | None
    other_title: str
    codes: tuple[str, ...]
    own_id: str

    def __str__(self) -> str:
        return repr(self.title[:100]) + (f" ({self.year})" if self.year else "")


class Report(NamedTuple):
    lines: list[str]
    has_doubts: bool = False


def match_titles(rows: Rows, catalogue: Catalogue, are_titles: bool) -> Report:
    """Puts ids in place of titles.

    Unless the cells surely `are_titles`, they may be ids, and then an unknown one is a new item.
    """
    names = rows.ids[ITEM].names.to_pylist()
    sought = set(names) if are_titles else _likely_titles(names, catalogue)
    if not sought:
        return Report([])
    cells, index = _wanted(rows), catalogue.title_index()
    known = catalogue.known({id for cell in cells for id in (cell.title, *cell.codes)})
    found = {
        c: _find(c, index, known, are_titles) for c in dict.fromkeys(cells) if c.title in sought
    }
    _drop_weaker_claims(found)
    if not any(match.entries for match in found.values()):
        return _without_matches(rows, catalogue, list(found)) if are_titles else Report([])
    report = _report(found, are_titles)
    items = [_item(cell, found.get(cell), are_titles) for cell in cells]
    rows.ids[ITEM] = Ids(*distinct(from_texts(items)))
    if not any(items):
        raise IgmcError(f"{rows.sheet.name}: " + "\n".join(report.lines))
    rows.keep(~rows.ids[ITEM].empty_rows())
    return report


def _likely_titles(names: list[str], catalogue: Catalogue) -> set[str]:
    """Words that are no ids. Where most are such, "300" may be a title too."""
    words = set() if catalogue.titles.table is None else {n for n in names if not is_code(n)}
    words -= catalogue.known(words) if words else set()
    return set(names) if 2 * len(words) > len(names) else words


def _wanted(rows: Rows) -> list[Wanted]:
    titles = rows.ids[ITEM].texts().to_pylist()

    def column(role: str) -> list[str]:
        return rows.others[role].texts().to_pylist() if role in rows.others else [""] * len(titles)

    years = [int(found[0]) if (found := re.search(r"\d{4}", x)) else None for x in column(YEAR)]
    # Goodreads writes ="0441172717", to keep the zero in a spreadsheet.
    codes = zip(*([code.strip('="') for code in column(role)] for role in CODES), strict=True)
    return list(map(Wanted, titles, years, column(OTHER_TITLE), codes, column(OWN_ID), strict=True))


def _find(cell: Wanted, index: TitleIndex, known: set[str], is_title: bool) -> Found:
    for code in filter(known.__contains__, cell.codes):
        return Found([Entry(code, code, None)], False)
    itself = [Entry(cell.title, "that id", None)] if cell.title in known else []
    if itself and not (cell.year or is_number(cell.title)):
        return Found(itself, False)
    tries = [index.find(title, cell.year) for title in (cell.title, cell.other_title) if title]
    best = min(tries, key=lambda found: (not found.entries, found.is_close))
    if own := [entry for entry in best.entries if entry.item == cell.own_id]:
        return Found(own, False)
    if cell.year or not itself or [entry.item for entry in best.entries] == [cell.title]:
        return best
    # "300" may be a title or an id.
    return best if is_title and best.entries else Found([*best.entries, *itself], True)


def _drop_weaker_claims(found: dict[Wanted, Found]) -> None:
    """What is only close to an item that another row names exactly is some other item."""
    taken = {f.entries[0].item for f in found.values() if len(f.entries) == 1 and not f.is_close}
    for cell, (entries, is_close) in found.items():
        if is_close and entries and all(entry.item in taken for entry in entries):
            found[cell] = Found([], False)


def _item(cell: Wanted, found: Found | None, is_title: bool) -> str:
    """Empty for a row to leave out."""
    if found is None or not found.entries:
        return "" if is_title else cell.title
    return found.entries[0].item if len(found.entries) == 1 else ""


def _without_matches(rows: Rows, catalogue: Catalogue, cells: list[Wanted]) -> Report:
    has_titles, own_ids = catalogue.titles.table is not None, rows.others.get(OWN_ID)
    if own_ids and not has_titles and catalogue.known(own_ids.names.to_pylist()):
        rows.ids[ITEM] = own_ids
        note = "the model has no titles, so the file's ids are taken for its own"
        return Report([f"{note}. If they are not, give it titles with --items"], has_doubts=True)
    if not has_titles:
        raise IgmcError(
            f"{rows.sheet.name} names its items by title, and the model has no titles: "
            "give it a file of them with --items"
        )
    like = "".join(
        f", which are like {t!r}" for t in catalogue.titles.table["title"][:1].to_pylist()
    )
    by_id = ". If its ids are the model's, name their column: --columns ITEM,RATING"
    raise IgmcError(
        f"{rows.sheet.name}: none of its {len(cells):,} titles, such as {cells[0]}, is among "
        f"the model's{like}{by_id if own_ids else ''}"
    )


def _report(found: dict[Wanted, Found], are_titles: bool) -> Report:
    missing = [str(cell) for cell, match in found.items() if not match.entries]
    rivals = {cell: match.entries for cell, match in found.items() if len(match.entries) > 1}
    matched = {cell: match for cell, match in found.items() if len(match.entries) == 1}
    close = {cell: match.entries[0] for cell, match in matched.items() if match.is_close}
    exact = [f"{c} is item {m.entries[0].item}" for c, m in matched.items() if not m.is_close]
    report = [f"{len(matched):,} of {len(found):,} titles matched{_some(exact, 3)}"]
    report += [
        f"{cell} is taken for {entry.title!r}, which is close" for cell, entry in close.items()
    ]
    for cell, entries in rivals.items():
        options = " or ".join(f"{entry.title!r} (item {entry.item})" for entry in entries[:5])
        remedy = "its id in place of its title and year" if cell.year else "its year or its id"
        report.append(f"{cell} is left out, as it may be {options}: give {remedy}")
    if missing:
        fate = "are left out" if are_titles else "count as new items"
        report.append(f"{len(missing):,} not found, which {fate}{_some(missing, MAX_SHOWN)}")
    return Report(report, has_doubts=len(report) > 1)


def _some(examples: list[str], most: int) -> str:
    return (": " if examples else "") + ", ".join(examples[:most]) + ", …" * (len(examples) > most)
