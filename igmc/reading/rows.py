"""The wanted columns of a sheet, parsed, with each unusable row refused or counted."""

from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from igmc.errors import IgmcError
from igmc.ratings.arrays import Column, to_numpy
from igmc.ratings.ids import Ids
from igmc.reading.cells import text_of
from igmc.reading.ids import encode_ids
from igmc.reading.names import ITEM, RATING, TIME, USER
from igmc.reading.roles import Roles
from igmc.reading.settings import ReadSettings
from igmc.reading.sources.sheet import NoRows, Sheet, bad_row, no_rows
from igmc.reading.summaries import may_be_real, summary_rows
from igmc.reading.thousands import Notation
from igmc.reading.times import parse_times
from igmc.reading.values import parse_numbers

LARGEST = 1e15  # sums of squares must fit in 32 bits

FEW_ROWS = 20_000  # take less time than starting threads and handing memory back


@dataclass
class Rows:
    sheet: Sheet
    ids: dict[str, Ids]  # by role
    values: NDArray[np.float64] | None = None
    times: NDArray[np.float64] | None = None  # NaN where a row has none
    facts: dict[str, Any] = field(default_factory=dict)
    others: dict[str, Ids] = field(default_factory=dict)  # columns of any further roles, as text
    _origins: NDArray[np.intp] | None = None  # each row's place in the sheet, once some are gone

    def place(self, row: int) -> str:
        return self.sheet.place(int(row if self._origins is None else self._origins[row]))

    def keep(self, mask: NDArray[np.bool_]) -> None:
        if mask.all():
            return
        self._origins = np.flatnonzero(mask) if self._origins is None else self._origins[mask]
        self.ids = {role: ids.take(mask) for role, ids in self.ids.items()}
        self.others = {role: cells.take(mask) for role, cells in self.others.items()}
        self.values = None if self.values is None else self.values[mask]
        self.times = None if self.times is None else self.times[mask]

    def note_missing_times(self, roles: Roles) -> None:
        """The other rows keep theirs, unless they are the fewer."""
        if self.times is not None and not (known := np.isfinite(self.times)).all():
            place = self.place(int(known.argmin()))
            self.facts["time_problem"] = f"{self.sheet.label(roles[TIME])} holds no time in {place}"
            self.facts["missing_times"] = int(np.count_nonzero(~known))
            self.times = np.where(known, self.times, np.nan) if known.mean() > 0.5 else None


def read_rows(sheet: Sheet, roles: Roles, settings: ReadSettings, events: bool = False) -> Rows:
    """For `events` the values are counts, and a row without one counts once."""
    columns = dict(zip(roles, sheet.load(list(roles.values())), strict=True))
    rating_cells, is_large = columns.get(RATING), max(map(len, columns.values())) > FEW_ROWS
    rows = Rows(sheet, {}, facts={"skipped_rows": sheet.skipped_rows})

    def parse(role: str) -> Any:
        column = columns.pop(role)  # each column's text is freed as soon as it is parsed
        try:
            if role == TIME:
                return parse_times(column)
            with sheet.blaming(roles[role]):
                if role != RATING:
                    return encode_ids(column, sheet)
                notation = notation_of(sheet, settings)
                return parse_numbers(column, notation, settings.unrated, stars=True)
        except IgmcError as error:
            if role != TIME:
                raise
            rows.facts["time_problem"] = f"{sheet.label(roles[role])} cannot be read: {error}"
            return None
        finally:
            del column
            if is_large:
                pa.default_memory_pool().release_unused()

    order = sorted(roles, key=lambda role: role in (USER, ITEM))  # ids need the most memory
    with ThreadPoolExecutor(min(2, pa.cpu_count())) as pool:
        parsed = dict(zip(order, (pool.map if is_large else map)(parse, order), strict=True))
    rows.ids = {role: parsed.pop(role) for role in (USER, ITEM) if role in roles}
    rows.times = parsed.pop(TIME, None)
    rows.values, unrated = parsed.pop(RATING, (None, None))
    rows.others = parsed
    rows.keep(_usable(rows, unrated, rating_cells, settings, events))
    if events and rows.values is None:
        rows.values = np.ones(len(rows.ids[ITEM].codes))
    return rows


