"""From whatever the user passed to a `Matrix`."""

import os
from dataclasses import replace
from typing import Any

import numpy as np

from igmc.completion.forms.arrays import ArrayMatrix
from igmc.completion.forms.frames import FrameMatrix, is_frame
from igmc.completion.forms.matrix import Matrix, refuse_marks
from igmc.completion.forms.sheets import SheetMatrix
from igmc.errors import IgmcError
from igmc.reading.settings import ReadSettings
from igmc.reading.sources.matrices import MatrixSheet, is_matrix
from igmc.reading.sources.opening import open_sheet


def is_path(source: Any) -> bool:
    return isinstance(source, str | os.PathLike)


def read_matrix(source: Any, settings: ReadSettings) -> Matrix:
    if settings.layout == "long":
        raise IgmcError(
            "--layout long is one rating on each row, and no matrix: use `predict` for the pairs "
            "that you need"
        )
    matrix = _read(source, replace(settings, layout=settings.sides))
    if settings.unrated is None:
        refuse_marks(matrix)
    return matrix


def _read(source: Any, settings: ReadSettings) -> Matrix:
    if is_frame(source):
        return FrameMatrix(source, settings)
    is_list = isinstance(source, list | tuple)
    if not (is_list or is_path(source) or is_matrix(source)):
        raise IgmcError(
            "expected a path, an array, a sparse matrix, or a pandas, Polars or Arrow table, "
            f"not {type(source).__name__}"
        )
    with open_sheet(np.array(source, object) if is_list else source, settings, melt=False) as sheet:
        if isinstance(sheet, MatrixSheet):
            return ArrayMatrix(sheet, settings, None if is_path(source) else source)
        if not is_path(source):
            raise IgmcError("a structured array is no matrix: give it as a data frame")
        return SheetMatrix(sheet, settings)
