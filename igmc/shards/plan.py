"""Which pairs go into which shard. The plan depends on the data and the settings alone."""

from dataclasses import asdict, dataclass, replace
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from igmc.errors import IgmcError
from igmc.evidence.features import NO_TABLES, BothFeatures, Tables, fit_features, table_fingerprints
from igmc.folders.writer import describe_run
from igmc.lists.candidates import INPUTS
from igmc.lists.quizzes import set_quizzes
from igmc.model.traits import BothEncodings
from igmc.ratings.arrays import from_numpy
from igmc.ratings.fingerprint import fingerprint
from igmc.ratings.scale import Scale
from igmc.ratings.split import SPLITS, TRAIN, SplitSettings, split_ratings
from igmc.ratings.table import Ratings
from igmc.runtime import log
from igmc.settings import Settings, setting, without_defaults
from igmc.shards.format import NODE_INPUTS, TRAINING_SPLITS
from igmc.shards.lists import LIST_INPUTS, ListTask, list_tasks
from igmc.subgraphs.graph import ITEM, id_keys
from igmc.subgraphs.settings import SubgraphSettings

SHARD_BYTES = 32 << 20  # before compression; each thread holds one shard at a time
MAX_SHARD_ROWS = 8192
GROUPS_PER_SHARD = 16
THINNED_AMONG = 1_000_000  # the training pairs of which a share comes again, thinned
UNTIMED_SHARE = 0.4  # of the training pairs go without their time, as many later pairs will
FEATURED_ITEM_SHARE = 0.12  # come again as new items, where features predict their offsets
AMPLE_POOL = 1_000_000  # pairs, whose users are enough to sample training pairs from
MIN_SHARDS = 8  # of a split with enough rows, so that small jobs also keep every thread busy


@dataclass(frozen=True)
class PairSettings(Settings):
    max_train_pairs: int | None = setting(
        2_000_000,
        "Train on a seeded sample of this many pairs. Every rating stays in the graph. "
        "[default: 2000000; in a guided fit, 200000]",
        within=(1, 2**63 - 1),
        metavar="N|none",
    )
    list_examples: int = setting(
        10_000,
        "Learn lists from up to this many histories. With 0, the pretrained ranker serves.",
        within=(0, 10**6),
    )


PLAN_GROUPS = SplitSettings, SubgraphSettings, PairSettings


class ShardTask(NamedTuple):
    name: str
    split: str
    rows_per_group: int
    pairs: tuple[NDArray[np.int32], NDArray[np.int32], NDArray[np.float64]]
    times: NDArray[np.float64] | None = None

    @property
    def rows(self) -> int:
        return len(self.pairs[0])


def record_run(
    kind: str, settings: dict[str, Any], changed: dict[str, Any], inputs: dict[str, Any]
) -> dict[str, Any]:
    """All is recorded, but only settings `changed` from their defaults, and inputs that are there,
    enter the fingerprint. So a release that adds one still knows an unfinished run as its own.
    """
    present = {name: value for name, value in inputs.items() if value}
    return describe_run(kind, changed, present) | {"settings": settings, "inputs": inputs}


