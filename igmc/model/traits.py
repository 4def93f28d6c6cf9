"""How a table of features becomes vectors whose dot products say which rows are alike."""

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from igmc.errors import IgmcError
from igmc.folders.files import checksum
from igmc.model.encoding import Encoding, check_columns, numbers_in
from igmc.model.head_weights import Floats
from igmc.ratings.arrays import Column, distinct, from_texts, is_text, to_numpy
from igmc.subgraphs.graph import id_keys

MAX_WIDTH = 256  # more dimensions share these, with random signs
MAX_TAGS = 2000  # the commonest of a column
MAX_SEPARATE_NUMBERS = 12  # more columns of numbers are taken for one vector
QUANTILES = np.linspace(0, 1, 33)
WAVES = np.arange(1, 7)
MAX_LENGTH = 2
FOLDS = 5
PENALTIES = 10.0 ** np.arange(0, 4.5, 0.5)
LUCK = 3  # rows' worth of squared error
# In brackets after a title, or at either end of a date.
YEAR = r"(?:.*\(|^|^\d\d?[-/. ]\w+[-/. ]|^\w+ \d\d?, )(?P<year>(?:1[5-9]|20)\d\d)(?:[-/.–)]|$)"

type Numbers = NDArray[np.float64]
type Block = dict[str, Any]  # `kind`, `columns`, `width`, and what that kind was fitted with


@dataclass(frozen=True)
class TraitEncoding:
    """For one side. Tags are kept as hashes, so weights that are shared hold no user's text."""

    blocks: list[Block]
    centre: list[float]
    stretch: float
    offset_weights: list[list[float]]  # for each fold of the ids, from the other folds' ratings

    @property
    def width(self) -> int:
        return len(self.centre) + 1 if self.blocks else 0

    @property
    def columns(self) -> list[str]:
        return [name for block in self.blocks for name in block["columns"]]

    @classmethod
    def fit(cls, table: pa.Table, counts: Numbers, mean_scores: Numbers) -> Self:
        """The last two describe each row's ratings."""
        blocks = [*_blocks(table)]
        vectors = _joined(table, blocks)
        centre = vectors.mean(axis=0, dtype=np.float64).round(6)
        length = np.sqrt(np.square(vectors - centre).sum(axis=1).mean())
        if length < 1e-4:
            return cls([], [], 1, [])
        fitted = cls(blocks, centre.tolist(), float(f"{1 / length:.6g}"), [])
        weights = _ridge_by_fold(fitted._scaled(vectors), _folds(table), counts, mean_scores)
        return replace(fitted, offset_weights=weights.round(6).tolist())

    def apply(self, table: pa.Table) -> Floats:
        """[rows, width]: the offset that such a row can expect, and then its vector."""
        check_columns(table, self.columns)
        vectors = self._scaled(_joined(table, self.blocks))
        offsets = np.vecdot(vectors, np.array(self.offset_weights)[_folds(table)])
        return np.column_stack([offsets, vectors]).astype(np.float32)

    def _scaled(self, vectors: Floats) -> Floats:
        scaled: Floats = (vectors - np.array(self.centre, np.float32)) * np.float32(self.stretch)
        return scaled / np.maximum(1, np.linalg.norm(scaled, axis=1, keepdims=True) / MAX_LENGTH)


type BothEncodings = tuple[Encoding | TraitEncoding, Encoding | TraitEncoding]
NO_ENCODINGS: BothEncodings = Encoding(), Encoding()


def encodings_from_json(sides: list[dict[str, Any]]) -> BothEncodings:
    users, items = ((TraitEncoding if "blocks" in side else Encoding)(**side) for side in sides)
    return users, items


def _folds(table: pa.Table) -> NDArray[Any]:
    return (id_keys(table.column(0).combine_chunks()) % FOLDS).astype(np.intp)


