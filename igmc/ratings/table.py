"""Ratings in memory: text ids outside, dense ids inside."""

from dataclasses import dataclass, field, replace
from typing import Any, Self

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray


@dataclass(frozen=True)
class Ratings:
    """One row per distinct (user, item) pair, each with a finite rating."""

    user_ids: pa.StringArray  # distinct; `users` indexes it
    item_ids: pa.StringArray
    users: NDArray[np.int32]
    items: NDArray[np.int32]
    values: NDArray[np.float64]
    times: NDArray[np.float64] | None = None  # only their order matters
    reading: dict[str, Any] = field(default_factory=dict)  # how the source was understood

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

    def to_arrow(self) -> pa.Table:
        """Columns user, item and rating, with the ids dictionary-encoded."""
        return pa.table(
            {
                "user": pa.DictionaryArray.from_arrays(self.users, self.user_ids),
                "item": pa.DictionaryArray.from_arrays(self.items, self.item_ids),
                "rating": self.values,
            }
        )
