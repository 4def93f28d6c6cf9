"""What Letterboxd, IMDb and Goodreads give a person who asks for their own ratings."""

import re
from typing import NamedTuple

import numpy as np

from igmc.errors import IgmcError
from igmc.ratings.scale import Scale
from igmc.reading.names import ITEM, RATING, TIME, USER, simplify
from igmc.reading.roles import Roles
from igmc.reading.rows import Rows
from igmc.reading.settings import ReadSettings
from igmc.reading.sources.sheet import Sheet, bad_row, no_rows

YEAR, OTHER_TITLE, KIND = "year", "original title", "kind"
CODES = "IMDb id", "ISBN", "ISBN13"  # these mean the same item everywhere
OWN_ID = "id"  # and this is a plain number, which a model may use for something else


class Service(NamedTuple):
    name: str
    signs: tuple[str, ...]  # its header has all the names of one of these
    columns: dict[str, str]  # for each role, the names that it may have, the best first
    low: float
    high: float
    passed_over: str | None = None  # the kinds of row that are not for a history

    def roles(self, sheet: Sheet) -> Roles:
        header = list(map(simplify, sheet.header or []))
        return {
            role: header.index(present[0])
            for role, names in (self.columns | {USER: "user userid username"}).items()
            if (present := [name for name in names.split() if name in header])
        }


SERVICES = (
    Service(
        "Letterboxd",
        ("letterboxduri name", "letterboxduri title"),
        {ITEM: "name title", YEAR: "year", RATING: "rating", TIME: "watcheddate date"},
        0.5,
        5,
    ),
    Service(
        "IMDb",
        ("const title", "const yourrating", "yourrating title imdbrating"),
        {ITEM: "title const", YEAR: "year", RATING: "yourrating yourated", TIME: "daterated"}
        | {OTHER_TITLE: "originaltitle", "IMDb id": "const", KIND: "titletype"},
        1,
        10,
        r".*(episode|game).*",
    ),
    Service(
        "Goodreads",
        ("bookid title myrating", "exclusiveshelf title"),
        {ITEM: "title", YEAR: "originalpublicationyear", RATING: "myrating", TIME: "dateread"}
        | {"ISBN": "isbn", "ISBN13": "isbn13", OWN_ID: "bookid", KIND: "exclusiveshelf"},
        1,
        5,
        "to-read",
    ),
)


def service_of(sheet: Sheet) -> Service | None:
    header = set(map(simplify, sheet.header or []))
    return next((s for s in SERVICES if any(header >= {*x.split()} for x in s.signs)), None)


def adapt(rows: Rows, service: Service, scale: Scale, settings: ReadSettings) -> list[str]:
    """Makes an export a history for a model with this scale, and says how."""
    _drop_other_kinds(rows, service)
    is_rated = settings.feedback != "events"
    notes = [_convert_scale(rows, service, scale, settings.skip_bad_rows)] if is_rated else []
    if not len(rows.ids[ITEM].codes):
        raise no_rows(rows.sheet.name)
    return notes


def _drop_other_kinds(rows: Rows, service: Service) -> None:
    """Episodes and games share titles with films, and a book to be read has not been."""
    if service.passed_over and (kinds := rows.others.get(KIND)):
        names = kinds.names.to_pylist()
        is_other = np.array([bool(re.fullmatch(service.passed_over, n, re.I)) for n in names])
        rows.facts["other_kinds"] = int(is_other[kinds.codes].sum())
        rows.keep(~is_other[kinds.codes])


def _convert_scale(rows: Rows, service: Service, scale: Scale, skip_bad_rows: bool) -> str:
    assert rows.values is not None
    theirs = f"{service.name}'s {service.low:g} to {service.high:g}"
    if (is_off := (rows.values < service.low) | (rows.values > service.high)).any():
        if not skip_bad_rows:
            problem = f"the rating {rows.values[is_off][0]:g} is outside {theirs}"
            raise bad_row(rows.sheet.name, rows.place(int(is_off.argmax())), problem)
        rows.facts["skipped_rows"] += int(is_off.sum())
        rows.keep(~is_off)
    if scale.logarithmic:
        raise IgmcError(
            f"this model predicts counts, which {service.name}'s ratings cannot be turned into: "
            "fit one with --feedback events"
        )
    ours = f"the model's {scale.low:g} to {scale.high:g}"
    if 0 <= scale.low <= scale.high / 4:  # points out of a top mark: 8 of 10 is 4 of 5
        factor = scale.high / service.high
        rows.values = scale.clip(rows.values * factor)
        return (
            f"ratings on {theirs} {'kept' if factor == 1 else f'times {factor:g}'}, within {ours}"
        )
    rows.values = np.interp(rows.values, (service.low, service.high), (scale.low, scale.high))
    return f"ratings stretched from {theirs} to {ours}"
