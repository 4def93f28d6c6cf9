"""Whether the values that were read are ratings, events, or something to ask about."""

import numpy as np
import pyarrow.compute as pc
from numpy.typing import NDArray

from igmc.errors import IgmcError
from igmc.ratings.tails import is_heavy, strays
from igmc.reading.names import COUNT, ITEM, RATING, USER, role_of
from igmc.reading.roles import Roles, unclear
from igmc.reading.rows import Rows
from igmc.reading.settings import ReadSettings
from igmc.reading.suspects import unrated_mark

type Levels = NDArray[np.float64]  # the sorted distinct values
type Counts = NDArray[np.intp]  # how many rows have each
_LARGEST_USUAL_RATING = 100


def judge_order(
    rows: Rows, roles: Roles, levels: Levels, counts: Counts, asked: str, partial: bool
) -> None:
    """Where columns were taken by convention or by elimination, the cells must bear that out."""
    sheet, users, items = rows.sheet, rows.ids[USER], rows.ids[ITEM]
    is_one_list = len(items.names) == len(items.codes) and (len(users.names) > 1 or not partial)
    if sheet.facts.get("unnamed_role") == USER and is_one_list:
        raise unclear(sheet, "no column is named as the user, and no item occurs twice")
    if sheet.header is not None:
        return
    if asked != "events" and levels[-1] > _LARGEST_USUAL_RATING and not is_heavy(levels, counts):
        raise unclear(sheet, f"it has no header, and its third column reaches {levels[-1]:g}")
    for role, ids in rows.ids.items():
        fractions = pc.match_substring_regex(ids.names, r"^-?\d\d?[.,]\d+$")
        if 4 * (pc.sum(fractions).as_py() or 0) >= len(ids.names):
            raise unclear(sheet, f"it has no header, and its {role} ids look like ratings")
    if asked == "auto" and RATING not in roles:
        are_small = pc.all(pc.match_substring_regex(items.names, r"^(\d|10)$")).as_py()
        if len(users.names) == len(users.codes) and (are_small or is_one_list):
            problem = "it has no header, and may be a history or a table of titles"
        elif len(users.names) > len(items.names) and are_small:
            problem = "it has no header, and its second column may hold items or ratings"
        else:
            return
        raise unclear(sheet, problem, more_advice=". If it holds events, pass --feedback events")


def judge_values(
    rows: Rows, roles: Roles, levels: Levels, counts: Counts, settings: ReadSettings
) -> bool:
    """Whether the supposed ratings are events after all, in which case they become counts."""
    assert rows.values is not None
    name, label = rows.sheet.name, rows.sheet.label(roles[RATING])
    named_count = role_of(label) == COUNT
    if len(levels) == 1:
        if settings.feedback == "ratings" or levels[0] <= 0:
            raise IgmcError(
                f"{name}: every rating is {levels[0]:g}, and predicting ratings needs at least two "
                f"different values. If {label} is not the rating, say which is with --columns. "
                "For clicks or purchases, pass --feedback events --columns USER,ITEM[,TIME]"
            )
        rows.facts["why_events"] = f"{label} is {levels[0]:g} throughout"
        if not named_count:
            rows.values[:] = 1
        return True
    if named_count or is_heavy(levels, counts):
        if settings.feedback == "auto":
            sign = "is named like a count" if named_count else "has a long tail, as counts do"
            raise IgmcError(
                f"{name}: {label} {sign}, and runs from {levels[0]:g} to {levels[-1]:g}. Pass "
                "--feedback events to recommend from it, or --feedback ratings to predict it"
            )
    elif settings.unrated != "none":
        if settings.unrated is None:
            _refuse_unrated_mark(rows, levels, counts)
        _refuse_strays(rows, levels, counts, settings.skip_bad_rows)
    return False


def _refuse_unrated_mark(rows: Rows, levels: Levels, counts: Counts) -> None:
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


def _refuse_strays(rows: Rows, levels: Levels, counts: Counts, skip: bool) -> None:
    assert rows.values is not None
    if not len(far := strays(levels, counts)):
        return
    is_far = np.isin(rows.values, far)
    places, scale = np.flatnonzero(is_far), np.setdiff1d(levels, far)
    if skip:
        rows.facts["skipped_rows"] += len(places)
        rows.keep(~is_far)
        return
    named = ", ".join(f"{rows.values[row]:g} in {rows.place(row)}" for row in places[:3].tolist())
    more = f" and {len(places) - 3:,} more" if len(places) > 3 else ""
    raise IgmcError(
        f"{rows.sheet.name}: ratings run from {scale[0]:g} to {scale[-1]:g}, except {named}{more}. "
        "Correct them, pass --skip-bad-rows to leave them out, or --unrated none if they are real"
    )
