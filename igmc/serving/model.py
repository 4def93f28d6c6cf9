"""A trained model, together with the ratings that it predicts from."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, field, replace
from functools import cached_property, partial
from numbers import Integral
from typing import Any, Self

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from igmc.errors import IgmcError
from igmc.evidence.evidence import BASES, Evidence
from igmc.evidence.titles import Titles
from igmc.evidence.unknown import note_unknown
from igmc.locations import Location
from igmc.ratings.arrays import from_numpy, from_texts
from igmc.reading.companions import read_history, read_pairs, read_titles
from igmc.reading.ids import as_ids
from igmc.reading.read import read_ratings
from igmc.reading.settings import ReadSettings
from igmc.runtime import log, progress
from igmc.serving import evaluate, explain, recommend, store
from igmc.serving.plot import Picture, save_pictures
from igmc.serving.scoring import Scorer
from igmc.serving.transfer import transfer
from igmc.settings import sort_options
from igmc.subgraphs.extractor import Ids
from igmc.subgraphs.graph import ITEM, USER

EXTREMES = 5
HISTORY_USER = "\0history"  # no file can hold this id


@dataclass(frozen=True, repr=False, eq=False)
class Model:
    """Made by `igmc.fit`, `train`, `load` and `pretrained`. No method changes it.

    Wherever a method reads ratings, its keywords are the reading flags, such as `columns`.
    """

    scorer: Scorer
    build_evidence: Callable[[], Evidence]
    titles: Titles
    report: dict[str, Any] = field(default_factory=dict)  # metrics beside the baselines
    origin: dict[str, Any] | None = None  # the run that made it, unless it has changed since

    def __repr__(self) -> str:
        score = f", test RMSE {self.report['test']['rmse']:.4f}" if "test" in self.report else ""
        return f"<igmc.Model: {self.scorer.ensemble.subgraphs.preset} preset{score}>"

    @cached_property
    def evidence(self) -> Evidence:
        return self.build_evidence()

    def with_ratings(self, more: Any, **reading: Any) -> Self:
        """A model that also sees these ratings. They replace earlier ones of the same pairs."""
        ratings = read_ratings(more, _reading(reading), partial=True)
        self._check_scale(ratings.values)
        evidence = self.evidence.with_ratings(ratings)
        return replace(self, build_evidence=lambda: evidence, origin=None)

    def without(self, users: Any = (), items: Any = (), pairs: Any = None, **reading: Any) -> Self:
        """A model that has forgotten these users, items and pairs. It is not retrained."""
        gone, evidence = (_ids(users), _ids(items)), self.evidence
        for side, ids in enumerate(gone):
            evidence = evidence.forgetting(side, ids)
        if pairs is not None:
            sides = zip(evidence.ids, read_pairs(pairs, _reading(reading)), strict=True)
            nodes = np.array([index.find(ids) for index, ids in sides])
            evidence = evidence.without(*nodes[:, (nodes >= 0).all(axis=0)])
        return replace(
            self,
            build_evidence=lambda: evidence,
            titles=self.titles.without(gone[ITEM]),
            origin=None,
        )

    def transfer(self, ratings: Any, **reading: Any) -> Self:
        """The same weights on other ratings, which may be on any scale."""
        others = read_ratings(ratings, _reading(reading))
        scorer = replace(self.scorer, ensemble=transfer(self.scorer.ensemble, others.values))
        # The old titles, and the old scores, were those of other data.
        return type(self)(
            scorer, partial(Evidence.build, others, scorer.ensemble.scale), Titles(None)
        )

    def with_titles(self, items: Any, **reading: Any) -> Self:
        evidence, titles = self.evidence, self.titles.updated(read_titles(items, _reading(reading)))
        return replace(self, build_evidence=lambda: evidence, titles=titles, origin=None)

    def predict(self, users: Any, items: Any) -> NDArray[np.float64]:
        """Ratings, clipped to the scale. A single user or item goes with each of the others."""
        return self.scorer.predict(*self._locate(users, items))

    def predict_table(self, users: Any, items: Any) -> pa.Table:
        """user, item, prediction and basis (and title), in the order given."""
        evidence, *pairs = self._locate(users, items)
        table = _pair_table(evidence, *pairs, prediction=self.scorer.predict(evidence, *pairs))
        basis = from_texts(BASES).take(from_numpy(evidence.basis(*pairs)))
        return self.titles.add_to(table.append_column("basis", basis))

    def recommend(
        self, user: Any = None, n: int = 10, *, history: Any = None, **reading: Any
    ) -> pa.Table:
        """The best unrated items for a user, or for someone with `history`: {item: rating}."""
        if (user is None) == (history is None):
            raise IgmcError("recommend needs either a user or a history")
        if history is None:
            evidence, users, _ = self.evidence.locate(as_ids([user]), from_texts([]))
            if not evidence.degrees(USER, users)[0]:
                log.warning(f"User {user} has no ratings, so these are items for anyone.")
        else:
            rated, values = read_history(history, _reading(reading))
            self._check_scale(values)
            evidence, users, items = self.evidence.locate(from_texts([HISTORY_USER]), rated)
            note_unknown(evidence, ITEM, items)
            evidence = evidence.edited(users.repeat(len(items)), items, values)
        return next(self._lists(evidence, users, n)).drop_columns("user")

    def recommend_all(self, n: int = 10) -> Iterator[pa.Table]:
        """Every user's list, a few users to a table."""
        users = np.flatnonzero(self.evidence.degrees(USER)).astype(np.int32)
        with progress("Recommending", len(users), "users") as bar:
            for table in self._lists(self.evidence, users, n):
                yield table
                bar.update(min(recommend.USERS_AT_ONCE, len(users) - bar.n))

    def explain(self, user: Any, item: Any) -> explain.Explanation:
        """Which of the user's ratings, and which other raters, moved the prediction."""
        evidence, users, items = self.evidence.locate(as_ids([user]), as_ids([item]))
        return explain.explain(self.scorer, evidence, self.titles, users[0], items[0])

    def plot_extremes(self, test: Any, path: Location, **reading: Any) -> pa.Table:
        """Draws the subgraphs of the five highest and five lowest predictions, and lists them."""
        ratings = read_ratings(test, _reading(reading), partial=True)
        evidence, users, items = self.evidence.locate_ratings(ratings)
        predictions = self.scorer.unclipped(evidence, users, items)
        order = np.argsort(predictions, kind="stable")
        ends = order[::-1][:EXTREMES], order[:EXTREMES]

        def picture(row: int) -> Picture:
            caption = f"predicted {predictions[row]:.2f}, true {ratings.values[row]:g}"
            return explain.picture_of(
                self.scorer, evidence, self.titles, users[row], items[row], caption
            )

        save_pictures([[picture(row) for row in end] for end in ends], path)
        rows = np.concatenate(ends)
        numbers = {"prediction": predictions[rows], "rating": ratings.values[rows]}
        return _pair_table(evidence, users[rows], items[rows], **numbers)

    def evaluate(
        self, test: Any, *, ranking: bool = False, n: int = 10, **reading: Any
    ) -> dict[str, Any]:
        """Errors beside the baselines, after taking every test pair out of the graph."""
        ratings = read_ratings(test, _reading(reading), partial=True)
        self._check_scale(ratings.values)
        return evaluate.evaluate(
            self.scorer, self.evidence, ratings, _length(n) if ranking else None
        )

    def save(self, folder: Location, *, ratings: bool = True, overwrite: bool = False) -> None:
        """With `ratings=False` the folder holds the weights alone, and is fit for sharing."""
        save = partial(store.save, folder, self.scorer.ensemble, self.report, overwrite)
        if ratings:
            save(self.evidence, self.titles.table, self.origin)
        else:
            save()

    def _locate(self, users: Any, items: Any) -> tuple[Evidence, Ids, Ids]:
        users, items = _ids(users), _ids(items)
        if len(users) != len(items) and 1 not in (len(users), len(items)):
            raise IgmcError(f"there are {len(users):,} users but {len(items):,} items")
        evidence, *located = self.evidence.locate(users, items)
        for side, nodes in enumerate(located):
            note_unknown(evidence, side, nodes)
        user_nodes, item_nodes = (nodes.copy() for nodes in np.broadcast_arrays(*located))
        return evidence, user_nodes, item_nodes

    def _lists(self, evidence: Evidence, users: Ids, n: int) -> Iterator[pa.Table]:
        predict = partial(self.scorer.predict, evidence)
        for found in recommend.rank(evidence, users, _length(n), predict):
            support = evidence.degrees(ITEM, found.items)
            numbers = {"score": found.scores, "prediction": found.predictions, "support": support}
            yield self.titles.add_to(_pair_table(evidence, found.users, found.items, **numbers))

    def _check_scale(self, values: NDArray[np.float64]) -> None:
        """Training may have missed the ends of its scale, but not by half of it."""
        scale = self.scorer.ensemble.scale
        slack = (scale.high - scale.low) / 2
        if (outside := (values < scale.low - slack) | (values > scale.high + slack)).any():
            raise IgmcError(
                f"the rating {values[outside][0]:g} is far off the model's scale, {scale.low:g} "
                f"to {scale.high:g}: if it means 'not rated', pass --unrated; for data on another "
                "scale, use --ratings"
            )


def _ids(ids: Any) -> pa.StringArray:
    return as_ids([ids] if isinstance(ids, str) or not np.iterable(ids) else ids)


def _reading(options: dict[str, Any]) -> ReadSettings:
    return ReadSettings(**sort_options(options, ReadSettings)[0])


def _length(n: int) -> int:
    if not isinstance(n, Integral) or n < 1:
        raise IgmcError(f"n must be a whole number of at least 1, not {n!r}")
    return int(n)


def _pair_table(evidence: Evidence, users: Ids, items: Ids, **numbers: NDArray[Any]) -> pa.Table:
    ids = evidence.ids[USER].take(users), evidence.ids[ITEM].take(items)
    return pa.Table.from_arrays(
        [*ids, *map(from_numpy, numbers.values())], ["user", "item", *numbers]
    )
