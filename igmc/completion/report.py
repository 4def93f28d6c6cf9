"""How a filler does on known cells that it never saw."""

from collections.abc import Iterable
from typing import Any

import numpy as np

from igmc.completion.filler import Filler
from igmc.completion.known import Known
from igmc.completion.units import BY_COLUMN, COUNTS, Units
from igmc.evaluation.metrics import error_sums, summarise
from igmc.model.heads import Numbers

_MEASURES = {BY_COLUMN: ", in each column's standard deviations", COUNTS: ", in ln(1 + count)"}


def judge(
    fillers: Iterable[Filler], hidden: list[Known], units: Units, interval: float | None
) -> dict[str, Any]:
    """Each filler on the cells that were hidden from it."""

    def trial(filler: Filler, cells: Known) -> Numbers:
        means = filler.units.values(filler.members.by_column[0])[cells.columns]
        return np.vstack([cells.values, means, filler.predict(cells.rows, cells.columns, interval)])

    truths, means, values, *ends = np.hstack([*map(trial, fillers, hidden, strict=True)])
    columns = np.concatenate([cells.columns for cells in hidden])
    stretch = 1.0 if units.kind == BY_COLUMN else units.spreads[0]

    def errors(guesses: Numbers) -> dict[str, Any]:
        misses = units.scores(guesses, columns) - units.scores(truths, columns)
        found = summarise(error_sums(misses * stretch))
        return {"rmse": found["rmse"], "mae": found["mae"]}

    own, theirs = errors(values), errors(means)
    loses = own["rmse"] > theirs["rmse"]
    report: dict[str, Any] = {"cells": len(truths), **own, "column_means": theirs, "loses": loses}
    if ends:
        is_inside = (ends[0] <= truths) & (truths <= ends[1])
        report |= {"interval": interval, "coverage": float(is_inside.mean())}
    return report


def summary(report: dict[str, Any]) -> str:
    lines = [f"Filled {report['filled']:,} of {report['rows']:,} × {report['columns']:,} cells."]
    if not (hidden := report["hidden"]):
        return f"{lines[0]} Too few are known to hide any, so the error is unknown."
    lines.append(
        f"RMSE on {hidden['cells']:,} hidden known cells{_MEASURES.get(report['units'], '')}: "
        f"{hidden['rmse']:#.4g}, against {hidden['column_means']['rmse']:#.4g} for column means."
    )
    if "coverage" in hidden:
        lines.append(
            f"Intervals of {100 * hidden['interval']:g}% held {hidden['coverage']:.1%} of them."
        )
    if hidden["loses"]:
        lines.append("On these cells igmc loses to column means.")
    return "\n".join(lines)
