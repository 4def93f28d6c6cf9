"""Which column holds the users, the items, the ratings and the times, by a sheet's own evidence.

For events, the role RATING is the optional count.
"""

from collections.abc import Container

from igmc.errors import IgmcError
from igmc.reading.cells import is_number, number_in
from igmc.reading.names import (
    COUNT,
    ITEM,
    RATING,
    TIME,
    TITLE,
    UNKNOWN,
    USER,
    is_descriptive,
    rank,
    role_of,
    simplify,
)
from igmc.reading.sources.sheet import Sheet
from igmc.reading.times import is_surely_time, looks_like_time

type Roles = dict[str, int]  # role → position of its column
type Keys = tuple[str, ...]  # the roles that hold ids
PAIR = USER, ITEM
_ROW_NUMBERS = ("", "id", "index", "row", "rowid", "unnamed0", "indexlevel0")
_OR_EVENTS = ". If it holds no ratings, pass --feedback events"


def own_roles(sheet: Sheet, keys: Keys, feedback: str) -> Roles:
    """The keys, and whichever of a rating and a time the sheet has."""
    if sheet.header is None:
        return _roles_by_position(sheet, keys, feedback)
    roles = _named_roles(sheet, keys, feedback)
    all_named = set(keys) <= roles.keys()
    roles = complete_keys(sheet, roles, keys, (*keys, RATING))
    spare = [at for at in _spare(sheet, roles) if not sheet.holds(at, is_surely_time)]
    if RATING not in roles and feedback != "events":
        if all_named and len(spare) == 1 and _holds_a_usual_scale(sheet, spare[0]):
            roles[RATING] = spare[0]
        elif feedback == "ratings" or not all_named or any(_may_rate(sheet, at) for at in spare):
            advice = _OR_EVENTS if feedback == "auto" else ""
            raise unclear(sheet, "no column is named as the rating", (*keys, RATING), advice)
    times = [at for at in _spare(sheet, roles) if sheet.holds(at, is_surely_time)]
    if TIME not in roles and times and sheet.width == len(roles) + 1:
        roles[TIME] = times[0]
    return roles


def clear_roles(sheet: Sheet, keys: Keys, feedback: str | None) -> Roles | None:
    """What the header says by known names alone, if that is all that is needed."""
    try:
        roles = _named_roles(sheet, keys, feedback) if sheet.header else {}
    except IgmcError:
        return None
    needed = {*keys, RATING} if feedback == "ratings" else set(keys)
    return roles if needed <= roles.keys() else None


def pair_roles(sheet: Sheet) -> Roles:
    if sheet.header is not None:
        roles = complete_keys(sheet, _named_roles(sheet, PAIR, None), PAIR, PAIR)
        return {role: roles[role] for role in PAIR}
    if not 2 <= sheet.width <= 4:
        raise unclear(sheet, f"it has no header, and {sheet.width} columns", PAIR)
    return {USER: 0, ITEM: 1}


def complete_keys(sheet: Sheet, roles: Roles, keys: Keys, advised: Keys) -> Roles:
    """One id column may have an unknown name, if no other column could serve."""
    missing = [key for key in keys if key not in roles]
    if not missing:
        return roles
    unused = [at for at in range(sheet.width) if at not in roles.values()]
    ids = [at for at in unused if simplify(sheet.label(at)) == "id"]
    ids = [at for at in ids if USER not in keys or sheet.repeats(at)]  # or they number the rows
    names = [] if ids else [at for at in unused if role_of(sheet.label(at)) == TITLE]
    able = ids + _spare(sheet, roles)
    if keys == (ITEM,) and len(names) == 1:  # in a history, `name` is the item's
        return roles | {ITEM: names[0]}
    if len(missing) == len(able) == 1 and not names:
        sheet.facts["unnamed_role"] = missing[0]
        return roles | {missing[0]: able[0]}
    raise unclear(sheet, f"no column is named as the {' or '.join(missing)}", advised)


