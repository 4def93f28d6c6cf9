"""How a source was understood, as figures and as words."""

import logging
from typing import Any

from igmc.ratings.table import Ratings
from igmc.reading.roles import Roles
from igmc.reading.rows import Rows
from igmc.reading.suspects import doubt_about_ids

_log = logging.getLogger("igmc")
_LEFT_OUT = {
    "title_rows": "rows above the table passed over",
    "empty_ratings": "empty ratings left out",
    "unrated": 'ratings marked "not rated" left out',
    "skipped_rows": "bad rows skipped",
}


def describe(ratings: Ratings) -> dict[str, Any]:
    """Plain values, ready for JSON."""
    users, items = len(ratings.user_ids), len(ratings.item_ids)
    figures = {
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


def log_reading(name: str, ratings: Ratings, policy: str) -> None:
    if not _log.isEnabledFor(logging.INFO):
        return
    facts = describe(ratings)
    _log.info(
        f"{name}: {facts['ratings']:,} ratings by {facts['users']:,} users of "
        f"{facts['items']:,} items, from {facts['min']:g} to {facts['max']:g} "
        f"({facts['levels']:,} levels, mean {facts['mean']:.3g})"
    )
    form = [facts["format"]]
    form += [f"{key} {facts[key]!r}" for key in ("sheet", "separator", "encoding") if key in facts]
    columns = ", ".join(f"{role} = {label}" for role, label in facts["columns"].items())
    _log.info(f"  {', '.join(form)}; {facts.get('layout', columns)}")
    if facts.get("other_ratings"):
        _log.info(f"  not used: {', '.join(facts['other_ratings'])} (choose with --columns)")
    if facts.get("other_sheets"):
        _log.info(f"  sheets not read: {', '.join(facts['other_sheets'])}")
    if "time_problem" in facts:
        _log.info(f"  times are not used: {facts['time_problem']}")
    for role, names in (("user", ratings.user_ids), ("item", ratings.item_ids)):
        if doubt := doubt_about_ids(names):
            _log.info(f"  {role} ids: {doubt}")
    if facts["duplicates"]:
        latest = "the latest" if facts["times"] else "the last"
        kept = "the mean" if policy == "mean" else latest
        _log.info(f"  duplicates resolved by keeping {kept}: {facts['duplicates']:,}")
    _log_left_out(facts)


def log_rows(rows: Rows, roles: Roles, what: str) -> None:
    columns = ", ".join(f"{role} = {rows.sheet.label(at)}" for role, at in roles.items())
    count = len(next(iter(rows.ids.values())).codes)
    _log.info(f"{rows.sheet.name}: {count:,} {what}; {columns}")
    _log_left_out(rows.sheet.facts | rows.facts)


def _log_left_out(facts: dict[str, Any]) -> None:
    for key, words in _LEFT_OUT.items():
        if facts.get(key):
            _log.info(f"  {words}: {facts[key]:,}")