class Plan:
    def __init__(
        self,
        ratings: Ratings,
        test: Ratings | None,
        split: SplitSettings,
        subgraphs: SubgraphSettings,
        pairs: PairSettings,
        tables: Tables = NO_TABLES,
        parts: NDArray[np.int8] | None = None,
    ) -> None:
        """With `parts`, the ratings are split already."""
        if ratings.feedback == "events" and not subgraphs.recipe.learns_lists:
            raise IgmcError(f"--preset {subgraphs.preset} predicts ratings, and these are events")
        if ratings.feedback == "events":  # no pair is trained on, so no cap makes another run
            pairs = PairSettings(list_examples=pairs.list_examples)
        self.ratings, self.parts = (
            split_ratings(ratings, split, test) if parts is None else (ratings, parts)
        )
        self.tables = tables
        self.settings, self.recipe = subgraphs, subgraphs.recipe
        self.max_train_pairs = pairs.max_train_pairs
        self.list_examples = pairs.list_examples if self.recipe.learns_lists else 0
        settings = asdict(subgraphs) | asdict(split) | asdict(pairs)
        inputs = {
            "ratings": fingerprint(ratings),
            "test ratings": fingerprint(test),
            NODE_INPUTS: self.recipe.inputs,
            LIST_INPUTS: [*INPUTS] if self.list_examples else None,
            "events": ratings.feedback == "events" or None,
        } | table_fingerprints(tables)
        self.run = record_run("shards", settings, without_defaults(settings, *PLAN_GROUPS), inputs)

    @cached_property
    def _key_order(self) -> NDArray[np.intp]:
        return np.argsort(id_keys(self.ratings.user_ids), stable=True)

    @cached_property
    def user_ids(self) -> pa.StringArray:
        """In key order, as the graph's rows are, so the guide goes through memory one way."""
        return self.ratings.user_ids.take(from_numpy(self._key_order))

    @cached_property
    def _user_nodes(self) -> NDArray[np.int32]:
        return np.argsort(self._key_order).astype(np.int32)

    def _take(self, rows: NDArray[Any]) -> Ratings:
        """With the users numbered as in `user_ids`."""
        chosen = self.ratings.take(rows)
        return replace(chosen, user_ids=self.user_ids, users=self._user_nodes[chosen.users])

    def training_ratings(self) -> Ratings:
        return self._take(self.parts == TRAIN)

    @cached_property
    def scale(self) -> Scale:
        return Scale.suiting(self.training_ratings(), standard_levels=self.recipe.standard_levels)

    @cached_property
    def features(self) -> tuple[BothEncodings, BothFeatures]:
        known = self.training_ratings() if any(self.tables) else self.ratings
        return fit_features(self.tables, known, self.scale, self.recipe.uses_context)

    @cached_property
    def _is_untimed(self) -> NDArray[np.bool_]:
        drawn = np.random.default_rng([self.settings.seed, 3]).random(len(self.parts), np.float32)
        is_untimed: NDArray[np.bool_] = (drawn < UNTIMED_SHARE) & (self.parts == TRAIN)
        return is_untimed

    @cached_property
    def rows(self) -> dict[str, NDArray[Any]]:
        """Each split's pairs, as shuffled rows of `ratings`. Events have no subgraphs."""
        if self.ratings.feedback == "events":
            return {}
        random = np.random.default_rng([self.settings.seed, 1])
        rows = {}
        for part, split in enumerate(SPLITS):
            found = np.flatnonzero(self.parts == part)
            most = self.max_train_pairs if split == "train" else None
            if most and len(found) > most:
                log.info(
                    f"Training on a seeded sample of {most:,} of {len(found):,} "
                    "pairs (--max-train-pairs). Every training rating stays in the graph."
                )
                if self.recipe.shares_work_by_user:
                    found = self._of_few_users(found, max(2 * most, AMPLE_POOL))
            random.shuffle(found)
            rows[split] = found[:most].copy()
        shares = self.recipe.new_user_share, self.recipe.new_item_share
        if any(shares):
            if (facts := self.features[1][ITEM]) and facts.vectors[:, 0].any():
                shares = shares[0], FEATURED_ITEM_SHARE
            pairs = rows["train"]
            users, items = (round(share * min(len(pairs), THINNED_AMONG)) for share in shares)
            pool = self._of_few_users(pairs, 4 * items)
            rows |= {"new-user": pairs[len(pairs) - users :], "new-item": pool[:items]}
        return rows

    def _of_few_users(self, rows: NDArray[Any], count: int) -> NDArray[Any]:
        """So many, still in their order. The guide works user by user, so they cost less."""
        turns = self._turns[self.ratings.users[rows]]
        last = np.searchsorted(np.bincount(turns).cumsum(), count)
        is_kept = turns < last
        is_kept[np.flatnonzero(turns == last)[: count - np.count_nonzero(is_kept)]] = True
        return rows[is_kept]

    @property
    def training_pairs(self) -> int:
        return sum(len(self.rows.get(split, ())) for split in TRAINING_SPLITS)

    @cached_property
    def _turns(self) -> NDArray[np.int32]:
        """The users in a random order: each one's place."""
        random = np.random.default_rng([self.settings.seed, 2])
        return random.permutation(len(self.ratings.user_ids)).astype(np.int32)

    def _by_user(self, rows: NDArray[Any]) -> NDArray[Any]:
        """The order that puts each user's rows together."""
        return np.argsort(self._turns[self.ratings.users[rows]], kind="stable")

    def task(self, name: str, split: str, rows: NDArray[Any], rows_per_group: int) -> ShardTask:
        chosen = self._take(rows)
        pairs, times = (chosen.users, chosen.items, chosen.values), None
        if chosen.times is not None and self.recipe.uses_context:
            times = np.where(self._is_untimed[rows], np.nan, chosen.times)
        return ShardTask(name, split, rows_per_group, pairs, times)

    def list_tasks(self, tag: str) -> list[ListTask]:
        if not self.list_examples:
            return []
        how = self.scale, self.list_examples, self.settings.seed
        return list_tasks(set_quizzes(self.training_ratings(), *how), tag)

    def tasks(self, tag: str, bytes_per_subgraph: float) -> list[ShardTask]:
        most = int(np.clip(SHARD_BYTES / bytes_per_subgraph, 1, MAX_SHARD_ROWS))
        rows_per_group = max(1, most // GROUPS_PER_SHARD)
        most_groups = max(1, GROUPS_PER_SHARD // self.settings.draws)
        tasks = []
        for split, rows in self.rows.items():
            # The guide's work on a user is shared by that user's pairs, so they stay in one shard.
            order = self._by_user(rows) if self.recipe.shares_work_by_user else np.arange(len(rows))
            groups = np.clip(len(rows) // (MIN_SHARDS * rows_per_group), 1, most_groups)
            size = min(most, int(groups) * rows_per_group)
            for number, start in enumerate(range(0, len(rows), size)):
                shuffled = rows[np.sort(order[start : start + size])]
                name = f"{split}/{tag}-{number:05}.parquet"
                tasks.append(self.task(name, split, shuffled, rows_per_group))
        return tasks
