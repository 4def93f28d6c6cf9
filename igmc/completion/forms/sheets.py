"""Sheets and tables: which of their cells are values, and which are labels to leave alone."""

import logging
from collections.abc import Iterator

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from igmc.completion.forms.matrix import LARGEST, Blocks, Matrix, check_shape
from igmc.completion.known import Known, Mask
from igmc.errors import IgmcError
from igmc.model.heads import Numbers
from igmc.ratings.arrays import Column, from_numpy, from_texts, is_text, plain, trimmed_text
from igmc.reading.cells import is_missing, is_number, text_of
from igmc.reading.formulas import restore_formulas
from igmc.reading.ids import encode_ids
from igmc.reading.names import ITEM, RATING, USER, role_of, simplify
from igmc.reading.rows import notation_of
from igmc.reading.settings import ReadSettings
from igmc.reading.sources.sheet import Sheet
from igmc.reading.sources.wide import (
    check_first_row,
    counts_ratings,
    filled_cells,
    skipped_positions,
)
from igmc.reading.summaries import is_summary, summary_rows
from igmc.reading.values import UNREADABLE, parse_numbers
from igmc.runtime import log

# By the position of their column: the rows that are no holes, and their values.
type Cells = dict[int, tuple[np.ndarray, Numbers]]


class SheetMatrix(Matrix):
    def __init__(self, sheet: Sheet, settings: ReadSettings) -> None:
        self.name, self.header, self.sheet = sheet.name, sheet.header, sheet
        _check_top(sheet, settings)
        self.columns = sheet.load(list(range(sheet.width)))
        self.height = len(self.columns[0])
        check_shape(self.name, self.height, sheet.width)
        cells = self._parse(self._candidates(settings), settings)
        is_aside = np.zeros(self.height, bool)
        if self.header and (0 not in cells or self._starts_with_labels(cells)):
            cells.pop(0, None)
            is_aside = self._rows_aside(cells) if sheet.is_spreadsheet else is_aside
        cells = self._of_values(cells, is_aside, settings)
        self.positions = list(cells)  # of the columns of values
        rows, values = zip(*cells.values(), strict=True)
        places = np.arange(len(cells)).repeat(list(map(len, rows)))
        shape = self.height, len(cells)
        self._whole = Known.at(shape, np.concatenate(rows), places, np.concatenate(values))
        self.known = self._whole.setting_aside(is_aside)

    def numbers(self, blocks: Blocks) -> Iterator[Numbers]:
        for rows, fills in blocks:
            values = self._whole.dense(np.arange(rows.start, rows.stop))
            values[np.isinf(values)] = np.nan
            yield np.where(np.isnan(fills), values, fills)

    def tables(self, blocks: Blocks) -> Iterator[pa.Table]:
        names = self.header or list(map(str, range(self.sheet.width)))
        names = self._as_meant(from_texts(names)).to_pylist()
        holes = self.height - self.known.column_counts()
        for rows, fills in blocks:
            [numbers] = self.numbers([(rows, fills)])
            columns = [self._as_meant(column[rows]) for column in self.columns]
            for at, values, count in zip(self.positions, numbers.T, holes, strict=True):
                kind = columns[at].type
                if count or is_text(columns[at]):
                    filled = pc.if_else(from_numpy(~np.isnan(values)), from_numpy(values), None)
                    columns[at] = filled.cast(kind) if pa.types.is_floating(kind) else filled
            yield pa.Table.from_arrays(columns, names)

    def _as_meant(self, column: Column) -> Column:
        return restore_formulas(column) if self.sheet.is_spreadsheet else column

    def _candidates(self, settings: ReadSettings) -> list[int]:
        sheet, skipped = self.sheet, set(skipped_positions(self.sheet, settings))
        wanted = [at for at in range(sheet.width) if at not in skipped]
        if self.header is None and counts_ratings(sheet, wanted, settings):
            return wanted[1:]
        if self.header and 0 in wanted and sheet.holds(0, lambda cell: _is_word(cell, settings)):
            wanted.remove(0)
        return [at for at in wanted if _may_hold_numbers(self.columns[at])]

    def _parse(self, positions: list[int], settings: ReadSettings) -> Cells:
        """Cells of one type go together, so that the whole sheet settles what 1,250 means."""
        filled = {at: filled_cells(self.columns[at]) for at in positions}
        cells, notation = {}, notation_of(self.sheet, settings)
        for kind in {texts.type for _, texts in filled.values()}:
            alike = {at: texts for at, (_, texts) in filled.items() if texts.type == kind}
            joined = pa.chunked_array(alike.values())
            values, unrated = parse_numbers(joined, notation, settings.unrated, stars=True)
            values = np.where(np.abs(values) > LARGEST, UNREADABLE, values)
            values[unrated] = np.nan
            ends = np.cumsum(list(map(len, alike.values())))
            for at, own in zip(alike, np.split(values, ends[:-1]), strict=True):
                cells[at] = filled[at][0][~np.isnan(own)], own[~np.isnan(own)]
        return {at: cells[at] for at in positions}

    def _starts_with_labels(self, cells: Cells) -> bool:
        """Where it starts with numbers. Many tables name their columns, and not their rows."""
        assert self.header
        name, (rows, values) = self.header[0], cells[0]
        if self.sheet.is_spreadsheet and _only_counts(self.header):
            return False
        is_named_so = role_of(name) in (USER, ITEM) or simplify(name) in ("", "id", "indexlevel0")
        are_whole, are_distinct = values == np.round(values), len(np.unique(values)) == len(values)
        are_like_ids = bool(are_whole.all() and are_distinct)
        if not self.sheet.is_spreadsheet and not is_text(plain(self.columns[0][:0])):
            return len(rows) == self.height and (is_named_so or are_like_ids)
        if is_named_so or 10 * np.isinf(values).sum() > len(values):
            return True
        holes = np.setdiff1d(np.concatenate([own for own, _ in cells.values()]), rows)
        if len(holes) == 1 and are_distinct and text_of(self.columns[0][int(holes[0])]):
            holes = holes[:0]  # it may be a label such as NA
        return not (len(holes) or 2 * are_whole.sum() < len(values))

    def _rows_aside(self, cells: Cells) -> Mask:
        """Rows that are only a gap, and the totals at the end."""
        labels = encode_ids(self.columns[0])
        is_aside = labels.empty_rows()
        for rows, _ in cells.values():
            is_aside[rows] = False
        is_aside[summary_rows([labels])] = True
        return is_aside

    def _of_values(self, cells: Cells, is_aside: Mask, settings: ReadSettings) -> Cells:
        """Without the columns that hold text, or totals, or are only a gap."""
        kept: Cells = {}
        for at, (rows, values) in reversed(cells.items()):
            counted, name = ~is_aside[rows], self.header[at] if self.header else None
            holes = self.height - is_aside.sum() - counted.sum()
            words = rows[counted & np.isinf(values)]
            if self._is_text(at, words, int(counted.sum())):
                level = logging.WARNING if holes else logging.INFO
                log.log(level, f"{self.sheet.label(at)!r} holds text, and is left as it is.")
                continue
            is_total = name and is_summary(name) and not (holes or kept) and len(cells) > 2
            if self.sheet.is_spreadsheet and (is_total or (name == "" and not len(rows))):
                continue
            if len(words) and not settings.skip_bad_rows:
                cell = text_of(self.columns[at][int(words[0])])[:50]
                raise IgmcError(
                    f"{self.name}, {self.sheet.place(int(words[0]))}, {self.sheet.label(at)}: "
                    f"{cell!r} is not a finite number. If it marks a hole, name it with --unrated. "
                    "Or else correct it, or pass --skip-bad-rows to leave such cells as they are"
                )
            kept[at] = rows, values
        if not kept:
            raise IgmcError(f"{self.name} has no column of numbers to fill")
        return dict(reversed(kept.items()))

    def _is_text(self, at: int, words: np.ndarray, filled: int) -> bool:
        """One word among numbers, however often it stands there, may be a mark for a hole."""
        if 2 * len(words) <= filled:
            return False
        spellings = trimmed_text(plain(self.columns[at]).take(from_numpy(words)))
        return len(words) == filled or pc.count_distinct(spellings).as_py() > 1


