"""A trained model, together with the ratings that it predicts from."""

from collections.abc import Sequence
from dataclasses import dataclass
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
from igmc.reading.ids import as_id
from igmc.reading.read import read_ratings
from igmc.reading.settings import ReadSettings
from igmc.reading.times import as_times
from igmc.serving.explain import Explanation, draw_extremes, explain
from igmc.serving.holdings import Id, IdsLike, some_ids
from igmc.serving.listing import Listing, list_length
from igmc.serving.uncertainty import checked_share, uncertain_columns
from igmc.subgraphs.extractor import Ids
from igmc.subgraphs.graph import ITEM, USER


@dataclass(frozen=True, repr=False, eq=False)
class Model(Listing):
    """Made by `igmc.fit`, `train`, `load` and `pretrained`.

    No method changes it, so threads may share one. It can be pickled and copied. `report` holds
    its errors on held-out ratings, beside the baselines'.
    """

    def __repr__(self) -> str:
        test = self.report.get("test", {})
        score = "".join(
            f", test {key.upper()} {test[key]:.4f}" for key in test.keys() & {"rmse", "ndcg"}
        )
        return f"<igmc.Model: {self.scorer.ensemble.subgraphs.preset} preset{score}>"

    @public()
    def predict(self, users: IdsLike, items: IdsLike, times: Any = None) -> NDArray[np.float64]:
        """Ratings, clipped to the scale.

        Args:
            users: An id for each pair, or one id for all of them.
            items: The same for items.
            times: When each was rated, or one time for all, in the form of the ratings' times.
        """
        evidence, user_nodes, item_nodes = self._locate(users, items)
        when = as_times(times, len(user_nodes))
        return self.scorer.predict(evidence, user_nodes, item_nodes, times=when)

    @public()
    def predict_table(
        self,
        users: IdsLike,
        items: IdsLike,
        times: Any = None,
        *,
        interval: float | None = None,
        at_least: float | None = None,
    ) -> pa.Table:
        """user, item, prediction and basis (and title), in the order given.

        Args:
            users: An id for each pair, or one id for all of them.
            items: The same for items.
            times: When each was rated, or one time for all, in the form of the ratings' times.
            interval: Adds low and high: the narrowest interval with this chance, such as 0.8.
            at_least: Adds probability: the chance of this rating or a higher one.
        """
        located = evidence, user_nodes, item_nodes = self._locate(users, items)
        when = as_times(times, len(user_nodes))
        if interval is None and at_least is None:
            numbers = {"prediction": self.scorer.predict(*located, times=when)}
        else:
            numbers = uncertain_columns(self.scorer, *located, when, interval, at_least)
        table = _pair_table(evidence, user_nodes, item_nodes, **numbers)
        basis = from_texts(BASES).take(from_numpy(evidence.basis(user_nodes, item_nodes)))
        return self.titles.add_to(table.append_column("basis", basis))

    @public()
    def explain(self, user: Id, item: Id, time: Any = None) -> Explanation:
        """Which of the user's ratings, and which other raters, moved the prediction.

        Args:
            user: One user's id.
            item: One item's id.
            time: When it was rated, as in `predict`.
        """
        evidence, users, items = self.evidence.locate(as_id(user), as_id(item))
        return explain(self.scorer, evidence, self.titles, users[0], items[0], as_times(time, 1))

    @public(ReadSettings)
    def plot_extremes(
        self,
        test: Source,
        path: Location,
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
    ) -> pa.Table:
        """Draws the subgraphs of the five highest and five lowest predictions, and lists them.

        Args:
            test: The ratings to choose among.
            path: A .png, .svg or .pdf file.
        """
        ratings = read_ratings(test, self._of_its_kind(ReadSettings.pick(locals())), partial=True)
        evidence, users, items = self.evidence.locate_ratings(ratings)
        rows, predictions = draw_extremes(self.scorer, evidence, users, items, ratings, path)
        numbers = {"prediction": predictions, "rating": ratings.values[rows]}
        return _pair_table(evidence, users[rows], items[rows], **numbers)

    @public(ReadSettings)
    def evaluate(
        self,
        test: Source,
        *,
        ranking: bool = False,
        n: int = 10,
        interval: float = 0.8,
        replay: bool = False,
        report: Location | None = None,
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
    ) -> dict[str, Any]:
        """Errors beside the baselines, after taking every test pair out of the graph.

        Args:
            test: The held-out ratings.
            ranking: Also measure the recommended lists. For events, that is all there is.
            n: Items in a list.
            interval: The chance that the intervals to measure should hold.
            replay: Go through the test in time order, adding each rating once it is predicted.
            report: An .html file, to hold these and more figures as a page.
        """
        reading = ReadSettings.pick(locals())
        from igmc.evaluation.evaluate import Asked, evaluate  # its baselines import SciPy
        from igmc.evaluation.report import check_page, write_page

        n, share = list_length(n), checked_share(interval)
        asked = Asked(n=n, share=share, ranking=ranking, replay=replay, for_page=report is not None)
        if report is not None:
            check_page(report, test)
        ratings = self._more_ratings(test, reading)
        evidence, users, items = self.evidence.locate_ratings(ratings)
        note_unknown(evidence, users, items, features=self.scorer.features)
        found = evaluate(self.scorer, self.ranker, evidence, ratings, asked)
        if report is not None:
            write_page(found, self, report)
        return found.summary

    def _locate(self, users: Any, items: Any) -> tuple[Evidence, Ids, Ids]:
        users, items = some_ids(users), some_ids(items)
        if len(users) != len(items) and 1 not in (len(users), len(items)):
            raise IgmcError(f"there are {len(users):,} users but {len(items):,} items")
        evidence, *located = self.evidence.locate(users, items)
        note_unknown(evidence, *located, features=self.scorer.features)
        user_nodes, item_nodes = (nodes.copy() for nodes in np.broadcast_arrays(*located))
        return evidence, user_nodes, item_nodes


def _pair_table(evidence: Evidence, users: Ids, items: Ids, **numbers: NDArray[Any]) -> pa.Table:
    ids = evidence.ids[USER].take(users), evidence.ids[ITEM].take(items)
    return pa.Table.from_arrays(
        [*ids, *map(from_numpy, numbers.values())], ["user", "item", *numbers]
    )
