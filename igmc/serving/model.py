"""A trained model, together with the ratings that it predicts from."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from numbers import Integral
from typing import Any

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from igmc.arguments import Source, public
from igmc.errors import IgmcError
from igmc.evidence.evidence import BASES, Evidence
from igmc.evidence.unknown import note_unknown
from igmc.locations import Location
from igmc.ratings.arrays import from_numpy, from_texts
from igmc.reading.history import history_of
from igmc.reading.ids import as_id
from igmc.reading.read import read_ratings
from igmc.reading.settings import ReadSettings
from igmc.runtime import log, progress
from igmc.serving import recommend
from igmc.serving.explain import Explanation, draw_extremes, explain
from igmc.serving.holdings import Holdings, Id, IdsLike, some_ids
from igmc.subgraphs.extractor import Ids
from igmc.subgraphs.graph import ITEM, USER

HISTORY_USER = "\0history"  # no file can hold this id


@dataclass(frozen=True, repr=False, eq=False)
class Model(Holdings):
    """Made by `igmc.fit`, `train`, `load` and `pretrained`.

    No method changes it, so threads may share one. It can be pickled and copied. `report` holds
    its errors on held-out ratings, beside the baselines'.
    """

    def __repr__(self) -> str:
        score = f", test RMSE {self.report['test']['rmse']:.4f}" if "test" in self.report else ""
        return f"<igmc.Model: {self.scorer.ensemble.subgraphs.preset} preset{score}>"

    @public()
    def predict(self, users: IdsLike, items: IdsLike) -> NDArray[np.float64]:
        """Ratings, clipped to the scale.

        Args:
            users: An id for each pair, or one id for all of them.
            items: The same for items.
        """
        return self.scorer.predict(*self._locate(users, items))

    @public()
    def predict_table(self, users: IdsLike, items: IdsLike) -> pa.Table:
        """user, item, prediction and basis (and title), in the order given.

        Args:
            users: An id for each pair, or one id for all of them.
            items: The same for items.
        """
        evidence, *pairs = self._locate(users, items)
        table = _pair_table(evidence, *pairs, prediction=self.scorer.predict(evidence, *pairs))
        basis = from_texts(BASES).take(from_numpy(evidence.basis(*pairs)))
        return self.titles.add_to(table.append_column("basis", basis))

    @public(ReadSettings)
    def recommend(
        self,
        user: Id | None = None,
        n: int = 10,
        *,
        history: Source | None = None,
        columns: str | Sequence[str | int] | None = ReadSettings.columns,
        layout: str | None = ReadSettings.layout,
        feedback: str = ReadSettings.feedback,
        unrated: float | str | None = ReadSettings.unrated,
        duplicates: str = ReadSettings.duplicates,
        skip_bad_rows: bool = ReadSettings.skip_bad_rows,
        encoding: str | None = ReadSettings.encoding,
        separator: str | None = ReadSettings.separator,
        decimal: str | None = ReadSettings.decimal,
    ) -> pa.Table:
        """The best unrated items for a user, or for someone new.

        Args:
            user: One user's id.
            n: Items in the list.
            history: In place of `user`, someone's ratings: {item: rating}, a file or a table.
        """
        reading = ReadSettings.pick(locals())
        if (user is None) == (history is None):
            raise IgmcError("recommend needs either a user or a history")
        if history is None:
            evidence, users, _ = self.evidence.locate(as_id(user), from_texts([]))
            if not evidence.degrees(USER, users)[0]:
                log.warning(f"User {user} has no ratings, so these are items for anyone.")
        else:
            rated, values, times = history_of(history, reading)
            self._check_scale(values)
            evidence, users, items = self.evidence.locate(from_texts([HISTORY_USER]), rated)
            note_unknown(evidence, items=items)
            evidence = evidence.edited(users.repeat(len(items)), items, values, times)
        return next(self._lists(evidence, users, n)).drop_columns("user")

    @public()
    def recommend_all(self, n: int = 10) -> Iterator[pa.Table]:
        """Every user's list, a few users to a table.

        Args:
            n: Items in a list.
        """
        users = np.flatnonzero(self.evidence.degrees(USER)).astype(np.int32)
        with progress("Recommending", len(users), "users") as bar:
            for table in self._lists(self.evidence, users, n):
                yield table
                bar.update(min(recommend.USERS_AT_ONCE, len(users) - bar.n))

    @public()
    def explain(self, user: Id, item: Id) -> Explanation:
        """Which of the user's ratings, and which other raters, moved the prediction.

        Args:
            user: One user's id.
            item: One item's id.
        """
        evidence, users, items = self.evidence.locate(as_id(user), as_id(item))
        return explain(self.scorer, evidence, self.titles, users[0], items[0])

    @public(ReadSettings)
    def plot_extremes(
        self,
        test: Source,
        path: Location,
        *,
        columns: str | Sequence[str | int] | None = ReadSettings.columns,
        layout: str | None = ReadSettings.layout,
        feedback: str = ReadSettings.feedback,
        unrated: float | str | None = ReadSettings.unrated,
        duplicates: str = ReadSettings.duplicates,
        skip_bad_rows: bool = ReadSettings.skip_bad_rows,
        encoding: str | None = ReadSettings.encoding,
        separator: str | None = ReadSettings.separator,
        decimal: str | None = ReadSettings.decimal,
    ) -> pa.Table:
        """Draws the subgraphs of the five highest and five lowest predictions, and lists them.

        Args:
            test: The ratings to choose among.
            path: A .png, .svg or .pdf file.
        """
        ratings = read_ratings(test, ReadSettings.pick(locals()), partial=True)
        evidence, users, items = self.evidence.locate_ratings(ratings)
        rows, predictions = draw_extremes(
            self.scorer, evidence, self.titles, (users, items, ratings.values), path
        )
        numbers = {"prediction": predictions, "rating": ratings.values[rows]}
        return _pair_table(evidence, users[rows], items[rows], **numbers)

    @public(ReadSettings)
    def evaluate(
        self,
        test: Source,
        *,
        ranking: bool = False,
        n: int = 10,
        columns: str | Sequence[str | int] | None = ReadSettings.columns,
        layout: str | None = ReadSettings.layout,
        feedback: str = ReadSettings.feedback,
        unrated: float | str | None = ReadSettings.unrated,
        duplicates: str = ReadSettings.duplicates,
        skip_bad_rows: bool = ReadSettings.skip_bad_rows,
        encoding: str | None = ReadSettings.encoding,
        separator: str | None = ReadSettings.separator,
        decimal: str | None = ReadSettings.decimal,
    ) -> dict[str, Any]:
        """Errors beside the baselines, after taking every test pair out of the graph.

        Args:
            test: The held-out ratings.
            ranking: Also measure the recommended lists.
            n: Items in a list.
        """
        ratings = read_ratings(test, ReadSettings.pick(locals()), partial=True)
        self._check_scale(ratings.values)
        from igmc.evaluation.evaluate import evaluate  # its baselines import SciPy

        return evaluate(self.scorer, self.evidence, ratings, _length(n) if ranking else None)

    def _locate(self, users: Any, items: Any) -> tuple[Evidence, Ids, Ids]:
        users, items = some_ids(users), some_ids(items)
        if len(users) != len(items) and 1 not in (len(users), len(items)):
            raise IgmcError(f"there are {len(users):,} users but {len(items):,} items")
        evidence, *located = self.evidence.locate(users, items)
        note_unknown(evidence, *located)
        user_nodes, item_nodes = (nodes.copy() for nodes in np.broadcast_arrays(*located))
        return evidence, user_nodes, item_nodes

    def _lists(self, evidence: Evidence, users: Ids, n: int) -> Iterator[pa.Table]:
        predict = partial(self.scorer.predict, evidence)
        for found in recommend.rank(evidence, users, _length(n), predict):
            support = evidence.degrees(ITEM, found.items)
            numbers = {"score": found.scores, "prediction": found.predictions, "support": support}
            yield self.titles.add_to(_pair_table(evidence, found.users, found.items, **numbers))


def _length(n: int) -> int:
    if not isinstance(n, Integral) or n < 1:
        raise IgmcError(f"n must be a whole number of at least 1, not {n!r}")
    return int(n)


def _pair_table(evidence: Evidence, users: Ids, items: Ids, **numbers: NDArray[Any]) -> pa.Table:
    ids = evidence.ids[USER].take(users), evidence.ids[ITEM].take(items)
    return pa.Table.from_arrays(
        [*ids, *map(from_numpy, numbers.values())], ["user", "item", *numbers]
    )