def notation_of(sheet: Sheet, settings: ReadSettings) -> Notation:
    return Notation(sheet.facts.get("separator"), settings.decimal)


def _usable(
    rows: Rows, unrated: Any, rating_cells: Column, settings: ReadSettings, events: bool
) -> NDArray[np.bool_]:
    empty = {role: ids.empty_rows() for role, ids in rows.ids.items()}
    blank = np.logical_and.reduce(list(empty.values()))
    bad = np.logical_or.reduce(list(empty.values()))
    left_out = np.zeros_like(blank)
    if rows.values is not None:
        no_rating = np.isnan(rows.values) & ~unrated
        blank &= no_rating
        if "layout" not in rows.sheet.facts:  # a wide sheet has dropped its own
            footer = _footer(rows, settings.skip_bad_rows)
            blank[footer], rows.facts["summaries"] = True, len(footer)
        lowest = 0 if events else -LARGEST
        bad |= ((rows.values < lowest) | (rows.values > LARGEST)) & ~unrated
        reasons = {"empty_ratings": no_rating, "unrated": unrated}
        if events:
            reasons["zero_counts"] = (rows.values == 0) & ~unrated
            if "layout" not in rows.sheet.facts:  # but a gap in a wide sheet is no event
                rows.values[reasons.pop("empty_ratings")] = 1
        for reason, mask in reasons.items():
            left_out |= mask
            rows.facts[reason] = int(np.count_nonzero(mask & ~(bad | blank)))
    for role, ids in rows.ids.items():
        if (broken := to_numpy(pc.match_substring_regex(ids.names, "[\r\n]"))).any():
            raise IgmcError(
                f"{rows.sheet.name}, {rows.place(int(broken[ids.codes].argmax()))}: the {role} id "
                "holds a line break, which a stray quote may have caused. Correct it"
            )
    bad &= ~blank
    if bad.any() and not settings.skip_bad_rows:
        row = int(bad.argmax())
        raise bad_row(rows.sheet.name, rows.place(row), _fault(rows, row, rating_cells, events))
    rows.facts["skipped_rows"] += int(np.count_nonzero(bad))
    usable = ~(blank | bad | left_out)
    if not usable.any():
        said = [f"{name.replace('_', ' ')}: {n}" for name, n in rows.facts.items() if n]
        raise NoRows("; ".join([str(no_rows(rows.sheet.name)), *said]))
    return usable


def _footer(rows: Rows, skip: bool) -> NDArray[np.intp]:
    footer = summary_rows(columns := list(rows.ids.values()))
    if len(doubtful := may_be_real(columns, footer)) and not skip:
        raise IgmcError(
            f"{rows.sheet.name}, {rows.place(doubtful[0])}: this looks like a total or an average. "
            "Pass --skip-bad-rows to leave such rows out, or move them up if their ids are real"
        )
    return footer


def _fault(rows: Rows, row: int, rating_cells: Column, events: bool) -> str:
    for role, ids in rows.ids.items():
        if ids.empty_rows()[row]:
            return f"the {role} id is empty"
    assert rows.values is not None
    value, cell = rows.values[row], text_of(rating_cells[row].as_py())[:50]
    if np.isfinite(value) and abs(value) > LARGEST:
        return f"the value {cell} is past the limit of {LARGEST:g}"
    if events:
        fault = "negative" if value < 0 else "not a finite number"
        return f"the count {cell!r} is {fault} (to read no counts, use --columns USER,ITEM[,TIME])"
    return f'the rating {cell!r} is not a finite number (if it means "not rated", use --unrated)'
