"""The other tables that go with ratings: pairs to predict, titles and features."""

import logging
import re
from collections.abc import Collection, Iterable, Mapping
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from igmc.errors import IgmcError
from igmc.ratings.arrays import Column, from_numpy, is_text, plain, trimmed_text
from igmc.ratings.table import Ratings
from igmc.reading.cells import FORMULA_ERRORS, MISSING, is_collection, is_number, texts_of
from igmc.reading.given import given_names, given_roles, is_time
from igmc.reading.ids import as_written, encode_ids
from igmc.reading.names import ITEM, TIME, TITLE, UNKNOWN, USER, rank, role_of, simplify
from igmc.reading.report import log_rows
from igmc.reading.roles import PAIR, Roles, best_named, clear_roles, pair_roles, unclear
from igmc.reading.rows import notation_of, read_rows
from igmc.reading.settings import DEFAULTS, ReadSettings
from igmc.reading.sources.bundles import titles_in
from igmc.reading.sources.opening import bundle_at, open_sheet
from igmc.reading.sources.sheet import Sheet, bad_row, position_of
from igmc.reading.sources.text import TextSheet
from igmc.reading.thousands import AmbiguousNumber, Notation
from igmc.reading.times import is_surely_time, looks_like_time
from igmc.reading.values import parse_numbers

# Besides the usual words: a dash, a query, and what a failed formula leaves.
NO_FEATURE = MISSING | FORMULA_ERRORS | {"-", "–", "—", "?", "inf", "-inf"}
_SPELLED_VECTOR = r"^\[[-+\d\se,]*\.[-+\d\se,.]*\]$"


def read_pairs(
    source: Any, settings: ReadSettings = DEFAULTS
) -> tuple[pa.StringArray, pa.StringArray]:
    """The user and the item of every row, in order, repeats included."""
    return read_timed_pairs(source, settings)[:2]


def read_timed_pairs(
    source: Any, settings: ReadSettings = DEFAULTS
) -> tuple[pa.StringArray, pa.StringArray, NDArray[np.float64] | None]:
    """Also their times, if a column holds any: NaN for a row without one."""
    if isinstance(source, Ratings):
        users, items = from_numpy(source.users), from_numpy(source.items)
        return source.user_ids.take(users), source.item_ids.take(items), source.times
    settings = settings.with_labels()
    with open_sheet(source, settings) as sheet:
        names = given_names(sheet, settings)
        if len(names) == 1:
            raise IgmcError(f"--columns needs USER,ITEM, not {settings.columns}")
        clear = clear_roles(sheet, PAIR, None)
        roles = given_roles(sheet, names[:2], PAIR, "ratings", clear) or pair_roles(sheet)
        if (time := _time_position(sheet, names, roles)) is not None:
            roles = roles | {TIME: time}
        rows = read_rows(sheet, roles, settings)
    log_rows(rows, roles, "pairs")
    if problem := rows.facts.get("time_problem"):
        logging.getLogger("igmc").warning(f"{sheet.name}: times are not used, as {problem}")
    return rows.ids[USER].texts(), rows.ids[ITEM].texts(), rows.times


def _time_position(sheet: Sheet, names: list[str], roles: Roles) -> int | None:
    """--columns may be the ratings', and so name a rating that these pairs lack."""
    spare = [at for at in range(sheet.width) if at not in roles.values()]
    given = position_of(sheet, names[3]) if len(names) == 4 else None
    if given in spare and not (names[3].isdecimal() and sheet.header):
        return given
    if len(named := best_named(sheet, TIME, set(roles.values()))) == 1:
        return named[0]
    if sheet.header is None:
        is_fourth = spare == [2, 3] and sheet.holds(3, looks_like_time)
        return 3 if is_fourth else next((at for at in spare if is_time(sheet, at)), None)
    others = [at for at in spare if role_of(sheet.label(at)) is None]
    return others[0] if len(others) == 1 and is_time(sheet, others[0]) else None


def read_titles(source: Any, settings: ReadSettings = DEFAULTS) -> pa.Table:
    """Columns item and title, with one row for each item that has a title."""
    if isinstance(source, Mapping) and not any(map(is_collection, source.values())):
        source = {ITEM: list(source), TITLE: list(source.values())}
    settings = settings.as_table()
    with open_sheet(source, settings, wanted=TITLE) as sheet:
        return _titles_of(sheet, settings)


