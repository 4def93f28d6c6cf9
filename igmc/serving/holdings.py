"""What a model holds, and the methods that give one which holds something else."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Any, Self

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from igmc.arguments import Source, public
from igmc.errors import IgmcError
from igmc.evidence.evidence import Evidence
from igmc.evidence.features import NO_FEATURES, companion_tables, text_columns
from igmc.evidence.titles import Titles
from igmc.locations import Location
from igmc.model.ranker import Ranker
from igmc.model.stored import pretrained_ranker
from igmc.ratings.table import Ratings
from igmc.reading.cells import is_collection
from igmc.reading.companions import read_features, read_pairs, read_titles
from igmc.reading.ids import as_ids
from igmc.reading.read import read_ratings
from igmc.reading.settings import ReadSettings
from igmc.runtime import OutputSettings
from igmc.serving import store
from igmc.serving.scoring import Scorer
from igmc.subgraphs.graph import ITEM

type Id = str | int
type IdsLike = Id | Iterable[Any]


@dataclass(frozen=True, repr=False, eq=False)
class Holdings:
    scorer: Scorer
    deferred: store.Deferred
    titles: Titles
    report: dict[str, Any] = field(default_factory=dict)
    origin: dict[str, Any] | None = None  # the run that made it, unless it has changed since

    @property
    def evidence(self) -> Evidence:
        return self.deferred.get()

    @property
    def ranker(self) -> Ranker:
        return self.scorer.ensemble.ranker or pretrained_ranker()

    @public(ReadSettings)
    def with_ratings(
        self,
        more: Source,
        *,
        columns: str | Sequence[str | int] | None = ReadSettings.columns,
        layout: str | None = ReadSettings.layout,
        no_labels: bool = ReadSettings.no_labels,
        skip_columns: str | Sequence[str | int] | None = ReadSettings.skip_columns,
        feedback: str = ReadSettings.feedback,
        unrated: float | str | None = ReadSettings.unrated,
        duplicates: str = ReadSettings.duplicates,
        skip_bad_rows: bool = ReadSettings.skip_bad_rows,
        encoding: str | None = ReadSettings.encoding,
        separator: str | None = ReadSettings.separator,
        decimal: str | None = ReadSettings.decimal,
    ) -> Self:
        """A model that also sees these ratings.

        Args:
            more: Ratings on the model's scale. They replace earlier ones of the same pairs.
                Events add to them.
        """
        ratings = self._more_ratings(more, ReadSettings.pick(locals()))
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
        no_labels: bool = ReadSettings.no_labels,
        skip_columns: str | Sequence[str | int] | None = ReadSettings.skip_columns,
        feedback: str = ReadSettings.feedback,
        unrated: float | str | None = ReadSettings.unrated,
        duplicates: str = ReadSettings.duplicates,
        skip_bad_rows: bool = ReadSettings.skip_bad_rows,
        encoding: str | None = ReadSettings.encoding,
        separator: str | None = ReadSettings.separator,
        decimal: str | None = ReadSettings.decimal,
    ) -> Self:
        """A model that has forgotten these users, items and pairs. Its weights are not retrained.

        Args:
            users: Ids whose ratings and features go.
            items: Ids whose ratings, features and titles go.
            pairs: A file or table of users and items, whose ratings go.
        """
        reading = ReadSettings.pick(locals())
        gone, evidence = (some_ids(users), some_ids(items)), self.evidence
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
        no_labels: bool = ReadSettings.no_labels,
        skip_columns: str | Sequence[str | int] | None = ReadSettings.skip_columns,
        feedback: str = ReadSettings.feedback,
        unrated: float | str | None = ReadSettings.unrated,
        duplicates: str = ReadSettings.duplicates,
        skip_bad_rows: bool = ReadSettings.skip_bad_rows,
        encoding: str | None = ReadSettings.encoding,
        separator: str | None = ReadSettings.separator,
        decimal: str | None = ReadSettings.decimal,
    ) -> Self:
        """The same weights on other ratings, without the old titles, features and report.

        A model that was trained with features then needs `with_features`.

        Args:
            ratings: They may be on any scale.
        """
        others = read_ratings(ratings, ReadSettings.pick(locals()))
        ensemble = self.scorer.ensemble.transferred(others)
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
        no_labels: bool = ReadSettings.no_labels,
        skip_columns: str | Sequence[str | int] | None = ReadSettings.skip_columns,
        feedback: str = ReadSettings.feedback,
        unrated: float | str | None = ReadSettings.unrated,
        duplicates: str = ReadSettings.duplicates,
        skip_bad_rows: bool = ReadSettings.skip_bad_rows,
        encoding: str | None = ReadSettings.encoding,
        separator: str | None = ReadSettings.separator,
        decimal: str | None = ReadSettings.decimal,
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
        decimal: str | None = ReadSettings.decimal,
    ) -> Self:
        """A model that knows these features, and those that it had for other ids.

        Args:
            items: A table with ids first, and the columns that the model was trained with.
            users: The same for users.
        """
        reading, scorer = ReadSettings.pick(locals()), self.scorer
        for side, source in enumerate((users, items)):
            if source is not None:
                table = read_features(
                    source, reading, text_columns(scorer.ensemble.encodings[side])
                )
                scorer = scorer.with_features(side, table, self.evidence)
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

    def _of_its_kind(self, reading: ReadSettings) -> ReadSettings:
        kind = self.scorer.ensemble.scale.feedback
        if reading.feedback not in ("auto", kind):
            raise IgmcError(
                f"this model holds {kind}, not {reading.feedback}: leave out --feedback"
            )
        return replace(reading, feedback=kind)

    def _more_ratings(self, source: Source, reading: ReadSettings) -> Ratings:
        ratings = read_ratings(source, self._of_its_kind(reading), partial=True)
        self._check_scale(ratings.values, reading)
        return ratings

    def _check_scale(self, values: NDArray[np.float64], reading: ReadSettings) -> None:
        """Training may have missed the ends of its scale, but not by half of it."""
        scale = self.scorer.ensemble.scale
        if scale.feedback == "events":
            return
        if scale.low > 0 and reading.unrated is None and (values == 0).any():
            raise IgmcError(
                f"the model's scale starts at {scale.low:g}, so a rating of 0 may mean 'not "
                "rated': pass --unrated 0 to leave those out, or --unrated none to keep them"
            )
        slack = (scale.high - scale.low) / 2
        low, high = (0, np.inf) if scale.logarithmic else (scale.low - slack, scale.high + slack)
        if (outside := (values < low) | (values > high)).any():
            raise IgmcError(
                f"the rating {values[outside][0]:g} is far off the model's scale, {scale.low:g} "
                f"to {scale.high:g}: if it means 'not rated', pass --unrated; for data on another "
                "scale, use --ratings"
            )


def some_ids(ids: Any) -> pa.StringArray:
    return as_ids(ids if is_collection(ids) else [ids])
