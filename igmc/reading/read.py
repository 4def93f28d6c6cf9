"""The one reader of ratings, for every command and Python call."""

from typing import Any

import numpy as np
import pyarrow.compute as pc
from numpy.typing import NDArray

from igmc.errors import IgmcError
from igmc.ratings.table import Ratings
from igmc.reading.duplicates import resolve_duplicates
from igmc.reading.names import ITEM, RATING, TIME, USER
from igmc.reading.report import describe, log_reading
from igmc.reading.roles import rating_roles, unclear
from igmc.reading.rows import Rows, read_rows
from igmc.reading.settings import DEFAULTS, ReadSettings
from igmc.reading.sources.opening import open_sheet
from igmc.reading.suspects import unrated_mark

__all__ = ["describe", "read_ratings"]

_LARGEST_USUAL_RATING = 100


def read_ratings(
    source: Any, settings: ReadSettings = DEFAULTS, *, partial: bool = False
) -> Ratings:
    """Ratings from a path, a pandas, Polars or Arrow table, or a SciPy sparse matrix.

    A `partial` source only adds to other ratings, so its values are not judged as a scale.
    """
    if isinstance(source, Ratings):
        return source
    with open_sheet(source, settings) as sheet:
        names = [] if settings.is_wide or hasattr(source, "tocoo") else settings.column_list
        roles = rating_roles(sheet, names)
        rows = read_rows(sheet, roles, settings)
        assert rows.values is not None
        levels, counts = np.unique(rows.values, return_counts=True)
        if not partial and settings.unrated is None:
            _refuse_unrated_mark(rows, levels, counts)
        if sheet.header is None and not names:
            _refuse_unlikely_order(rows, levels)
        duplicates = resolve_duplicates(rows, settings.duplicates)
        if duplicates:
            levels = np.unique(rows.values, return_counts=True)[0]
        if not partial and len(levels) == 1:
            raise IgmcError(
                f"{sheet.name}: every rating is {levels[0]:g}. That is implicit feedback, and "
                "predicting ratings needs at least two different values. If "
                f"{sheet.label(roles[RATING])} is not the rating, say which is with --columns"
            )
        if rows.times is not None and not (known := np.isfinite(rows.times)).all():
            place = rows.place(int(known.argmin()))
            rows.facts["time_problem"] = f"{sheet.label(roles[TIME])} holds no time in {place}"
            rows.times = None
    reading = sheet.facts | rows.facts | {"duplicates": duplicates, "levels": len(levels)}
    reading["columns"] = {role: sheet.label(position) for role, position in roles.items()}
    users, items = rows.ids[USER], rows.ids[ITEM]
    ratings = Ratings(
        users.names, items.names, users.codes, items.codes, rows.values, rows.times, reading
    )
    log_reading(sheet.name, ratings, settings.duplicates)
    return ratings


def _refuse_unrated_mark(rows: Rows, levels: NDArray[np.float64], counts: NDArray[np.intp]) -> None:
    if (at := unrated_mark(levels, counts)) is None:
        return
    mark, others = levels[at], np.delete(levels, at)
    raise IgmcError(
        f"{rows.sheet.name}, {rows.place(int(np.argmax(rows.values == mark)))}: {mark:g} looks "
        f'like a mark for "not rated": {counts[at]:,} of {counts.sum():,} rows '
        f"({counts[at] / counts.sum():.0%}) have it, and the others run from {others[0]:g} to "
        f"{others[-1]:g}. Pass --unrated {mark:g} to leave them out, or --unrated none if they "
        "are real ratings"
    )


def _refuse_unlikely_order(rows: Rows, levels: NDArray[np.float64]) -> None:
    """Without a header, user, item, rating is only a convention: see that the cells bear it out."""
    if levels[-1] > _LARGEST_USUAL_RATING:
        raise unclear(rows.sheet, f"it has no header, and its third column reaches {levels[-1]:g}")
    for role, ids in rows.ids.items():
        fractions = pc.match_substring_regex(ids.names, r"^-?\d\d?[.,]\d+$")
        if 4 * (pc.sum(fractions).as_py() or 0) >= len(ids.names):
            raise unclear(rows.sheet, f"it has no header, and its {role} ids look like ratings")
