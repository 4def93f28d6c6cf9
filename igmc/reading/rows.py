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
from igmc.reading.sources.sheet import Sheet, bad_row, no_rows
from igmc.reading.times import parse_times
from igmc.reading.values import parse_numbers


@dataclass
class Rows:
    sheet: Sheet
    ids: dict[str, Ids]  # by role
    values: NDArray[np.float64] | None = None
    times: NDArray[np.float64] | None = None  # NaN where a row has none
    facts: dict[str, Any] = field(default_factory=dict)
    _origins: NDArray[np.intp] | None = None  # each row's place in the sheet, once some are gone

    def place(self, row: int) -> str:
        return self.sheet.place(int(row if self._origins is None else self._origins[row]))

    def keep(self, mask: NDArray[np.bool_]) -> None:
        if mask.all():
            return
        self._origins = np.flatnonzero(mask) if self._origins is None else self._origins[mask]
        self.ids = {role: ids.take(mask) for role, ids in self.ids.items()}
        self.values = None if self.values is None else self.values[mask]
        self.times = None if self.times is None else self.times[mask]


def read_rows(sheet: Sheet, roles: Roles, settings: ReadSettings) -> Rows:
    columns = dict(zip(roles, sheet.load(list(roles.values())), strict=True))
    rating_cells = columns.get(RATING)
    rows = Rows(sheet, {}, facts={"skipped_rows": sheet.skipped_rows})

    def parse(role: str) -> Any:
        column = columns.pop(role)  # each column's text is freed as soon as it is parsed
        try:
            if role == RATING:
                return parse_numbers(column, settings.unrated)
            return parse_times(column) if role == TIME else encode_ids(column)
        except IgmcError as error:
            if role != TIME:
                raise IgmcError(f"{sheet.name}, {sheet.label(roles[role])}: {error}") from None
            rows.facts["time_problem"] = f"{sheet.label(roles[role])} cannot be read: {error}"
            return None
        finally:
            del column
            pa.default_memory_pool().release_unused()

    order = sorted(roles, key=lambda role: role in (USER, ITEM))  # ids need the most memory
    with ThreadPoolExecutor(min(2, pa.cpu_count())) as pool:
        parsed = dict(zip(order, pool.map(parse, order), strict=True))
    rows.ids = {role: parsed[role] for role in (USER, ITEM) if role in roles}
    rows.times = parsed.get(TIME)
    rows.values, unrated = parsed.pop(RATING, (None, None))
    del parsed
    rows.keep(_usable(rows, unrated, rating_cells, settings))
    return rows


def _usable(rows: Rows, unrated: Any, rating_cells: Column, settings: ReadSettings) -> Any:
    empty = {role: ids.empty_rows() for role, ids in rows.ids.items()}
    blank = np.logical_and.reduce(list(empty.values()))
    bad = np.logical_or.reduce(list(empty.values()))
    left_out = np.zeros_like(blank)
    if rows.values is not None:
        no_rating = np.isnan(rows.values) & ~unrated
        blank &= no_rating
        bad |= np.isinf(rows.values) & ~unrated
        left_out = (no_rating | unrated) & ~bad
        rows.facts["empty_ratings"] = int(np.count_nonzero(no_rating & ~bad))
        rows.facts["unrated"] = int(np.count_nonzero(unrated & ~bad))
    for role, ids in rows.ids.items():
        if (broken := to_numpy(pc.match_substring_regex(ids.names, "[\r\n]"))).any():
            raise IgmcError(
                f"{rows.sheet.name}, {rows.place(int(broken[ids.codes].argmax()))}: the {role} id "
                "holds a line break, which a stray quote may have caused. Correct it"
            )
    bad &= ~blank
    if bad.any() and not settings.skip_bad_rows:
        row = int(bad.argmax())
        raise bad_row(rows.sheet.name, rows.place(row), _fault(row, empty, rating_cells))
    rows.facts["skipped_rows"] += int(np.count_nonzero(bad))
    usable = ~(blank | bad | left_out)
    if not usable.any():
        counts = {
            name: rows.facts.get(name) for name in ("empty_ratings", "unrated", "skipped_rows")
        }
        reasons = [
            f"{name.replace('_', ' ')}: {count:,}" for name, count in counts.items() if count
        ]
        raise IgmcError("; ".join([str(no_rows(rows.sheet.name)), *reasons]))
    return usable


def _fault(row: int, empty: dict[str, NDArray[np.bool_]], rating_cells: Column) -> str:
    if role := next((role for role in empty if empty[role][row]), None):
        return f"the {role} id is empty"
    cell = text_of(rating_cells[row].as_py())[:50]
    return f'the rating {cell!r} is not a finite number (if it means "not rated", use --unrated)'
