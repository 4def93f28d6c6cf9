"""Text without quotes whose lines differ in their cells, or align them, split by Arrow."""

from collections.abc import Callable
from string import whitespace

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv

from igmc.ratings.arrays import Column, from_numpy, to_numpy
from igmc.reading.header import Row
from igmc.reading.sources.file import File
from igmc.reading.sources.separators import WHOLE_LINE


def split_lines(
    file: File,
    first_line: int,
    separator: str,
    width: int,
    positions: list[int],
    keeps: Callable[[Row], bool],
) -> list[Column]:
    """`keeps` judges each line that does not have `width` cells, or one more that is empty."""
    options = (
        pyarrow.csv.ReadOptions(
            column_names=["line"], skip_rows=first_line - 1, encoding=file.encoding
        ),
        pyarrow.csv.ParseOptions(delimiter=WHOLE_LINE, quote_char=False),
        pyarrow.csv.ConvertOptions(column_types={"line": pa.string()}),
    )
    chunks: list[list[pa.Array]] = [[] for _ in positions]
    with file.open() as stream:
        for batch in pyarrow.csv.open_csv(stream, *options):
            rows = _split(batch["line"], separator)
            cells, ends = pc.ascii_trim(rows.values, whitespace), to_numpy(rows.offsets)
            is_empty = to_numpy(pc.binary_length(cells)) == 0
            surplus = np.diff(ends) - width
            kept = (surplus == 0) | ((surplus == 1) & is_empty[ends[1:] - 1])
            odd = pa.ListArray.from_arrays(rows.offsets, cells).filter(from_numpy(~kept))
            kept[~kept] = list(map(keeps, odd.to_pylist()))
            for column, position in zip(chunks, positions, strict=True):
                column.append(cells.take(from_numpy(ends[:-1][kept] + position)))
    return [pa.chunked_array(column, pa.string()) for column in chunks]


def _split(lines: pa.StringArray, separator: str) -> pa.ListArray:
    if separator != " ":
        return pc.split_pattern(lines, separator)
    lines = pc.ascii_ltrim(lines, " ")
    text = lines.buffers()[2].to_pybytes()
    if any(other in text for other in b"\t\v\f"):
        return pc.split_pattern_regex(lines, " +")
    return pc.ascii_split_whitespace(lines)
