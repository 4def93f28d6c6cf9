"""A finished shard folder."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from igmc.errors import IgmcError
from igmc.evidence.features import NO_FEATURES, BothFeatures, stored_features
from igmc.folders.reader import FolderReader
from igmc.lists.candidates import INPUTS
from igmc.lists.examples import SLOTS, Examples
from igmc.locations import Location
from igmc.model.traits import NO_ENCODINGS, BothEncodings, encodings_from_json
from igmc.ratings.scale import Scale
from igmc.ratings.split import SPLITS
from igmc.ratings.stored import RATINGS_FILE, decode_ratings, decode_table
from igmc.ratings.table import Ratings
from igmc.shards.format import ENCODINGS_FILE, NODE_INPUTS, THINNED_SIDES
from igmc.shards.lists import LIST_INPUTS, LISTS, unpack_examples
from igmc.subgraphs.inputs import InputNames, first_unknown, input_count, version_1_inputs
from igmc.subgraphs.packed import Shape
from igmc.subgraphs.settings import SubgraphSettings


class RowGroup(NamedTuple):
    file: str
    number: int
    first_row: int  # counted through the whole split
    rows: int


class ShardFolder(FolderReader):
    def __init__(self, location: Location) -> None:
        super().__init__(location, "shards")
        self.settings = SubgraphSettings.pick(self.manifest["settings"])
        self.scale = Scale.from_json(self.manifest["scale"])
        self.inputs: InputNames = self.manifest["inputs"].get(
            NODE_INPUTS, version_1_inputs(self.settings.preset)
        )
        lacking = {*(self.manifest["inputs"].get(LIST_INPUTS) or ())} - {*INPUTS}
        unknown = first_unknown(self.inputs, self.settings.recipe.inputs)
        if unknown := unknown or min(lacking, default=None):
            raise IgmcError(
                f"{self.files.show('')} holds the input {unknown!r}, which this igmc lacks: "
                "upgrade igmc"
            )
        self.shape = Shape(self.settings.labels, len(self.scale.levels), input_count(self.inputs))

    def shards(self, *splits: str) -> dict[str, dict[str, Any]]:
        listed = self.manifest["files"].items()
        return {name: entry for name, entry in listed if entry.get("split") in splits}

    def rows(self, *splits: str) -> int:
        return sum(entry["rows"] for entry in self.shards(*splits).values())

    def row_groups(self, *splits: str) -> list[RowGroup]:
        groups, first_row = [], 0
        for name, entry in self.shards(*splits).items():
            rows, step = entry["rows"], entry["rows_per_group"]
            for number, start in enumerate(range(0, rows, step)):
                groups.append(RowGroup(name, number, first_row + start, min(step, rows - start)))
            first_row += rows
        return groups

    def ratings(self) -> tuple[Ratings, NDArray[np.int8]]:
        return decode_ratings(self.read(RATINGS_FILE))

    def features(self) -> tuple[BothEncodings, BothFeatures]:
        if ENCODINGS_FILE not in self:
            return NO_ENCODINGS, NO_FEATURES
        encodings = encodings_from_json(self.read_json(ENCODINGS_FILE))
        return encodings, stored_features(self, encodings)

    def list_examples(self) -> tuple[tuple[str, ...], Examples]:
        """The names of their inputs, and all of them. Their owners are left out."""
        names, count = tuple(self.manifest["inputs"][LIST_INPUTS]), self.rows(LISTS)
        inputs, labels = (
            np.empty((count, SLOTS, len(names)), np.int8),
            np.empty((count, SLOTS), np.int8),
        )
        start = 0
        for name, entry in self.shards(LISTS).items():
            rows = slice(start, start := start + entry["rows"])
            inputs[rows], labels[rows] = unpack_examples(decode_table(self.read(name)), len(names))
        return names, Examples(np.empty(0, np.int32), inputs, labels)

    def describe(self) -> dict[str, Any]:
        splits = {}
        for split in (*SPLITS, *THINNED_SIDES):
            if entries := list(self.shards(split).values()):
                totals = {key: sum(e[key] for e in entries) for key in ("rows", "edges", "bytes")}
                largest = max(entry["max_edges"] for entry in entries)
                splits[split] = {"shards": len(entries), **totals, "max_edges": largest}
        facts = {key: self.manifest[key] for key in ("kind", "format_version", "settings", "scale")}
        lists = {"shards": len(self.shards(LISTS)), "rows": self.rows(LISTS)}
        lists["bytes"] = sum(entry["bytes"] for entry in self.shards(LISTS).values())
        return facts | {"splits": splits, "lists": lists}
