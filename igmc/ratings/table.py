"""Ratings in memory: text ids outside, dense ids inside."""

from dataclasses import dataclass, field, replace
from typing import Any, Self

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from igmc.ratings.arrays import from_numpy

VALUE_COLUMNS = {"ratings": "rating", "events": "count"}  # by the kind of feedback


@dataclass(frozen=True)
class Ratings:
    """One row per distinct (user, item) pair, each with a finite rating."""

    user_ids: pa.StringArray  # distinct; `users` indexes it
    item_ids: pa.StringArray
    users: NDArray[np.int32]
    items: NDArray[np.int32]
    values: NDArray[np.float64]
    times: NDArray[np.float64] | None = None  # in any unit; NaN where one is unknown
    reading: dict[str, Any] = field(default_factory=dict)  # how the source was understood
    feedback: str = "ratings"  # or "events", whose values are counts or weights

    def __len__(self) -> int:
        return len(self.values)

    def take(self, rows: NDArray[Any]) -> Self:
        """The rows picked by a mask or by positions. Dense ids keep their meaning."""
        return replace(
            self,
            users=self.users[rows],
            items=self.items[rows],
            values=self.values[rows],
            times=None if self.times is None else self.times[rows],
        )

    def without_unused_ids(self) -> Self:
        user_ids, users = _used(self.user_ids, self.users)
        item_ids, items = _used(self.item_ids, self.items)
        return replace(self, user_ids=user_ids, item_ids=item_ids, users=users, items=items)

    def to_arrow(self) -> pa.Table:
        """User, item, rating (or count) and perhaps time. The ids are dictionary-encoded."""
        users = pa.DictionaryArray.from_arrays(from_numpy(self.users), self.user_ids)
        items = pa.DictionaryArray.from_arrays(from_numpy(self.items), self.item_ids)
        names = ["user", "item", VALUE_COLUMNS[self.feedback]]
        table = pa.Table.from_arrays([users, items, from_numpy(self.values)], names)
        return table if self.times is None else table.append_column("time", from_numpy(self.times))


def _used(
    ids: pa.StringArray, codes: NDArray[np.int32]
) -> tuple[pa.StringArray, NDArray[np.int32]]:
    is_used = np.zeros(len(ids), bool)
    is_used[codes] = True
    if is_used.all():
        return ids, codes
    return ids.filter(from_numpy(is_used)), (np.cumsum(is_used, dtype=np.int32) - 1)[codes]
