"""Pictures of subgraphs: users on the left, items on the right, edges coloured by rating."""

import io
import os
import warnings
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from igmc.errors import IgmcError, missing_extra
from igmc.folders.files import write_file
from igmc.locations import Location, shown
from igmc.ratings.scale import Scale
from igmc.ratings.table import Ratings

MAX_NAMED_NODES = 40  # a side; beyond that, names would overlap
MAX_NAME_LENGTH = 36


class Picture(NamedTuple):
    subgraph: Ratings  # its targets are user 0 and item 0
    item_names: list[str]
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


def save_pictures(rows: Sequence[Sequence[Picture]], path: Location) -> None:
    """A grid of subgraphs. One alone also gets its nodes' names."""
    columns = max(map(len, rows))
    is_alone = len(rows) == columns == 1
    figure = new_figure(*((9, 7) if is_alone else (2.4 * columns + 1, 4.2 * len(rows))))
    grid = figure.subplots(len(rows), columns, squeeze=False)
    for axes in grid.flat:
        axes.set_axis_off()
    for row, pictures in zip(grid, rows, strict=True):
        for axes, picture in zip(row, pictures, strict=False):
            edges = _draw(axes, picture, is_alone)
    figure.colorbar(edges, ax=grid, label="rating", shrink=0.5).solids.set_alpha(1)
    save_figure(figure, path)


def _heights(nodes: NDArray[Any], opposite: NDArray[Any], values: NDArray[Any], count: int) -> Any:
    """The target on top, and below it the others, by their rating with the opposite target."""
    ratings = np.full(count, -np.inf)
    ratings[nodes[opposite == 0]] = values[opposite == 0]
    heights = np.full(count, 1.1)
    heights[1 + np.argsort(-ratings[1:], kind="stable")] = np.linspace(1, 0, count - 1)
    return heights


def _draw(axes: Any, picture: Picture, with_names: bool) -> Any:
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

    sides = (left, graph.user_ids.to_pylist(), "right"), (right, picture.item_names, "left")
    for x, (heights, names, alignment) in enumerate(sides):
        size = min(25, 4000 / len(heights) ** 1.5 + 1)
        axes.scatter(np.full(len(heights) - 1, x), heights[1:], size, "0.3", zorder=3)
        axes.scatter([x], heights[:1], 90, "gold", edgecolors="black", zorder=3)
        named = 0 if not with_names else len(names) if len(names) <= MAX_NAMED_NODES else 1
        for name, height in zip(names[:named], heights, strict=False):
            text = name if len(name) <= MAX_NAME_LENGTH else name[: MAX_NAME_LENGTH - 1] + "…"
            style = {"ha": alignment, "va": "center", "size": 8, "parse_math": False}
            axes.text(x + (0.03 if x else -0.03), height, text, **style)
    axes.set(xlim=(-0.08, 1.08), ylim=(-0.12, 1.16))
    axes.text(0.5, -0.09, picture.caption, ha="center", size=10, parse_math=False)
    return edges
