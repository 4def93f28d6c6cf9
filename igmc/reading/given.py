"""--columns, which one command passes to all its files although it may describe only one.

Names go with the files that have them, and positions never contradict a clear header.
"""

import logging

from igmc.errors import IgmcError
from igmc.reading.cells import is_number
from igmc.reading.names import COUNT, ITEM, RATING, TIME, USER, role_of
from igmc.reading.roles import PAIR, Keys, Roles, clear_roles, own_roles, show_columns
from igmc.reading.settings import ReadSettings
from igmc.reading.sources.sheet import Sheet, position_of
from igmc.reading.times import is_surely_time


def given_names(sheet: Sheet, settings: ReadSettings) -> list[str]:
    return [] if settings.is_wide or "layout" in sheet.facts else settings.column_list


def rating_roles(sheet: Sheet, names: list[str], feedback: str, secondary: bool) -> Roles:
    clear = clear_roles(sheet, PAIR, feedback) if names else None
    if len(names) > 4 or (len(names) == 1 and not clear):
        raise IgmcError(f"--columns needs USER,ITEM[,RATING][,TIME], not {','.join(names)}")
    if names and _is_too_short(sheet, names, feedback, clear):
        _pass_over(sheet, names, secondary)
    elif roles := given_roles(sheet, names, PAIR, feedback, clear, secondary):
        return roles
    return own_roles(sheet, PAIR, feedback)


def given_roles(
    sheet: Sheet,
    names: list[str],
    keys: Keys,
    feedback: str,
    clear: Roles | None,
    secondary: bool = True,
) -> Roles | None:
    """None if the sheet speaks for itself. `clear` is what its header says."""
    if not names:
        return None
    found = [at for name in names if (at := position_of(sheet, name)) is not None]
    if len(found) < len(names):
        if _is_for_another(sheet, names, bool(found), clear, secondary):
            _pass_over(sheet, names, secondary)
            return None
        absent = next(name for name in names if position_of(sheet, name) is None)
        raise IgmcError(f"--columns: {sheet.name} has no column {absent!r}. {show_columns(sheet)}")
    if len(set(found)) < len(found):
        raise IgmcError(f"--columns {','.join(names)} names one column twice")
    only_time = feedback != "ratings" and len(found) == len(keys) + 1 and is_time(sheet, found[-1])
    given = dict(zip((*keys, TIME) if only_time else (*keys, RATING, TIME), found, strict=False))
    if not clear or not all(map(str.isdecimal, names)):
        return given
    moved = {role: at for role, at in given.items() if clear.get(role) != at}
    if set(moved.values()) & set(clear.values()):
        _pass_over(sheet, names, secondary)
        return None
    for role, at in moved.items():
        if secondary and role in clear and role_of(sheet.label(at)) != role:
            raise IgmcError(
                f"{sheet.name}: --columns {','.join(names)} takes {sheet.label(at)!r} for the "
                f"{role}, and its header takes {sheet.label(clear[role])!r}. Give --columns by "
                "name, or remove the column that is not meant"
            )
    return given


def is_time(sheet: Sheet, position: int) -> bool:
    named = role_of(sheet.label(position))
    return named == TIME or (named is None and sheet.holds(position, is_surely_time))


def _is_too_short(sheet: Sheet, names: list[str], feedback: str, clear: Roles | None) -> bool:
    """Two columns may be those of pairs or of a history, and must not drop the ratings unasked."""
    if len(names) > 2:
        return False
    if len(names) == 1 or feedback == "ratings" or role_of(names[1]) in (RATING, COUNT):
        return True
    by_position = all(map(str.isdecimal, names))
    if feedback == "events":
        return False
    if by_position and sheet.header is None and sheet.width > 2 and _may_be_rating(sheet, names):
        raise IgmcError(
            f"--columns {','.join(names)} would leave out the third column of {sheet.name}, which "
            "may hold ratings. If that is meant, pass --feedback events. If the flag is for "
            "another file, give that file a header instead"
        )
    return bool(clear and RATING in clear and (by_position or role_of(names[0]) == ITEM))


def _may_be_rating(sheet: Sheet, names: list[str]) -> bool:
    return "3" not in names and sheet.holds(2, is_number) and not is_time(sheet, 2)


def _is_for_another(
    sheet: Sheet, names: list[str], partly_found: bool, clear: Roles | None, secondary: bool
) -> bool:
    """A missing column could also be a slip, which matters where there is another to choose."""
    if clear:
        return secondary or not partly_found or len(clear) == sheet.width
    if sheet.header is not None or any(map(str.isdecimal, names)):
        return False
    is_reversed = [role_of(name) for name in names[:2]] == [ITEM, USER]
    return (secondary or len(names) < 3) and not is_reversed


def _pass_over(sheet: Sheet, names: list[str], secondary: bool) -> None:
    advice = "" if secondary or not sheet.header else ". To overrule its header, give names from it"
    logging.getLogger("igmc").log(
        logging.INFO if secondary else logging.WARNING,
        f"{sheet.name}: --columns {','.join(names)} does not fit it, and is left to other files"
        + advice,
    )
