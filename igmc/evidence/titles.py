"""Item titles, which results show beside the ids."""

from functools import cached_property
from typing import Self

import pyarrow as pa
import pyarrow.compute as pc

from igmc.evidence.index import IdIndex
from igmc.ratings.arrays import from_numpy, from_texts


class Titles:
    def __init__(self, table: pa.Table | None) -> None:
        self.table = table  # item, title

    @cached_property
    def _index(self) -> IdIndex:
        assert self.table is not None
        return IdIndex.of(self.table["item"].combine_chunks())

    def of(self, items: pa.StringArray) -> pa.StringArray:
        """Null for an item without a title."""
        if self.table is None:
            return pa.nulls(len(items), pa.string())
        rows = self._index.find(items)
        places = pc.if_else(from_numpy(rows >= 0), from_numpy(rows), pa.nulls(1, pa.int32())[0])
        return self.table["title"].take(places).combine_chunks()

    def get(self, item: str) -> str | None:
        title: str | None = self.of(from_texts([item]))[0].as_py()
        return title

    def names(self, items: pa.StringArray) -> list[str]:
        names: list[str] = pc.coalesce(self.of(items), items).to_pylist()
        return names

    def add_to(self, results: pa.Table) -> pa.Table:
        if self.table is None:
            return results
        return results.append_column("title", self.of(results["item"].combine_chunks()))

    def without(self, items: pa.StringArray) -> Self:
        if self.table is None or not len(items):
            return self
        return type(self)(self.table.filter(pc.invert(pc.is_in(self.table["item"], items))))

    def updated(self, table: pa.Table) -> Self:
        """These titles, and the earlier ones of other items."""
        kept = self.without(table["item"].combine_chunks()).table
        if kept is None:
            return type(self)(table)
        # In one piece, or each update would slow every later look-up.
        return type(self)(pa.concat_tables([kept, table.cast(kept.schema)]).combine_chunks())
