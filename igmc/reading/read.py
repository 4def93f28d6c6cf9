"""The one reader of ratings and events, for every command and Python call."""

import logging
from typing import Any

import numpy as np

from igmc.ratings.table import Ratings
from igmc.reading.duplicates import resolve_duplicates
from igmc.reading.feedback import judge_order, judge_values
from igmc.reading.given import given_names, rating_roles
from igmc.reading.names import ITEM, RATING, USER
from igmc.reading.report import column_facts, describe, log_reading
from igmc.reading.rows import read_rows
from igmc.reading.settings import DEFAULTS, ReadSettings
from igmc.reading.sources.opening import open_sheet

__all__ = ["describe", "read_ratings"]


def read_ratings(
    source: Any, settings: ReadSettings = DEFAULTS, *, partial: bool = False
) -> Ratings:
    """Ratings or events from a path, a pandas, Polars or Arrow table, an array or a sparse matrix.

    A `partial` source only adds to other data, so its values are not judged as a scale, and it
    holds ratings unless `settings.feedback` is "events".
    """
    if isinstance(source, Ratings):
        return source
    asked = "ratings" if partial and settings.feedback == "auto" else settings.feedback
    with open_sheet(source, settings) as sheet:
        names = given_names(sheet, settings)
        is_judged = sheet.feedback and asked in ("auto", sheet.feedback) and not names
        asked = "events" if is_judged and sheet.feedback == "events" else asked
        roles = rating_roles(sheet, names, asked, partial)
        if settings.skip_columns and "layout" not in sheet.facts and not partial:
            logging.getLogger("igmc").warning(
                f"{sheet.name} is not a wide sheet, so --skip-columns is left to other files. "
                "Choose its columns with --columns"
            )
        events = asked == "events" or RATING not in roles
        rows = read_rows(sheet, roles, settings, events)
        assert rows.values is not None
        levels, counts = np.unique(rows.values, return_counts=True)
        if not names:
            judge_order(rows, roles, levels, counts, asked, partial)
        if not (events or partial or is_judged):
            events = judge_values(rows, roles, levels, counts, settings)
        elif events and asked == "auto":
            rows.facts["why_events"] = "no column holds ratings"
        duplicates = resolve_duplicates(rows, "sum" if events else settings.duplicates)
        if len(rows.values) < counts.sum():
            levels = np.unique(rows.values, return_counts=True)[0]
        rows.note_missing_times(roles)
    reading = sheet.facts | rows.facts | {"duplicates": duplicates, "levels": len(levels)}
    reading |= column_facts(sheet, roles, events)
    users, items = rows.ids[USER], rows.ids[ITEM]
    columns = users.codes, items.codes, rows.values, rows.times
    ratings = Ratings(
        users.names, items.names, *columns, reading, "events" if events else "ratings"
    )
    log_reading(sheet.name, ratings, settings.duplicates)
    return ratings
