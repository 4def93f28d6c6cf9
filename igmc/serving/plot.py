"""Pictures of a prediction's effects, and of subgraphs."""

import io
import os
import warnings
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from igmc.errors import IgmcError, missing_extra
from igmc.folders.files import write_file
from igmc.locations import Location, shown
from igmc.ratings.scale import Scale
from igmc.ratings.table import Ratings

MAX_NAME_LENGTH = 44
RAISES, LOWERS = "#2166ac", "#c8501e"

type Effect = tuple[str, float, float]  # a name, its rating, and how far that moved the prediction


class Picture(NamedTuple):
    subgraph: Ratings  # its targets are user 0 and item 0
    scale: Scale
    caption: str


def new_figure(width: float, height: float) -> Any:
    with missing_extra("plot"):
        from matplotlib.figure import Figure
    return Figure(figsize=(width, height), dpi=110, layout="constrained")


def save_figure(figure: Any, path: Location) -> None:
    kind = os.path.splitext(shown(path))[1][1:].lower()
    if kind not in figure.canvas.get_supported_filetypes():
        raise IgmcError(
            f"cannot tell which format {shown(path)} should have: end it in .png, .svg or .pdf"
        )
    content = io.BytesIO()
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing")  # the font's, not the user's, fault
        figure.savefig(content, format=kind)
    write_file(path, content.getvalue())


def save_effects(
    item: str, prediction: float, sides: Mapping[str, Sequence[Effect]], path: Location
) -> None:
    """Bars on one axis, in a panel for each side."""
    heights = [max(len(effects), 1) + 0.4 for effects in sides.values()]
    figure = new_figure(9, 2.2 + 0.27 * sum(heights))
    figure.suptitle(
        f"{_label(item)}: predicted {prediction:,.2f}", size=13, weight="bold", parse_math=False
    )
    panels = figure.subplots(len(sides), sharex=True, height_ratios=heights)
    largest = max((abs(moved) for side in sides.values() for *_, moved in side), default=0) or 1
    digits = max(0, 1 - int(np.floor(np.log10(largest))))
    for axes, (heading, effects) in zip(panels, sides.items(), strict=True):
        places, moves = range(len(effects)), [moved for *_, moved in effects]
        bars = axes.barh(places, moves, 0.7, color=[RAISES if m > 0 else LOWERS for m in moves])
        axes.bar_label(bars, [f"{moved:+,.{digits}f}" for moved in moves], padding=3, size=9)
        names = [f"{_label(name)} · rated {rating:g}" for name, rating, _ in effects]
        axes.set_yticks(places, names, size=9, parse_math=False)
        axes.set_title(heading if effects else f"{heading}: none", size=10, weight="bold")
        axes.set(xlim=(-1.3 * largest, 1.3 * largest), ylim=(max(len(effects), 1) - 0.3, -0.7))
        axes.axvline(0, color="0.3", linewidth=0.8)
        axes.tick_params(left=False, bottom=axes is panels[-1])
        axes.spines[["left", "top", "right"]].set_visible(False)
    panels[-1].set_xlabel(
        "← lowers the prediction          raises it →\n"
        "The prediction, less what it would be without that one rating"
    )
    save_figure(figure, path)


def _label(name: str) -> str:
    line = " ".join("".join(c if c.isprintable() else " " for c in name).split())
    return line if len(line) <= MAX_NAME_LENGTH else line[: MAX_NAME_LENGTH - 1] + "…"


def save_pictures(rows: Sequence[Sequence[Picture]], path: Location) -> None:
    """A grid of subgraphs: users on the left, items on the right, edges coloured by rating."""
    columns = max(map(len, rows))
    figure = new_figure(2.4 * columns + 1, 4.2 * len(rows))
    grid = figure.subplots(len(rows), columns, squeeze=False)
    for axes in grid.flat:
        axes.set_axis_off()
    for row, pictures in zip(grid, rows, strict=True):
        for axes, picture in zip(row, pictures, strict=False):
            edges = _draw(axes, picture)
    figure.colorbar(edges, ax=grid, label="rating", shrink=0.5).solids.set_alpha(1)
    save_figure(figure, path)


def _heights(nodes: NDArray[Any], opposite: NDArray[Any], values: NDArray[Any], count: int) -> Any:
    """The target on top, and below it the others, by their rating with the opposite target."""
    ratings = np.full(count, -np.inf)
    ratings[nodes[opposite == 0]] = values[opposite == 0]
    heights = np.full(count, 1.1)
    heights[1 + np.argsort(-ratings[1:], kind="stable")] = np.linspace(1, 0, count - 1)
    return heights


def _draw(axes: Any, picture: Picture) -> Any:
    from matplotlib.collections import LineCollection

    graph, scale = picture.subgraph, picture.scale
    left = _heights(graph.users, graph.items, graph.values, len(graph.user_ids))
    right = _heights(graph.items, graph.users, graph.values, len(graph.item_ids))
    lines = np.zeros((len(graph), 2, 2))
    lines[:, 0, 1], lines[:, 1, 0], lines[:, 1, 1] = left[graph.users], 1, right[graph.items]
    at_target = (graph.users == 0) | (graph.items == 0)
    # The more edges there are, the fainter each, so that the targets' own stay visible.
    for rows, width, ink in ((~at_target, 0.5, 60), (at_target, 1.1, 150)):
        edges = LineCollection(list(lines[rows]), cmap="coolwarm", linewidths=width)
        edges.set(array=graph.values[rows], clim=(scale.low, scale.high))
        edges.set_alpha(float(np.clip(ink * width / max(1, int(rows.sum())), 0.02, 0.9)))
        axes.add_collection(edges)

    for x, heights in enumerate((left, right)):
        size = min(25, 4000 / len(heights) ** 1.5 + 1)
        axes.scatter(np.full(len(heights) - 1, x), heights[1:], size, "0.3", zorder=3)
        axes.scatter([x], heights[:1], 90, "gold", edgecolors="black", zorder=3)
    axes.set(xlim=(-0.08, 1.08), ylim=(-0.12, 1.16))
    axes.text(0.5, -0.09, picture.caption, ha="center", size=10, parse_math=False)
    return edges
