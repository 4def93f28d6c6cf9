"""Which column holds the users, the items, the ratings and the times."""

from collections.abc import Callable, Container

from igmc.errors import IgmcError
from igmc.reading.cells import is_missing, is_number
from igmc.reading.names import ITEM, RATING, TIME, TITLE, UNKNOWN, USER, rank, role_of, simplify
from igmc.reading.sources.sheet import Sheet
from igmc.reading.times import looks_like_time

Roles = dict[str, int]  # role → position of its column
RATING_ROLES = (USER, ITEM, RATING, TIME)
_ROW_NUMBERS = ("", "id", "index", "row", "rowid", "unnamed0", "indexlevel0")


def given_roles(sheet: Sheet, names: list[str], roles: tuple[str, ...]) -> Roles:
    """The columns that --columns names, in the order of `roles`."""
    positions = [_position(sheet, name) for name in names[: len(roles)]]
    if len(set(positions)) < len(positions):
        raise IgmcError(f"--columns {','.join(names)} names one column twice")
    return dict(zip(roles, positions, strict=False))


def rating_roles(sheet: Sheet, names: list[str]) -> Roles:
    if names and len(names) not in (3, 4):
        raise IgmcError(f"--columns needs USER,ITEM,RATING[,TIME], not {','.join(names)}")
    if names:
        return given_roles(sheet, names, RATING_ROLES)
    if sheet.header is None:
        return _roles_by_position(sheet)
    roles = named_roles(sheet, (USER, ITEM, RATING), optional=(TIME,))
    others = [at for at in range(sheet.width) if at not in roles.values()]
    if rivals := [sheet.label(at) for at in others if role_of(sheet.label(at)) == RATING]:
        sheet.facts["other_ratings"] = rivals
    if TIME not in roles and sheet.width == 4 and _holds_dates(sheet, others[0]):
        roles[TIME] = others[0]
    return roles


def named_roles(sheet: Sheet, required: tuple[str, ...], optional: tuple[str, ...] = ()) -> Roles:
    """Roles by the header's names. One unknown name is enough, if no other column could serve."""
    roles: Roles = {}
    for role in (*required, *optional):
        best = best_named(sheet, role, taken=set(roles.values()))
        if len(best) > 1 and role in required:
            rivals = " and ".join(repr(sheet.label(at)) for at in best)
            raise unclear(sheet, f"{rivals} could each be the {role}", required)
        if len(best) == 1:
            roles[role] = best[0]
    missing = [role for role in required if role not in roles]
    spare = [at for at in range(sheet.width) if at not in roles.values() and _is_spare(sheet, at)]
    if len(missing) == len(spare) == 1:
        [role], [position] = missing, spare
        if role != RATING or (
            _holds_numbers(sheet, position) and not _holds_times(sheet, position)
        ):
            return roles | {role: position}
    if missing:
        raise unclear(sheet, f"no column is named as the {' or '.join(missing)}", required)
    return roles


def unclear(sheet: Sheet, problem: str, roles: tuple[str, ...] = RATING_ROLES[:3]) -> IgmcError:
    if TITLE in roles:
        advice = "Name the columns item and title"
    else:
        advice = f"Say which is which with --columns {','.join(roles).upper()}"
    if roles == RATING_ROLES[:3]:
        advice += "[,TIME], or for a wide sheet pass --layout users-by-items or items-by-users"
    return IgmcError(f"{sheet.name}: {problem}. {show_columns(sheet)}. {advice}")


def show_columns(sheet: Sheet) -> str:
    cells = sheet.header or sheet.sample[0]
    shown = ", ".join(repr(cell[:30]) for cell in cells[:10]) + (", …" if len(cells) > 10 else "")
    return f"Its {'columns are' if sheet.header else 'first row is'} {shown}"


def _position(sheet: Sheet, name: str) -> int:
    if name.isdecimal() and 1 <= int(name) <= sheet.width:
        return int(name) - 1
    for spelling in (str, simplify):
        found = [
            at for at, cell in enumerate(sheet.header or []) if spelling(cell) == spelling(name)
        ]
        if len(found) > 1:
            raise IgmcError(f"{sheet.name} has two columns {name!r}: give --columns by position")
        if found:
            return found[0]
    raise IgmcError(f"--columns: {sheet.name} has no column {name!r}. {show_columns(sheet)}")


def best_named(sheet: Sheet, role: str, taken: Container[int] = ()) -> list[int]:
    ranks = {at: rank(sheet.label(at), role) for at in range(sheet.width) if at not in taken}
    named = [at for at in ranks if ranks[at] != UNKNOWN]
    return [at for at in named if ranks[at] == min(ranks.values())]


def _is_spare(sheet: Sheet, position: int) -> bool:
    name = (sheet.header or [])[position]
    return role_of(name) is None and simplify(name) not in _ROW_NUMBERS and not is_number(name)


def _roles_by_position(sheet: Sheet) -> Roles:
    if sheet.width < 3:
        raise unclear(sheet, "a user, an item and a rating need three columns")
    if (
        not sheet.sample[0][0]
        and all(sheet.sample[0][1:])
        and all(row[0] for row in sheet.sample[1:])
    ):
        raise unclear(sheet, f"the first cell of {sheet.place(0)} is empty, as in a wide sheet")
    roles = {USER: 0, ITEM: 1, RATING: 2}
    if sheet.width > 3 and _holds_times(sheet, 3):
        return roles | {TIME: 3}
    # More numbers could be the real rating, the decimals of this one, or a wide sheet.
    if any(_holds_numbers(sheet, at) for at in range(3, sheet.width)):
        raise unclear(sheet, f"it has no header, and {sheet.width} columns")
    return roles


def _share(sheet: Sheet, position: int, test: Callable[[str], bool]) -> float:
    cells = [cell for cell in sheet.cells(position) if not is_missing(cell)]
    return sum(map(test, cells)) / max(1, len(cells))


def _holds_numbers(sheet: Sheet, position: int) -> bool:
    return _share(sheet, position, is_number) > 0.5


def _holds_times(sheet: Sheet, position: int) -> bool:
    return _share(sheet, position, looks_like_time) > 0.5


def _holds_dates(sheet: Sheet, position: int) -> bool:
    return _holds_times(sheet, position) and not _holds_numbers(sheet, position)