def bundled_titles(ratings: Any, settings: ReadSettings = DEFAULTS) -> pa.Table | None:
    """Those that came in one folder or zip file with the ratings. Nobody asked for them by name,
    so a fault in them stops nothing."""
    if not titles_in(tables := bundle_at(ratings)) or len(tables) < 2:
        return None
    log, settings = logging.getLogger("igmc"), settings.as_table()
    try:
        with open_sheet(ratings, settings, wanted=TITLE) as sheet:
            if sheet.header and not best_named(sheet, TITLE):
                return None
            titles = _titles_of(sheet, settings)
    except IgmcError as error:
        log.warning(f"The titles beside the ratings are not used: {error}")
        return None
    log.info(f"{sheet.name}: {len(titles):,} titles")
    return titles


def _titles_of(sheet: Sheet, settings: ReadSettings) -> pa.Table:
    roles = _title_roles(sheet) if sheet.header else {ITEM: 0, TITLE: _title_position(sheet)}
    if isinstance(sheet, TextSheet) and _is_like_netflixs(sheet, roles):
        sheet.end_with_text()
    items, [titles] = _keyed_columns(sheet, roles[ITEM], [roles[TITLE]], settings)
    with sheet.blaming(roles[TITLE]):
        titles = as_written(titles, trimmed_text(titles), sheet)
    table = pa.Table.from_arrays([items, _text_or_null(titles, {""})], [ITEM, TITLE])
    return table.filter(pc.is_valid(table[TITLE]))


def _is_like_netflixs(sheet: TextSheet, roles: Roles) -> bool:
    """An id, a year and a title, whose commas are not quoted."""
    if sheet.header or sheet.width != 3 or roles[TITLE] != 2 or not sheet.holds(1, is_number):
        return False
    return not any(re.search(r',"|,\s*$', line) for line in sheet.file.lines())


def read_features(
    source: Any, settings: ReadSettings = DEFAULTS, as_text: Collection[str] = ()
) -> pa.Table:
    """A column id, then each other column as float64, as lists of float64, or else as text.

    Columns named in `as_text` are text even if these rows hold only the likes of 007.
    """
    settings = settings.as_table()
    with open_sheet(source, settings, wanted=None) as sheet:
        if sheet.width < 2:
            raise IgmcError(f"{sheet.name} needs a column of ids and at least one of features")
        key = _id_position(sheet)
        others = [at for at in range(sheet.width) if at != key]
        ids, columns = _keyed_columns(sheet, key, others, settings)
        features = []
        for at, column in zip(others, columns, strict=True):
            with sheet.blaming(at):
                if sheet.label(at) in as_text:
                    features.append(_text_or_null(_spelled(column), NO_FEATURE))
                else:
                    features.append(_feature(column, notation_of(sheet, settings)))
    names = ["id"]
    for at in others:
        names.append(sheet.label(at) + (f" ({at + 1})" if sheet.label(at) in names else ""))
    return pa.Table.from_arrays([ids, *features], names)


def warn_of_stray_text(features: pa.Table) -> None:
    """Postcodes look like ages with a mistyped cell, so only the user can tell them apart."""
    for name, column in zip(features.column_names[1:], features.columns[1:], strict=True):
        cells = column.drop_null().to_pylist() if is_text(column) else []
        odd = [cell for cell in cells if not is_number(cell)]
        if 0 < len(odd) < len(cells) / 2:
            logging.getLogger("igmc").warning(
                f"The feature {name} is read as categories, as {odd[0]!r} is not a plain number. "
                "If it holds amounts, correct or empty that cell."
            )


def _title_roles(sheet: Sheet) -> Roles:
    key = _id_position(sheet)
    ranks = {at: rank(sheet.label(at), TITLE) for at in range(sheet.width) if at != key}
    title = min(ranks, key=ranks.__getitem__, default=None)
    if title is None or (ranks[title] == UNKNOWN and len(ranks) > 1):
        raise unclear(sheet, "no column is named as the title", (ITEM, TITLE))
    return {ITEM: key, TITLE: title}


