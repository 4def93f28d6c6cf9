"""How a source was understood, as figures and as words."""

import logging
from typing import Any

from igmc.ratings.table import Ratings
from igmc.reading.names import COUNT, RATING, role_of
from igmc.reading.roles import Roles
from igmc.reading.rows import Rows
from igmc.reading.sources.sheet import Sheet
from igmc.reading.suspects import doubt_about_ids

_log = logging.getLogger("igmc")
_FORM = "file", "parts", "sheet", "separator", "encoding"
_LEFT_OUT = {
    "title_rows": "rows above the table passed over",
    "empty_ratings": "empty ratings left out",
    "unrated": 'ratings marked "not rated" left out',
    "zero_counts": "zero counts left out",
    "other_kinds": "episodes, games and unread books left out",
    "summaries": "totals and averages left out",
    "skipped_rows": "bad rows skipped",
}


def describe(ratings: Ratings) -> dict[str, Any]:
    """Plain values, ready for JSON."""
    users, items = len(ratings.user_ids), len(ratings.item_ids)
    figures = {
        "feedback": ratings.feedback,
        "ratings": len(ratings),
        "users": users,
        "items": items,
        "min": float(ratings.values.min()),
        "max": float(ratings.values.max()),
        "mean": float(ratings.values.mean()),
        "duplicates": 0,
        "density": len(ratings) / (users * items),
        "times": ratings.times is not None,
    }
    return figures | ratings.reading


def column_facts(sheet: Sheet, roles: Roles, events: bool) -> dict[str, Any]:
    """The columns that were read, and those that someone may have expected to be."""
    used = {COUNT if events and r == RATING else r: sheet.label(at) for r, at in roles.items()}
    unused = [name for at, name in enumerate(sheet.header or []) if at not in roles.values()]
    others = [name for name in unused if name and (events or role_of(name) == RATING)][:10]
    key = "other_columns" if events else "other_ratings"
    return {"columns": used} | ({key: others} if others else {})


def log_reading(name: str, ratings: Ratings, policy: str) -> None:
    if not _log.isEnabledFor(logging.INFO):
        return
    facts = describe(ratings)
    events = ratings.feedback == "events"
    sides = f"by {facts['users']:,} users of {facts['items']:,} items"
    span = f"from {facts['min']:g} to {facts['max']:g}"
    if events:
        _log.info(f"{name}: {facts['ratings']:,} pairs with events, {sides}, counts {span}")
    else:
        scale = f"{span} ({facts['levels']:,} levels, mean {facts['mean']:.3g})"
        _log.info(f"{name}: {facts['ratings']:,} ratings {sides}, {scale}")
    form = [facts["format"]]
    form += [f"{key} {facts[key]!r}" for key in _FORM if key in facts]
    columns = facts.get("layout") or _in_words(facts["columns"])
    positions = ", and ids are positions from 0" if "first_id" in facts else ""
    _log.info(f"  {', '.join(form)}; {columns}{positions}")
    if "why_events" in facts:
        _log.info(f"  read as events, since {facts['why_events']}")
    if unused := facts.get("other_ratings") or facts.get("other_columns"):
        _log.info(f"  not used: {', '.join(unused)} (choose with --columns)")
    for kind in ("files", "sheets"):
        if others := facts.get(f"other_{kind}"):
            _log.info(f"  {kind} not read: {', '.join(others)}")
    if "time_problem" in facts and facts["times"]:
        _log.info(f"  rows without a time: {facts['missing_times']:,} ({facts['time_problem']})")
    elif "time_problem" in facts:
        _log.info(f"  times are not used: {facts['time_problem']}")
    for role, names in (("user", ratings.user_ids), ("item", ratings.item_ids)):
        if doubt := doubt_about_ids(names):
            _log.info(f"  {role} ids: {doubt}")
    if facts["duplicates"] and events:
        _log.info(f"  repeats added up: {facts['duplicates']:,}")
    elif facts["duplicates"]:
        latest = "the latest" if facts["times"] else "the last"
        kept = "the mean" if policy == "mean" else latest
        _log.info(f"  duplicates resolved by keeping {kept}: {facts['duplicates']:,}")
    _log_left_out(facts)


def log_rows(rows: Rows, roles: Roles, what: str, events: bool = False) -> None:
    columns = _in_words(column_facts(rows.sheet, roles, events)["columns"])
    count = len(next(iter(rows.ids.values())).codes)
    _log.info(f"{rows.sheet.name}: {count:,} {what}; {columns}")
    _log_left_out(rows.sheet.facts | rows.facts)


def _in_words(columns: dict[str, str]) -> str:
    return ", ".join(f"{role} = {label}" for role, label in columns.items())


def _log_left_out(facts: dict[str, Any]) -> None:
    for key, words in _LEFT_OUT.items():
        if facts.get(key):
            _log.info(f"  {words}: {facts[key]:,}")
