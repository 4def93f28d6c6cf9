"""One value for each pair of user and item."""

import numpy as np
import pyarrow.compute as pc
from numpy.typing import NDArray

from igmc.errors import IgmcError
from igmc.ratings.arrays import from_numpy, to_numpy
from igmc.reading.names import ITEM, USER
from igmc.reading.rows import Rows


def resolve_duplicates(rows: Rows, policy: str) -> int:
    """Keeps the last row of each pair, with the value that `policy` gives. Counts the others."""
    assert rows.values is not None
    repeats, pairs = _repeated_rows(rows)
    if not len(repeats):
        return 0
    if policy == "error":
        first, second = repeats[pairs == pairs[0]][:2]
        pair = " and ".join(f"{role} {i.names[i.codes[first]]}" for role, i in rows.ids.items())
        raise IgmcError(
            f"{rows.sheet.name}, {rows.place(second)}: a duplicate of {rows.place(first)}, for "
            f"{pair}. Remove one, or pass --duplicates last or --duplicates mean"
        )
    times = np.zeros(len(repeats)) if rows.times is None else rows.times[repeats]
    if policy == "sum":
        times[np.isnan(times)] = -np.inf
    else:  # one unknown time leaves only file order
        times[np.isin(pairs, pairs[np.isnan(times)])] = 0
    order = np.lexsort((times, pairs))
    repeats, pairs = repeats[order], pairs[order]
    starts = np.flatnonzero(np.append(True, pairs[1:] != pairs[:-1]))
    ends = np.append(starts[1:], len(pairs))
    latest = repeats[ends - 1]
    if policy in ("mean", "sum"):
        sums = np.add.reduceat(rows.values[repeats], starts)
        rows.values[latest] = sums if policy == "sum" else sums / (ends - starts)
    kept = np.ones(len(rows.values), bool)
    kept[repeats] = False
    kept[latest] = True
    rows.keep(kept)
    return len(repeats) - len(latest)


def _repeated_rows(rows: Rows) -> tuple[NDArray[np.intp], NDArray[np.unsignedinteger]]:
    """The rows whose pair occurs more than once, in order, and a number for each one's pair."""
    items = rows.ids[ITEM]
    pairs = items.codes.astype(np.uint32)
    if users := rows.ids.get(USER):
        # A plain sort is several times faster than hashing every pair, more so in 32 bits.
        small = len(users.names) * len(items.names) < 2**32
        pairs = users.codes.astype(np.uint32 if small else np.uint64)
        pairs *= len(items.names)
        pairs += items.codes.view(np.uint32)
    ordered = np.sort(pairs)
    repeated = ordered[1:][ordered[1:] == ordered[:-1]]
    del ordered
    if not len(repeated):
        return np.empty(0, np.intp), repeated
    repeats = np.flatnonzero(to_numpy(pc.is_in(from_numpy(pairs), from_numpy(repeated))))
    return repeats, pairs[repeats]
