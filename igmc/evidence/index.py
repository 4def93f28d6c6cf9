"""From text ids to dense ones and back, at a cost that does not grow with their number."""

from dataclasses import dataclass, field, replace
from itertools import islice
from typing import Self

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from igmc.ratings.arrays import distinct, from_numpy, from_texts, to_numpy
from igmc.subgraphs.graph import id_keys

MAX_RECENT = 1024


@dataclass(frozen=True)
class IdIndex:
    """Most ids are found by their sorted keys. The latest few wait in a dictionary."""

    settled: pa.StringArray
    keys: NDArray[np.uint64]  # sorted
    nodes: NDArray[np.int32]  # of each key
    recent: dict[str, int] = field(default_factory=dict)

    @classmethod
    def of(cls, ids: pa.StringArray) -> Self:
        keys = id_keys(ids)
        nodes = np.argsort(keys).astype(np.int32)
        return cls(ids, keys[nodes], nodes)

    def __len__(self) -> int:
        return len(self.settled) + len(self.recent)

    def texts(self) -> pa.StringArray:
        if not self.recent:
            return self.settled
        return pa.concat_arrays([self.settled, from_texts([*self.recent])])

    def name(self, node: int) -> str:
        return str(self.take(np.array([node], np.int32))[0].as_py())

    def take(self, nodes: NDArray[np.int32]) -> pa.StringArray:
        count = len(self.settled)
        is_recent = nodes >= count
        if not is_recent.any():
            return self.settled.take(from_numpy(nodes))
        names = [*islice(self.recent, int(nodes.max()) - count + 1)]
        recent = from_texts([names[node - count] for node in nodes[is_recent].tolist()])
        older = self.settled.take(from_numpy(nodes[~is_recent]))
        places = np.where(is_recent, len(older) + np.cumsum(is_recent), np.cumsum(~is_recent)) - 1
        return pa.concat_arrays([older, recent]).take(from_numpy(places))

    def find(self, ids: pa.StringArray) -> NDArray[np.int32]:
        """Each id's node, or -1."""
        found = np.full(len(ids), -1, np.int32)
        if len(self.keys) and len(ids):
            keys = id_keys(ids)
            places = np.searchsorted(self.keys, keys).clip(max=len(self.keys) - 1)
            nodes = self.nodes[places]
            is_same = to_numpy(pc.equal(self.settled.take(from_numpy(nodes)), ids))
            found[is_same] = nodes[is_same]
            if (clashes := ~is_same & (self.keys[places] == keys)).any():  # two ids share a key
                exact = pc.index_in(ids.filter(from_numpy(clashes)), self.settled)
                found[clashes] = to_numpy(exact, null=-1)
        if self.recent and (missing := found < 0).any():
            names = ids.filter(from_numpy(missing)).to_pylist()
            found[missing] = [self.recent.get(name, -1) for name in names]
        return found

    def extended(self, ids: pa.StringArray) -> tuple[Self, NDArray[np.int32], pa.StringArray]:
        """An index that holds all of `ids`, their nodes, and those of them that were new."""
        nodes = self.find(ids)
        if not (is_new := nodes < 0).any():
            return self, nodes, ids[:0]
        new, places = distinct(ids.filter(from_numpy(is_new)))
        nodes[is_new] = len(self) + places
        recent = self.recent | {name: at for at, name in enumerate(new.to_pylist(), len(self))}
        return replace(self, recent=recent), nodes, new

    def tidied(self) -> Self:
        """The same nodes. For an index that is to last."""
        if len(self.recent) <= MAX_RECENT:
            return self
        late = self.of(from_texts([*self.recent]))
        places = np.searchsorted(self.keys, late.keys)
        keys = np.insert(self.keys, places, late.keys)
        nodes = np.insert(self.nodes, places, late.nodes + len(self.settled))
        return type(self)(pa.concat_arrays([self.settled, late.settled]), keys, nodes)
