"""Shards of the examples that a ranker trains on: one row for each list of candidates."""

from typing import NamedTuple

import numpy as np
import pyarrow as pa

from igmc.lists.examples import SLOTS, Examples
from igmc.lists.quizzes import Quizzes
from igmc.ratings.arrays import from_numpy

LISTS = "lists"  # their folder, and their split in the manifest
LIST_INPUTS = "list inputs"  # among a run's inputs: their names
QUIZZES_PER_SHARD = 512
ROWS_PER_GROUP = 128
SCHEMA = pa.schema(
    pa.field(name, kind, nullable=False)
    for name, kind in {"user": pa.string(), "labels": pa.binary(), "inputs": pa.binary()}.items()
)


class ListTask(NamedTuple):
    name: str
    quizzes: Quizzes
    rows_per_group: int = ROWS_PER_GROUP

    @property
    def rows(self) -> int:
        return len(self.quizzes)


def list_tasks(quizzes: Quizzes, tag: str) -> list[ListTask]:
    return [
        ListTask(f"{LISTS}/{tag}-{number:05}.parquet", quizzes.part(at, at + QUIZZES_PER_SHARD))
        for number, at in enumerate(range(0, len(quizzes), QUIZZES_PER_SHARD))
    ]


def examples_table(examples: Examples, user_ids: pa.StringArray) -> pa.Table:
    """A row's inputs are stored input by input, as many are the same for all its candidates."""

    def packed(array: np.ndarray) -> pa.BinaryArray:
        size = int(np.prod(array.shape[1:]))
        offsets = np.arange(len(array) + 1, dtype=np.int32) * size
        buffers = [None, pa.py_buffer(offsets), pa.py_buffer(array.tobytes())]
        return pa.Array.from_buffers(pa.binary(), len(array), buffers)

    users = user_ids.take(from_numpy(examples.owners))
    return pa.Table.from_arrays(
        [users, packed(examples.labels), packed(examples.inputs.mT)], schema=SCHEMA
    )


def unpack_examples(table: pa.Table, width: int) -> tuple[np.ndarray, np.ndarray]:
    """The inputs and the labels."""
    inputs, labels = (
        np.frombuffer(b"".join(table[name].to_pylist()), np.int8) for name in ("inputs", "labels")
    )
    return inputs.reshape(-1, width, SLOTS).mT, labels.reshape(-1, SLOTS)