def _title_position(sheet: Sheet) -> int:
    """Without a header: the first column after the id that is not years, codes or categories."""
    if sheet.width < 2:
        raise unclear(sheet, "it has only one column", (ITEM, TITLE))
    texts = [at for at in range(1, sheet.width) if sheet.holds(at, _may_be_title, share=0.25)]
    varied = [at for at in texts if 3 * len(set(sheet.cells(at))) > 2 * len(sheet.cells(at))]
    if not varied and sheet.width > 2 and len(texts) != 1:
        raise unclear(sheet, "it has no header, and no one column looks like titles", (ITEM, TITLE))
    return (varied or texts or [1])[0]


def _may_be_title(cell: str) -> bool:
    is_code = re.fullmatch(r"[a-z]+://\S+|[A-Za-z]{0,3}\d{5,}\w*", cell)
    return not (is_code or is_number(cell) or is_surely_time(cell))


def _id_position(sheet: Sheet) -> int:
    """The column with the surest name for an id, or else the first."""

    def doubt(position: int) -> float:
        name = sheet.label(position)
        sureness = 0.5 if simplify(name) == "id" else min(rank(name, ITEM), rank(name, USER))
        return sureness if sureness < 2 else UNKNOWN

    return 0 if doubt(0) != UNKNOWN else min(range(sheet.width), key=doubt)


def _keyed_columns(
    sheet: Sheet, key: int, positions: list[int], settings: ReadSettings
) -> tuple[pa.StringArray, list[Column]]:
    """Distinct ids, and the other columns' cells from the last row of each."""
    id_cells, *columns = map(plain, sheet.load([key, *positions]))
    with sheet.blaming(key):
        ids = encode_ids(id_cells, sheet)
    empty = ids.empty_rows()
    for row in map(int, np.flatnonzero(empty)):
        if not settings.skip_bad_rows and any(column[row].as_py() for column in columns):
            raise bad_row(sheet.name, sheet.place(row), "the id is empty")
    last = np.zeros(len(ids.names), np.intp)
    np.maximum.at(last, ids.codes, np.arange(len(ids.codes)))
    last = last[~empty[last]]
    if left_out := len(empty) - len(last) + sheet.skipped_rows:
        note = f"{sheet.name}: rows left out as empty, bad, or repeating an id: {left_out:,}"
        logging.getLogger("igmc").info(note)
    return ids.take(last).texts(), [column.take(from_numpy(last)) for column in columns]


def _feature(column: Column, notation: Notation) -> Column:
    if (vectors := _vectors_or_none(column)) is not None:
        return vectors
    if pa.types.is_temporal(column.type):
        return column.cast(pa.string())
    column = _spelled(column)
    if (numbers := _numbers_or_none(column, notation)) is not None:
        return numbers
    texts = _text_or_null(column, NO_FEATURE)
    return _numbers_or_none(texts, notation) or texts


def _spelled(column: Column) -> Column:
    """Lists of genres or tags become text, as MovieLens spells them."""
    if not pa.types.is_nested(column.type):
        return column
    return texts_of("|".join(map(str, cell or [])) for cell in column.to_pylist())


def _vectors_or_none(column: Column) -> Column | None:
    """Lists of fractional numbers, also as a CSV file spells them: [0.1, 0.2] or [0.1 0.2]."""
    if is_text(column):
        texts = _text_or_null(column, NO_FEATURE)
        if not pc.all(pc.match_substring_regex(texts, _SPELLED_VECTOR)).as_py():
            return None
        column = pc.split_pattern_regex(pc.utf8_trim(texts, "[] \n"), r"[,\s]+")
    elif not pa.types.is_floating(getattr(column.type, "value_type", pa.null())):
        return None
    try:
        vectors = column.cast(pa.list_(pa.float64()))
    except pa.ArrowInvalid:
        return None
    return _null_where(vectors, pc.invert(pc.list_value_length(vectors).cast(pa.bool_())))


def _numbers_or_none(column: Column, notation: Notation) -> Column | None:
    try:
        values = parse_numbers(column, notation).values
    except AmbiguousNumber:
        raise
    except IgmcError:
        return None
    if np.isinf(values).any():
        return None
    return _null_where(from_numpy(values), from_numpy(np.isnan(values)))


def _text_or_null(column: Column, missing: Iterable[str]) -> Column:
    texts = trimmed_text(column)
    return _null_where(texts, pc.is_in(pc.utf8_lower(texts), texts_of(missing)))


def _null_where(column: Column, mask: Column) -> Column:
    return pc.if_else(mask, pa.nulls(1, column.type)[0], column)
