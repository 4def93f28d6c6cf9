"""How a table of features becomes numbers for the readout. It is saved with the weights."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from igmc.errors import IgmcError
from igmc.folders.files import checksum
from igmc.model.head_weights import Floats
from igmc.ratings.arrays import distinct, to_numpy

MAX_CATEGORIES = 100  # the commonest of a column; the rest count as missing


@dataclass(frozen=True)
class Encoding:
    """For one side. A column has a `centre` and a `range`, or else `categories`.

    Categories are kept as hashes, so that weights which are shared hold none of the users' text.
    """

    width: int = 0
    columns: dict[str, dict[str, Any]] | None = None  # version 1 did not record them

    @classmethod
    def fit(cls, table: pa.Table) -> Self:
        """Numbers are centred and scaled to a range of 1, and text becomes one-hot columns."""
        columns: dict[str, dict[str, Any]] = {}
        for name, column in zip(table.column_names[1:], table.columns[1:], strict=True):
            if pa.types.is_list(column.type):
                raise IgmcError(f"only the guided preset takes lists of numbers, as in {name!r}")
            if pa.types.is_floating(column.type):
                values = np.ma.masked_invalid(to_numpy(column))
                if values.count():
                    columns[name] = {"centre": values.mean(), "range": values.ptp() or 1.0}
            else:
                counts = pc.value_counts(column.drop_null())
                commonest = np.argsort(-to_numpy(counts.field("counts")), kind="stable")
                texts = counts.field("values").to_pylist()
                hashes = [checksum(texts[at].encode()) for at in commonest[:MAX_CATEGORIES]]
                columns[name] = {"categories": hashes}
        return cls(sum(len(how.get("categories", [None])) for how in columns.values()), columns)

    def apply(self, table: pa.Table) -> Floats:
        """[rows, width], with 0 for what is missing and for categories that are new."""
        if self.columns is None:
            raise IgmcError(
                "this model was saved by igmc 0.1, which did not record how it encoded features, "
                "so it cannot take others: fit it again"
            )
        check_columns(table, self.columns)
        rows: list[Any] = []
        for name, how in self.columns.items():
            if "categories" in how:
                texts, codes = distinct(table[name].cast(pa.string()))
                hashes = [checksum(t.encode()) if t else "" for t in texts.to_pylist()]
                found = np.array(hashes, str)
                rows.extend((found == category)[codes] for category in how["categories"])
            else:
                values = np.ma.masked_invalid(numbers_in(table, name))
                rows.append(((values - how["centre"]) / how["range"]).filled(0))
        return np.ascontiguousarray(np.array(rows, np.float32).reshape(self.width, len(table)).T)


def check_columns(table: pa.Table, needed: Iterable[str]) -> None:
    given = set(table.column_names[1:])
    if missing := [name for name in needed if name not in given]:
        raise IgmcError(
            f"the features lack the column {missing[0]!r}, which the model was trained with"
        )


def numbers_in(table: pa.Table, name: str) -> NDArray[np.float64]:
    column = table[name]
    if column.null_count == len(table):
        return np.full(len(table), np.nan)
    if not pa.types.is_floating(column.type):
        raise IgmcError(
            f"the feature {name!r} holds text, and the model was trained with numbers there"
        )
    return to_numpy(column)
