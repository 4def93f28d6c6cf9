"""`igmc.complete`."""

import logging
from collections.abc import Iterator, Sequence
from tempfile import TemporaryFile
from typing import Any, NamedTuple

import numpy as np

from igmc.arguments import Source, public
from igmc.completion.filler import Filler, blocks
from igmc.completion.forms.matrix import Block
from igmc.completion.forms.opening import is_path, read_matrix
from igmc.completion.forms.writing import Writer, beside, writer_for
from igmc.completion.learning import FillSettings, learn
from igmc.completion.report import summary
from igmc.folders.overlap import check_file_output
from igmc.locations import Location
from igmc.model.heads import Numbers
from igmc.reading.settings import ReadSettings
from igmc.runtime import log, progress
from igmc.serving.uncertainty import checked_share


class Completion(NamedTuple):
    """`low` and `high` are like `filled`, and equal it in the known cells."""

    filled: Any
    low: Any
    high: Any
    report: dict[str, Any]


@public(ReadSettings, FillSettings)
def complete(
    matrix: Source,
    out: Location | None = None,
    *,
    interval: float | None = None,
    report: bool = False,
    layout: str | None = ReadSettings.layout,
    no_labels: bool = ReadSettings.no_labels,
    skip_columns: str | Sequence[str | int] | None = ReadSettings.skip_columns,
    unrated: float | str | None = ReadSettings.unrated,
    skip_bad_rows: bool = ReadSettings.skip_bad_rows,
    encoding: str | None = ReadSettings.encoding,
    separator: str | None = ReadSettings.separator,
    decimal: str | None = ReadSettings.decimal,
    units: str = FillSettings.units,
    epochs: int | None = FillSettings.epochs,
    seed: int = FillSettings.seed,
    threads: int | None = FillSettings.threads,
) -> Any:
    """The same matrix, of the same type, with its holes filled.

    With `interval` or `report`, the result has the fields `filled`, `low`, `high` and `report`.

    Args:
        matrix: An array with NaN or a mask, a pandas, Polars or Arrow table, a sparse matrix, or a
            file. A sheet in a file comes back as an Arrow table.
        out: A file to write, block by block. Its name then stands for the matrix in the result.
        interval: The chance, such as 0.8, that a hole's value lies from `low` to `high`.
        report: Also give the error on hidden known cells, beside that of column means.
    """
    arguments = locals()
    reading, settings = ReadSettings.pick(arguments), FillSettings.pick(arguments)
    share = None if interval is None else checked_share(interval)
    given = read_matrix(matrix, reading)
    if out is not None:
        write = writer_for(given, matrix, out, reading)
        outs = [out] if share is None else [out, beside(out, "low"), beside(out, "high")]
        for each in outs:
            check_file_output(each, [matrix] if is_path(matrix) else [])
    if not given.known.holes:
        log.warning(f"{given.name} has no hole. If a value stands for one, pass --unrated VALUE.")
    is_turned = reading.layout == "items-by-users"
    filler, facts = learn(given.known.transposed() if is_turned else given.known, settings, share)
    facts = dict(zip(("rows", "columns"), given.known.shape, strict=True)) | facts
    if not report:
        loses = facts["hidden"] and facts["hidden"]["loses"]
        log.log(logging.WARNING if loses else logging.INFO, summary(facts))
    parts = _fills(filler, share, is_turned, is_rounded=out is not None)
    if out is None:
        results = [*map(given.rebuilt, np.hstack([*parts]))]
    else:
        _write(write, parts, results := outs)
    if share is None:
        return Completion(results[0], None, None, facts) if report else results[0]
    return Completion(results[0], results[1], results[2], facts)


def _fills(
    filler: Filler, interval: float | None, is_turned: bool, is_rounded: bool
) -> Iterator[Numbers]:
    """[values, or also lows and highs; some rows; columns], through the matrix as it was given."""

    def by_users() -> Iterator[Numbers]:
        with progress("Filling", filler.known.shape[0], "rows") as bar:
            for rows in blocks(*filler.known.shape):
                fills = filler.fills(rows, interval)
                yield filler.units.rounded(fills) if is_rounded else fills
                bar.update(len(rows))

    if not is_turned:
        yield from by_users()
        return
    # A user's cells are cheap only together, and here each user is a column.
    with TemporaryFile() as spool:
        for fills in by_users():
            spool.write(fills.swapaxes(0, 1).tobytes())
        spool.flush()
        users, items = filler.known.shape
        whole = np.memmap(spool, np.float64, "r").reshape(users, -1, items)
        yield from (whole[..., rows].transpose(1, 2, 0) for rows in blocks(items, users))


def _write(write: Writer, parts: Iterator[Numbers], outs: list[Location]) -> None:
    """The lows and highs wait on disk while the values are written."""
    spans: list[slice] = []
    with TemporaryFile() as spool:

        def values() -> Iterator[Block]:
            for fills in parts:
                start = spans[-1].stop if spans else 0
                spans.append(slice(start, start + fills.shape[1]))
                np.save(spool, fills[1:])
                yield spans[-1], fills[0]

        write(values(), outs[0])
        for end, out in enumerate(outs[1:]):
            spool.seek(0)
            write(((rows, np.load(spool)[end]) for rows in spans), out)
