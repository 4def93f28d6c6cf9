"""Lists of users or of items: candidates, and those to leave out."""

from collections.abc import Mapping, Set
from typing import Any

import pyarrow as pa

from igmc.errors import IgmcError
from igmc.ratings.arrays import from_texts
from igmc.reading.ids import as_ids
from igmc.reading.names import ITEM, USER, role_of, simplify
from igmc.reading.report import log_rows
from igmc.reading.roles import best_named, show_columns
from igmc.reading.rows import read_rows
from igmc.reading.settings import DEFAULTS, ReadSettings
from igmc.reading.sources.opening import is_file, open_sheet
from igmc.reading.sources.sheet import NoRows, Sheet


def read_ids(source: Any, role: str, settings: ReadSettings = DEFAULTS) -> pa.StringArray:
    """The distinct ids, in order, of a list, a file or a table. `role` is "user" or "item"."""
    if not is_file_or_table(source):
        return listed_ids(source).unique()
    settings = settings.as_table()
    try:
        with open_sheet(source, settings, may_be_list=True, wanted=None) as sheet:
            roles = {role: _position(sheet, role)}
            rows = read_rows(sheet, roles, settings)
    except NoRows:
        return from_texts([])
    log_rows(rows, roles, f"{role}s")
    return rows.ids[role].names


def is_file_or_table(source: Any) -> bool:
    return is_file(source) or isinstance(source, Mapping) or hasattr(source, "columns")


def listed_ids(values: Any) -> pa.StringArray:
    """A set has no order of its own, so it gets one that is the same in every run."""
    return as_ids(values).sort() if isinstance(values, Set) else as_ids(values)


def _position(sheet: Sheet, role: str) -> int:
    named = best_named(sheet, role) or [
        at for at in range(sheet.width) if simplify(sheet.label(at)) == "id"
    ]
    if len(named) == 1:
        return named[0]
    if sheet.width == 1 and role_of(sheet.label(0)) not in (USER, ITEM):
        return 0
    raise IgmcError(
        f"{sheet.name}: no one column is named as the {role}. {show_columns(sheet)}. "
        f"Give one id on each line, under the header {role}"
    )