def _ridge_by_fold(x: Floats, folds: NDArray[Any], counts: Numbers, means: Numbers) -> Numbers:
    """No id's ratings enter the weights of its own fold, so in training every id is as if new."""
    trust = (counts / (counts + 10))[:, None]
    columns = np.column_stack([np.ones(len(x)), x, means]) * np.sqrt(trust)
    own = np.array([columns[folds == fold].T @ columns[folds == fold] for fold in range(FOLDS)])
    rest = np.array([np.delete(own, fold, axis=0).sum(axis=0) for fold in range(FOLDS)])
    is_slope = np.diag([1e-9, *np.ones(x.shape[1])])  # the first weight is the mean

    def fitted(penalty: float) -> tuple[float, Numbers]:
        weights = np.linalg.solve(rest[:, :-1, :-1] + penalty * is_slope, rest[:, :-1, -1:])[..., 0]
        misses = np.column_stack([weights, -np.ones(FOLDS)])
        return np.vecdot(misses, np.matvec(own, misses)).sum(), weights[:, 1:]

    error, best = min(map(fitted, PENALTIES), key=lambda tried: tried[0])
    # Noise is often a little better than nothing, by luck.
    is_real = error < fitted(1e8)[0] * (1 - LUCK / max(1, int(np.count_nonzero(counts))))
    return best if is_real else np.zeros_like(best)


def _blocks(table: pa.Table) -> Iterator[Block]:
    """Each counts as much as any other. A column that no two rows share anything in gives none."""
    flags: list[str] = []
    numbers: list[str] = []
    earlier_years: list[Numbers] = []
    for name, column in zip(table.column_names[1:], table.columns[1:], strict=True):
        if not (count := len(column) - column.null_count):
            continue
        if pa.types.is_list(column.type):
            yield _vector_block(table, [name], pc.max(pc.list_value_length(column)).as_py())
        elif pa.types.is_floating(column.type):
            if len(values := np.unique(to_numpy(column.drop_null()))) > 1 or count < len(column):
                (flags if np.isin(values, (0, 1)).all() else numbers).append(name)
        elif 2 * np.count_nonzero(~np.isnan(years := _years(column))) > count:
            # A title and a date of release say much the same.
            if not any(np.mean(np.abs(years - other) <= 1) > 0.8 for other in earlier_years):
                yield _number_block("year", name, years)
            earlier_years.append(years)
        elif tags := _common_tags(column):
            yield {"kind": "tags", "columns": [name], "width": len(tags), "tags": tags}
    if flags:
        yield {"kind": "flags", "columns": flags, "width": len(flags)}
    if len(numbers) > MAX_SEPARATE_NUMBERS:
        yield _vector_block(table, numbers, len(numbers))
    else:
        yield from (_number_block("number", name, numbers_in(table, name)) for name in numbers)


def _number_block(kind: str, name: str, values: Numbers) -> Block:
    knots = np.nanquantile(values, QUANTILES).tolist()
    return {"kind": kind, "columns": [name], "width": len(WAVES), "quantiles": knots}


def _vector_block(table: pa.Table, names: list[str], width: int) -> Block:
    block = {"kind": "vector", "columns": names, "width": width}
    values = np.ma.masked_invalid(_matrix(table, block))
    return block | {
        "means": values.mean(0).filled(0).tolist(),
        "spreads": values.std(0).filled(0).tolist(),
    }


def _common_tags(column: Column) -> list[str]:
    _, hashes, codes = _tags(column)
    counts = np.bincount(codes, minlength=len(hashes))
    return [hashes[at] for at in np.argsort(-counts, stable=True)[:MAX_TAGS] if counts[at] > 1]


def _tags(column: Column) -> tuple[NDArray[Any], list[str], NDArray[np.int32]]:
    """Each tag's row, the distinct tags' hashes, and each tag's place among those."""
    cells = pc.split_pattern_regex(pc.utf8_lower(column.cast(pa.string())), "[|;,]")
    tags = pc.utf8_trim(pc.list_flatten(cells), " \t[]{}'\"")
    is_tag = pc.not_equal(tags, from_texts([""])[0])
    texts, codes = distinct(tags.filter(is_tag))
    rows = to_numpy(pc.list_parent_indices(cells).filter(is_tag))
    return rows, [checksum(text.encode()) for text in texts.to_pylist()], codes


