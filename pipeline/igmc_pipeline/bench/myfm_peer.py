"""The most accurate peer: a Bayesian factorisation machine with implicit feedback on both sides.

As a program it takes files for training and test, the rank and the sweeps, and prints the RMSE.
"""

import sys

import numpy as np
import pyarrow.parquet as pq
from myfm import MyFMRegressor, RelationBlock
from scipy import sparse


def error_on_test(training: str, test: str, rank: int, sweeps: int) -> float:
    seen, held = (pq.read_table(path) for path in (training, test))
    count, ratings = len(seen), seen["rating"].to_numpy()
    users, items = (
        np.concatenate([part[side].to_numpy() for part in (seen, held)])
        for side in ("user", "item")
    )
    shape = users.max() + 1, items.max() + 1
    rated = sparse.csr_array((np.ones(count), (users[:count], items[:count])), shape)
    blocks, held_blocks = [], []
    for nodes, rows in (users, rated), (items, rated.T):
        implicit = sparse.diags_array(np.maximum(rows.sum(axis=1), 1) ** -0.5) @ rows
        facts = sparse.csr_matrix(sparse.hstack([sparse.eye_array(rows.shape[0]), implicit]))
        blocks.append(RelationBlock(nodes[:count], facts))
        held_blocks.append(RelationBlock(nodes[count:], facts))
    model = MyFMRegressor(rank).fit(
        None, ratings, X_rel=blocks, n_iter=sweeps, group_shapes=[*shape, *shape[::-1]]
    )
    guesses = model.predict(None, X_rel=held_blocks).clip(ratings.min(), ratings.max())
    return float(np.sqrt(np.mean(np.square(guesses - held["rating"].to_numpy()))))


if __name__ == "__main__":
    print(error_on_test(sys.argv[1], sys.argv[2], *map(int, sys.argv[3:])))