def best_named(sheet: Sheet, role: str, taken: Container[int] = ()) -> list[int]:
    ranks = {at: rank(sheet.label(at), role) for at in range(sheet.width) if at not in taken}
    best = min(ranks.values(), default=UNKNOWN)
    return [at for at in ranks if ranks[at] == best != UNKNOWN]


def unclear(
    sheet: Sheet, problem: str, roles: Keys = (*PAIR, RATING), more_advice: str = ""
) -> IgmcError:
    if TITLE in roles:
        advice = "Name the columns item and title"
    else:
        advice = f"Say which is which with --columns {','.join(roles).upper()}"
    if roles == (*PAIR, RATING):
        advice += "[,TIME], or for a wide sheet pass --layout users-by-items or items-by-users"
        advice += "" if sheet.header else ", with --no-labels if it has no ids"
    return IgmcError(f"{sheet.name}: {problem}. {show_columns(sheet)}. {advice}{more_advice}")


def show_columns(sheet: Sheet) -> str:
    cells = sheet.header or sheet.sample[0]
    shown = ", ".join(repr(cell[:30]) for cell in cells[:10]) + (", …" if len(cells) > 10 else "")
    return f"Its {'columns are' if sheet.header else 'first row is'} {shown}"


def _named_roles(sheet: Sheet, keys: Keys, feedback: str | None) -> Roles:
    """Without a kind of feedback, no value is needed, so rivals for it do not matter."""
    roles: Roles = {}
    values = (COUNT, RATING) if feedback == "events" else (RATING, COUNT)
    for name in (*PAIR, *values, TIME):
        role = RATING if name == COUNT else name
        best = [] if role in roles else best_named(sheet, name, set(roles.values()))
        if len(best) > 1 and (role in keys or (role == RATING and feedback)):
            rivals = " and ".join(repr(sheet.label(at)) for at in best)
            raise unclear(sheet, f"{rivals} could each be the {name}", (*keys, RATING))
        if len(best) == 1:
            roles[role] = best[0]
    return roles


def _spare(sheet: Sheet, roles: Roles) -> list[int]:
    """The unused columns whose names say nothing of what they hold."""
    return [
        at
        for at, name in enumerate(sheet.header or [])
        if at not in roles.values()
        and simplify(name) not in _ROW_NUMBERS
        and not (role_of(name) or is_descriptive(name) or is_number(name))
    ]


def _holds_a_usual_scale(sheet: Sheet, position: int) -> bool:
    def is_step(cell: str) -> bool:
        number = number_in(cell)
        return number is not None and abs(number) <= 10 and (2 * number).is_integer()

    return sheet.holds(position, is_step, share=0.9)


def _may_rate(sheet: Sheet, position: int) -> bool:
    """Numbers may, and so may a few words such as good and bad."""
    if simplify(sheet.label(position)).endswith("id"):
        return False
    return sheet.holds(position, is_number) or 1 < len(set(sheet.cells(position))) <= 20


def _roles_by_position(sheet: Sheet, keys: Keys, feedback: str) -> Roles:
    roles = {key: at for at, key in enumerate(keys)}
    value, advised = len(keys), (*keys, RATING)
    first = sheet.sample[0]
    if not first[0] and all(first[1:]) and all(row[0] for row in sheet.sample[1:]):
        raise unclear(sheet, f"the first cell of {sheet.place(0)} is empty, as in a wide sheet")
    if sheet.width < value + (feedback == "ratings"):
        raise unclear(sheet, f"it has no header, and only {sheet.width} column(s)", advised)
    if sheet.width == value:
        return roles
    if sheet.width == value + 1 and sheet.holds(value, is_surely_time):
        if feedback == "ratings":
            raise unclear(sheet, "its last column holds times, and none holds ratings", advised)
        return roles | {TIME: value}
    roles[RATING] = value
    if sheet.width > value + 1 and sheet.holds(value + 1, looks_like_time):
        return roles | {TIME: value + 1}
    # More numbers could be the real rating, the decimals of this one, or a wide sheet.
    if any(sheet.holds(at, is_number) for at in range(value + 1, sheet.width)):
        raise unclear(sheet, f"it has no header, and {sheet.width} columns", advised)
    return roles
