"""One user's ratings or events."""

import logging
import re
from collections.abc import Mapping
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from igmc.errors import IgmcError
from igmc.reading.cells import is_collection, is_number
from igmc.reading.duplicates import resolve_duplicates
from igmc.reading.exports import YEAR, Service, adapt, service_of
from igmc.reading.given import given_names, given_roles, is_time
from igmc.reading.lists import is_file_or_table, listed_ids
from igmc.reading.matching import Catalogue, Report, is_code, match_titles
from igmc.reading.names import ITEM, RATING, TITLE, UNKNOWN, USER, rank, role_of, simplify
from igmc.reading.report import log_rows
from igmc.reading.roles import PAIR, Keys, Roles, clear_roles, own_roles
from igmc.reading.rows import read_rows
from igmc.reading.settings import DEFAULTS, ReadSettings
from igmc.reading.sources.opening import open_sheet
from igmc.reading.sources.sheet import Sheet, position_of

_YEARS = "year", "releaseyear", "yearofrelease", "movieyear", "filmyear", "yearpublished"


def _is_year(cell: str) -> bool:
    return re.fullmatch(r"(1[89]|20)\d\d", cell) is not None


class History(NamedTuple):
    items: pa.StringArray  # distinct
    values: NDArray[np.float64]  # ratings, or summed counts
    times: NDArray[np.float64] | None


def history_of(
    source: Any, settings: ReadSettings = DEFAULTS, catalogue: Catalogue | None = None
) -> History:
    """From {item: value}, a file or a table, and for events also from a list of items.

    It holds ratings unless `settings.feedback` is "events". With a model's `catalogue`, items may
    be named by title, and the ratings of a service's export are put on the model's scale.
    """
    events = settings.feedback == "events"
    if (columns := _as_columns(source, events)) is not None:
        source, settings = columns, settings.as_table()
    settings = settings.with_labels()
    with open_sheet(source, settings, may_be_list=events) as sheet:
        roles, service, are_titles = _understand(sheet, settings, catalogue is not None)
        if service and not events:
            settings = replace(settings, unrated=0)
        rows = read_rows(sheet, roles, settings, events)
        if USER in roles and len(users := rows.ids[USER].names) > 1:
            raise IgmcError(
                f"{sheet.name} holds the rows of {len(users):,} users, but a history is one "
                "user's. For several users', use --add"
            )
        conversion = (
            adapt(rows, service, catalogue.scale, settings) if service and catalogue else []
        )
        report = match_titles(rows, catalogue, are_titles) if catalogue else Report([])
        resolve_duplicates(rows, "sum" if events else settings.duplicates)
        rows.note_missing_times(roles)
    log_rows(rows, roles, "items" if events else "ratings", events)
    if lines := report.lines + conversion:
        level = logging.WARNING if report.has_doubts else logging.INFO
        logging.getLogger("igmc").log(level, f"{sheet.name}: " + "\n  ".join(lines))
    assert rows.values is not None
    return History(rows.ids[ITEM].texts(), rows.values, rows.times)


def _understand(
    sheet: Sheet, settings: ReadSettings, can_match: bool
) -> tuple[Roles, Service | None, bool]:
    """The columns, the service whose export this is, and whether its items surely are titles."""
    names, events = given_names(sheet, settings), settings.feedback == "events"
    service = service_of(sheet) if can_match else None
    own = service.roles(sheet) if service else {}
    if service and not _names_its_columns(sheet, names):
        if RATING not in own and not events:
            raise IgmcError(f"{sheet.name} is a list from {service.name} without your ratings")
        return {role: at for role, at in own.items() if role != RATING or not events}, service, True
    roles = _roles(sheet, names, "events" if events else "ratings")
    years = [at for at in range(sheet.width) if simplify(sheet.label(at)) in _YEARS]
    if years and can_match and _holds_titles(sheet, roles[ITEM]):
        roles[YEAR] = years[0]
    has_its_ratings = RATING in own and own[RATING] == roles.get(RATING)
    return roles, service if has_its_ratings else None, YEAR in roles


def _names_its_columns(sheet: Sheet, names: list[str]) -> bool:
    """Positions are more likely meant for another file."""
    return bool(names) and all(
        not name.isdecimal() and position_of(sheet, name) is not None for name in names
    )


def _holds_titles(sheet: Sheet, position: int) -> bool:
    return rank(sheet.label(position), TITLE) != UNKNOWN or not sheet.holds(position, is_code)


def _as_columns(source: Any, events: bool) -> dict[str, Any] | None:
    """None for what is a file or a table already."""
    if hasattr(source, "iloc") and source.ndim == 1:
        is_mapping = not events or _is_keyed_by_item(source)
    else:
        is_mapping = isinstance(source, Mapping) and not any(map(is_collection, source.values()))
    if is_mapping:
        entries = list(source.items())
        return {ITEM: [item for item, _ in entries], RATING: [value for _, value in entries]}
    if is_file_or_table(source) or not is_collection(source) or getattr(source, "ndim", 1) == 2:
        return None
    if not events:
        raise IgmcError("this model needs a rating for each item of a history: {item: rating}")
    return {ITEM: listed_ids(source)}


def _is_keyed_by_item(series: Any) -> bool:
    """A Series of counts by item, as against a column of items."""
    index = series.index
    if role_of(str(series.name)) == ITEM or series.dtype.kind not in "iufb":
        return False
    if index.name is not None or role_of(str(series.name)) or index.dtype.kind not in "iu":
        return True
    if index.tolist() == list(range(len(index))):
        return False
    raise IgmcError(
        "this Series may hold items, or counts with items as its index: "
        "pass its .tolist() or its .to_dict()"
    )


def _roles(sheet: Sheet, names: list[str], feedback: str) -> Roles:
    clear = clear_roles(sheet, (ITEM,), feedback)
    keys = _given_keys(sheet, names)
    fits = len(keys) + (feedback == "ratings") <= len(names) <= sheet.width
    if fits and (roles := given_roles(sheet, names, keys, feedback, clear)):
        return roles
    if sheet.width == 1 and feedback == "events":
        return {ITEM: 0}
    if sheet.header is None and _starts_with_title_and_year(sheet, feedback):
        return own_roles(sheet, (ITEM, YEAR), feedback)
    has_user = sheet.header is None and _starts_with_user(sheet, feedback)
    return own_roles(sheet, PAIR if has_user else (ITEM,), feedback)


def _given_keys(sheet: Sheet, names: list[str]) -> Keys:
    if len(names) == 3 and role_of(names[0]) != USER:
        last = position_of(sheet, names[2])
        return (ITEM,) if last is not None and is_time(sheet, last) else PAIR
    return PAIR if len(names) > 2 or (names and role_of(names[0]) == USER) else (ITEM,)


def _starts_with_title_and_year(sheet: Sheet, feedback: str) -> bool:
    """A user's name would be the same on every row."""
    if sheet.width < 2 + (feedback == "ratings") or len(set(sheet.cells(0))) == 1:
        return False
    return sheet.holds(1, _is_year, share=0.9) and not sheet.holds(0, is_code)


def _starts_with_user(sheet: Sheet, feedback: str) -> bool:
    if sheet.width - is_time(sheet, sheet.width - 1) > 2:
        return True
    if feedback == "ratings":
        return False
    is_constant = len(sheet.sample) > 1 and len(set(sheet.cells(0))) == 1
    return is_constant or not (sheet.holds(1, is_number) or is_time(sheet, 1))