def _years(column: Column) -> Numbers:
    found = pc.extract_regex(column.cast(pa.string()), YEAR)
    return to_numpy(pc.struct_field(found, "year").cast(pa.float64()))


def _matrix(table: pa.Table, block: Block) -> Numbers:
    """With NaN for what is missing."""
    name, width = block["columns"][0], block["width"]
    if len(block["columns"]) > 1 or block["kind"] == "flags":
        return np.column_stack([numbers_in(table, name) for name in block["columns"]])
    matrix, present = np.full((len(table), width), np.nan), table[name].drop_null()
    if not len(present):
        return matrix
    if is_text(present):  # lists of whole numbers are read as tags
        with suppress(pa.ArrowInvalid):
            present = pc.split_pattern_regex(pc.utf8_trim(present, "[] "), r"[|,\s]+")
            present = present.cast(pa.list_(pa.float64()))
    if (
        not pa.types.is_list(present.type)
        or (to_numpy(pc.list_value_length(present)) != width).any()
    ):
        raise IgmcError(f"every cell of the feature {name!r} must be a list of {width} numbers")
    matrix[to_numpy(table[name].is_valid())] = to_numpy(pc.list_flatten(present)).reshape(-1, width)
    return matrix


def _dense_part(table: pa.Table, block: Block) -> Floats:
    """Each row is of about unit length, or 0 if it is missing."""
    name, kind = block["columns"][0], block["kind"]
    if "quantiles" in block:
        values = _years(table[name]) if kind == "year" else numbers_in(table, name)
        knots, ties = np.unique(block["quantiles"], return_inverse=True)
        ranks = np.interp(values, knots, np.bincount(ties, QUANTILES) / np.bincount(ties))
        ranks[np.isnan(values)] = np.nan
        # These waves add up to a likeness that falls steadily with the gap in rank.
        dense = np.cos(np.pi * ranks[:, None] * WAVES) / WAVES
    else:
        dense = _matrix(table, block)
        if kind == "vector":
            dense -= block["means"]
            dense /= np.where(block["spreads"], block["spreads"], 1)
        dense[~np.isfinite(dense)] = 0
        dense /= np.sqrt(np.vecdot(dense, dense))[:, None] + 1e-12
    part: Floats = np.nan_to_num(dense, copy=False).astype(np.float32)
    return part


def _joined(table: pa.Table, blocks: list[Block]) -> Floats:
    total = sum(block["width"] for block in blocks)
    keys = id_keys(from_texts([str(place) for place in range(total)]))
    is_own = np.arange(total) < MAX_WIDTH
    slots = np.where(is_own, np.arange(total), (keys % MAX_WIDTH).astype(np.intp))
    signs = np.where(is_own | (keys >> 63 == 0), 1, -1).astype(np.float32)
    vectors, first = np.zeros((len(table), min(total, MAX_WIDTH)), np.float32), 0
    for block in blocks:
        own = np.arange(first, first := first + block["width"])
        if block["kind"] == "tags":
            rows, hashes, codes = _tags(table[block["columns"][0]])
            known = dict(zip(block["tags"], own.tolist(), strict=True))
            places = np.array([known.get(tag, -1) for tag in hashes], np.intp)[codes]
            rows, places = rows[places >= 0], places[places >= 0]
            values = signs[places] / np.sqrt(np.bincount(rows)[rows], dtype=np.float32)
            np.add.at(vectors, (rows, slots[places]), values)
        else:
            folding = (slots[own, None] == np.arange(vectors.shape[1])) * signs[own, None]
            vectors += _dense_part(table, block) @ folding
    return vectors
