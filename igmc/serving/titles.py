"""Item titles, which results show beside the ids."""

from functools import cached_property

import pyarrow as pa
import pyarrow.compute as pc


class Titles:
    def __init__(self, table: pa.Table | None) -> None:
        self.table = table  # item, title

    @cached_property
    def _by_item(self) -> dict[str, str]:
        if self.table is None:
            return {}
        return dict(zip(*self.table.to_pydict().values(), strict=True))

    def get(self, item: str) -> str | None:
        return self._by_item.get(item)

    def names(self, items: pa.StringArray) -> list[str]:
        return [self.get(item) or item for item in items.to_pylist()]

    def add_to(self, results: pa.Table) -> pa.Table:
        if self.table is None:
            return results
        rows = pc.index_in(results["item"], self.table["item"])
        return results.append_column("title", self.table["title"].take(rows))
