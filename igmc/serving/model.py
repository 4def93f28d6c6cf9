"""A trained model, together with the ratings that it predicts from."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from numbers import Integral
from typing import Any, Self

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from igmc.arguments import Source, public
from igmc.errors import IgmcError
from igmc.evidence.evidence import BASES, Evidence
from igmc.evidence.features import NO_FEATURES, companion_tables
from igmc.evidence.titles import Titles
from igmc.evidence.unknown import note_unknown
from igmc.locations import Location
from igmc.ratings.arrays import from_numpy, from_texts
from igmc.reading.cells import is_collection
from igmc.reading.companions import read_features, read_pairs, read_titles
from igmc.reading.history import history_of
from igmc.reading.ids import as_id, as_ids
from igmc.reading.read import read_ratings
from igmc.reading.settings import ReadSettings
from igmc.runtime import OutputSettings, log, progress
from igmc.serving import recommend, store
from igmc.serving.explain import Explanation, draw_extremes, explain
from igmc.serving.scoring import Scorer
from igmc.subgraphs.extractor import Ids
from igmc.subgraphs.graph import ITEM, USER

type Id = str | int
type IdsLike = Id | Iterable[Any]

HISTORY_USER = "\0history"  # no file can hold this id


@dataclass(frozen=True, repr=False, eq=False)
class Model:
    """Made by `igmc.fit`, `train`, `load` and `pretrained`.

    No method changes it, so threads may share one. It can be pickled and copied. `report` holds
    its errors on held-out ratings, beside the baselines'.
    """

    scorer: Scorer
    deferred: store.Deferred
    titles: Titles
    report: dict[str, Any] = field(default_factory=dict)
    origin: dict[str, Any] | None = None  # the run that made it, unless it has changed since

    def __repr__(self) -> str:
        score = f", test RMSE {self.report['test']['rmse']:.4f}" if "test" in self.report else ""
        return f"<igmc.Model: {self.scorer.ensemble.subgraphs.preset} preset{score}>"

    @property
    def evidence(self) -> Evidence:
        return self.deferred.get()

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

    @public(ReadSettings)
    def with_ratings(
        self,
        more: Source,
        *,
        columns: str | Sequence[str | int] | None = ReadSettings.columns,
        layout: str | None = ReadSettings.layout,
        feedback: str = ReadSettings.feedback,
        unrated: float | str | None = ReadSettings.unrated,
        duplicates: str = ReadSettings.duplicates,
        skip_bad_rows: bool = ReadSettings.skip_bad_rows,
        encoding: str | None = ReadSettings.encoding,
        separator: str | None = ReadSettings.separator,
    ) -> Self:
        """A model that also sees these ratings.

        Args:
            more: Ratings on the model's scale. They replace earlier ones of the same pairs.
        """
        ratings = read_ratings(more, ReadSettings.pick(locals()), partial=True)
        self._check_scale(ratings.values)
        return self._changed(deferred=store.Deferred(self.evidence.with_ratings(ratings)))

    @public(ReadSettings)
    def without(
        self,
        users: IdsLike = (),
        items: IdsLike = (),
        pairs: Source | None = None,
        *,
        columns: str | Sequence[str | int] | None = ReadSettings.columns,
        layout: str | None = ReadSettings.layout,
        feedback: str = ReadSettings.feedback,
        unrated: float | str | None = ReadSettings.unrated,
        duplicates: str = ReadSettings.duplicates,
        skip_bad_rows: bool = ReadSettings.skip_bad_rows,
        encoding: str | None = ReadSettings.encoding,
        separator: str | None = ReadSettings.separator,
    ) -> Self:
        """A model that has forgotten these users, items and pairs. Its weights are not retrained.

        Args:
            users: Ids whose ratings and features go.
            items: Ids whose ratings, features and titles go.
            pairs: A file or table of users and items, whose ratings go.
        """
        reading = ReadSettings.pick(locals())
        gone, evidence = (_ids(users), _ids(items)), self.evidence
        for side, ids in enumerate(gone):
            evidence = evidence.forgetting(side, ids)
        if pairs is not None:
            sides = zip(evidence.ids, read_pairs(pairs, reading), strict=True)
            nodes = np.array([index.find(ids) for index, ids in sides])
            evidence = evidence.without(*nodes[:, (nodes >= 0).all(axis=0)])
        return self._changed(
            scorer=self.scorer.without_features_of(*gone),
            deferred=store.Deferred(evidence),
            titles=self.titles.without(gone[ITEM]),
        )

    @public(ReadSettings)
    def transfer(
        self,
        ratings: Source,
        *,
        columns: str | Sequence[str | int] | None = ReadSettings.columns,
        layout: str | None = ReadSettings.layout,
        feedback: str = ReadSettings.feedback,
        unrated: float | str | None = ReadSettings.unrated,
        duplicates: str = ReadSettings.duplicates,
        skip_bad_rows: bool = ReadSettings.skip_bad_rows,
        encoding: str | None = ReadSettings.encoding,
        separator: str | None = ReadSettings.separator,
    ) -> Self:
        """The same weights on other ratings, without the old titles, features and report.

        A model that was trained with features then needs `with_features`.

        Args:
            ratings: They may be on any scale.
        """
        others = read_ratings(ratings, ReadSettings.pick(locals()))
        ensemble = self.scorer.ensemble.transferred(others.values)
        return type(self)(
            replace(self.scorer, ensemble=ensemble, features=NO_FEATURES),
            store.Deferred(partial(Evidence.build, others, ensemble.scale)),
            Titles(None),
        )

    @public(ReadSettings)
    def with_titles(
        self,
        items: Source,
        *,
        columns: str | Sequence[str | int] | None = ReadSettings.columns,
        layout: str | None = ReadSettings.layout,
        feedback: str = ReadSettings.feedback,
        unrated: float | str | None = ReadSettings.unrated,
        duplicates: str = ReadSettings.duplicates,
        skip_bad_rows: bool = ReadSettings.skip_bad_rows,
        encoding: str | None = ReadSettings.encoding,
        separator: str | None = ReadSettings.separator,
    ) -> Self:
        """A model that shows these titles, and those that it had for other items.

        Args:
            items: A file, a table, or {item: title}.
        """
        titles = read_titles(items, ReadSettings.pick(locals()))
        return self._changed(titles=self.titles.updated(titles))

    @public(ReadSettings)
    def with_features(
        self,
        items: Source | None = None,
        users: Source | None = None,
        *,
        skip_bad_rows: bool = ReadSettings.skip_bad_rows,
        encoding: str | None = ReadSettings.encoding,
        separator: str | None = ReadSettings.separator,
    ) -> Self:
        """A model that knows these features, and those that it had for other ids.

        Args:
            items: A table with ids first, and the columns that the model was trained with.
            users: The same for users.
        """
        reading, scorer = ReadSettings.pick(locals()), self.scorer
        for side, source in enumerate((users, items)):
            if source is not None:
                scorer = scorer.with_features(side, read_features(source, reading), self.evidence)
        return self._changed(scorer=scorer)

    @public(OutputSettings)
    def save(
        self, folder: Location, *, ratings: bool = True, overwrite: bool = OutputSettings.overwrite
    ) -> None:
        """Writes a folder that `igmc.load` opens.

        Args:
            folder: A path or URI.
            ratings: If false, leave out ratings, titles and features, as for sharing.
        """
        save = partial(store.save, folder, self.scorer.ensemble, self.report, overwrite)
        if ratings:
            tables = companion_tables(self.titles.table, self.scorer.features)
            save(self.evidence, tables, self.origin)
        else:
            save()

    def _changed(self, **parts: Any) -> Self:
        return replace(self, origin=None, **parts)

    def _locate(self, users: Any, items: Any) -> tuple[Evidence, Ids, Ids]:
        users, items = _ids(users), _ids(items)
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
    return as_ids(ids if is_collection(ids) else [ids])


def _length(n: int) -> int:
    if not isinstance(n, Integral) or n < 1:
        raise IgmcError(f"n must be a whole number of at least 1, not {n!r}")
    return int(n)


def _pair_table(evidence: Evidence, users: Ids, items: Ids, **numbers: NDArray[Any]) -> pa.Table:
    ids = evidence.ids[USER].take(users), evidence.ids[ITEM].take(items)
    return pa.Table.from_arrays(
        [*ids, *map(from_numpy, numbers.values())], ["user", "item", *numbers]
    )