def _is_word(cell: str, settings: ReadSettings) -> bool:
    return not (is_number(cell) or cell.lower() in (settings.unrated, "true", "false"))


def _may_hold_numbers(column: Column) -> bool:
    kinds = pa.types.is_integer, pa.types.is_floating, pa.types.is_decimal, pa.types.is_boolean
    if pa.types.is_dictionary(column.type):
        return False
    return any(is_kind(column.type) for is_kind in kinds) or is_text(plain(column[:0]))


def _only_counts(header: list[str]) -> bool:
    """As pandas names the columns of an array."""
    return len(header) > 2 and header == list(map(str, range(len(header))))


def _check_top(sheet: Sheet, settings: ReadSettings) -> None:
    if not (header := sheet.header):
        return
    if {USER, ITEM, RATING} <= set(map(role_of, header)):
        raise IgmcError(
            f"{sheet.name} has one rating on each row, and is no matrix: pivot it, or use "
            "`predict` for the pairs that you need"
        )
    if not sheet.is_spreadsheet or _only_counts(header):
        return
    check_first_row(sheet.name, header, settings.sides)
    edge = [*header[1:], *(row[0] for row in sheet.sample if any(row))]
    holes = [cell for cell in edge if is_missing(cell) or cell.lower() == settings.unrated]
    has_no_words = not any(_is_word(c, settings) and not is_missing(c) for c in [header[0], *edge])
    if has_no_words and (holes or header[0]):
        raise IgmcError(
            f"the first row and column of {sheet.name} hold numbers and holes, as no labels would: "
            "pass --no-labels. If they are labels, put a name in the first cell"
        )
