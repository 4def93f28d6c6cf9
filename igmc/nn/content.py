"""Optional facts about users and items, as vectors that join the readout."""

from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from igmc.folders.files import checksum
from igmc.ratings.stored import decode_table, encode_table

MAX_CATEGORIES = 100  # the commonest of a column; the rest count as missing


@dataclass(frozen=True)
class Content:
    """One side's vectors. An id without a row gets zeros."""

    ids: list[str]
    vectors: NDArray[np.float32]

    @classmethod
    def absent(cls, width: int = 0) -> Self:
        return cls([], np.zeros((0, width), np.float32))

    @classmethod
    def encode(cls, table: pa.Table) -> Self:
        """Numbers are centred and scaled to a range of 1, and text becomes one-hot columns."""
        columns = []
        for column in table.columns[1:]:
            if pa.types.is_floating(column.type):
                values = np.ma.masked_invalid(column.to_numpy())
                if values.count():
                    columns.append(((values - values.mean()) / (values.ptp() or 1)).filled(0))
            else:
                counts = pc.value_counts(column.drop_null())
                commonest = np.argsort(-counts.field("counts").to_numpy(), kind="stable")
                names = counts.field("values").take(commonest[:MAX_CATEGORIES])
                codes = pc.index_in(column, names).fill_null(-1).to_numpy()
                columns.extend(codes == code for code in range(len(names)))
        vectors = np.array(columns, np.float32).reshape(len(columns), len(table)).T
        return cls(table.column(0).to_pylist(), np.ascontiguousarray(vectors))

    @classmethod
    def from_parquet(cls, content: pa.Buffer) -> Self:
        table = decode_table(content)
        vectors = pc.list_flatten(table["vector"]).to_numpy().reshape(len(table), -1)
        return cls(table["id"].to_pylist(), vectors)

    def to_parquet(self) -> pa.Buffer:
        vectors = pa.FixedSizeListArray.from_arrays(self.vectors.ravel(), self.width)
        return encode_table(pa.table({"id": self.ids, "vector": vectors}))

    @property
    def width(self) -> int:
        return self.vectors.shape[1]

    @property
    def fingerprint(self) -> str | None:
        return checksum("\n".join(self.ids).encode(), self.vectors) if self.width else None

    @cached_property
    def _rows(self) -> dict[str, int]:
        return {name: row for row, name in enumerate(self.ids)}

    def knows_any(self, ids: pa.Array) -> bool:
        return not self._rows.keys().isdisjoint(ids.to_pylist())

    def of(self, ids: pa.Array) -> NDArray[np.float32]:
        rows = np.array([self._rows.get(name, -1) for name in ids.to_pylist()], np.intp)
        found = np.zeros((len(rows), self.width), np.float32)
        found[rows >= 0] = self.vectors[rows[rows >= 0]]
        return found
