"""How a source was understood, as figures and as words."""

import logging
from typing import Any

from igmc.ratings.table import Ratings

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
    facts = describe(ratings)
    note = logging.getLogger("igmc").info
    note(
        f"{name}: {facts['ratings']:,} ratings by {facts['users']:,} users of "
        f"{facts['items']:,} items, from {facts['min']:g} to {facts['max']:g} "
        f"({facts['levels']:,} levels, mean {facts['mean']:.3g})"
    )
    form = [facts["format"]]
    form += [f"{key} {facts[key]!r}" for key in ("sheet", "separator", "encoding") if key in facts]
    columns = ", ".join(f"{role} = {label}" for role, label in facts["columns"].items())
    note(f"  {', '.join(form)}; {facts.get('layout', columns)}")
    if facts.get("other_ratings"):
        note(f"  not used: {', '.join(facts['other_ratings'])} (choose with --columns)")
    if facts.get("other_sheets"):
        note(f"  sheets not read: {', '.join(facts['other_sheets'])}")
    if "time_problem" in facts:
        note(f"  times are not used: {facts['time_problem']}")
    if facts["duplicates"]:
        latest = "the latest" if facts["times"] else "the last"
        kept = "the mean" if policy == "mean" else latest
        note(f"  duplicates resolved by keeping {kept}: {facts['duplicates']:,}")
    log_left_out(facts)


def log_left_out(facts: dict[str, Any]) -> None:
    for key, words in _LEFT_OUT.items():
        if facts.get(key):
            logging.getLogger("igmc").info(f"  {words}: {facts[key]:,}")
