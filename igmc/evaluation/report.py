"""An evaluation as one HTML page. It names no user and no file."""

import math
import os
from collections.abc import Iterator
from importlib.resources import files
from typing import NamedTuple

import numpy as np

from igmc.arguments import Source
from igmc.evaluation import breakdowns
from igmc.evaluation.cautions import cautions
from igmc.evaluation.evaluate import Findings
from igmc.folders.files import write_file
from igmc.folders.overlap import check_file_output
from igmc.lists.ranking import Controls
from igmc.locations import Location
from igmc.reading.write import check_destination
from igmc.serving.holdings import Holdings
from igmc.subgraphs.graph import ITEM, USER

EXAMPLE_QUANTILES = 0.1, 0.5, 0.9  # of the test users' activity
EXAMPLE_ITEMS, EXAMPLE_REASONS = 5, 2


class Example(NamedTuple):
    activity: str
    items: list[tuple[str, list[str]]]  # each with the user's own that led to it


def check_page(path: Location, test: Source) -> None:
    check_file_output(path, [test] if isinstance(test, str | os.PathLike) else [])
    check_destination(path, (".html", ".htm"))


def write_page(found: Findings, model: Holdings, path: Location) -> None:
    from jinja2 import Environment, StrictUndefined

    errors, lists, evidence = found.errors, found.lists, found.evidence
    degrees = [evidence.degrees(side) for side in (USER, ITEM)]
    facts = {
        "summary": found.summary,
        "cautions": cautions(found.summary),
        "axis_ends": _axis_ends,
        "has_titles": model.titles.table is not None,
        "preset": model.scorer.ensemble.subgraphs.preset,
        "scale": evidence.scale,
        "sizes": [int(degrees[USER].sum()), *map(np.count_nonzero, degrees)],
        "error_rows": errors and breakdowns.error_rows(errors),
        "rating_curve": errors and breakdowns.rating_curve(errors),
        "chance_curve": errors and breakdowns.chance_curve(errors),
        "ranking": lists and lists.summary(),
        "list_rows": lists and breakdowns.list_rows(lists),
        "place_rows": lists and breakdowns.place_rows(lists),
        "examples": [*_examples(found, model)],
    }
    pages = Environment(
        autoescape=True, undefined=StrictUndefined, trim_blocks=True, lstrip_blocks=True
    )
    pages.filters |= {"number": _number, "count": "{:,}".format, "percent": "{:.1%}".format}
    template = files("igmc.evaluation").joinpath("report.html").read_text(encoding="utf-8")
    write_file(path, pages.from_string(template).render(facts).lstrip().encode())


def _examples(found: Findings, model: Holdings) -> Iterator[Example]:
    """For a light, a middling and a heavy user of the test."""
    evidence, lists = found.evidence, found.lists
    users = np.unique(found.test.users)
    users = users[evidence.degrees(USER, users) > 0]
    if not len(users):
        return
    users = users[np.argsort(evidence.degrees(USER, users), stable=True)]
    places = np.unique((np.array(EXAMPLE_QUANTILES) * len(users)).astype(int))
    lister = evidence.lister(model.ranker, model.scorer.threads)

    def names(items: np.ndarray) -> list[str]:
        return model.titles.names(evidence.ids[ITEM].take(items[items >= 0]))

    for user in users[places, None]:
        history = evidence.histories(user, with_times=not (lists and lists.ignores_times))
        [ranked] = lister.rank(history, EXAMPLE_ITEMS, Controls())
        reasons = (names(own[:EXAMPLE_REASONS]) for own in ranked.reasons)
        if items := [*zip(names(ranked.items), reasons, strict=True)]:
            yield Example(breakdowns.count_band(len(history.items)), items)


def _number(value: float, sign: str = "") -> str:
    """Three decimals, or on other scales about as many digits."""
    if abs(value) >= 100:
        return f"{value:{sign},.0f}"
    return f"{value:{sign}.2g}" if 0 < abs(value) < 0.01 else f"{value:{sign}.3f}"


def _axis_ends(values: list[float]) -> tuple[float, float]:
    """Four round steps that hold them all."""
    low, high = min(values), max(values)
    power = 10 ** math.floor(math.log10((high - low) / 4 or 1))
    for step in (power * factor for factor in (1, 2, 2.5, 5, 10, 20)):
        if (start := step * math.floor(low / step)) + 4 * step >= high:
            break
    return start, start + 4 * step
